//! `-o html`: one page that holds the plan as JSON and draws itself from it.

use std::io::{self, Write};

use super::{Report, document::Document, escape::Escaped};

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let (head, tail) = include_str!("page.html").split_once("/*PLAN*/").expect("the page has a place for the plan");
    out.write_all(head.replace("/*STYLE*/", include_str!("page.css")).as_bytes())?;
    serde_json::to_writer(Escaped::for_script(out), &Document::new(report))?;
    out.write_all(tail.replace("/*SCRIPT*/", include_str!("page.js")).as_bytes())
}
