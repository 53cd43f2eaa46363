//! Namespace filters.

use std::{fmt, str::FromStr};

use globset::GlobMatcher;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Where objects may be deleted. The system namespaces are out unless `include` names them literally.
#[derive(Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Namespaces {
    /// Only these. It also leaves out cluster-scoped objects, but for those Namespaces themselves.
    #[serde(default, deserialize_with = "super::not_empty", skip_serializing_if = "Vec::is_empty")]
    pub include: Vec<Glob>,
    /// Never these.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exclude: Vec<Glob>,
}

impl Namespaces {
    pub fn is_empty(&self) -> bool {
        self.include.is_empty() && self.exclude.is_empty()
    }

    pub(super) fn admits(&self, namespace: &str) -> bool {
        let any = |globs: &[Glob]| !namespace.is_empty() && globs.iter().any(|glob| glob.0.is_match(namespace));
        (self.include.is_empty() || any(&self.include)) && !any(&self.exclude)
    }

    pub(super) fn names(&self, namespace: &str) -> bool {
        self.include.iter().any(|glob| glob.text() == namespace)
    }

    /// The included names, if none of them is a pattern; else empty.
    pub(super) fn literals(&self) -> Vec<&str> {
        let names = self.include.iter().map(Glob::text);
        if names.clone().any(|name| name.contains(['*', '?', '[', '{'])) { Vec::new() } else { names.collect() }
    }
}

#[derive(Debug)]
pub struct Glob(GlobMatcher);

impl Glob {
    fn text(&self) -> &str {
        self.0.glob().glob()
    }
}

impl PartialEq for Glob {
    fn eq(&self, other: &Self) -> bool {
        self.text() == other.text()
    }
}

impl FromStr for Glob {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // An `exclude` that can match nothing, such as a regular expression or `a,b`, would protect nothing.
        let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "-*?[]".contains(c);
        let in_set = |c: char| c == '!' && text.contains("[!") || "{,}".contains(c) && text.contains('{');
        if text.is_empty() || text.len() > 253 || !text.chars().all(|c| allowed(c) || in_set(c)) {
            return Err(format!(
                "{text:?} cannot match a namespace: write one lower-case name, with * or ? as wildcards"
            ));
        }
        globset::Glob::new(text).map(|glob| Self(glob.compile_matcher())).map_err(|error| error.to_string())
    }
}

impl fmt::Display for Glob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text())
    }
}
