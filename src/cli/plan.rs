use super::{
    Exit,
    flags::{InputFlags, PlanFlags},
    print_report, survey,
};
use crate::report::{Format, events};

/// Show what would be deleted, and why; this changes nothing
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gleaner plan -n shop -o tree
  gleaner plan --preset all -o html > plan.html
  kubectl get rollouts,analysisruns -A -o json | gleaner plan --from -")]
pub struct Args {
    /// The form of the result
    #[arg(short, long, value_enum, value_name = "FORMAT", default_value = "table")]
    output: Format,
    #[command(flatten)]
    input: InputFlags,
    #[command(flatten)]
    flags: PlanFlags,
}

pub async fn main(args: Args) -> anyhow::Result<Exit> {
    survey::dry(&args.flags, &args.input, None, async |mut report, live| {
        if let Some((api, store)) = live {
            let events = events::permissions(report.plan);
            survey::check_permissions(api, &mut report, store, events, false).await;
        }
        print_report(&report, args.output)
    })
    .await
}
