//! Text on its way in from files and out to people.

use std::{borrow::Cow, io::Read};

/// The largest single object that is read. etcd itself stores 1.5 MiB by default.
pub const MAX_OBJECT_BYTES: usize = 64 << 20;

/// A file as UTF-8, whatever byte-order mark it starts with.
pub fn decoded(reader: impl Read) -> impl Read {
    encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(reader)
}

/// Whether it can move a terminal's cursor or change the direction of what follows.
pub fn unsafe_char(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text with such characters escaped.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(unsafe_char) {
        return text.into();
    }
    text.chars().map(|c| if unsafe_char(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// A parser's message without the position at its end.
pub fn parser_cause(message: &str) -> &str {
    message.rsplit_once(" at line ").map_or(message, |(cause, _)| cause)
}

/// A parser's message without the value that it quotes, which could be a Secret's.
pub fn without_values(message: &str) -> String {
    match (message.find('"'), message.rfind('"')) {
        (Some(start), Some(end)) => format!("{}{}", message[..start].trim_end(), &message[end + 1..]),
        _ => message.to_owned(),
    }
}

/// `1 object`, `2 objects`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first few items, and how many more there are.
pub fn few<T: ToString>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown = items.by_ref().take(most).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// `; did you mean X?` if a candidate is close to `word`, else nothing.
pub fn suggestion<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    let likeness = |candidate: &str| strsim::jaro_winkler(&word.to_lowercase(), &candidate.to_lowercase());
    let best = candidates.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    best.filter(|best| likeness(best) > 0.85).map(|best| format!("; did you mean `{best}`?")).unwrap_or_default()
}

/// Whether this could be the name of an object. Values of annotations are shown only if they are.
pub fn is_name(text: &str) -> bool {
    (1..=253).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte))
}
