//! A report as data: what `-o json` and `-o yaml` print, and what `run --plan` reads back.

use std::{fs::File, io::BufReader, path::Path};

use serde::{Deserialize, Serialize, Serializer};

use super::{Report, Row, Summary, groups};
use crate::{
    cluster::{Identity, Permission},
    inventory::documents::InputError,
    model::{Set, Uid, text, time},
    plan::{Guard, Step, Verdict},
    sweep::Outcome,
};

const VERSION: u32 = 1;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Document<'r> {
    version: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    cluster: Option<&'r Identity>,
    now: String,
    dry_run: bool,
    summary: Summary,
    #[serde(skip_serializing_if = "Option::is_none")]
    refused: Option<&'r str>,
    #[serde(serialize_with = "stream_objects")]
    objects: &'r Report<'r>,
    groups: Vec<groups::Group>,
    hints: Vec<groups::Hint<'r>>,
    missing_permissions: &'r [Permission],
    problems: Vec<Message<'r>>,
    notes: Vec<Message<'r>>,
}

#[derive(Serialize)]
struct Message<'r> {
    message: &'r str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry<'r> {
    api_version: String,
    kind: &'r str,
    #[serde(skip_serializing_if = "str::is_empty")]
    namespace: &'r str,
    name: &'r str,
    uid: &'r Uid,
    verdict: Verdict,
    rule: &'r str,
    reason: &'static str,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    wave: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    root: Option<&'r Uid>,
    #[serde(skip_serializing_if = "Option::is_none")]
    parent: Option<&'r Uid>,
    #[serde(skip_serializing_if = "Option::is_none")]
    group: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rank: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    manager: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    eligible_at: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    stranded: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    outcome: Option<Outcome>,
    #[serde(skip_serializing_if = "Option::is_none")]
    detail: Option<&'r str>,
}

impl<'r> Document<'r> {
    pub fn new(report: &'r Report<'r>) -> Self {
        let messages = |texts: &'r [String]| texts.iter().map(|message| Message { message }).collect();
        Self {
            version: VERSION,
            cluster: report.cluster.as_ref(),
            now: time::format(report.plan.now),
            dry_run: report.dry_run,
            summary: report.summary(),
            refused: report.plan.refusal.as_deref(),
            objects: report,
            groups: groups::groups(report),
            hints: groups::hints(report),
            missing_permissions: &report.missing_permissions,
            problems: messages(&report.problems),
            notes: messages(&report.notes),
        }
    }
}

impl<'r> Entry<'r> {
    pub fn new(report: &'r Report<'r>, row: Row<'r>) -> Self {
        let (plan, Row { decision, record, .. }) = (report.plan, row);
        let step = row.step.map(|step| &plan.units[step]);
        let uid = |id| &plan.graph.inventory[id].uid;
        Self {
            api_version: record.kind.api_version(&record.facts.version),
            kind: record.kind.name(),
            namespace: &record.namespace,
            name: record.name(),
            uid: &record.uid,
            verdict: decision.verdict,
            rule: row.rule,
            reason: decision.reason(),
            message: plan.message(decision),
            wave: step.map(|step| step.wave),
            root: step.filter(|step| !step.is_root()).map(|step| uid(step.root)),
            parent: step.and_then(Step::parent).map(uid),
            group: plan.group(decision),
            rank: decision.cause.rank().map(|rank| rank.place),
            manager: decision.cause.claim().map(|claim| record.facts.claims[claim].manager.to_string()),
            eligible_at: if let Some(Guard::Waiting(until)) = decision.guard() {
                Some(time::format(*until))
            } else {
                None
            },
            stranded: decision.is_stranded(),
            outcome: row.outcome,
            detail: report.detail(&row),
        }
    }
}

/// One entry at a time, so that memory does not hold the text of a large plan.
fn stream_objects<'r, S: Serializer>(report: &&'r Report<'r>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(report.rows().map(|row| Entry::new(report, row)))
}

#[derive(Deserialize)]
#[serde(expecting = "the output of `gleaner plan -o json`")]
struct Saved {
    version: u32,
    cluster: Option<Identity>,
    objects: Vec<SavedEntry>,
}

#[derive(Deserialize)]
struct SavedEntry {
    uid: Box<str>,
    verdict: Verdict,
}

/// The cluster that a saved plan was made on, and the objects that it lets go.
pub fn read_reviewed(path: &Path) -> Result<(Option<Identity>, Set<Uid>), InputError> {
    let name = path.display().to_string();
    let file = File::open(path).map_err(|error| InputError::unreadable(&name, &error))?;
    let saved: Saved = serde_json::from_reader(BufReader::new(text::decoded(file))).map_err(|error| {
        InputError(format!(
            "{}; a saved plan is what `gleaner plan -o json` prints",
            InputError::json(&name, 1, &error)
        ))
    })?;
    if saved.version != VERSION {
        return Err(InputError::at(
            &name,
            1,
            format!("this gleaner reads plans of version {VERSION}, not {}", saved.version),
        ));
    }
    Ok((
        saved.cluster,
        saved.objects.iter().filter(|entry| entry.verdict.goes()).map(|entry| Uid::new(&entry.uid)).collect(),
    ))
}
