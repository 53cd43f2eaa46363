use std::{
    io::{self, IsTerminal, Write},
    ops::ControlFlow,
    path::PathBuf,
};

use anyhow::{Context, bail};

use super::{
    Exit,
    flags::PlanFlags,
    logging::{self, Progress},
    print_report, signals,
    survey::{self, Survey},
    telemetry::{MetricsFlags, Telemetry},
};
use crate::{
    cluster::{Api, Identity, StateStore, Stop},
    inventory::documents::InputError,
    model::{Fault, STATE_NAME, Set, Uid, text, time::Span},
    policy::Policy,
    report::{self, Format, Report, events},
    sweep::{self, Settings, archive::Archive},
};

/// Plan, then delete
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gleaner run --archive ./undo                     show the plan, ask, and keep a copy of what goes
  gleaner run --dry-run=server                     see what RBAC and admission would refuse
  gleaner run --plan reviewed.json --yes           delete only what was reviewed
  gleaner run --yes --limit 5000 --pushgateway http://pushgateway:9091")]
pub struct Args {
    /// The form of the result
    #[arg(short, long, value_enum, value_name = "FORMAT", default_value = "table")]
    output: Format,
    /// Delete only what is both in this saved `plan -o json` and in a fresh plan
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    #[command(flatten)]
    flags: RunFlags,
}

#[derive(clap::Args)]
pub struct RunFlags {
    /// Do not ask; needed where there is no terminal
    #[arg(short, long)]
    pub yes: bool,
    /// Delete nothing; `server` also sends each DELETE as a dry run
    #[arg(long, value_enum, value_name = "MODE", num_args = 0..=1, require_equals = true, default_missing_value = "client")]
    pub dry_run: Option<DryRun>,
    /// Write each object here before deleting it, for `gleaner restore`
    #[arg(long, value_name = "DIR")]
    archive: Option<PathBuf>,
    /// How long to wait for one object to go
    #[arg(long, value_name = "DURATION", default_value = "30s")]
    wait: Span,
    /// Create no Kubernetes Events
    #[arg(long)]
    no_events: bool,
    #[command(flatten)]
    pub planning: PlanFlags,
    #[command(flatten)]
    pub metrics: MetricsFlags,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum DryRun {
    Client,
    Server,
}

pub async fn main(args: Args) -> anyhow::Result<Exit> {
    let asks = !args.flags.yes && args.flags.dry_run.is_none();
    if asks && !(io::stdin().is_terminal() && io::stderr().is_terminal()) {
        bail!(InputError("there is no terminal to ask on: pass --yes to delete, or --dry-run to look".into()));
    }
    let run =
        Run { flags: &args.flags, stop: signals::listen()?, output: Some(args.output), saved_plan: args.plan, asks };
    run.once(&mut Telemetry::new(&args.flags.metrics, args.flags.dry_run.is_some())?).await
}

pub struct Run<'r> {
    pub flags: &'r RunFlags,
    pub stop: Stop,
    /// Without one, the result is only logged.
    pub output: Option<Format>,
    pub saved_plan: Option<PathBuf>,
    pub asks: bool,
}

impl Run<'_> {
    /// However it ends, the metrics say so.
    pub async fn once(&self, telemetry: &mut Telemetry) -> anyhow::Result<Exit> {
        telemetry.begin();
        let result = self.attempt(telemetry).await;
        if let Err(error) = &result {
            telemetry.fail(error).await;
        }
        result
    }

    async fn attempt(&self, telemetry: &mut Telemetry) -> anyhow::Result<Exit> {
        let flags = &self.flags.planning;
        let policy = flags.policy.load()?;
        let (origin, mut reviewed) = self.saved_plan.as_deref().map(report::read_reviewed).transpose()?.unzip();
        let directory = self.flags.archive.as_ref().filter(|_| self.flags.dry_run.is_none());
        let mut archive = directory
            .map(|path| Archive::new(path).with_context(|| format!("cannot use {} for the archive", path.display())))
            .transpose()?;
        let api = flags.cluster.connect(self.stop.clone()).await?;
        let origin = origin.flatten();
        let mut asks = self.asks;
        loop {
            let survey = self.survey(&api, &policy, origin.as_ref()).await?;
            let act = async |mut report: Report<'_>, mut store: StateStore<'_>| {
                if asks && report.plan.refusal.is_none() && !report.plan.units.steps.is_empty() {
                    return Ok(ControlFlow::Continue(self.ask(&report).await?));
                }
                telemetry.planned();
                match self.flags.dry_run {
                    Some(mode) => self.rehearse(&api, &mut report, &store, mode).await,
                    None => self.delete(&api, &mut report, &mut store, archive.take()).await,
                }
                telemetry.finish(&api, &mut report, &mut store).await;
                log_summary(&report, self.output.is_none());
                self.output
                    .map_or(Ok(Exit::of_report(&report)), |format| print_report(&report, format))
                    .map(ControlFlow::Break)
            };
            match survey.plan(reviewed, None, act).await? {
                ControlFlow::Break(exit) => return Ok(exit),
                // A person takes time, so what they agreed to is planned again, like a saved plan.
                ControlFlow::Continue(Some(agreed)) => (reviewed, asks) = (Some(agreed), false),
                ControlFlow::Continue(None) => {
                    telemetry.cancel();
                    bail!("the answer was not yes, so nothing was deleted");
                }
            }
            api.restart_clock();
        }
    }

    async fn survey<'s>(
        &self,
        api: &'s Api,
        policy: &'s Policy,
        origin: Option<&Identity>,
    ) -> anyhow::Result<Survey<'s>> {
        let survey = Survey::begin(api, policy, &self.flags.planning, None).await?;
        match (origin, &survey.identity) {
            (Some(origin), here) if !origin.is_same_cluster(here) => bail!(InputError(format!(
                "the plan was made on another cluster, {} ({}), not on {} ({}): check --context, or plan again",
                origin.name, origin.server, here.name, here.server
            ))),
            _ => Ok(survey),
        }
    }

    /// The objects that the person lets go, or `None` if they decline.
    async fn ask(&self, report: &Report<'_>) -> anyhow::Result<Option<Set<Uid>>> {
        let plan = report.plan;
        let uids: Set<Uid> = plan.units.steps.iter().map(|step| plan.graph.inventory[step.id].uid.clone()).collect();
        let mut screen = io::stderr();
        report.write(
            self.output.filter(|format| *format == Format::Tree).unwrap_or(Format::Table),
            &mut screen,
            true,
        )?;
        let cluster = report.cluster.clone().unwrap_or_default();
        let question =
            format!("Delete {} on {} ({})?", text::count(uids.len(), "object"), cluster.name, cluster.server);
        write!(screen, "\n{} [y/N] ", text::printable(&question))?;
        let answer = tokio::task::spawn_blocking(|| io::stdin().lines().next());
        let answer = tokio::select! { answer = answer => answer?.transpose()?, () = self.stop.requested() => None };
        Ok(answer.is_some_and(|answer| matches!(&*answer.trim().to_lowercase(), "y" | "yes")).then_some(uids))
    }

    async fn rehearse(&self, api: &Api, report: &mut Report<'_>, store: &StateStore<'_>, mode: DryRun) {
        let events = if self.flags.no_events { Default::default() } else { events::permissions(report.plan) };
        survey::check_permissions(api, report, store, events, true).await;
        if mode == DryRun::Server && report.plan.refusal.is_none() {
            report.set_ledger(sweep::rehearse(api, report.plan).await);
        }
    }

    async fn delete(&self, api: &Api, report: &mut Report<'_>, store: &mut StateStore<'_>, archive: Option<Archive>) {
        let plan = report.plan;
        report.dry_run = false;
        // Saved first: a sighting that should have been cleared must not outlive a run that is killed.
        let mut sighted = Set::default();
        if store.is_writable() && !(plan.sightings.added.is_empty() && plan.sightings.cleared.is_empty()) {
            let rules: Vec<_> = plan.graph.policy.rules.iter().map(|rule| rule.name.as_str()).collect();
            match store.save_sightings(&plan.sightings, &rules, plan.now).await {
                Ok(left_out) => {
                    sighted.extend(&plan.sightings.added[..plan.sightings.added.len() - left_out]);
                    report.notes.extend(
                        (left_out > 0).then(|| {
                            format!("the state is full: {} wait their turn", text::count(left_out, "sighting"))
                        }),
                    );
                }
                Err(failure) => report
                    .problems
                    .push(format!("cannot save sightings in {}/{STATE_NAME}: {failure}", store.namespace)),
            }
        }
        if plan.refusal.is_none() {
            let progress = Progress::bar(plan.units.steps.len());
            report.set_ledger(
                sweep::sweep(
                    api,
                    plan,
                    Settings { wait: self.flags.wait.0, archive, progress: &|| progress.advance() },
                )
                .await,
            );
        }
        api.close();
        let unreached = (0..plan.units.steps.len() as u32)
            .filter(|step| report.ledger.as_ref().is_some_and(|ledger| ledger.is_backlog(*step)))
            .count();
        let left = format!("{} left for the next run", text::count(unreached, "object"));
        if self.stop.is_requested() {
            report.problems.push(format!("stopped by a signal, with {left}"));
        } else if unreached > 0 {
            report.notes.push(format!("--timeout ran out, with {left}"));
        }
        if !self.flags.no_events
            && let Some(failure) = events::publish(api, report, &sighted).await
        {
            let is_problem = !matches!(failure.fault, Fault::Forbidden | Fault::OutOfTime);
            (if is_problem { &mut report.problems } else { &mut report.notes })
                .push(format!("cannot create events: {failure}"));
        }
    }
}

fn log_summary(report: &Report, with_remarks: bool) {
    if with_remarks {
        report.notes.iter().for_each(|note| tracing::info!("{}", text::printable(note)));
        logging::remarks(report);
    }
    if with_remarks || !io::stderr().is_terminal() {
        let (counts, exit_code) = (report.summary(), Exit::of_report(report) as u8);
        let crate::report::Summary { deleted, terminating, skipped, failed, waiting, backlog, .. } = counts;
        let (planned, dry_run) = (counts.delete + counts.cascade, report.dry_run);
        tracing::info!(
            exit_code,
            dry_run,
            planned,
            deleted,
            terminating,
            skipped,
            failed,
            waiting,
            backlog,
            reported = counts.report,
            "run ended"
        );
    }
}
