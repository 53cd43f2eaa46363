//! The end of a run: counters into the state, and metrics out to wherever they are wanted.

use std::{
    fs,
    path::PathBuf,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use super::Exit;
use crate::{
    cluster::{Api, Availability, Counts, StateStore},
    inventory::documents::InputError,
    model::{STATE_NAME, text},
    policy::PolicyError,
    report::{
        Report,
        export::{self, Pushgateway},
        metrics::{self, Ending},
    },
};

const PUSH_PATIENCE: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
#[command(next_help_heading = "Metrics")]
pub struct MetricsFlags {
    /// Push metrics here; the URL may hold user:password, or GLEANER_PUSHGATEWAY_TOKEN a bearer token
    #[arg(long, value_name = "URL", env = "GLEANER_PUSHGATEWAY", hide_env_values = true)]
    pushgateway: Option<String>,
    /// Write metrics to this file, for node_exporter's textfile collector
    #[arg(long, value_name = "FILE")]
    metrics_file: Option<PathBuf>,
}

pub struct Telemetry {
    pushgateway: Option<Pushgateway>,
    file: Option<PathBuf>,
    /// What `/metrics` shows.
    pub page: Arc<Mutex<String>>,
    dry_run: bool,
    /// The counters of this process, for where there is no state.
    own_totals: Counts,
    started: Instant,
    planning: Option<Duration>,
    /// This run is yet to be told of.
    pending: bool,
}

impl Telemetry {
    pub fn new(flags: &MetricsFlags, dry_run: bool) -> Result<Self, InputError> {
        // The flag's own parser would quote the URL, password and all.
        let url = flags.pushgateway.as_deref().filter(|url| !url.is_empty());
        let pushgateway = url.map(str::parse).transpose().map_err(|why: &str| InputError(why.into()))?;
        let (page, file) = (Arc::new(metrics::of_policy(true).into()), flags.metrics_file.clone());
        Ok(Self {
            pushgateway,
            file,
            page,
            dry_run,
            own_totals: Counts::new(),
            started: Instant::now(),
            planning: None,
            pending: false,
        })
    }

    pub fn begin(&mut self) {
        (self.started, self.planning, self.pending) = (Instant::now(), None, true);
    }

    pub fn planned(&mut self) {
        self.planning = Some(self.started.elapsed());
    }

    /// A person called the run off, which is no failure to alert on.
    pub fn cancel(&mut self) {
        self.pending = false;
    }

    fn ending<'e>(&self, exit: Exit, problems: usize) -> Ending<'e> {
        let total = self.started.elapsed();
        let planning = self.planning.unwrap_or(total);
        let (at, durations) = (chrono::Utc::now().timestamp(), [planning, total - planning, total]);
        Ending { exit_code: exit as u8, problems, at, durations, policy_valid: true, last_success: None, totals: None }
    }

    /// For a run that did not get as far as a plan.
    pub async fn fail(&mut self, error: &anyhow::Error) {
        let ending = Ending { policy_valid: !error.is::<PolicyError>(), ..self.ending(Exit::of_error(error), 1) };
        if self.dry_run {
            self.show(&metrics::of_policy(ending.policy_valid));
        } else if self.pending {
            let mut problems = Vec::new();
            self.export(|_| metrics::of_run(None, &ending), &mut problems, PUSH_PATIENCE).await;
            problems.iter().for_each(|problem| tracing::warn!("{}", text::printable(problem)));
        }
    }

    pub async fn finish(&mut self, api: &Api, report: &mut Report<'_>, store: &mut StateStore<'_>) {
        self.pending = false;
        let patience = || {
            api.end()
                .saturating_duration_since(tokio::time::Instant::now())
                .clamp(Duration::from_millis(500), PUSH_PATIENCE)
        };
        if self.dry_run {
            let text = metrics::of_dry_run(report);
            self.show(&(metrics::of_policy(true) + &text));
            report.notes.extend(self.file.as_ref().map(|_| "a dry run leaves the metrics file alone".into()));
            if let Some(pushgateway) = &self.pushgateway {
                report.problems.extend(pushgateway.push(&text, true, patience()).await.err());
            }
            return;
        }

        let mut reclaimed = Counts::new();
        metrics::add_reclaimed(report, &mut reclaimed);
        add(&mut self.own_totals, &reclaimed);
        let saved = store.update(|state| add(&mut state.reclaimed, &reclaimed)).await;
        // A counter that fell back to this run's count, and then rose again, would look like a flood of deletions.
        let totals = match &store.availability {
            Availability::Nowhere(_) => Some(&self.own_totals),
            _ => Some(&store.state.reclaimed).filter(|_| store.is_writable() && saved.is_ok()),
        };
        report.problems.extend(
            saved
                .as_ref()
                .err()
                .map(|failure| format!("cannot save counters in {}/{STATE_NAME}: {failure}", store.namespace)),
        );

        let base = Ending { totals, ..self.ending(Exit::of_report(report), report.problems.len()) };
        let render = |failed_exports: usize| {
            let exit_code = if failed_exports > 0 { base.exit_code.max(Exit::Partial as u8) } else { base.exit_code };
            let last_success = if exit_code == 0 { Some(base.at) } else { store.state.last_success };
            metrics::of_run(
                Some(report),
                &Ending { exit_code, last_success, problems: base.problems + failed_exports, ..base },
            )
        };
        let mut problems = Vec::new();
        self.export(render, &mut problems, patience()).await;
        report.problems.extend(problems);
        let at = Some(base.at);
        if Exit::of_report(report) == Exit::Done
            && let Err(failure) = store.update(|state| state.last_success = state.last_success.max(at)).await
        {
            report.notes.push(format!("the time of this success could not be saved: {failure}"));
        }
    }

    /// A failed export is itself a problem, so the others are sent what `render` gives for the number of failures.
    async fn export(&self, render: impl Fn(usize) -> String, problems: &mut Vec<String>, patience: Duration) {
        let previous = self
            .file
            .as_ref()
            .filter(|path| path.is_file())
            .and_then(|path| fs::read_to_string(path).ok())
            .unwrap_or_default();
        let write = |failures: usize| {
            let path = self.file.as_ref()?;
            let error = export::write_file(path, &export::merged(&previous, &render(failures))).err()?;
            Some(format!("cannot write metrics to {}: {error}", path.display()))
        };
        problems.extend(write(0));
        if let Some(pushgateway) = &self.pushgateway
            && let Err(problem) = pushgateway.push(&render(problems.len()), false, patience).await
        {
            problems.push(problem);
            write(problems.len());
        }
        self.show(&render(problems.len()));
    }

    fn show(&self, text: &str) {
        self.page.lock().iter_mut().for_each(|page| **page = export::merged(page, text));
    }
}

fn add(totals: &mut Counts, more: &Counts) {
    for (rule, kinds) in more {
        for (kind, count) in kinds {
            let total = totals.entry(rule.clone()).or_default().entry(kind.clone()).or_default();
            *total = total.saturating_add(*count);
        }
    }
}
