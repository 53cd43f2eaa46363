// Draws the plan that is embedded in page.html. Cluster text only ever becomes text nodes, and every list is
// paged, so the document stays small however large the plan is.
// The page's Content-Security-Policy pins this file by its hash: run `scripts/lint-page --fix` after an edit.

/**
 * @typedef {object} PlannedObject
 * @property {string} apiVersion
 * @property {string} kind
 * @property {string} [namespace]
 * @property {string} name
 * @property {string} uid
 * @property {string} verdict
 * @property {string} [rule]
 * @property {string} reason
 * @property {string} message
 * @property {number} [wave]
 * @property {string} [outcome]
 * @property {string} [detail]
 * @property {string} [root] The uid of the object that a cascade goes with.
 * @property {string} [parent]
 * @property {string} [manager]
 * @property {string} [eligibleAt]
 * @property {boolean} [stranded]
 */

/**
 * @typedef {object} Plan
 * @property {{name?: string, server?: string}} [cluster]
 * @property {string} now
 * @property {boolean} dryRun
 * @property {string} [refused]
 * @property {PlannedObject[]} objects
 * @property {{message: string}[]} [problems]
 * @property {{message: string}[]} [notes]
 * @property {{kind: string, message: string}[]} [hints]
 * @property {Group[]} [groups]
 */

/** @typedef {{manager: string, evidence: string, objects: number, policy: string}} Group */
/** @typedef {{root: PlannedObject, members: PlannedObject[]}} Unit */
/** @typedef {(object: PlannedObject) => string} Field */

const PAGE_SIZE = 50;
const BARS_SHOWN = 8;
const VERDICTS = ["delete", "cascade", "report", "keep"];

/** The totals, in order: a verdict, an outcome or a state, and its caption. */
const TOTALS = {
  delete: "to delete",
  cascade: "go with them",
  report: "reported",
  keep: "kept",
  waiting: "waiting for grace",
  backlog: "in the backlog",
  stranded: "stranded",
  deleted: "deleted",
  terminating: "terminating",
  skipped: "skipped",
  failed: "failed",
};

/** What the bars count by, and filter by when clicked. @satisfies {Record<string, Field>} */
const FACETS = {
  namespace: (object) => object.namespace ?? "(cluster)",
  kind: (object) => object.kind,
  rule: (object) => object.rule ?? "(none)",
};

/** @type {Plan} */
const plan = JSON.parse(find("#plan").textContent);
const byUid = new Map(plan.objects.map((object) => [object.uid, object]));
const isRun = plan.objects.some((object) => object.outcome);
const numbers = new Intl.NumberFormat("en");
const collator = new Intl.Collator("en", { numeric: true });
const search = /** @type {HTMLInputElement} */ (find("#search"));

/** @type {[string, Field][]} */
const columns = [
  ["Verdict", (object) => object.verdict],
  ["Wave", (object) => String(object.wave ?? "")],
  ["Namespace", (object) => object.namespace ?? ""],
  ["Kind", FACETS.kind],
  ["Name", (object) => object.name],
  ["Rule", (object) => object.rule ?? ""],
  ["Reason", explanation],
];
if (isRun) columns.splice(1, 0, ["Outcome", (object) => object.outcome ?? ""]);

const rows = plan.objects
  .map((object) => ({ object, text: searchText(object) }))
  .sort((a, b) => verdictRank(a.object) - verdictRank(b.object));

/** The filters in force, by label. @type {Map<string, {value: string, test: (o: PlannedObject) => boolean}>} */
const filters = new Map();

/** @param {string} selector */
function find(selector) {
  const node = document.querySelector(selector);
  if (!(node instanceof HTMLElement)) throw new Error(`the page has no ${selector}`);
  return node;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

/**
 * @param {string} className
 * @param {() => void} onClick
 * @param {...(Node | string)} children
 */
function button(className, onClick, ...children) {
  const node = element("button", className, ...children);
  node.type = "button";
  node.addEventListener("click", onClick);
  return node;
}

/** @param {number} count @param {string} noun */
function counted(count, noun) {
  return `${numbers.format(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {PlannedObject} object */
function identity({ kind, namespace, name }) {
  return namespace ? `${kind} ${namespace}/${name}` : `${kind} ${name}`;
}

/** @param {PlannedObject} object */
function explanation({ message, detail, eligibleAt }) {
  return [message, eligibleAt && `eligible at ${eligibleAt}`, detail].filter(Boolean).join("; ");
}

/** @param {PlannedObject} object */
function searchText(object) {
  const { apiVersion, uid, verdict, outcome, rule, reason, manager } = object;
  const words = [identity(object), explanation(object), apiVersion, uid, verdict, outcome, rule, reason, manager];
  return words.join(" ").toLowerCase();
}

/** @param {PlannedObject} object */
function verdictRank(object) {
  return VERDICTS.indexOf(object.verdict);
}

/** @param {PlannedObject} a @param {PlannedObject} b */
function byWave(a, b) {
  return (a.wave ?? 0) - (b.wave ?? 0);
}

/** Whether an object counts towards one of the totals. @param {PlannedObject} object @param {string} state */
function isIn(object, state) {
  if (state === "stranded") return object.stranded === true;
  const held = object.verdict === "keep" && ["waiting", "backlog"].includes(object.reason);
  return state === (held ? object.reason : object.verdict) || state === object.outcome;
}

/**
 * Shows a list in `list`, one page at a time, with its controls at the end of `frame`.
 * @template Item
 * @param {HTMLElement} frame
 * @param {HTMLElement} list
 * @param {(item: Item) => Node} draw
 * @param {{size?: number, alwaysCount?: boolean}} [options]
 * @returns {(items: Item[]) => void} Replaces the items, and turns to the first page.
 */
function pager(frame, list, draw, { size = PAGE_SIZE, alwaysCount = false } = {}) {
  /** @type {Item[]} */
  let items = [];
  let start = 0;
  const position = element("span", "quiet");
  const previous = button("pill", () => turnTo(start - size), "Previous");
  const next = button("pill", () => turnTo(start + size), "Next");
  const controls = element("div", "pager", position, previous, next);
  if (alwaysCount) position.role = "status";
  if (!frame.contains(list)) frame.append(list);
  frame.append(controls);

  /** @param {number} first */
  function turnTo(first) {
    start = first;
    const end = Math.min(start + size, items.length);
    list.replaceChildren(...items.slice(start, end).map(draw));
    const [from, to, total] = [start + 1, end, items.length].map(numbers.format);
    position.textContent = items.length ? `${from}–${to} of ${total}` : "Nothing to show.";
    previous.disabled = start === 0;
    next.disabled = end === items.length;
    previous.hidden = next.hidden = items.length <= size;
    controls.hidden = next.hidden && !alwaysCount;
  }

  return (replacement) => {
    items = replacement;
    turnTo(0);
  };
}

function drawHeading() {
  const title = `gleaner ${plan.dryRun ? "plan" : "run"}: ${plan.cluster?.name || "snapshot"}`;
  document.title = find("#title").textContent = title;
  const facts = [plan.cluster?.server, `as of ${plan.now}`, plan.dryRun && "nothing has been deleted"];
  find("#subtitle").textContent = facts.filter(Boolean).join(" · ");
  find("#refused").hidden = !plan.refused;
  find("#refused").textContent = plan.refused ? `Refused: ${plan.refused}` : "";
}

function drawTotals() {
  for (const [state, caption] of Object.entries(TOTALS)) {
    const test = (/** @type {PlannedObject} */ object) => isIn(object, state);
    const count = plan.objects.filter(test).length;
    if (count === 0 && !VERDICTS.includes(state)) continue;
    const figure = element("strong", "", numbers.format(count));
    const tile = button(`total ${state}`, () => toggleFilter("state", state, test), figure, caption);
    tile.value = state;
    find("#totals").append(tile);
  }
}

/** @param {string} noun @param {string[]} messages */
function drawMessages(noun, messages) {
  const frame = find(`#${noun}s`);
  frame.hidden = messages.length === 0;
  find(`#${noun}s summary`).textContent = counted(messages.length, noun);
  const draw = (/** @type {string} */ message) => element("li", "", message);
  pager(frame, element("ul", ""), draw, { size: 10 })(messages);
}

/** @param {Group} group */
function groupEntry({ manager, evidence, objects, policy }) {
  return element(
    "details",
    "entry",
    element("summary", "", manager, element("span", "quiet", ` · ${counted(objects, "object")}`)),
    element("p", "", evidence),
    element("p", "quiet", "If nothing needs them, this policy deletes them after its grace:"),
    element("pre", "", policy),
  );
}

/**
 * Sets up one chart of stacked bars, largest first.
 * @param {string} label
 * @param {Field} field
 * @returns {(objects: PlannedObject[]) => void}
 */
function chart(label, field) {
  /** @typedef {{value: string, total: number, counts: number[]}} Bar */
  let longest = 1;

  /** @param {Bar} bar */
  function draw({ value, total, counts }) {
    const parts = VERDICTS.map((verdict, rank) => ({ verdict, count: counts[rank] })).filter((p) => p.count);
    const track = element("span", "track");
    for (const { verdict, count } of parts) {
      track.appendChild(element("span", verdict)).style.width = `${(100 * count) / longest}%`;
    }
    const choose = () => toggleFilter(label, value, (object) => field(object) === value);
    const bar = button("bar", choose, element("span", "", value), track, element("span", "", numbers.format(total)));
    bar.title = `${value}: ${parts.map(({ verdict, count }) => `${numbers.format(count)} ${verdict}`).join(", ")}`;
    return bar;
  }

  const show = pager(find(`#by-${label}`), element("div", ""), draw, { size: BARS_SHOWN });
  return (objects) => {
    /** @type {Map<string, Bar>} */
    const bars = new Map();
    for (const object of objects) {
      const value = field(object);
      const bar = bars.get(value) ?? { value, total: 0, counts: VERDICTS.map(() => 0) };
      bar.total += 1;
      bar.counts[verdictRank(object)] += 1;
      bars.set(value, bar);
    }
    const sorted = [...bars.values()].sort((a, b) => b.total - a.total || collator.compare(a.value, b.value));
    longest = sorted[0]?.total ?? 1;
    show(sorted);
  };
}

function drawColumnHeads() {
  for (const [title, field] of columns) {
    const head = element("th", "");
    head.append(button("", () => sortBy(head, field), title));
    find("#objects thead tr").append(head);
  }
}

/** @param {HTMLElement} head @param {Field} field */
function sortBy(head, field) {
  const direction = head.ariaSort === "ascending" ? -1 : 1;
  for (const other of find("#objects thead tr").children) other.ariaSort = null;
  head.ariaSort = direction === 1 ? "ascending" : "descending";
  const keys = new Map(rows.map((row) => [row, field(row.object)]));
  rows.sort((a, b) => direction * collator.compare(keys.get(a) ?? "", keys.get(b) ?? ""));
  refresh();
}

/** @param {PlannedObject} object */
function objectRow(object) {
  const cells = columns.map(([title, field]) => {
    const text = field(object);
    const isStatus = title === "Verdict" || title === "Outcome";
    return element("td", "", element("span", isStatus ? `status ${text}` : "", text));
  });
  const row = element("tr", "", ...cells);
  row.title = `${object.apiVersion}, uid ${object.uid}`;
  return row;
}

/** Each root with all that goes with it, itself included, in deletion order. */
function collectUnits() {
  const roots = plan.objects.filter((object) => object.verdict === "delete").sort(byWave);
  /** @type {Map<string, Unit>} */
  const units = new Map(roots.map((root) => [root.uid, { root, members: [root] }]));
  for (const object of plan.objects) {
    if (object.verdict === "cascade") units.get(object.root ?? "")?.members.push(object);
  }
  for (const unit of units.values()) unit.members.sort(byWave);
  return [...units.values()];
}

/** @param {PlannedObject} object @param {string} remark */
function orderLine(object, remark) {
  const wave = element("span", "wave", `wave ${object.wave}`);
  const remarks = [remark, object.outcome].filter(Boolean).map((text) => ` · ${text}`);
  return [wave, " ", identity(object), element("span", "quiet", ...remarks)];
}

/** @param {PlannedObject} member */
function memberLine(member) {
  const parent = byUid.get(member.parent ?? "");
  return element("div", "", ...orderLine(member, parent ? `under ${parent.kind} ${parent.name}` : member.message));
}

/** @param {Unit} unit */
function unitEntry({ root, members }) {
  if (members.length === 1) return element("div", "entry", ...orderLine(root, ""));
  const summary = element("summary", "", ...orderLine(root, `with ${counted(members.length - 1, "other")}`));
  const entry = element("details", "entry", summary);
  entry.addEventListener("toggle", () => pager(entry, element("div", ""), memberLine)(members), { once: true });
  return entry;
}

/** @param {string} label @param {string} value @param {(object: PlannedObject) => boolean} test */
function toggleFilter(label, value, test) {
  if (filters.get(label)?.value === value) filters.delete(label);
  else filters.set(label, { value, test });
  refresh();
}

function drawFilters() {
  const chips = [...filters].map(([label, { value, test }]) =>
    button("pill", () => toggleFilter(label, value, test), `${label}: ${value} ×`),
  );
  find("#chips").replaceChildren(...chips);
  for (const tile of find("#totals").querySelectorAll("button")) {
    tile.ariaPressed = String(filters.get("state")?.value === tile.value);
  }
}

/** Redraws all that follows the search and the filters. A unit is shown whole if any of its members matches. */
function refresh() {
  const words = search.value.toLowerCase().split(/\s+/);
  const tests = [...filters.values()].map(({ test }) => test);
  const objects = rows
    .filter(({ object, text }) => words.every((word) => text.includes(word)) && tests.every((test) => test(object)))
    .map(({ object }) => object);
  const roots = new Set(objects.map((object) => (object.verdict === "cascade" ? object.root : object.uid)));

  drawFilters();
  for (const showBars of charts) showBars(objects);
  showObjects(objects);
  showUnits(units.filter(({ root }) => roots.has(root.uid)));
}

const units = collectUnits();
const charts = Object.entries(FACETS).map(([label, field]) => chart(label, field));
const showObjects = pager(find("#objects"), find("#objects tbody"), objectRow, { size: 25, alwaysCount: true });
const showUnits = pager(find("#order"), element("div", ""), unitEntry, { size: 25, alwaysCount: true });

drawHeading();
drawTotals();
drawMessages(
  "problem",
  (plan.problems ?? []).map(({ message }) => message),
);
drawMessages("note", [
  ...(plan.notes ?? []).map(({ message }) => message),
  ...(plan.hints ?? []).map(({ kind, message }) => `to stop each ${kind} piling up, ${message}`),
]);
drawColumnHeads();
pager(find("#groups"), element("div", ""), groupEntry)(plan.groups ?? []);
find("#groups").hidden = !plan.groups?.length;
find("#order").hidden = units.length === 0;
find("#charts").hidden = plan.objects.length === 0;
find("#filters").addEventListener("submit", (event) => event.preventDefault());
search.addEventListener("input", refresh);
refresh();
