//! From files to one policy.

use std::{fs::File, io::Read, path::Path};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_saphyr::Spanned;

use super::{DEFAULT_MAX_DELETIONS, Definition, Namespaces, Policy, Rule, present};
use crate::model::text;

/// What a ConfigMap can hold.
const MAX_BYTES: u64 = 1 << 20;
const MAX_RULES: usize = 1000;
const VERSION: u32 = 1;

/// A policy that cannot be used. The message names the file, the line and the cause.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct PolicyError(pub String);

pub struct Source {
    pub name: String,
    pub text: String,
}

impl Source {
    pub fn read(path: &Path) -> Result<Self, PolicyError> {
        let name = path.display().to_string();
        let mut text = String::new();
        match File::open(path).and_then(|file| text::decoded(file).take(MAX_BYTES + 1).read_to_string(&mut text)) {
            Err(error) => Err(PolicyError(format!("{name}: cannot read the policy: {error}"))),
            Ok(size) if size as u64 > MAX_BYTES => Err(PolicyError(format!("{name}: a policy may be at most 1 MiB"))),
            Ok(_) => Ok(Self { name, text }),
        }
    }

    fn error(&self, line: u64, message: impl std::fmt::Display) -> PolicyError {
        PolicyError(format!("{}:{line}: {message}", self.name))
    }

    fn parse(&self) -> Result<Vec<PolicyFile>, PolicyError> {
        let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
        let files = serde_saphyr::from_multiple_with_options::<PolicyFile>(&self.text, options).map_err(|error| {
            let hint = match error.original_error() {
                serde_saphyr::Error::SerdeUnknownField { field: word, expected, .. }
                | serde_saphyr::Error::SerdeUnknownVariant { variant: word, expected, .. } => {
                    text::suggestion(word, expected.iter().copied())
                }
                _ => String::new(),
            };
            let message = match error.original_error() {
                serde_saphyr::Error::InvalidScalar { ty: "u32" | "u64", .. } => {
                    "this must be a whole number, 0 or more, without quotes".into()
                }
                serde_saphyr::Error::SerdeMissingField { field: "version", .. } => {
                    "the policy must say `version: 1`".into()
                }
                serde_saphyr::Error::Unexpected { expected: "mapping start", .. } => {
                    "this must be keys with values, as in `namespaces: {include: [shop]}`".into()
                }
                _ => text::parser_cause(&error.render_with_formatter(&serde_saphyr::UserMessageFormatter)).to_owned(),
            };
            self.error(error.location().map_or(1, |location| location.line()), format!("{message}{hint}"))
        })?;
        if files.is_empty() {
            Err(self.error(1, "the policy is empty: see `gleaner policy show` for an example"))
        } else {
            Ok(files)
        }
    }
}

/// What gleaner deletes, and what it only reports.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(title = "gleaner policy")]
pub(super) struct PolicyFile {
    /// The version of the format.
    #[schemars(with = "u32", range(min = 1, max = 1))]
    version: Spanned<u32>,
    /// A plan with more deletions, cascades included, is refused whole. 10000 by default.
    #[serde(default, deserialize_with = "present")]
    max_deletions: Option<usize>,
    #[serde(default, deserialize_with = "super::rule::filter")]
    namespaces: Namespaces,
    #[serde(default)]
    #[schemars(with = "Vec<Definition>")]
    definitions: Vec<Spanned<Definition>>,
    /// Among rules of one type, the first that selects an object decides.
    #[serde(default)]
    #[schemars(with = "Vec<Rule>")]
    rules: Vec<Spanned<Rule>>,
}

/// Joins the sources in order. Where they differ, the joined policy deletes no more than each allows.
pub fn load(sources: &[Source]) -> Result<Policy, PolicyError> {
    let mut max_deletions = None;
    let (mut namespaces, mut definitions, mut rules) = (Namespaces::default(), Vec::new(), Vec::new());
    for source in sources {
        for file in source.parse()? {
            let line = file.version.referenced.line();
            if file.version.value != VERSION {
                return Err(
                    source.error(line, format!("this gleaner reads version {VERSION}, not {}", file.version.value))
                );
            }
            max_deletions = max_deletions.into_iter().chain(file.max_deletions).min();
            namespaces.exclude.extend(file.namespaces.exclude);
            if namespaces.include.is_empty() {
                namespaces.include = file.namespaces.include;
            } else if !file.namespaces.include.is_empty() && file.namespaces.include != namespaces.include {
                return Err(
                    source.error(line, "an earlier policy has another `namespaces.include`: move one into its rules")
                );
            }
            let title = |definition: &Definition| format!("the definition of {}", definition.kind);
            join(source, &mut definitions, file.definitions, title, Definition::validate)?;
            join(source, &mut rules, file.rules, |rule: &Rule| format!("rule {:?}", rule.name), Rule::validate)?;
        }
    }
    match sources.first() {
        Some(source) if rules.is_empty() => {
            Err(source.error(1, "the policy has no rules: add some, or add a --preset"))
        }
        _ => {
            let max_deletions = max_deletions.unwrap_or(DEFAULT_MAX_DELETIONS);
            Ok(Policy { version: VERSION, max_deletions, namespaces, definitions, rules, only: Vec::new() })
        }
    }
}

/// Adds validated entries. One that is there already, word for word, is passed over.
fn join<T: Serialize>(
    source: &Source,
    all: &mut Vec<T>,
    entries: Vec<Spanned<T>>,
    title: impl Fn(&T) -> String,
    validate: fn(&T) -> Result<(), String>,
) -> Result<(), PolicyError> {
    for Spanned { value: entry, referenced, .. } in entries {
        let name = title(&entry);
        let error = |message: &str| source.error(referenced.line(), format!("{name}: {message}"));
        validate(&entry).map_err(|message| error(&message))?;
        match all.iter().find(|other| title(other) == name) {
            Some(other) if serde_json::to_value(other).ok() == serde_json::to_value(&entry).ok() => {}
            Some(_) => return Err(error("there is another of that name: rename or remove one")),
            None if all.len() == MAX_RULES => {
                return Err(error(&format!("a policy may have at most {MAX_RULES} of these")));
            }
            None => all.push(entry),
        }
    }
    Ok(())
}
