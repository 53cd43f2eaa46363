//! Label selectors, in the syntax of kubectl's `-l`.

use std::{fmt, str::FromStr};

use crate::model::{Pairs, text};

#[derive(Debug)]
pub struct Selector {
    source: String,
    requirements: Vec<Requirement>,
}

#[derive(Debug)]
struct Requirement {
    key: String,
    /// `None` asks only whether the label is there.
    values: Option<Vec<String>>,
    negated: bool,
}

impl Selector {
    pub fn matches(&self, labels: &Pairs) -> bool {
        self.requirements.iter().all(|Requirement { key, values, negated }| {
            let holds = |label: &str| values.as_ref().is_none_or(|values| values.iter().any(|value| value == label));
            labels.get(key).is_some_and(holds) != *negated
        })
    }
}

impl FromStr for Selector {
    type Err = String;

    fn from_str(source: &str) -> Result<Self, String> {
        if source.trim().is_empty() {
            return Err("the selector is empty, and would select everything: fill it, or remove the key".into());
        }
        let mut in_set = false;
        let parts = source.split(|c| {
            in_set = c == '(' || in_set && c != ')';
            c == ',' && !in_set
        });
        let invalid = |part: &str| {
            format!(
                "{part:?} is not a label requirement: write key=value, key!=value, key in (a,b), key notin (a,b), key or !key"
            )
        };
        let requirements =
            parts.map(|part| requirement(part.trim()).ok_or_else(|| invalid(part))).collect::<Result<_, _>>()?;
        Ok(Self { source: source.into(), requirements })
    }
}

fn requirement(part: &str) -> Option<Requirement> {
    let (key, values, negated) = if let Some((head, set)) = part.split_once('(') {
        let (key, operator) = head.trim_end().split_once(char::is_whitespace)?;
        let set = set.strip_suffix(')').filter(|set| !set.trim().is_empty())?;
        (key, Some(set.split(',').collect()), ["in", "notin"].iter().position(|word| *word == operator.trim())? == 1)
    } else if let Some((key, value)) = part.split_once("!=") {
        (key, Some(vec![value]), true)
    } else if let Some((key, value)) = part.split_once("==").or(part.split_once('=')) {
        (key, Some(vec![value]), false)
    } else {
        (part.strip_prefix('!').unwrap_or(part), None, part.starts_with('!'))
    };
    let key = key.trim();
    let values: Option<Vec<String>> = values.map(|values| values.iter().map(|value| value.trim().to_owned()).collect());
    let (prefix, name) = key.split_once('/').unwrap_or(("unprefixed", key));
    let valid = text::is_name(prefix)
        && is_value(name)
        && values.iter().flatten().all(|value| value.is_empty() || is_value(value));
    valid.then(|| Requirement { key: key.into(), values, negated })
}

fn is_value(value: &str) -> bool {
    let edge = |c: char| c.is_ascii_alphanumeric();
    text::is_name(value) && value.len() <= 63 && value.starts_with(edge) && value.ends_with(edge)
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.source)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn requirements_mean_what_they_mean_to_kubectl() {
        let labels: Pairs = serde_json::from_str(r#"{"app": "web", "a.io/tier": "front", "empty": ""}"#).unwrap();
        for (source, expected) in [
            ("app=web", true),
            ("app == web, a.io/tier in (front, back)", true),
            ("app=web,a.io/tier notin (front)", false),
            ("missing!=x", true),
            ("missing notin (x)", true),
            ("empty=", true),
            ("app,!missing", true),
            ("!app", false),
        ] {
            assert_eq!(source.parse::<Selector>().unwrap().matches(&labels), expected, "{source}");
        }
    }

    #[test]
    fn a_selector_that_is_not_one_is_refused() {
        for source in
            ["", " ", ",", "app=web,", "app: web", "app in ()", "app in (a", "app=a b", "=web", "app!=*", "!app=web"]
        {
            assert!(source.parse::<Selector>().is_err(), "{source}");
        }
    }
}
