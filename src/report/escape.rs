//! Data that is safe where it is going. The characters that matter can only be inside a string, where in JSON an
//! escape means the same.

use std::io::{self, Write};

use crate::model::text::unsafe_char;

/// It relies on the serializer never cutting a character in two.
pub struct Escaped<'w> {
    out: &'w mut dyn Write,
    in_script: bool,
}

impl<'w> Escaped<'w> {
    pub fn for_terminal(out: &'w mut dyn Write) -> Self {
        Self { out, in_script: false }
    }

    /// There a `<` could end the element.
    pub fn for_script(out: &'w mut dyn Write) -> Self {
        Self { out, in_script: true }
    }
}

impl Write for Escaped<'_> {
    fn write(&mut self, json: &[u8]) -> io::Result<usize> {
        self.write_all(json).map(|()| json.len())
    }

    fn write_all(&mut self, json: &[u8]) -> io::Result<()> {
        if json.iter().all(|byte| *byte < 0x7f && *byte != b'<') {
            return self.out.write_all(json);
        }
        String::from_utf8_lossy(json).chars().try_for_each(|c| {
            if c > '~' && unsafe_char(c) || c == '<' && self.in_script {
                write!(self.out, "\\u{:04x}", u32::from(c))
            } else {
                write!(self.out, "{c}")
            }
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
