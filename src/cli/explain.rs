use anyhow::bail;

use super::{
    Exit,
    flags::{InputFlags, PlanFlags},
    print, survey,
};
use crate::{
    inventory::documents::InputError,
    model::text,
    policy::KindPattern,
    report::{Format, explain},
};

/// Say why one object stays or goes
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gleaner explain analysisrun/web-7d9c-4-1 -n shop
  gleaner explain job/nightly-29012 --preset jobs --from cluster.yaml")]
pub struct Args {
    /// The object, as kubectl takes it. With -n, only that namespace is planned, which is quicker
    #[arg(value_name = "KIND/NAME", value_parser = subject)]
    subject: (KindPattern, String),
    /// The form of the result
    #[arg(short, long, value_enum, value_name = "FORMAT", default_value = "table")]
    output: Format,
    #[command(flatten)]
    input: InputFlags,
    #[command(flatten)]
    flags: PlanFlags,
}

fn subject(text: &str) -> Result<(KindPattern, String), String> {
    let (kind, name) =
        text.split_once('/').filter(|(_, name)| !name.is_empty()).ok_or("write KIND/NAME, as in job/nightly")?;
    Ok((kind.parse()?, name.into()))
}

pub async fn main(args: Args) -> anyhow::Result<Exit> {
    let (pattern, name) = &args.subject;
    if args.output == Format::Html {
        bail!(InputError("`explain` has no HTML form: use `gleaner plan -o html`, and search in it".into()));
    }
    survey::dry(&args.flags, &args.input, Some(pattern), async |report, _| {
        let graph = &report.plan.graph;
        let resources = graph.inventory.catalog.resources.values().filter(|resource| resource.stored);
        let Some(resource) = pattern.resolve(resources.clone()).map_err(InputError)? else {
            let hint = text::suggestion(&pattern.to_string(), resources.map(|resource| resource.kind.name()));
            bail!(InputError(format!("there is no kind {pattern} here (`kubectl api-resources` lists them){hint}")));
        };
        let in_scope = |namespace: &str| {
            namespace.is_empty()
                || graph.policy.only.is_empty()
                || graph.policy.only.iter().any(|only| only == namespace)
        };
        let ids = graph
            .of_kind(resource.kind)
            .filter(|id| graph.inventory[*id].name() == name && in_scope(&graph.inventory[*id].namespace));
        let ids: Vec<_> = ids.collect();
        if ids.is_empty() {
            let failure = graph.inventory.coverage.failures().find(|(kind, ..)| *kind == resource.kind);
            let why =
                failure.map_or("check the name and -n".into(), |(.., failure)| format!("a list failed: {failure}"));
            bail!("{} {name} was not found: {why}", resource.kind.name());
        }
        print(|out| explain::write(&report, &ids, args.output, out))?;
        Ok(if report.problems.is_empty() { Exit::Done } else { Exit::Partial })
    })
    .await
}
