use super::{Exit, flags::PolicyFlags, print};
use crate::{
    inventory::documents::InputError,
    model::text,
    policy::Policy,
    report::{Format, write_data},
};

/// Check a policy, print the one in force, or print the schema
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gleaner policy check --policy policy.yaml
  gleaner policy show --preset jobs > policy.yaml")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Validate a policy, without a cluster
    #[command(after_help = "Example:\n  gleaner policy check policy.yaml")]
    Check {
        /// The same as --policy
        #[arg(value_name = "FILE")]
        files: Vec<std::path::PathBuf>,
        #[command(flatten)]
        flags: PolicyFlags,
    },
    /// Print the policy in force: files and presets joined, with defaults filled in
    #[command(after_help = "Example:\n  gleaner policy show --preset all")]
    Show {
        /// yaml or json
        #[arg(short, long, value_enum, value_name = "FORMAT", default_value = "yaml", hide_possible_values = true)]
        output: Format,
        #[command(flatten)]
        flags: PolicyFlags,
    },
    /// Print the JSON Schema of policies, for editors
    #[command(after_help = "Example:\n  gleaner policy schema > policy.schema.json")]
    Schema,
}

pub fn main(args: Args) -> anyhow::Result<Exit> {
    match args.command {
        Command::Check { files, mut flags } => {
            flags.policies.extend(files);
            let policy = flags.load()?;
            policy.warnings().iter().for_each(|warning| tracing::warn!("{warning}"));
            let names = text::few(policy.rules.iter().map(|rule| &rule.name), 20);
            print(|out| {
                writeln!(out, "The policy is valid. It has {}: {names}", text::count(policy.rules.len(), "rule"))
            })
        }
        Command::Show { output: output @ (Format::Yaml | Format::Json), flags } => {
            let policy = flags.load()?;
            print(|out| write_data(output, out, &policy))
        }
        Command::Show { .. } => Err(InputError("`policy show` prints yaml or json".into()).into()),
        Command::Schema => print(|out| write_data(Format::Json, out, &Policy::schema())),
    }?;
    Ok(Exit::Done)
}
