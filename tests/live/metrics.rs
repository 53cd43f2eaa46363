//! The three ways out for metrics, and what each series means from one run to the next.

use std::fs;

use crate::support::garbage::{ORPHANS, orphan};
use crate::support::monitoring::{Metrics, Pushgateway, assert_promtool_accepts};
use crate::support::serving::Serving;
use crate::support::web::Listener;
use crate::support::*;

#[test]
fn the_file_the_pushgateway_and_the_endpoint_give_the_same_valid_series() {
    let lab = Sandbox::shared(&[]);
    lab.create(orphan("telltale"));
    lab.create(orphan("held").finalizer("example.com/hold"));
    let gateway = Pushgateway::start();
    let file = lab.path(&lab.unique("metrics"));
    let serve = lab.scoped(&["serve", "--yes", "--schedule=0 0 29 2 *", "--run-on-start", "--wait=1s"]);
    let serve = serve.policy(ORPHANS).args(&["--pushgateway", &gateway.url(), "--metrics-file"]).arg(&file);

    let serving = Serving::start(serve);

    serving.await_metric("gleaner_last_run_exit_code", 0.0);
    wait_until("the metrics are exported", || file.exists() && !gateway.text().is_empty());
    let served = serving.metrics();
    assert_eq!(served, Metrics::read(&file));
    assert_eq!(served, gateway.metrics("gleaner"));
    for text in [serving.get("/metrics").1, fs::read_to_string(&file).unwrap(), gateway.text()] {
        assert_promtool_accepts(&text);
        assert!(!text.contains("telltale"), "a label holds an object's name:\n{text}");
    }
    let here = format!(r#"gleaner_last_run_reclaimed_objects{{namespace="{}",kind="ConfigMap"}}"#, lab.namespace);
    for (selector, value) in [
        (r#"gleaner_reclaimed_objects_total{kind="ConfigMap",rule="orphans"}"#, 1.0),
        (&here, 1.0),
        (r#"gleaner_garbage_objects{state="terminating"}"#, 1.0),
        (r#"gleaner_garbage_objects{state="backlog"}"#, 0.0),
        ("gleaner_last_run_problems", 0.0),
        ("gleaner_policy_valid", 1.0),
    ] {
        assert_eq!(served.sum(selector), Some(value), "{selector} in {served:#?}");
    }
    for stage in ["plan", "sweep", "total"] {
        assert!(served.sum(&format!(r#"gleaner_last_run_duration_seconds{{stage="{stage}"}}"#)) > Some(0.0));
    }
}

#[test]
fn the_counter_starts_at_zero_and_adds_up_across_runs_while_gauges_forget() {
    let lab = Sandbox::shared(&[]);
    let gateway = Pushgateway::start();
    let run_with = |orphans: &[&str], flags: &[&str]| {
        orphans.iter().for_each(|name| drop(lab.create(orphan(name))));
        lab.run(ORPHANS).env("GLEANER_PUSHGATEWAY", gateway.url()).args(flags).success();
        let pushed = gateway.metrics("gleaner");
        let backlog = r#"gleaner_garbage_objects{state="backlog"}"#;
        ["gleaner_reclaimed_objects_total", "gleaner_last_run_reclaimed_objects", backlog].map(|name| pushed.sum(name))
    };

    assert_eq!(run_with(&[], &[]), [0.0, 0.0, 0.0].map(Some));
    assert_eq!(run_with(&["a", "b", "c"], &["--limit=2"]), [2.0, 2.0, 1.0].map(Some));
    assert_eq!(run_with(&[], &[]), [3.0, 1.0, 0.0].map(Some));
    assert_eq!(run_with(&[], &[]), [3.0, 0.0, 0.0].map(Some));
}

#[test]
fn a_run_that_cannot_start_still_pushes_why_and_spares_the_counter_and_the_last_success() {
    let lab = Sandbox::shared(&[]);
    let gateway = Pushgateway::start();
    let run = |policy| lab.run(policy).args(&["--pushgateway", &gateway.url()]);
    lab.create(orphan("left"));
    run(ORPHANS).success();
    let good = gateway.metrics("gleaner");
    let unauthorized = lab.kubeconfig(&lab.server(), "revoked");

    for (run, code, valid) in [(run(ORPHANS).kubeconfig(&unauthorized), 1, 1.0), (run("rulez: []"), 2, 0.0)] {
        run.exits(code);

        let pushed = gateway.metrics("gleaner");
        assert_eq!(pushed.sum("gleaner_last_run_exit_code"), Some(code.into()));
        assert_eq!(pushed.sum("gleaner_policy_valid"), Some(valid));
        assert_eq!(pushed.sum("gleaner_last_run_reclaimed_objects"), Some(0.0));
        for spared in ["gleaner_reclaimed_objects_total", "gleaner_last_success_timestamp_seconds"] {
            assert_eq!(pushed.sum(spared), good.sum(spared), "{spared}");
        }
    }
}

#[test]
fn an_https_pushgateway_needs_a_trusted_certificate_and_the_right_password() {
    let lab = Sandbox::shared(&[]);
    let gateway = Pushgateway::with_web_config(json!({
        "tls_server_config": {"cert_file": lab.ca_file(), "key_file": lab.key_file()},
        // The bcrypt hash of "p@ss word".
        "basic_auth_users": {"gleaner": "$2b$04$92AdHCPMHCcKdBHdnEl4seg.r4qpdZmwbSITvxfB8Mb0CjPaSKVxG"},
    }));
    let run = |password: &str| {
        let url = format!("https://gleaner:{password}@{}", gateway.address);
        lab.run(ORPHANS).env("GLEANER_PUSHGATEWAY", url).env("GLEANER_LOG", "trace")
    };

    let untrusted = run("p%40ss%20word").exits(3);
    let refused = run("misremembered").env("SSL_CERT_FILE", lab.ca_file()).exits(3);
    let accepted = run("p%40ss%20word").env("SSL_CERT_FILE", lab.ca_file()).success();

    assert!(untrusted.problems().contains("certificate"), "{untrusted}");
    assert!(refused.problems().contains("401"), "{refused}");
    let printed = format!("{untrusted}{refused}{accepted}");
    assert!(!["p%40ss", "p@ss", "misremembered"].iter().any(|password| printed.contains(password)));

    let file = lab.path(&lab.unique("kubeconfig"));
    let mut config: Value = serde_json::from_slice(&fs::read(&lab.user.kubeconfig).unwrap()).unwrap();
    config["clusters"][0]["cluster"]["server"] = format!("https://{}", gateway.address).into();
    config["users"][0]["user"] = json!({"username": "gleaner", "password": "p@ss word"});
    fs::write(&file, config.to_string()).unwrap();
    let page = Api::connect(&file).send("GET", "/metrics", None);
    assert_eq!(Metrics::parse(page.as_str().unwrap()).sum("gleaner_last_run_exit_code"), Some(0.0));
}

#[test]
fn a_bearer_token_is_sent_and_a_url_with_a_job_is_used_as_it_is() {
    let lab = Sandbox::shared(&[]);
    // A Pushgateway cannot check tokens: that is left to a proxy in front of it.
    let proxy = Listener::https(&lab, |_| Value::Null);
    let url = format!("https://{}/push/metrics/job/tidy/cluster/edge", proxy.address);

    let run = lab.run(ORPHANS).args(&["--pushgateway", &url]).env("SSL_CERT_FILE", lab.ca_file());
    run.env("GLEANER_PUSHGATEWAY_TOKEN", "open-sesame").success();

    let request = proxy.take_requests().concat();
    assert!(request.starts_with("POST /push/metrics/job/tidy/cluster/edge "), "{request}");
    assert!(request.contains("Bearer open-sesame\r\n"), "{request}");
}
