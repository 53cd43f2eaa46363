//! Lines and columns for a terminal. Cluster text reaches one only through here.

use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use crate::model::text::printable;

const GAP: usize = 3;

pub fn line(out: &mut dyn Write, text: &str) -> io::Result<()> {
    writeln!(out, "{}", printable(text))
}

/// Columns as kubectl prints them. `cells` gives all but the last, whose text is made only once, by `last`.
pub fn table<T>(
    out: &mut dyn Write,
    header: &[&str],
    rows: impl Iterator<Item = T> + Clone,
    cells: impl Fn(&T) -> Vec<String>,
    last: impl Fn(&T) -> String,
) -> io::Result<()> {
    let Some((last_title, titles)) = header.split_last() else { return Ok(()) };
    let mut widths: Vec<usize> = titles.iter().map(|title| title.len()).collect();
    for row in rows.clone() {
        widths.iter_mut().zip(cells(&row)).for_each(|(width, cell)| *width = printable(&cell).width().max(*width));
    }
    let titles = (titles.iter().map(|title| (*title).to_owned()).collect(), (*last_title).to_owned());
    let mut text = String::new();
    for (cells, last) in [titles].into_iter().chain(rows.map(|row| (cells(&row), last(&row)))) {
        text.clear();
        for (cell, width) in cells.iter().map(|cell| printable(cell)).zip(&widths) {
            text.push_str(&cell);
            text.extend(std::iter::repeat_n(' ', width + GAP - cell.width()));
        }
        text.push_str(&printable(&last));
        writeln!(out, "{}", text.trim_end())?;
    }
    Ok(())
}

/// The namespace column's text.
pub fn place(namespace: &str) -> String {
    if namespace.is_empty() { "<cluster>".into() } else { namespace.into() }
}
