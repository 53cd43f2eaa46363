//! Policies as people write them, and get them wrong.

use crate::{saved_forms, support::*};

const CLEAN: &str = "\
version: 1
rules:
  - name: a
    kinds: [Job.batch]
    history: &counts {keepSuccessful: 1, minAge: 90m}
  - name: b
    kinds: [Pod]
    history: *counts
";

fn show(policy: impl AsRef<[u8]>) -> Gleaner {
    Gleaner::new(&["policy", "show", "-o", "json", "--policy", "/dev/stdin"]).stdin(policy)
}

#[track_caller]
fn assert_refused(policy: &str, line: u32, words: &str) {
    let out = show(policy).exits(2);
    assert!(out.stderr.contains(&format!("/dev/stdin:{line}:")) && out.stderr.contains(words), "{policy}\n{out}");
}

#[test]
fn every_saved_form_gives_the_same_policy() {
    let clean = show(CLEAN).success();
    assert_eq!(clean.json["rules"][1]["history"], json!({"keepSuccessful": 1, "minAge": "1h30m"}));
    let second = "version: 1\nrules: [{name: b, kinds: [Pod], history: {keepSuccessful: 1, minAge: 1h30m}}]\n";
    let mut forms = saved_forms(CLEAN);
    forms.extend([
        ("comments and empty documents", format!("# mine\n---\n---\n{CLEAN}---\n# end\n").into()),
        ("two documents", format!("{}---\n{second}", CLEAN.split("  - name: b").next().unwrap()).into()),
        ("JSON", clean.stdout.replace("  ", "\t").into()),
    ]);
    for (form, bytes) in forms {
        assert_eq!(show(bytes).success().json, clean.json, "{form}");
    }
}

#[test]
fn the_policy_shown_loads_as_itself() {
    let shown = Gleaner::new(&["policy", "show", "--preset", "all"]).success().stdout;
    assert_eq!(Gleaner::new(&["policy", "show"]).policy(&shown).success().stdout, shown);
}

#[test]
fn a_misspelling_gets_a_suggestion() {
    assert_refused(&CLEAN.replace("keepSuccessful", "keepSuccesful"), 5, "did you mean `keepSuccessful`?");
    assert_refused(&CLEAN.replace("rules", "Rules"), 2, "did you mean `rules`?");
    assert_refused("version: 1\nrules:\n- name: a\n  action: reprot\n  orphaned: {}", 4, "did you mean `report`?");
    assert_refused("version: 1\nrules:\n- name: a\n  orphaned: {owners: [argo-cd]}", 4, "did you mean `argocd`?");
}

#[test]
fn an_empty_value_never_widens_a_rule() {
    for field in [
        "selector:",
        "selector: ''",
        "kinds:",
        "kinds: []",
        "where:",
        "where: ''",
        "namespaces:",
        "namespaces: {include: []}",
        "grace:",
        "action:",
    ] {
        assert_refused(&format!("version: 1\nrules:\n- name: a\n  orphaned: {{}}\n  {field}\n"), 5, "");
    }
}

#[test]
fn a_wrong_value_is_named_with_its_line() {
    for (field, words) in [
        ("grace: 10", "not a duration"),
        ("grace: -1h", "not a duration"),
        ("selector: 'app: web'", "not a label requirement"),
        ("where: object.spec.(", "does not parse at 1:"),
        ("namespaces: {exclude: ['prod-.*']}", "cannot match a namespace"),
        ("kinds: [batch/v1/Job]", "not a kind"),
        ("name: b", "duplicate"),
    ] {
        assert_refused(&format!("version: 1\nrules:\n- name: a\n  orphaned: {{}}\n  {field}\n"), 5, words);
    }
}

#[test]
fn a_rule_that_is_too_wide_or_says_nothing_is_refused() {
    for (rule, words) in [
        ("kinds: [Pod]", "exactly one of"),
        ("orphaned: {}, history: {keepFailed: 1}", "exactly one of"),
        ("expired: {after: 1d}", "needs `kinds`"),
        ("kinds: [Secret], unused: {}", "a `selector` or `where`"),
        ("orphaned: {}, despite: [keep]", "`despite` takes"),
    ] {
        assert_refused(&format!("version: 1\nrules:\n- {{name: a, {rule}}}\n"), 3, words);
    }
    assert_refused("version: 2\nrules: []\n", 1, "reads version 1");
    assert_refused("version: 1\nmaxDeletions: -1\n", 2, "whole number");
    assert_refused("# nothing\n", 1, "empty");
}

#[test]
fn joined_policies_take_the_lower_limit_and_every_exclusion() {
    let first = "version: 1\nmaxDeletions: 5\nnamespaces: {exclude: [prod]}\n";
    let out = Gleaner::new(&["policy", "show", "-o", "json", "--preset", "default"]).policy(first).success();
    assert_eq!((&out.json["maxDeletions"], &out.json["namespaces"]), (&json!(5), &json!({"exclude": ["prod"]})));
}

#[test]
fn a_policy_past_a_limit_is_refused() {
    assert!(show(format!("{CLEAN}#{}", "x".repeat(1 << 20))).exits(2).stderr.contains("at most 1 MiB"));
    assert_refused(
        &format!(
            "version: 1\nrules:\n- name: a\n  orphaned: {{}}\n  where: '{}true{}'\n",
            "(".repeat(2000),
            ")".repeat(2000)
        ),
        5,
        "does not parse",
    );
    assert_refused(
        &format!("version: 1\nrules:\n- name: a\n  orphaned: {{}}\n  where: {}1\n", "1+".repeat(5000)),
        5,
        "4096 bytes",
    );
}

#[test]
fn the_longest_expression_is_evaluated_without_exhausting_the_stack() {
    for condition in [format!("{}1 > 0", "1+".repeat(2000)), format!("object{} == 1", ".a".repeat(2000))] {
        let policy =
            format!("version: 1\nrules: [{{name: a, kinds: [Pod], where: '{condition}', expired: {{after: 1d}}}}]");
        let out = crate::plan(crate::example()).policy(&policy).output();
        assert!(matches!(out.code, 0 | 2), "{out}");
    }
}

#[test]
fn the_schema_file_is_what_the_binary_prints() {
    let file = std::fs::read_to_string(project_path("config/policy.schema.json")).unwrap();
    assert!(
        Gleaner::new(&["policy", "schema"]).success().stdout == file,
        "run: gleaner policy schema > config/policy.schema.json"
    );
}
