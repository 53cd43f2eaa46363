//! The search, in objects as they pass, for the names of `unused` candidates.

use crate::{
    kinds::{self, Precious},
    model::{Kind, Map, Object, Record, STATE_NAME, Set},
    policy::Rule,
};

/// A name counts as mentioned wherever it stands as a word: as a value, a key, or inside a path, flag or file.
#[derive(Default)]
pub struct Mentions {
    /// For the longest word of each name, since a name may hold dots: where the word starts in it, and its length.
    shapes: Map<Box<str>, Set<(usize, usize)>>,
    sought: Map<Box<str>, Vec<Sought>>,
}

struct Sought {
    kind: Kind,
    by_object: Option<String>,
    /// A volume names the claim that it is bound to, whether or not anything mounts that claim.
    by_volume: Option<String>,
}

fn in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'-'
}

/// Each word with its position, without the hyphens around it.
fn words(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let bytes = text.as_bytes();
    let mut next = 0;
    std::iter::from_fn(move || {
        let start = next + bytes[next..].iter().position(u8::is_ascii_alphanumeric)?;
        next = bytes[start..].iter().position(|byte| !in_word(*byte)).map_or(bytes.len(), |length| start + length);
        Some((start, text[start..next].trim_end_matches('-')))
    })
}

fn longest_word(name: &str) -> (usize, &str) {
    words(name).max_by_key(|(_, word)| word.len()).unwrap_or((0, name))
}

impl Mentions {
    pub fn is_empty(&self) -> bool {
        self.sought.is_empty()
    }

    pub fn seek(&mut self, record: &Record) {
        if self.entry(record).is_none() {
            let (offset, word) = longest_word(record.name());
            self.shapes.entry(word.into()).or_default().insert((offset, record.name().len()));
            self.sought.entry(record.name().into()).or_default().push(Sought {
                kind: record.kind,
                by_object: None,
                by_volume: None,
            });
        }
    }

    fn entry(&self, record: &Record) -> Option<&Sought> {
        self.sought.get(record.name())?.iter().find(|sought| sought.kind == record.kind)
    }

    pub fn was_sought(&self, record: &Record) -> bool {
        self.entry(record).is_some()
    }

    /// The title of an object that mentions this one, as far as `rule` is concerned.
    pub fn of(&self, record: &Record, rule: &Rule) -> Option<&str> {
        let sought = self.entry(record)?;
        sought.by_object.as_deref().or(sought.by_volume.as_deref().filter(|_| !rule.gives_up(record.kind)))
    }

    pub fn search(&mut self, object: &Object) {
        let profile = kinds::profile(object.kind);
        let Some(text) =
            object.whole.raw().filter(|_| !self.is_empty() && !profile.diary && object.name() != STATE_NAME)
        else {
            return;
        };
        let is_volume = profile.precious == Some(Precious::Volume) && object.namespace().is_empty();
        let mut look_up = |start: usize, word: &str| {
            for (offset, length) in self.shapes.get(word).into_iter().flatten() {
                let Some((before, rest)) = start.checked_sub(*offset).and_then(|from| text.split_at_checked(from))
                else {
                    continue;
                };
                let name = rest.get(..*length).unwrap_or_default();
                // An object's own name is not a mention, unless it stands as `namespace/name` of a namesake.
                let is_own = name == object.name()
                    && before.strip_suffix('/').is_none_or(|before| before.ends_with(object.namespace()));
                for sought in self
                    .sought
                    .get_mut(name)
                    .into_iter()
                    .flatten()
                    .filter(|sought| !is_own || sought.kind != object.kind)
                {
                    let place = [object.namespace(), object.name()].join("/");
                    let title = format!("{} {}", object.kind.name(), place.trim_start_matches('/'));
                    let slot = if is_volume { &mut sought.by_volume } else { &mut sought.by_object };
                    // The least title wins, so that the order of reading does not show.
                    *slot = slot.take().into_iter().chain([title]).min();
                }
            }
        };
        for (start, word) in words(text) {
            look_up(start, word);
            // The text is JSON, so a word may have an escape such as \n or \u003e stuck to its front.
            if text[..start].ends_with('\\') {
                let escape = if word.starts_with('u') { 5 } else { 1 };
                let rest = word.get(escape..).unwrap_or_default().trim_start_matches('-');
                look_up(start + word.len() - rest.len(), rest);
            }
        }
    }
}
