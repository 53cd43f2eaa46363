//! `expired`: plain ages, and the TTL marks of gleaner, kube-janitor and Kyverno.

use crate::support::scenario::*;
use crate::support::*;

const KYVERNO: &str = "cleanup.kyverno.io/ttl";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Mark {
    Expired,
    Alive,
    Unreadable,
}
use Mark::*;

/// Plans over ten-day-old objects, one for each value of the mark.
fn assert_marks(tool: &str, key: &str, cases: &[(&str, Mark)]) {
    let marked = |(index, (value, _)): (usize, &(&str, Mark))| {
        let object = stored(config_map(&format!("case-{index}")), 10 * DAY);
        match key {
            KYVERNO => object.label(key, value),
            _ => object.annotation(key, value),
        }
    };
    let objects: Vec<_> = cases.iter().enumerate().map(marked).collect();

    let policy = one_rule(&format!("expired: {{annotations: [{tool}]}}"));
    let out = plan_snapshot(&objects, &policy).success();

    for (object, (value, expected)) in objects.iter().zip(cases) {
        let found = match out.find("ConfigMap", object.name()) {
            Some(entry) if entry["verdict"] == "delete" => Expired,
            Some(entry) if entry["reason"] == "unreadable-mark" => Unreadable,
            _ => Alive,
        };
        assert_eq!(found, *expected, "{key}: {value:?} in {out}");
    }
    assert!(out.notes().contains(key), "no warning in {out}");
}

const OVERFLOWING: &str = "99999999999999999999w";

#[test]
fn gleaners_ttl_counts_from_creation_and_a_bad_value_keeps() {
    let cases = [
        ("1d", Expired),
        ("1h30m", Expired),
        ("2w", Alive),
        ("forever", Alive),
        ("10ay", Unreadable),
        ("-1h", Unreadable),
        ("", Unreadable),
        ("5", Unreadable),
        (OVERFLOWING, Unreadable),
        ("9223372036854775807s1s", Unreadable),
    ];
    assert_marks("gleaner", "gleaner/ttl", &cases);
}

#[test]
fn gleaners_expiry_is_a_time_or_a_date() {
    let cases = [
        ("2020-01-31T18:00:00Z", Expired),
        ("2020-01-31", Expired),
        ("2999-01-31", Alive),
        ("2020-02-31", Unreadable),
        ("yesterday", Unreadable),
    ];
    assert_marks("gleaner", "gleaner/expires", &cases);
}

#[test]
fn kube_janitors_ttl_has_one_unit_and_zero_means_never() {
    let cases = [
        ("1d", Expired),
        ("90m", Expired),
        ("2w", Alive),
        ("forever", Alive),
        ("0s", Alive),
        ("1h30m", Unreadable),
        ("10ay", Unreadable),
        ("-1h", Unreadable),
        ("", Unreadable),
        (OVERFLOWING, Unreadable),
    ];
    assert_marks("kube-janitor", "janitor/ttl", &cases);
}

#[test]
fn kube_janitors_expiry_has_three_forms() {
    let cases = [
        ("2020-01-31T18:00:00Z", Expired),
        ("2020-01-31T18:00", Expired),
        ("2020-01-31", Expired),
        ("2999-01-31T18:00", Alive),
        ("31/01/2020", Unreadable),
        ("20-01-31", Unreadable),
    ];
    assert_marks("kube-janitor", "janitor/expires", &cases);
}

#[test]
fn kyvernos_label_is_a_duration_or_a_time_and_zero_means_now() {
    let cases = [
        ("1h30m", Expired),
        ("7d", Expired),
        ("0s", Expired),
        ("2020-01-31T180000Z", Expired),
        ("2020-01-31", Expired),
        ("2w", Alive),
        ("2999-01-31", Alive),
        ("10ay", Unreadable),
        ("", Unreadable),
        (OVERFLOWING, Unreadable),
    ];
    assert_marks("kyverno", KYVERNO, &cases);
}

#[test]
fn a_mark_in_the_wrong_place_keeps_the_object_and_warns() {
    let objects = [
        config_map("ours").label("gleaner/ttl", "1d"),
        config_map("janitors").label("janitor/ttl", "1d"),
        config_map("kyvernos").annotation(KYVERNO, "1d"),
    ];
    let policy = one_rule("expired: {annotations: [gleaner, kube-janitor, kyverno]}");

    let out = plan_snapshot(&objects.map(|o| stored(o, 10 * DAY)), &policy).success();

    assert_eq!(out.names_with("verdict", "keep"), ["janitors", "kyvernos", "ours"]);
    assert!(out.notes().contains("label"), "{out}");
}

#[test]
fn another_tools_mark_counts_only_by_opt_in() {
    let lab = Sandbox::shared(&[]);
    lab.create(config_map("ours").annotation("gleaner/expires", "2020-01-31"));
    lab.create(config_map("janitors").annotation("janitor/expires", "2020-01-31"));
    lab.create(config_map("kyvernos").label(KYVERNO, "2020-01-31"));

    assert!(lab.plan(DEFAULT_POLICY).success().doomed().is_empty());
    assert_eq!(lab.plan_preset("ttl").success().doomed(), ["ours"]);
    assert_eq!(lab.run_preset("all").success().deleted(), ["janitors", "ours"]);
}

#[test]
fn a_mark_inherited_from_a_live_controller_does_not_count() {
    let lab = Sandbox::shared(&[]);
    let web = lab.create(deployment("web"));
    let expired = |object: Value| object.annotation("gleaner/expires", "2020-01-31");
    lab.create(expired(replica_set("web-1")).controlled_by(&web));
    lab.create(expired(config_map("own-mark")).owned_by(&web));

    assert_eq!(lab.run_preset("ttl").success().deleted(), ["own-mark"]);
}

#[test]
fn a_plain_age_takes_only_selected_objects_that_are_old_enough() {
    let lab = Sandbox::shared(&[]);
    let report = object(&lab.define_kind("Report"), "Report", "scan");
    lab.create(report.clone().label("tier", "scratch"));
    lab.create(report.merge(json!({"metadata": {"name": "audit"}})));
    let kinds = format!("kinds: [Report.{}.example.com]", lab.namespace);
    let policy = one_rule(&format!("{kinds}, selector: tier=scratch, expired: {{after: 7d}}"));
    let in_days = |days: i64| lab.plan(&policy).args(&["--now", &ago(-days * DAY)]).success();

    assert!(in_days(6).doomed().is_empty());
    assert_eq!(in_days(8).doomed(), ["scan"]);
}

#[test]
fn a_preview_namespaces_plan_shows_its_contents_and_a_claim_holds_it_back() {
    let lab = Sandbox::shared(&[]);
    let marks = json!({}).annotation("gleaner/expires", "2020-01-31");
    lab.patch(&namespace(&lab.namespace), marks);
    lab.create(deployment("web"));
    lab.create(secret("password"));

    let out = lab.plan_preset("ttl").success();
    assert_eq!(out.verdict("Namespace", &lab.namespace), "delete");
    assert_eq!(out.names_with("verdict", "cascade"), ["password", "web"]);

    lab.create(claim("database"));
    let out = lab.plan_preset("ttl").success();
    out.assert_verdict("Namespace", &lab.namespace, "keep", "database");
}
