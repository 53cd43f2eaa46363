use std::io::{self, Read};

use serde_json::Value;

use super::{Exit, print};
use crate::{
    inventory::documents::{self, InputError},
    kinds::cluster_api::{self, Marking, PRUNE_MARK},
    model::{Kind, Object, text},
    report::{Format, columns, write_verbatim},
};

const INPUT: &str = "standard input";
const MAX_BYTES: u64 = 256 << 20;

/// Add Flux's prune mark to the Cluster API objects, other than the Cluster, of rendered manifests
///
/// Flux then deletes only the Cluster, and Cluster API takes the rest apart in order. Manifests go from standard
/// input to standard output; documents that need no mark pass through untouched.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  clusterctl generate cluster dev | gleaner annotate > clusters/dev.yaml
  kustomize build clusters/dev | gleaner annotate --check")]
pub struct Args {
    /// Change nothing; name each object whose mark is missing or leaks, and exit 3 if there is one
    #[arg(long)]
    check: bool,
}

pub fn main(args: &Args) -> anyhow::Result<Exit> {
    let mut input = String::new();
    text::decoded(io::stdin())
        .take(MAX_BYTES + 1)
        .read_to_string(&mut input)
        .map_err(|error| InputError::unreadable(INPUT, &error))?;
    if input.len() as u64 > MAX_BYTES {
        return Err(InputError(format!("{INPUT}: manifests may be at most 256 MiB")).into());
    }
    if args.check && input.trim().is_empty() {
        return Err(InputError::at(INPUT, 1, "it is empty: did the command that wrote it fail?").into());
    }
    // Nothing is written until all is read: half a cluster's manifests would have Flux prune the other half.
    let (mut output, mut findings, mut line) = (Vec::new(), Vec::new(), 1);
    for source in split(&input) {
        let is_json = source.trim_start().starts_with(['{', '['])
            && serde_json::from_str::<serde::de::IgnoredAny>(source).is_ok();
        let mut documents: Vec<Value> = match is_json {
            true => vec![serde_json::from_str(source).map_err(|error| InputError::json(INPUT, line, &error))?],
            false => serde_saphyr::from_multiple_with_options(source, documents::yaml_options())
                .map_err(|error| InputError::yaml(INPUT, line, &error))?,
        };
        let mut changed = false;
        for document in &mut documents {
            changed |= mark(document, None, &mut findings).map_err(|cause| InputError::at(INPUT, line, cause))?;
        }
        if changed {
            for (index, document) in documents.iter().enumerate() {
                output.extend_from_slice(if index > 0 || source.starts_with("---") { b"---\n" } else { b"" });
                write_verbatim(if is_json { Format::Json } else { Format::Yaml }, &mut output, document)?;
            }
        } else {
            output.extend_from_slice(source.as_bytes());
        }
        line += source.matches('\n').count() as u64;
    }
    if !args.check {
        findings
            .iter()
            .filter(|(marking, _)| *marking == Marking::Leak)
            .for_each(|(_, finding)| tracing::warn!("{}", text::printable(finding)));
        return print(|out| out.write_all(&output)).map(|()| Exit::Done);
    }
    print(|out| findings.iter().try_for_each(|(_, finding)| columns::line(out, finding)))?;
    Ok(if findings.is_empty() { Exit::Done } else { Exit::Partial })
}

/// Cuts before each line that starts a document, as kubectl does.
fn split(input: &str) -> impl Iterator<Item = &str> {
    let is_marker = |at: &usize| input[at + 3..].chars().next().is_none_or(char::is_whitespace);
    let starts = input.match_indices("\n---").map(|(at, _)| at + 1).filter(is_marker);
    starts.chain([input.len()]).scan(0, |from, to| Some(&input[std::mem::replace(from, to)..to]))
}

/// Whether it changed the document. The items of a typed list take their kind from the list.
fn mark(document: &mut Value, listed_as: Option<Kind>, findings: &mut Vec<(Marking, String)>) -> Result<bool, String> {
    let kind = document["apiVersion"]
        .as_str()
        .zip(document["kind"].as_str())
        .map(|(api_version, kind)| Kind::with_version(api_version, kind).0);
    let item_kind = kind.and_then(|kind| Some(Kind::new(kind.group(), kind.name().strip_suffix("List")?)));
    let items =
        if item_kind.is_some() && document["items"].is_array() { &mut document["items"] } else { &mut *document };
    if let Value::Array(items) = items {
        let item_kind = item_kind.filter(|kind| !kind.name().is_empty());
        return items.iter_mut().try_fold(false, |changed, item| Ok(mark(item, item_kind, findings)? | changed));
    }
    let kind = kind.or(listed_as).ok_or("this has no apiVersion or kind, so it is not a Kubernetes object")?;
    let marks = serde_json::json!({"metadata": {"labels": document["metadata"]["labels"], "annotations": document["metadata"]["annotations"]}});
    let marking = Object::parse(&marks.to_string(), |_, _| Some((kind, "")), cluster_api::marking);
    let marking = marking.map_err(|_| "labels and annotations must be maps of strings")?.unwrap_or(Marking::Right);
    let name = [&document["metadata"]["namespace"], &document["metadata"]["name"]]
        .map(Value::as_str)
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join("/");
    let (title, (key, value)) = (format!("{} {name}", kind.name()), PRUNE_MARK);
    // A value that an author placed stays, whatever it is.
    let is_set = ["labels", "annotations"].iter().any(|part| !document["metadata"][part][key].is_null());
    match marking {
        Marking::Right => return Ok(false),
        Marking::Leak => {
            findings.push((marking, format!("{title} has {key}: {value}, so it would outlive its cluster")))
        }
        Marking::Needed => {
            let fault = if is_set { "has another value than" } else { "lacks" };
            findings.push((
                marking,
                format!("{title} {fault} {key}: {value}, so Flux would delete it from under its Cluster"),
            ));
        }
    }
    if !document["metadata"].is_object() {
        return Err(format!("this {} has no metadata", kind.name()));
    }
    let adds = marking == Marking::Needed && !is_set;
    if adds {
        document["metadata"]["annotations"][key] = value.into();
    }
    Ok(adds)
}
