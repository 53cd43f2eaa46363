//! Reads a file of JSON or YAML documents as a stream of pieces.

use std::{
    cell::RefCell,
    fmt,
    io::{BufRead, BufReader, Read},
    sync::mpsc::{SyncSender, sync_channel},
};

use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_saphyr::Spanned;

use super::{JsonItems, Piece};
use crate::model::text;

/// An input file that cannot be used. The message names the file, the line and the cause, and quotes no value.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct InputError(pub String);

impl InputError {
    pub fn at(file: &str, line: u64, cause: impl fmt::Display) -> Self {
        Self(format!("{file}:{line}: {cause}"))
    }

    pub fn unreadable(file: &str, error: &std::io::Error) -> Self {
        Self(format!("{file}: cannot be read: {error}"))
    }

    /// For JSON that began on `line`.
    pub fn json(file: &str, line: u64, error: &serde_json::Error) -> Self {
        let message = error.to_string();
        let cause = text::parser_cause(&message);
        Self::at(file, line + (error.line() as u64).saturating_sub(1), text::without_values(cause))
    }

    /// For YAML that began on `line`.
    pub fn yaml(file: &str, line: u64, error: &serde_saphyr::Error) -> Self {
        let message = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
        let cause = text::parser_cause(&message);
        let offset = error.location().map_or(0, |location| location.line().saturating_sub(1));
        Self::at(file, line + offset, text::without_values(cause))
    }
}

/// How Kubernetes manifests are read: any number of objects, with bounds on nesting and on what aliases expand to.
pub fn yaml_options() -> serde_saphyr::Options {
    serde_saphyr::options! {
        with_snippet: false,
        emit_comments: false,
        legacy_octal_numbers: true,
        budget: serde_saphyr::budget! {
            max_reader_input_bytes: None,
            max_events: usize::MAX,
            max_nodes: usize::MAX,
            max_documents: usize::MAX,
            max_total_scalar_bytes: usize::MAX,
            max_depth: 100,
            enforce_alias_anchor_ratio: false,
        },
    }
}

/// Calls `emit` with each piece and its line. A file that starts with `{` or `[` is JSON.
pub fn read(
    file: &str,
    reader: impl Read + Send,
    mut emit: impl FnMut(Piece<&str>, u64) -> Result<(), InputError>,
) -> Result<(), InputError> {
    let unreadable = |error| InputError::unreadable(file, &error);
    let mut reader = text::decoded(reader);
    let mut head = Vec::new();
    reader.by_ref().take(4096).read_to_end(&mut head).map_err(unreadable)?;
    let is_json = matches!(head.trim_ascii_start().first(), Some(b'{' | b'['));
    let mut reader = BufReader::with_capacity(256 << 10, head.chain(reader));
    if !is_json {
        return read_yaml(file, reader, emit);
    }
    let mut items = JsonItems::default();
    loop {
        let chunk = reader.fill_buf().map_err(unreadable)?;
        let length = chunk.len();
        match length {
            0 if items.is_complete() => return Ok(()),
            0 => return Err(InputError::at(file, items.line(), "the JSON ends too early: was the file cut short?")),
            _ => items.feed(chunk, |line, cause| InputError::at(file, line, cause), &mut emit)?,
        }
        reader.consume(length);
    }
}

type PieceSender = SyncSender<(Piece<String>, u64)>;

thread_local! {
    /// The YAML library's reader of many documents takes no state, so a list's items leave it through here.
    static PIECES: RefCell<Option<PieceSender>> = const { RefCell::new(None) };
}

fn read_yaml(
    file: &str,
    mut reader: impl Read + Send,
    mut emit: impl FnMut(Piece<&str>, u64) -> Result<(), InputError>,
) -> Result<(), InputError> {
    let (sender, pieces) = sync_channel(16);
    std::thread::scope(|scope| {
        let parser = std::thread::Builder::new().stack_size(32 << 20).spawn_scoped(scope, move || {
            PIECES.set(Some(sender));
            let mut options = yaml_options();
            options.strict_booleans = true;
            let result = serde_saphyr::read_with_options::<_, Spanned<Document>>(&mut reader, options).try_for_each(
                |document| {
                    let document = document.map_err(|error| InputError::yaml(file, 1, &error))?;
                    send::<de::value::Error>(document.value.0, document.referenced.line())
                        .map_err(|error| InputError(error.to_string()))
                },
            );
            PIECES.take();
            result
        });
        let parser = parser.map_err(|error| InputError::unreadable(file, &error))?;
        for (piece, line) in pieces {
            match &piece {
                Piece::ListStart(text) => emit(Piece::ListStart(text), line),
                Piece::Item(text) | Piece::Single(text) if text.len() > text::MAX_OBJECT_BYTES => {
                    Err(InputError::at(file, line, "an object is larger than 64 MiB"))
                }
                Piece::Item(text) => emit(Piece::Item(text), line),
                Piece::ListEnd(text) => emit(Piece::ListEnd(text), line),
                Piece::Single(text) => emit(Piece::Single(text), line),
            }?;
        }
        parser.join().unwrap_or_else(|_| Err(InputError::at(file, 1, "the YAML cannot be parsed")))
    })
}

fn send<E: de::Error>(piece: Piece<String>, line: u64) -> Result<(), E> {
    let sent = PIECES.with_borrow(|sender| sender.as_ref().is_some_and(|sender| sender.send((piece, line)).is_ok()));
    if sent { Ok(()) } else { Err(E::custom("reading has stopped")) }
}

/// What is left of a document once its items have been sent.
struct Document(Piece<String>);

impl<'de> Deserialize<'de> for Document {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Items.deserialize(deserializer)
    }
}

struct Items;

impl<'de> DeserializeSeed<'de> for Items {
    type Value = Document;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Document, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Items {
    type Value = Document;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Kubernetes objects, as `kubectl get -o yaml` prints them")
    }

    fn visit_unit<E>(self) -> Result<Document, E> {
        Ok(Document(Piece::ListEnd("{}".into())))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Document, A::Error> {
        while let Some(item) = items.next_element::<Spanned<Value>>()? {
            send(Piece::Item(item.value.to_string()), item.referenced.line())?;
        }
        self.visit_unit()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Document, A::Error> {
        let (mut fields, mut is_list) = (Value::Object(serde_json::Map::new()), false);
        while let Some(key) = map.next_key::<String>()? {
            if key == "items" {
                is_list = true;
                send(Piece::ListStart(fields.to_string()), 1)?;
                map.next_value_seed(Items)?;
            } else {
                fields[key] = map.next_value()?;
            }
        }
        Ok(Document(if is_list { Piece::ListEnd(fields.to_string()) } else { Piece::Single(fields.to_string()) }))
    }
}
