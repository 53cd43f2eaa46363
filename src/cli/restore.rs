use std::path::PathBuf;

use anyhow::bail;
use serde_json::json;

use super::{Exit, flags::ClusterFlags, print, signals, survey};
use crate::{
    inventory::documents::InputError,
    report::{Format, columns, write_data},
    sweep::restore::{self, Choice, Outcome, Restored},
};

/// Put archived objects back, marked gleaner/keep; nothing is overwritten
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gleaner restore ./undo --dry-run
  gleaner restore ./undo -n shop --kind job --name nightly-29012")]
pub struct Args {
    /// A file that `run --archive` wrote, or its directory
    archive: PathBuf,
    /// Only show what would be restored
    #[arg(long)]
    dry_run: bool,
    /// The form of the result: table, json or yaml
    #[arg(short, long, value_enum, value_name = "FORMAT", default_value = "table", hide_possible_values = true)]
    output: Format,
    #[command(flatten)]
    choice: Choice,
    #[command(flatten)]
    cluster: ClusterFlags,
}

pub async fn main(args: Args) -> anyhow::Result<Exit> {
    if matches!(args.output, Format::Tree | Format::Html) {
        bail!(InputError("`restore` prints a table, json or yaml".into()));
    }
    let (items, notes) = args.choice.load(&args.archive)?;
    if items.is_empty() {
        bail!(InputError(format!(
            "{}: nothing in it matches; `zcat` and `jq .object.metadata` show what it holds",
            args.archive.display()
        )));
    }
    let api = args.cluster.connect(signals::listen()?).await?;
    let (catalog, _) = survey::discover(&api).await?;
    let objects = restore::restore(&api, catalog, items, args.dry_run).await;
    let failed = objects.iter().filter(|object| object.outcome == Outcome::Failed);
    let problems: Vec<_> = failed
        .map(|object| {
            format!("cannot restore {} {}: {}", object.kind, object.name, object.detail.as_deref().unwrap_or_default())
        })
        .collect();
    print(|out| {
        if args.output != Format::Table {
            let messages =
                |texts: &[String]| texts.iter().map(|message| json!({"message": message})).collect::<Vec<_>>();
            return write_data(
                args.output,
                out,
                &json!({"version": 1, "objects": objects, "problems": messages(&problems), "notes": messages(&notes)}),
            );
        }
        let cells = |object: &&Restored| {
            let outcome = json!(object.outcome).as_str().unwrap_or_default().to_owned();
            vec![columns::place(&object.namespace), format!("{}/{}", object.kind.to_lowercase(), object.name), outcome]
        };
        columns::table(out, &["NAMESPACE", "NAME", "OUTCOME", "DETAIL"], objects.iter(), cells, |object| {
            object.detail.clone().unwrap_or_default()
        })?;
        notes.iter().try_for_each(|note| columns::line(out, &format!("note: {note}")))
    })?;
    Ok(if problems.is_empty() { Exit::Done } else { Exit::Partial })
}
