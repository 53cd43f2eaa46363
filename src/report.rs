//! Tells people and programs what was planned and what was done.

pub mod columns;
mod document;
mod escape;
pub mod events;
pub mod explain;
pub mod export;
mod groups;
mod html;
pub mod metrics;
mod table;
mod tree;

use std::io::{self, Write};

use serde::Serialize;

pub use document::read_reviewed;

use crate::{
    cluster::{Identity, Permission},
    model::{Record, Set, Uid},
    plan::{Decision, Guard, Plan, StepId, Verdict},
    sweep::{Ledger, Outcome},
};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Table,
    Tree,
    Json,
    Yaml,
    Html,
}

pub struct Report<'r> {
    pub plan: &'r Plan<'r>,
    /// `None` for a snapshot.
    pub cluster: Option<Identity>,
    pub dry_run: bool,
    pub ledger: Option<Ledger>,
    /// What a person reviewed, where the run was confined to that.
    pub reviewed: Option<&'r Set<Uid>>,
    pub problems: Vec<String>,
    pub notes: Vec<String>,
    pub missing_permissions: Vec<Permission>,
}

/// One object of a report.
#[derive(Clone, Copy)]
pub struct Row<'r> {
    pub decision: &'r Decision,
    pub record: &'r Record,
    pub rule: &'r str,
    pub step: Option<StepId>,
    pub outcome: Option<Outcome>,
    /// The state in which it is left, if it is garbage that is still there.
    pub left: Option<Left>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Left {
    Reported,
    Waiting,
    Terminating,
    Backlog,
}

#[derive(Default, Serialize)]
pub struct Summary {
    pub delete: usize,
    pub cascade: usize,
    pub report: usize,
    pub keep: usize,
    pub waiting: usize,
    pub backlog: usize,
    pub stranded: usize,
    pub deleted: usize,
    pub terminating: usize,
    pub skipped: usize,
    pub failed: usize,
}

impl Summary {
    fn add(&mut self, row: &Row) {
        *[&mut self.delete, &mut self.cascade, &mut self.report, &mut self.keep][row.decision.verdict as usize] += 1;
        if let Some(outcome) = row.outcome {
            *[&mut self.deleted, &mut self.terminating, &mut self.skipped, &mut self.failed][outcome as usize] += 1;
        }
        self.waiting += usize::from(row.left == Some(Left::Waiting));
        self.backlog += usize::from(row.left == Some(Left::Backlog));
        self.stranded += usize::from(row.decision.is_stranded());
    }
}

impl<'r> Report<'r> {
    pub fn new(plan: &'r Plan<'r>, cluster: Option<Identity>) -> Self {
        let (problems, notes) = (plan.problems.clone(), plan.notes.clone());
        Self {
            plan,
            cluster,
            dry_run: true,
            ledger: None,
            reviewed: None,
            problems,
            notes,
            missing_permissions: Vec::new(),
        }
    }

    pub fn set_ledger(&mut self, mut ledger: Ledger) {
        self.problems.append(&mut ledger.problems);
        self.ledger = Some(ledger);
    }

    /// By namespace, kind and name.
    pub fn rows(&self) -> impl Iterator<Item = Row<'r>> + Clone {
        self.plan.decisions.iter().map(|decision| self.row(decision))
    }

    pub fn row(&self, decision: &'r Decision) -> Row<'r> {
        let (record, step) = (&self.plan.graph.inventory[decision.id], self.plan.units.step_of(decision.id));
        let entry = self.ledger.as_ref().zip(step);
        let dropped =
            step.is_none() && !self.dry_run && self.reviewed.is_some_and(|reviewed| reviewed.contains(&record.uid));
        let outcome = entry.and_then(|(ledger, step)| ledger.outcome(step)).or(dropped.then_some(Outcome::Skipped));
        let left = match (decision.verdict, decision.guard(), outcome) {
            (Verdict::Report, ..) => Some(Left::Reported),
            (_, Some(Guard::Waiting(_)), _) => Some(Left::Waiting),
            (.., Some(Outcome::Terminating)) => Some(Left::Terminating),
            (_, Some(Guard::Terminating), _) if record.facts.terminating => Some(Left::Terminating),
            (_, Some(Guard::Backlog), _) | (.., Some(Outcome::Failed)) => Some(Left::Backlog),
            _ if step.is_some() && self.plan.refusal.is_some() => Some(Left::Backlog),
            _ => entry.filter(|(ledger, step)| ledger.is_backlog(*step)).map(|_| Left::Backlog),
        };
        Row { decision, record, rule: &self.plan.graph.policy.rule(decision.rule).name, step, outcome, left }
    }

    /// Why a step did not end as planned.
    pub fn detail(&self, row: &Row) -> Option<&str> {
        self.ledger.as_ref()?.detail(row.step?)
    }

    pub fn summary(&self) -> Summary {
        let mut summary = Summary::default();
        self.rows().for_each(|row| summary.add(&row));
        summary
    }

    pub fn write(&self, format: Format, out: &mut dyn Write, is_terminal: bool) -> io::Result<()> {
        match format {
            Format::Table => table::write(self, out, is_terminal),
            Format::Tree => tree::write(self, out),
            Format::Json | Format::Yaml => write_data(format, out, &document::Document::new(self)),
            Format::Html => html::write(self, out),
        }
    }
}

/// YAML if that is asked for, else JSON, and safe to print on a terminal.
pub fn write_data(format: Format, out: &mut dyn Write, data: &impl Serialize) -> io::Result<()> {
    write_verbatim(format, &mut escape::Escaped::for_terminal(out), data)
}

/// The same without escapes, which an unquoted YAML string would take as text.
pub fn write_verbatim(format: Format, mut out: impl Write, data: &impl Serialize) -> io::Result<()> {
    if format == Format::Yaml {
        let options = serde_saphyr::ser_options! { folded_wrap_chars: usize::MAX };
        return serde_saphyr::to_io_writer_with_options(&mut out, data, options).map_err(|error| match error {
            serde_saphyr::SerializeError::IO { error } => error,
            error => io::Error::other(error),
        });
    }
    serde_json::to_writer_pretty(&mut out, data)?;
    writeln!(out)
}
