//! `-o html`, in Chromium.

mod browser;

use browser::Browser;

use crate::support::*;

const ROWS: &str = "#objects tbody tr";
const POSITION: &str = "#objects .pager span";

fn expired(namespace: &str, name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {
        "name": name, "namespace": namespace, "uid": format!("uid-{name}"),
        "creationTimestamp": "2024-01-01T00:00:00Z", "annotations": {"gleaner/ttl": "1h"},
    }})
}

fn page_of(objects: &[Value]) -> Gleaner {
    let plan = Gleaner::new(&["plan", "--from", "-", "-o", "html"]);
    let list = json!({"kind": "List", "items": objects});
    plan.policy(&one_rule("expired: {annotations: [gleaner]}")).stdin(list.to_string())
}

#[track_caller]
fn assert_quiet(page: &Browser) {
    assert_eq!(page.complaints(), Vec::<&Value>::new());
}

#[test]
fn a_run_shows_its_totals_outcomes_and_cascades_in_deletion_order() {
    let lab = Sandbox::shared(&[Ecosystem::Rollouts]);
    let web = lab.create(rollout("web"));
    let run = lab.create(analysis_run("web-1", "Successful", &ago(DAY)).controlled_by(&web));
    let smoke = lab.create(job("smoke", "Complete", &ago(DAY)).controlled_by(&run));
    lab.create(pod("smoke-1", "Succeeded").controlled_by(&smoke));
    lab.create(analysis_run("web-2", "Failed", &ago(DAY)).controlled_by(&web));

    let output = lab.scoped(&["run", "--yes", "-o", "html"]).success();
    let mut page = Browser::open(&output.stdout);

    assert_eq!(page.texts("h1"), ["gleaner run: lab"]);
    let totals = ["1 to delete", "2 go with them", "0 reported", "1 kept", "3 deleted"];
    assert_eq!(page.texts(".total"), totals);
    let kinds = ["AnalysisRun 2", "Job 1", "Pod 1"];
    assert_eq!(page.texts("#by-kind .bar"), kinds);
    let first = page.texts(ROWS).remove(0);
    assert!(first.starts_with("delete deleted 0"), "{first}");
    assert!(first.contains("Rollout web is Healthy"), "{first}");

    page.click("#order summary");
    page.wait_for("document.querySelector('#order details div') !== null");
    let lines = page.texts("#order details > div > div");
    let members = ["AnalysisRun", "Job", "Pod"];
    assert_eq!(lines.len(), members.len(), "{lines:?}");
    for (wave, (line, kind)) in lines.iter().zip(members).enumerate() {
        assert!(line.starts_with(&format!("wave {wave} {kind} ")), "{line}");
    }
    assert_quiet(&page);
}

#[test]
fn markup_in_names_stays_text() {
    let names = ["<!--<script>", "<img src=x onerror=alert(1)>", "</script><h1>/*PLAN*//*SCRIPT*/"];
    let objects = names.map(|name| expired(name, name));
    let mut page = Browser::open(&page_of(&objects).success().stdout);

    for selector in ["td", "#by-namespace .bar", "#order .entry"] {
        let texts = page.texts(selector);
        assert!(names.iter().all(|name| texts.iter().any(|text| text.contains(name))), "{texts:?}");
    }
    assert_eq!(page.texts("h1"), ["gleaner plan: snapshot"]);
    assert_eq!(page.evaluate("document.images.length"), 0);
    assert_quiet(&page);

    let write = "try { document.body.innerHTML = '<b>'; false } catch { true }";
    assert_eq!(page.evaluate(write), true, "the policy forbids markup");
}

#[test]
fn problems_and_what_a_missing_manager_left_are_shown() {
    let lab = Sandbox::shared(&[Ecosystem::Flux, Ecosystem::Rollouts]);
    let left = config_map("left").label("kustomize.toolkit.fluxcd.io/name", "wiki");
    lab.create(left.label("kustomize.toolkit.fluxcd.io/namespace", &lab.namespace));
    let reader = lab.new_user();
    let groups = ["", "kustomize.toolkit.fluxcd.io"];
    let rules = json!([{"apiGroups": groups, "resources": ["*"], "verbs": ["list", "get"]}]);
    lab.grant(&reader, None, rules);

    let plan = lab.scoped(&["plan", "-o", "html", "--now", &ago(-DAY)]);
    let mut page = Browser::open(&plan.kubeconfig(&reader.kubeconfig).exits(3).stdout);

    let problems = page.texts("#problems li").join("\n");
    assert!(problems.contains("analysisruns"), "{problems}");
    page.click("#groups summary");
    let group = page.texts("#groups details").join("\n");
    for words in ["wiki", "1 object", "owners: [flux]"] {
        assert!(group.contains(words), "{group}");
    }
    assert_quiet(&page);
}

#[test]
fn a_refused_plan_of_50_000_objects_is_paged_and_can_be_searched_filtered_and_sorted() {
    let numbered = |number| expired(&format!("team-{}", number % 500), &format!("settings-{number}"));
    let objects: Vec<_> = (0..50_000).map(numbered).collect();
    let output = page_of(&objects).args(&["--max-deletions", "10"]).exits(4);
    let mut page = Browser::open(&output.stdout);

    assert_eq!(page.texts("#refused").len(), 1);
    assert_eq!(page.texts(".total.delete"), ["50,000 to delete"]);
    let elements = page.evaluate("document.querySelectorAll('*').length");
    assert!(elements.as_u64().unwrap() < 2000, "{elements} elements");
    page.click("#objects .pager button:last-child");
    assert_eq!(page.texts(POSITION), ["26–50 of 50,000"]);

    page.click("#by-namespace .bar");
    assert_eq!(page.texts("#chips button"), ["namespace: team-0 ×"]);
    assert_eq!(page.texts(POSITION), ["1–25 of 100"]);
    page.click("#chips button");

    let name_column = "#objects th:nth-child(5) button";
    page.click(name_column);
    page.click(name_column);
    assert!(page.texts(ROWS)[0].contains("settings-49999"));

    page.fill("#search", "configmap SETTINGS-31415");
    assert_eq!(page.texts(POSITION), ["1–1 of 1"]);
    assert_eq!(page.texts("#by-namespace .bar"), ["team-415 1"]);
    assert_eq!(page.texts("#order .entry").len(), 1);
    assert_quiet(&page);
}
