//! Cuts a stream of JSON into the items of its lists, so that memory holds one object at a time.

use crate::model::text::MAX_OBJECT_BYTES;

/// A part of a stream of documents, as JSON text.
pub enum Piece<T> {
    /// A list begins. This is what came before its items.
    ListStart(T),
    Item(T),
    /// A list has ended. This is all of it but its items.
    ListEnd(T),
    /// A document that is not a list.
    Single(T),
}

/// It finds only the boundaries; whoever parses a piece validates it.
#[derive(Default)]
pub struct JsonItems {
    envelope: Vec<u8>,
    item: Vec<u8>,
    depth: usize,
    /// The depth of the open array of items.
    items_depth: Option<usize>,
    was_list: bool,
    in_string: bool,
    escaped: bool,
    newlines: u64,
    document_line: u64,
    item_line: u64,
}

impl JsonItems {
    pub fn line(&self) -> u64 {
        self.newlines + 1
    }

    /// Whether the input so far ends between documents.
    pub fn is_complete(&self) -> bool {
        self.depth == 0
    }

    /// Calls `emit` with each piece that `chunk` completes, and the line on which the piece began.
    pub fn feed<E>(
        &mut self,
        chunk: &[u8],
        invalid: impl Fn(u64, &str) -> E,
        mut emit: impl FnMut(Piece<&str>, u64) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut emit = |piece: fn(&str) -> Piece<&str>, bytes: &[u8], line| {
            emit(piece(str::from_utf8(bytes).map_err(|_| invalid(line, "the text is not UTF-8"))?), line)
        };
        // Bytes from `kept` on have yet to be copied to the envelope or the item.
        let (mut kept, mut at) = (0, 0);
        while at < chunk.len() {
            if self.in_string {
                at = self.skip_string(chunk, at);
                continue;
            }
            let byte = chunk[at];
            at += 1;
            let between_items = self.items_depth == Some(self.depth);
            match byte {
                b' ' | b'\t' | b'\r' => {}
                b'\n' => self.newlines += 1,
                b'{' | b'[' if self.depth == 0 => {
                    (kept, self.depth, self.was_list, self.document_line) = (at - 1, 1, byte == b'[', self.line());
                    self.items_depth = self.was_list.then_some(1);
                }
                b'{' if between_items => (kept, self.depth, self.item_line) = (at - 1, self.depth + 1, self.line()),
                b',' if between_items => {}
                b']' if between_items => {
                    (kept, self.depth, self.items_depth) = (at - 1, self.depth - 1, None);
                    if self.depth == 0 {
                        emit(|text| Piece::ListEnd(text), b"{}", self.document_line)?;
                    }
                }
                _ if between_items => return Err(invalid(self.line(), "an item of the list is not an object")),
                _ if self.depth == 0 => return Err(invalid(self.line(), "there is text outside the JSON")),
                b'"' => self.in_string = true,
                b'{' | b'[' => {
                    self.depth += 1;
                    if byte == b'[' && self.depth == 2 {
                        self.envelope.extend_from_slice(&chunk[std::mem::replace(&mut kept, at)..at]);
                        if opens_items(&self.envelope) {
                            (self.items_depth, self.was_list) = (Some(2), true);
                            emit(
                                |text| Piece::ListStart(text),
                                &[&self.envelope[..], b"]}"].concat(),
                                self.document_line,
                            )?;
                        }
                    }
                }
                b'}' | b']' => {
                    self.depth -= 1;
                    if self.items_depth == Some(self.depth) {
                        emit(|text| Piece::Item(text), joined(&mut self.item, &chunk[kept..at]), self.item_line)?;
                        self.item.clear();
                    } else if self.depth == 0 {
                        let piece: fn(&str) -> Piece<&str> =
                            if self.was_list { |text| Piece::ListEnd(text) } else { |text| Piece::Single(text) };
                        emit(piece, joined(&mut self.envelope, &chunk[kept..at]), self.document_line)?;
                        self.envelope.clear();
                    }
                }
                _ => {}
            }
        }
        match self.items_depth {
            Some(depth) if self.depth > depth => self.item.extend_from_slice(&chunk[kept..]),
            None if self.depth > 0 => self.envelope.extend_from_slice(&chunk[kept..]),
            _ => {}
        }
        if self.item.len().max(self.envelope.len()) > MAX_OBJECT_BYTES {
            return Err(invalid(self.line(), "an object is larger than 64 MiB"));
        }
        Ok(())
    }

    /// The position after the string's end, after an escape, or at the end of the chunk.
    fn skip_string(&mut self, chunk: &[u8], at: usize) -> usize {
        if std::mem::take(&mut self.escaped) {
            return at + 1;
        }
        let Some(offset) = memchr::memchr2(b'"', b'\\', &chunk[at..]) else { return chunk.len() };
        self.escaped = chunk[at + offset] == b'\\';
        self.in_string = self.escaped;
        at + offset + 1
    }
}

fn opens_items(envelope: &[u8]) -> bool {
    let key = envelope[..envelope.len() - 1].trim_ascii_end().strip_suffix(b":");
    key.is_some_and(|key| key.trim_ascii_end().ends_with(b"\"items\""))
}

/// `start` followed by `rest`, without a copy if `start` is empty.
fn joined<'a>(start: &'a mut Vec<u8>, rest: &'a [u8]) -> &'a [u8] {
    if start.is_empty() {
        return rest;
    }
    start.extend_from_slice(rest);
    start
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pieces_do_not_depend_on_where_the_chunks_end() {
        let text = "{\"a\":[1],\"items\" : [\n{\"s\":\"}\\\\\\\"]\",\"items\":[{}]},\n{}],\"kind\":\"List\"}\n[{\"b\":1}] {\"c\":[]}";
        let expected = [
            "1 start {\"a\":[1],\"items\" : []}",
            "2 item {\"s\":\"}\\\\\\\"]\",\"items\":[{}]}",
            "3 item {}",
            "1 end {\"a\":[1],\"items\" : [],\"kind\":\"List\"}",
            "4 item {\"b\":1}",
            "4 end {}",
            "4 single {\"c\":[]}",
        ];
        for size in 1..=text.len() {
            let (mut items, mut pieces) = (JsonItems::default(), Vec::new());
            for chunk in text.as_bytes().chunks(size) {
                let note = |piece: Piece<&str>, line| {
                    pieces.push(match piece {
                        Piece::ListStart(text) => format!("{line} start {text}"),
                        Piece::Item(text) => format!("{line} item {text}"),
                        Piece::ListEnd(text) => format!("{line} end {text}"),
                        Piece::Single(text) => format!("{line} single {text}"),
                    });
                    Ok(())
                };
                items.feed(chunk, |_, message| message.to_owned(), note).unwrap();
            }
            assert_eq!(pieces, expected, "in chunks of {size}");
            assert!(items.is_complete());
        }
    }
}
