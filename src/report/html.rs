//! `-o html`: one page that holds the plan as JSON and draws itself from it.

use std::io::{self, BufWriter, Write};

use super::{Report, document::Document};

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let (head, tail) = include_str!("page.html").split_once("/*PLAN*/").expect("the page has a place for the plan");
    out.write_all(head.replace("/*STYLE*/", include_str!("page.css")).as_bytes())?;
    let mut json = BufWriter::new(InScript(out));
    serde_json::to_writer(&mut json, &Document::new(report))?;
    json.into_inner()?.0.write_all(tail.replace("/*SCRIPT*/", include_str!("page.js")).as_bytes())
}

/// In JSON a `<` can only be inside a string, where its escape means the same and cannot end the script element.
struct InScript<'w>(&'w mut dyn Write);

impl Write for InScript<'_> {
    fn write(&mut self, json: &[u8]) -> io::Result<usize> {
        for (index, part) in json.split(|byte| *byte == b'<').enumerate() {
            self.0.write_all(if index == 0 { b"" } else { br"\u003c" })?;
            self.0.write_all(part)?;
        }
        Ok(json.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
