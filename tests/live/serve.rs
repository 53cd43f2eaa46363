//! `gleaner serve`: its schedule, its endpoints, and what it carries from one run to the next.

use std::fs;
use std::path::Path;

use chrono::{DateTime, Datelike, Timelike, Utc, Weekday};
use chrono_tz::Tz;

use crate::support::garbage::{ORPHANS, orphan};
use crate::support::serving::Serving;
use crate::support::*;

const RECLAIMED: &str = "gleaner_reclaimed_objects_total";

fn serve(lab: &Sandbox, schedule: &str) -> Gleaner {
    lab.scoped(&["serve", "--yes", &format!("--schedule={schedule}")])
}

/// Requires that gleaner starts exactly if the API server accepts a CronJob with these settings.
#[track_caller]
fn assert_agrees_with_cronjob(lab: &Sandbox, schedule: &str, zone: &str) {
    let cron_job = lab.place(cron_job("probe")).merge(json!({"spec": {"schedule": schedule, "timeZone": zone}}));
    let path = lab.collection_path(&cron_job) + "?dryRun=All";
    let (code, answer) = lab.try_request("POST", &path, Some(&cron_job)).unwrap();

    let started = Serving::try_start(serve(lab, schedule).policy(ORPHANS).arg(format!("--time-zone={zone}")));

    match (code, started) {
        (201, Ok(_)) => {}
        (422, Err(out)) if out.code == 2 => {}
        (_, Ok(_)) => panic!("only gleaner accepts {schedule:?} in {zone:?}: {}", answer["message"]),
        (_, Err(out)) => panic!("{schedule:?} in {zone:?} gives {code} in a CronJob, but here {out}"),
    }
}

#[test]
fn a_schedule_is_accepted_exactly_where_a_cronjob_accepts_it() {
    let lab = Sandbox::shared(&[]);
    let schedules = "\
        17 * * * *|*/15 0-6,22 1,15 * *|5/10 * * * *|1-30/7 * * * *|*/90 * * * *|  0  3 * * * |00 03 * * *|\
        0 0 * * 0|0 0 * * 6|0 0 * * 7|0 0 * * 1-7|0 0 * * MON-fri|0 0 * * monday|0 0 * * sat-sun|0 0 * * */2|\
        0 0 1 Jan-MAR *|0 0 1 january *|0 0 1 0 *|0 0 1 13 *|0 0 0 * *|0 0 32 * *|0 0 30 2 *|0 0 13 * 5|\
        ? ? ? ? ?|?/5 * * * *|*-5 * * * *|1,,2 * * * *|+5 * * * *|-5 * * * *|60 * * * *|0 24 * * *|\
        50-10 * * * *|*/0 * * * *|*/ * * * *|1/2/3 * * * *|1-2-3 * * * *|0 0 L * *|0 0 15W * *|0 0 * * 5#3|\
        * * * *|0 0 0 * * *|0 0 0 * * * 2030||é * * * *|TZ=UTC 0 0 * * *|CRON_TZ=UTC 0 0 * * *|\
        @yearly|@annually|@monthly|@weekly|@daily|@midnight|@hourly|@reboot|@DAILY|@daily |\
        @every 90m|@every 1h30m|@every 1.5h|@every 500ms|@every 0|@every -1h|@every 1d|@every 5|@every|\
        @every |@every --1h|@every 1h0|@every 2562047h|@every 2562048h";
    for schedule in schedules.split('|') {
        assert_agrees_with_cronjob(&lab, schedule, "Etc/UTC");
    }
    for zone in ["UTC", "Europe/Lisbon", "Asia/Kathmandu", "Local", "Mars/Olympus", "+02:00", ""] {
        assert_agrees_with_cronjob(&lab, "@yearly", zone);
    }
}

#[test]
fn the_next_run_follows_cronjobs_reading_of_the_fields_in_the_given_zone() {
    let lab = Sandbox::shared(&[]);
    let next = |schedule: &str, zone: Tz| {
        let serving = Serving::start(serve(&lab, schedule).policy(ORPHANS).args(&["--time-zone", zone.name()]));
        DateTime::parse_from_rfc3339(&serving.await_logged("at")).unwrap().with_timezone(&zone)
    };

    let in_nepal = next("30 2 * * *", Tz::Asia__Kathmandu).to_utc();
    assert_eq!((in_nepal.hour(), in_nepal.minute()), (20, 45));
    assert_eq!(next("0 0 * * 0", Tz::Pacific__Auckland).weekday(), Weekday::Sun);
    assert_eq!(next("0 0 * * 5", Tz::UTC).weekday(), Weekday::Fri);

    // With both day fields set, either is enough.
    let day = |ahead| (Utc::now() + chrono::Duration::days(ahead)).date_naive();
    let both = |date: i64, weekday: i64| {
        let weekday = day(weekday).weekday().num_days_from_sunday();
        next(&format!("0 0 {} * {weekday}", day(date).day()), Tz::UTC).date_naive()
    };
    assert_eq!(both(2, 4), day(2));
    assert_eq!(both(4, 2), day(2));
}

#[test]
fn a_run_that_outlasts_its_period_is_not_joined_by_another() {
    let lab = Sandbox::shared(&[]);
    lab.create(orphan("held").finalizer("example.com/hold"));
    let serving = Serving::start(serve(&lab, "@every 1s").policy(ORPHANS).arg("--wait=3s"));
    wait_until("the slow run is under way", || !lab.deletions().is_empty());
    let later = lab.create(orphan("later"));

    lab.await_gone(&later);

    // A run saves its state last, so one that had overlapped would have deleted before that.
    let requests = lab.requests();
    let saved = requests.iter().position(|request| request.resource == "configmaps" && request.verb == "create");
    let deleted = requests.iter().position(|request| request.name == "later" && request.is_deletion());
    assert!(saved.is_some() && saved < deleted, "{requests:#?}");
    serving.await_metric(r#"gleaner_garbage_objects{state="terminating"}"#, 1.0);
}

/// In one step, as the kubelet updates a mounted ConfigMap.
fn replace(file: &Path, text: &str) {
    let draft = file.with_extension("draft");
    fs::write(&draft, text).unwrap();
    fs::rename(draft, file).unwrap();
}

#[test]
fn a_bad_edit_of_the_policy_stops_deletion_and_shows_until_it_is_mended() {
    let lab = Sandbox::shared(&[]);
    let file = lab.path(&lab.unique("policy"));
    replace(&file, ORPHANS);
    lab.create(orphan("first"));
    let serving = Serving::start(serve(&lab, "@every 1s").arg("--policy").arg(&file));
    serving.await_metric(RECLAIMED, 1.0);

    replace(&file, &ORPHANS.replace("minAge", "minAeg"));
    serving.await_metric("gleaner_policy_valid", 0.0);
    let second = lab.create(orphan("second"));
    let before = serving.metrics();
    let last_run = "gleaner_last_run_timestamp_seconds";
    wait_until("another run ends", || serving.metrics().sum(last_run) > before.sum(last_run));

    let broken = serving.metrics();
    assert!(lab.exists(&second));
    assert_eq!(broken.sum("gleaner_last_run_exit_code"), Some(2.0));
    assert_eq!(broken.sum(RECLAIMED), Some(1.0));
    let last_success = "gleaner_last_success_timestamp_seconds";
    assert!(broken.sum(last_success).is_some() && broken.sum(last_success) == before.sum(last_success));
    assert!(serving.process.stderr().contains("minAeg"));
    // An unready Pod would drop out of its Service, and a restarted one would lose its metrics.
    assert_eq!((serving.get("/healthz").0, serving.get("/readyz").0), (200, 200));

    replace(&file, ORPHANS);
    serving.await_metric(RECLAIMED, 2.0);
    assert_eq!(serving.metrics().sum("gleaner_policy_valid"), Some(1.0));
}

#[test]
fn between_runs_it_answers_probes_deletes_nothing_and_stops_cleanly() {
    let lab = Sandbox::shared(&[]);
    let garbage = lab.create(orphan("left"));
    let serving = Serving::start(serve(&lab, "0 0 29 2 *").policy(ORPHANS));

    for (path, code) in [("/healthz", 200), ("/readyz", 200), ("/metrics", 200), ("/other", 404)] {
        assert_eq!(serving.get(path).0, code, "{path}");
    }
    serving.process.signal("TERM");

    serving.process.wait().success();
    assert!(lab.exists(&garbage));
}

#[test]
fn it_does_not_start_without_consent_or_with_a_bad_policy() {
    let lab = Sandbox::shared(&[]);
    let unasked = lab.scoped(&["serve", "--schedule=@daily"]);
    let misspelt = serve(&lab, "@daily").policy("version: 1\nrulez: []");

    for (serve, complaint) in [(unasked, "--yes"), (misspelt, "rulez")] {
        let out = Serving::try_start(serve).err().unwrap().exits(2);
        assert!(out.stderr.contains(complaint), "{out}");
    }
}

#[test]
#[ignore = "takes over 20 minutes"]
fn memory_is_flat_over_a_thousand_runs() {
    let lab = Sandbox::private_with(Options { audit: false, ..Options::default() }, &[]);
    let serve = lab.gleaner(&["serve", "--yes", "--schedule=@every 1s", "--state-namespace", &lab.namespace]);
    let serving = Serving::start(serve.policy(ORPHANS));
    let resident_kib = || -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", serving.process.id())).unwrap();
        let line = status.lines().find(|line| line.starts_with("RssAnon")).unwrap();
        line.split_whitespace().nth(1).unwrap().parse().unwrap()
    };

    let mut samples = Vec::new();
    for run in 1..=1000 {
        // New names each time, so that anything kept by name would add up.
        let name = format!("{run}-{}", "x".repeat(200));
        lab.create(orphan(&name).label(&format!("run-{run}"), "yes"));
        serving.await_metric(RECLAIMED, f64::from(run));
        if run % 100 == 0 {
            samples.push(resident_kib());
        }
    }

    println!("anonymous resident KiB after each 100 runs: {samples:?}");
    assert!(samples[9] <= samples[1] + 1024, "{samples:?}");
}
