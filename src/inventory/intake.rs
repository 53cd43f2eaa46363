//! From a passing object to its record. Selectors and expressions run here, while the object is at hand.

use std::{cell::RefCell, mem::discriminant, rc::Rc, sync::Arc};

use arcstr::ArcStr;

use crate::{
    kinds::{self, ttl},
    model::{
        Facts, Kind, Map, Object, Owner, Progress, Reading, Record, Resource, Run, Selection, Set, Uid, time::Time,
    },
    policy::{Definition, Expression, Method, Policy, Rule},
};

/// Sharing pays where many objects are alike. Where none are, the table must not grow with them.
const MOST_SHARED_FACTS: usize = 20_000;

pub struct Intake<'p> {
    policy: &'p Policy,
    now: Time,
    views: RefCell<Map<Kind, Rc<View<'p>>>>,
    shared: RefCell<Shared>,
}

/// The parts of the policy that apply to one kind.
struct View<'p> {
    rules: Vec<(u16, &'p Rule)>,
    definition: Option<&'p Definition>,
}

#[derive(Default)]
struct Shared {
    texts: Set<ArcStr>,
    facts: Set<Arc<Facts>>,
    /// Lists are sorted by name, so siblings mostly arrive together.
    last_owners: Arc<[Owner]>,
}

impl Shared {
    fn text(&mut self, text: &str) -> ArcStr {
        self.texts.get(text).cloned().unwrap_or_else(|| {
            let text = ArcStr::from(text);
            self.texts.insert(text.clone());
            text
        })
    }

    fn facts(&mut self, mut facts: Facts) -> Arc<Facts> {
        self.facts.get(&facts).cloned().unwrap_or_else(|| {
            if self.facts.len() == MOST_SHARED_FACTS {
                self.facts.clear();
            }
            let declared = facts.manager.iter_mut().flat_map(|manager| &mut manager.declares);
            for target in facts.uses.iter_mut().chain(declared) {
                let parts =
                    [target.group.as_mut(), target.namespace.as_mut(), Some(&mut target.kind), Some(&mut target.name)];
                parts.into_iter().flatten().for_each(|part| *part = self.text(part));
            }
            facts.uses.shrink_to_fit();
            facts.claims.shrink_to_fit();
            facts.selections.shrink_to_fit();
            let facts = Arc::new(facts);
            self.facts.insert(facts.clone());
            facts
        })
    }

    fn owners(&mut self, object: &Object) -> Arc<[Owner]> {
        let references = object.metadata.owner_references.iter();
        let mut owners: Vec<_> = references
            .map(|reference| {
                let (kind, version) = Kind::with_version(&reference.api_version, &reference.kind);
                let (uid, name) = (Uid::new(&reference.uid), (*reference.name).into());
                Owner { uid, kind, version: self.text(version), name, controller: reference.controller == Some(true) }
            })
            .collect();
        if owners.is_empty() {
            return Arc::default();
        }
        owners.sort_by(|a, b| a.uid.cmp(&b.uid));
        if *self.last_owners != *owners {
            self.last_owners = owners.into();
        }
        self.last_owners.clone()
    }
}

impl<'p> Intake<'p> {
    pub fn new(policy: &'p Policy, now: Time) -> Self {
        Self { policy, now, views: RefCell::default(), shared: RefCell::default() }
    }

    /// The record, with what the rules make of it.
    pub fn record(&self, object: &Object, resource: &Resource) -> Record {
        self.build(object, resource, true)
    }

    /// The record alone, to compare with an earlier one.
    pub fn bare_record(&self, object: &Object, resource: &Resource) -> Record {
        self.build(object, resource, false)
    }

    fn build(&self, object: &Object, resource: &Resource, select: bool) -> Record {
        let view = self.view(resource);
        let (mut facts, mut finished) = kinds::describe(object);
        if let Some(definition) = view.definition.filter(|_| facts.whole) {
            facts.flaw = self.define(definition, object, &mut facts, &mut finished).err().map(Into::into);
        }
        if select {
            facts.selections = self.selections(&view, object, &facts);
        }
        let mut shared = self.shared.borrow_mut();
        facts.version = shared.text(object.version);
        let created = object.metadata.created.unwrap_or(Time::MAX);
        Record {
            uid: Uid::new(&object.metadata.uid),
            kind: object.kind,
            namespace: shared.text(object.namespace()),
            name_and_version: [object.name(), "/", &object.metadata.resource_version.replace('/', "")].concat().into(),
            created,
            // Go writes a time that was never set as the year 1.
            finished: finished.filter(|time| *time > 0).unwrap_or(created),
            owners: shared.owners(object),
            facts: shared.facts(facts),
        }
    }

    fn view(&self, resource: &Resource) -> Rc<View<'p>> {
        let mut views = self.views.borrow_mut();
        let view = views.entry(resource.kind).or_insert_with(|| {
            let rules = (0..).zip(&self.policy.rules).filter(|(_, rule)| self.policy.covers(rule, resource)).collect();
            Rc::new(View { rules, definition: self.policy.definition(resource) })
        });
        view.clone()
    }

    /// Applies a definition. If it fails, a run is left unfinished and an owner unsettled.
    fn define(
        &self,
        definition: &Definition,
        object: &Object,
        facts: &mut Facts,
        finished: &mut Option<Time>,
    ) -> Result<(), String> {
        let test =
            |expression: &Option<Expression>| expression.as_ref().map_or(Ok(false), |e| e.test(object, self.now));
        if definition.is_run() {
            facts.run.get_or_insert(Run::new(Progress::Unfinished)).progress = Progress::Unfinished;
        }
        if definition.settled.is_some() {
            let standing = facts.standing.get_or_insert_default();
            standing.unsettled = Some("is not settled");
            if test(&definition.settled)? {
                standing.unsettled = None;
            }
        }
        let progress = match (test(&definition.succeeded)?, test(&definition.failed)?) {
            (true, true) => return Err("both `succeeded` and `failed` are true".into()),
            (true, false) => Progress::Succeeded,
            (false, true) => Progress::Failed,
            (false, false) => return Ok(()),
        };
        if let Some(expression) = &definition.finished_at {
            *finished = expression.time(object, self.now)?;
        }
        facts.run.iter_mut().for_each(|run| run.progress = progress);
        Ok(())
    }

    /// Among rules of one type the first that selects decides; for `orphaned` the planner picks, by `owners` value.
    fn selections(&self, view: &View, object: &Object, facts: &Facts) -> Vec<Selection> {
        let home = if object.kind == Kind::namespace() { object.name() } else { object.namespace() };
        let mut selections = Vec::new();
        let mut decided = Vec::new();
        // An object that a rule for TTL marks found unmarked can still expire by another rule's marks, but not by age.
        let mut only_marks = false;
        for (index, rule) in &view.rules {
            let method = rule.method();
            let applies = match method {
                Method::History(_) => facts.run.is_some(),
                Method::Orphaned(_) => !object.metadata.owner_references.is_empty() || !facts.claims.is_empty(),
                Method::Expired(_) | Method::Unused(_) => true,
            };
            if !applies
                || decided.contains(&discriminant(&method))
                || !self.policy.admits(rule, home)
                || rule.selector.as_ref().is_some_and(|selector| !selector.matches(&object.metadata.labels))
            {
                continue;
            }
            let reading = match (rule.condition.as_ref().map(|condition| condition.test(object, self.now)), method) {
                (Some(Ok(false)), _) => continue,
                (Some(Err(message)), _) => Reading::Failed(message.into()),
                (_, Method::History(history)) => group_of(object, &history.group_by),
                (_, Method::Expired(expired)) => match ttl::read(object, &expired.annotations) {
                    Reading::Nothing if only_marks || expired.after.is_none() => {
                        only_marks = true;
                        continue;
                    }
                    reading => reading,
                },
                _ => Reading::Nothing,
            };
            if !matches!(method, Method::Orphaned(_)) {
                decided.push(discriminant(&method));
            }
            selections.push(Selection { rule: *index, reading });
        }
        selections
    }
}

fn group_of(object: &Object, keys: &[String]) -> Reading {
    let values: Vec<_> = keys.iter().map(|key| object.label(key).or(object.annotation(key))).collect();
    if values.iter().all(Option::is_none) { Reading::Nothing } else { Reading::Group(arcstr::format!("{values:?}")) }
}
