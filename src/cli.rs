//! The command line: one file a command.

mod annotate;
mod aside;
mod explain;
mod flags;
mod logging;
mod plan;
mod policy;
mod rbac;
mod restore;
mod run;
pub mod schedule;
mod serve;
mod signals;
mod survey;
mod telemetry;

use std::io::{self, BufWriter, IsTerminal, Write};

use clap::{CommandFactory, FromArgMatches};

use crate::{inventory::documents::InputError, model::text, policy::PolicyError, report::Report};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    CouldNotRun = 1,
    BadInput = 2,
    Partial = 3,
    Refused = 4,
}

impl Exit {
    fn of_report(report: &Report) -> Self {
        match report.plan.refusal {
            Some(_) => Self::Refused,
            None if report.problems.is_empty() => Self::Done,
            None => Self::Partial,
        }
    }

    fn of_error(error: &anyhow::Error) -> Self {
        if error.is::<PolicyError>() || error.is::<InputError>() { Self::BadInput } else { Self::CouldNotRun }
    }
}

const AFTER_HELP: &str = "\
Examples:
  gleaner plan                     what the default policy would delete; changes nothing
  gleaner plan --preset all        a first look at everything that piles up
  gleaner run --archive ./undo     delete it, after asking, and keep a copy

Exit codes: 0 done; 1 could not run; 2 bad flags, policy or input; 3 partly done; 4 refused, over maxDeletions.";

/// A safe, fast garbage collector for Kubernetes
#[derive(clap::Parser)]
#[command(name = "gleaner", version, args_override_self = true, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// The form of the logs on standard error; GLEANER_LOG sets their level
    #[arg(long, global = true, value_enum, value_name = "FORMAT", default_value = "text", help_heading = "Logs")]
    log_format: logging::Format,
}

#[derive(clap::Subcommand)]
enum Command {
    Plan(plan::Args),
    Run(run::Args),
    Explain(explain::Args),
    Serve(serve::Args),
    Restore(restore::Args),
    Annotate(annotate::Args),
    Policy(policy::Args),
    Rbac(rbac::Args),
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  source <(gleaner completions bash)")]
    Completions {
        shell: clap_complete::Shell,
    },
}

pub fn main() -> Exit {
    let as_plugin =
        std::env::args_os().next().is_some_and(|program| program.to_string_lossy().ends_with("kubectl-gleaner"));
    let matches = Cli::command().bin_name(if as_plugin { "kubectl gleaner" } else { "gleaner" }).get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    logging::start(cli.log_format);
    // Lists arrive in small chunks, and handing each to another thread costs more than parsing it.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let result = runtime.map_err(Into::into).and_then(|runtime| {
        let result = runtime.block_on(dispatch(cli.command));
        runtime.shutdown_background();
        result
    });
    result.unwrap_or_else(|error| {
        let message = format!("{error:#}");
        match cli.log_format {
            logging::Format::Json => tracing::error!("{}", text::printable(&message)),
            logging::Format::Text => _ = writeln!(io::stderr(), "error: {}", text::printable(&message)),
        }
        Exit::of_error(&error)
    })
}

async fn dispatch(command: Command) -> anyhow::Result<Exit> {
    match command {
        Command::Plan(args) => plan::main(args).await,
        Command::Run(args) => run::main(args).await,
        Command::Explain(args) => explain::main(args).await,
        Command::Serve(args) => serve::main(args).await,
        Command::Restore(args) => restore::main(args).await,
        Command::Annotate(args) => annotate::main(&args),
        Command::Policy(args) => policy::main(args),
        Command::Rbac(args) => rbac::main(args).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "gleaner", &mut script);
            print(|out| out.write_all(&script)).map(|()| Exit::Done)
        }
    }
}

/// Writes a result to standard output. A reader that has seen enough is no error.
fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> anyhow::Result<()> {
    let mut out = BufWriter::with_capacity(64 << 10, io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => anyhow::bail!("cannot write the output: {error}"),
        _ => Ok(()),
    }
}

fn print_report(report: &Report, format: crate::report::Format) -> anyhow::Result<Exit> {
    print(|out| report.write(format, out, io::stdout().is_terminal()))?;
    // Output that goes to a file or a program would hide why the exit code is not 0.
    if !io::stdout().is_terminal() {
        logging::remarks(report);
    }
    Ok(Exit::of_report(report))
}
