//! The manual says only what the binary takes.

use std::{fs, path::PathBuf};

use crate::support::*;

fn pages() -> Vec<(PathBuf, String)> {
    let docs = fs::read_dir(project_path("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = docs
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .chain(["README.md", "CHANGELOG.md"].map(project_path));
    pages.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

/// The fenced blocks of every page that are in this language.
fn blocks(language: &str) -> Vec<String> {
    let of_page = |(_, text): (_, String)| {
        let fenced =
            text.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix(&format!("{language}\n")));
        fenced.map(str::to_owned).collect::<Vec<_>>()
    };
    pages().into_iter().flat_map(of_page).collect()
}

#[test]
fn every_policy_in_the_manual_plans_the_example() {
    let policies: Vec<_> =
        blocks("yaml").into_iter().filter(|block| block.lines().any(|line| line == "version: 1")).collect();
    assert!(policies.len() > 4);
    for policy in policies {
        crate::plan(crate::example()).policy(&policy).success();
    }
}

#[test]
fn every_command_in_the_manual_is_accepted_and_those_on_the_example_run() {
    let mut ran = 0;
    for line in blocks("sh").concat().replace("\\\n", " ").lines() {
        let line = line.split(" # ").next().unwrap().replace("cargo run -- ", "gleaner ");
        for command in line.split(['|', '>', '<']).filter_map(|command| command.trim().strip_prefix("gleaner ")) {
            // Flags and their values are checked before --help is reached.
            let help = if command.contains("--from examples/") { "" } else { "--help" };
            ran += usize::from(help.is_empty());
            let mut shell = std::process::Command::new("sh");
            shell
                .args(["-c", &format!("\"$0\" {command} {help}"), env!("CARGO_BIN_EXE_gleaner")])
                .current_dir(project_path(""));
            let out = Output::of(&mut shell);
            assert!(out.code == 0, "gleaner {command}: {out}");
        }
    }
    assert!(ran > 0);
}

#[test]
fn every_link_in_the_manual_leads_to_a_file() {
    for (path, text) in pages() {
        let targets = text.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| !target.contains("://")) {
            assert!(path.parent().unwrap().join(target).exists(), "{} links to {target}", path.display());
        }
    }
}
