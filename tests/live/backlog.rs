//! Long lists and long sweeps, on a server that pushes back.

use std::time::{Duration, Instant};

use crate::support::proxy::{Call, Fault};
use crate::support::scene::*;
use crate::support::*;

/// Finished Jobs, named so that they sort oldest first, and made newest first.
fn backlog(count: i64) -> Scene {
    let mut scene = Scene::empty();
    for number in (0..count).rev() {
        let finished = ago(DAY + (count - number) * MINUTE);
        scene.add_garbage(job(&format!("job-{number:03}"), "Complete", &finished));
    }
    scene
}

/// As the API server words it: with a token that would give an inconsistent remainder.
fn expired() -> Fault {
    let status = json!({
        "apiVersion": "v1", "kind": "Status", "status": "Failure", "code": 410,
        "reason": "Expired", "message": "too old", "metadata": {"continue": "inconsistent"},
    });
    Fault::Answer(410, status)
}

#[test]
fn a_list_whose_token_expires_starts_again_and_forgets_its_first_pages() {
    let mut scene = Scene::busy();
    let bulk = json!({"data": {"bulk": "x".repeat(1_000_000)}});
    for number in 0..3 {
        scene.add_garbage(orphan(&format!("large-{number}")).merge(bulk.clone()));
    }
    let first = scene.create(orphan("a-first"));
    scene.proxy.page_size(2);
    let mut pages = 0;
    scene.proxy.inject(move |call| {
        pages += usize::from(call.continues("configmaps"));
        (call.continues("configmaps") && pages == 2).then(expired)
    });
    let second_page = |call: &Call| call.continues("configmaps");
    let out = scene.race(scene.sweep(), Fault::HoldRequest, second_page, || {
        scene.delete(&first);
    });

    assert_eq!(out.find("ConfigMap", "a-first"), None);
    assert_eq!(out.deleted().len(), GARBAGE.len() + 3, "{out}");
    scene.assert_left(&out.success(), &[]);
    let resumed = |call: &Call| call.query.contains("inconsistent");
    assert!(scene.proxy.calls(resumed).is_empty());
    let unpaged = |call: &Call| call.lists("configmaps") && call.parameter("limit").is_none();
    assert!(scene.proxy.calls(unpaged).is_empty());
}

#[test]
fn a_kind_whose_token_always_expires_is_unknown() {
    let scene = Scene::busy();
    scene.proxy.page_size(1);
    scene.proxy.always(expired(), |call| call.continues("pods"));
    let out = scene.sweep().exits(3);
    assert!(out.problems().contains("pods"), "{out}");
    scene.assert_left(&out, &["old", "old-pod", "orphan"]);
    scene.assert_next_run_finishes();
}

#[test]
fn a_deadline_stops_a_throttled_sweep_cleanly_with_the_oldest_gone() {
    let scene = backlog(60);
    let mut deletes = 0;
    scene.proxy.inject(move |call| {
        deletes += usize::from(call.is_deletion());
        call.is_deletion().then(|| match deletes % 5 {
            0 => Fault::Throttle(1),
            _ => Fault::Delay(Duration::from_secs(1)),
        })
    });
    let flags = ["--timeout", "15s", "--concurrency", "4"];
    let out = scene.sweep().args(&flags).success();

    let (deleted, left) = (out.deleted(), scene.left());
    // Those that were under way at the end may have been overtaken.
    let overtaken = left.iter().filter(|name| Some(*name) < deleted.last());
    assert!(!deleted.is_empty() && !left.is_empty() && overtaken.count() <= 4, "{out}");
    assert_eq!(deleted.len() + left.len(), 60);
    assert_eq!(out.json["summary"]["backlog"], left.len());
    scene.assert_left(&out, &left);
    scene.assert_next_run_finishes();
}

#[test]
fn pushback_slows_every_request_not_only_the_one_that_was_refused() {
    let scene = backlog(40);
    let mut until = None;
    scene.proxy.inject(move |call| {
        let pause = || Instant::now() + Duration::from_secs(2);
        let busy = call.is_deletion() && call.at < *until.get_or_insert_with(pause);
        busy.then_some(Fault::Throttle(2))
    });
    let out = scene.sweep().args(&["--concurrency", "8"]).success();
    scene.assert_left(&out, &[]);
    let refused = scene.proxy.calls(Call::is_deletion).len() - 40;
    assert!((1..=8).contains(&refused), "{refused} were refused");
}

#[test]
fn qps_spaces_the_deletes() {
    let scene = backlog(100);
    scene.sweep().args(&["--qps", "50"]).success();
    let sent = scene.proxy.calls(Call::is_deletion);
    assert!(sent[99].at - sent[0].at >= Duration::from_millis(900));
}
