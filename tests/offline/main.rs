//! Tests of the built binary that need no cluster.

#[path = "../support/mod.rs"]
mod support;

mod docs;
mod fuzz;
mod layout;
mod policies;
mod reach;
mod snapshots;
mod terminal;

use support::Gleaner;

const NOW: &str = "2027-01-01T00:00:00Z";

fn plan(snapshot: impl AsRef<[u8]>) -> Gleaner {
    Gleaner::new(&["plan", "--from", "-", "--now", NOW, "-o", "json"]).stdin(snapshot)
}

fn example() -> String {
    std::fs::read_to_string(support::project_path("examples/cluster.yaml")).unwrap()
}

/// The same text as editors and shells save it.
fn saved_forms(text: &str) -> Vec<(&'static str, Vec<u8>)> {
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    vec![
        ("CRLF", text.replace('\n', "\r\n").into()),
        ("a byte-order mark", format!("\u{feff}{text}").into()),
        ("UTF-16LE", windows.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("UTF-16BE", windows.encode_utf16().flat_map(u16::to_be_bytes).collect()),
        ("blank lines around it", format!("\n\n{text}\n\n").into()),
        ("no last newline", text.trim_end().into()),
    ]
}

/// Ten lines that would expand to a billion nodes.
fn alias_bomb() -> String {
    let level = |n: usize| format!("  a{n}: &a{n} [{}]\n", vec![format!("*a{}", n - 1); 10].join(", "));
    format!("  a0: &a0 [x]\n{}", (1..10).map(level).collect::<String>())
}
