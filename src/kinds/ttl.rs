//! Time-to-live marks: gleaner's own, kube-janitor's and Kyverno's, each with the meaning that its tool gives it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{
    Object, Reading,
    time::{self, Span, Time},
};

/// Whose marks an `expired` rule reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Dialect {
    Gleaner,
    KubeJanitor,
    Kyverno,
}

struct Key {
    name: &'static str,
    is_label: bool,
    /// From the value and the creation time to the time of expiry.
    parse: fn(&str, Time) -> Option<Time>,
}

const NEVER: Time = Time::MAX;

impl Dialect {
    fn keys(self) -> &'static [Key] {
        match self {
            Self::Gleaner => &[
                Key { name: "gleaner/ttl", is_label: false, parse: gleaner_ttl },
                Key {
                    name: "gleaner/expires",
                    is_label: false,
                    parse: |text, _| time::parse(text).or(janitor_time(text)),
                },
            ],
            Self::KubeJanitor => &[
                Key { name: "janitor/ttl", is_label: false, parse: janitor_ttl },
                Key { name: "janitor/expires", is_label: false, parse: |text, _| janitor_time(text) },
            ],
            Self::Kyverno => &[Key { name: "cleanup.kyverno.io/ttl", is_label: true, parse: kyverno_ttl }],
        }
    }
}

/// When the object expires. Of several marks the latest counts, and one that cannot be read spoils them all.
pub fn read(object: &Object, dialects: &[Dialect]) -> Reading {
    let mut latest = None;
    for key in dialects.iter().flat_map(|dialect| dialect.keys()) {
        let (label, annotation) = (object.label(key.name), object.annotation(key.name));
        let expiry = match if key.is_label { (label, annotation) } else { (annotation, label) } {
            (Some(text), _) => (key.parse)(text, object.metadata.created.unwrap_or(NEVER)),
            (None, Some(_)) if key.is_label => {
                return Reading::BadMark(key.name, "is an annotation, but must be a label");
            }
            (None, Some(_)) => return Reading::BadMark(key.name, "is a label, but must be an annotation"),
            (None, None) => continue,
        };
        if expiry.is_none() {
            return Reading::BadMark(key.name, "has a value that cannot be read");
        }
        latest = latest.max(expiry);
    }
    latest.map_or(Reading::Nothing, Reading::Expires)
}

fn after(text: &str, created: Time) -> Option<Time> {
    // A bare 0 means "at once" to some and "never" to others.
    text.parse::<Span>().ok().filter(|_| text != "0").map(|span| span.after(created))
}

fn gleaner_ttl(text: &str, created: Time) -> Option<Time> {
    if text == "forever" { Some(NEVER) } else { after(text, created) }
}

fn janitor_ttl(text: &str, created: Time) -> Option<Time> {
    if text == "forever" {
        return Some(NEVER);
    }
    let number =
        text.strip_suffix(['s', 'm', 'h', 'd', 'w']).filter(|number| number.bytes().all(|b| b.is_ascii_digit()))?;
    if number.parse::<u64>().ok()? == 0 { Some(NEVER) } else { after(text, created) }
}

fn janitor_time(text: &str) -> Option<Time> {
    time::parse_utc(text, &["%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%dT%H:%M"])
}

fn kyverno_ttl(text: &str, created: Time) -> Option<Time> {
    after(text, created).or(time::parse_utc(text, &["%Y-%m-%dT%H%M%SZ"]))
}
