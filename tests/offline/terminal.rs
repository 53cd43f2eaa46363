//! Pipes, terminals and help.

use std::process::{Command, Stdio};

use crate::{NOW, support::*};

const BINARY: &str = env!("CARGO_BIN_EXE_gleaner");

#[test]
fn a_closed_pipe_ends_every_format_quietly() {
    for format in ["table", "tree", "json", "yaml", "html"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = Command::new(BINARY);
        command
            .args(["plan", "-o", format, "--from"])
            .arg(project_path("examples/cluster.yaml"))
            .stdout(Stdio::from(writer));
        assert_eq!(Output::of(&mut command).success().stderr, "", "{format}");
    }
}

#[test]
fn no_color_and_a_narrow_terminal_are_respected() {
    let on_terminal = |arguments: &str| {
        let script = format!("stty cols 60 rows 20; '{BINARY}' {arguments}");
        Output::of(
            Command::new("script")
                .args(["-qec", &script, "/dev/null"])
                .env("NO_COLOR", "1")
                .env("TERM", "xterm")
                .current_dir(project_path("")),
        )
    };
    let help = on_terminal("plan --help").success().stdout;
    assert!(
        !help.contains('\u{1b}')
            && help.lines().filter(|line| !line.contains('[')).all(|line| line.trim_end().len() <= 60),
        "{help}"
    );
    let plan = on_terminal(&format!("plan --now {NOW} --from examples/cluster.yaml")).success().stdout;
    assert!(plan.contains("successful, and Rollout web is Healthy"), "a reason was cut: {plan}");
}

#[test]
fn every_command_has_an_example_in_its_help() {
    for command in [
        "plan",
        "run",
        "explain",
        "serve",
        "restore",
        "annotate",
        "policy",
        "policy check",
        "policy show",
        "policy schema",
        "rbac",
        "completions",
    ] {
        let help = Gleaner::new(&command.split(' ').collect::<Vec<_>>()).arg("--help").success().stdout;
        assert!(
            help.split_once("Example").is_some_and(|(_, examples)| examples.contains(&format!("gleaner {command}"))),
            "{help}"
        );
    }
}

#[test]
fn an_empty_namespace_is_not_every_namespace() {
    assert!(Gleaner::new(&["run", "--yes", "-n", ""]).exits(2).stderr.contains("not the name of a namespace"));
}
