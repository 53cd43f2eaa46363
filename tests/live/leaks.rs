//! What must never be printed: secrets, and characters that a terminal would obey.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::support::proxy::{Call, Fault};
use crate::support::scene::*;
use crate::support::*;

const SECRET: &str = "correct-horse-battery-staple";

/// Each rule stumbles over the secret in its own way.
const PRYING: &str = r#"
  - {name: marks, kinds: [Secret], expired: {annotations: [gleaner, kube-janitor]}}
  - name: data
    kinds: [Secret]
    where: 'int(object.data.password) > 0'
    unused: {minAge: 0s}
  - name: notes
    kinds: [ConfigMap]
    where: 'timestamp(object.metadata.annotations.note) < now'
    unused: {minAge: 0s}
"#;

fn holding_secrets(object: Value) -> Value {
    let applied = json!({"stringData": {"password": SECRET}}).to_string();
    let key = "kubectl.kubernetes.io/last-applied-configuration";
    object.annotation(key, &applied).annotation("note", SECRET)
}

fn with_secrets() -> Scene {
    let mut scene = Scene::busy();
    let secret = |name| holding_secrets(secret(name).merge(json!({"stringData": {"password": SECRET}})));
    scene.add_garbage(secret("stray").owned_by(&absent("v1", "Service", "gone")));
    scene.add_needed(secret("in-place"));
    scene.add_needed(secret("kept").annotation("gleaner/keep", SECRET));
    scene.add_needed(holding_secrets(config_map("noted")));
    scene
}

#[track_caller]
fn assert_discreet(scene: &Scene, text: &str) {
    for secret in [SECRET, &BASE64_STANDARD.encode(SECRET), &scene.user.token] {
        let leak = text.lines().find(|line| line.contains(secret));
        assert_eq!(leak, None);
    }
}

#[track_caller]
fn traced(scene: &Scene, gleaner: Gleaner) -> Output {
    let out = gleaner.env("GLEANER_LOG", "trace").output();
    assert_discreet(scene, &out.to_string());
    out
}

#[test]
fn no_command_or_format_shows_a_secret_at_any_log_level() {
    let scene = with_secrets();
    let policy = format!("{POLICY}{}", &PRYING[1..]);
    for format in ["table", "tree", "json", "yaml", "html"] {
        let plan = scene.scoped(&["plan", "-o", format]).policy(&policy);
        assert!(traced(&scene, plan).stdout.contains("stray"));
    }
    for name in ["Secret/kept", "Secret/in-place", "ConfigMap/noted"] {
        let out = traced(&scene, scene.scoped(&["explain", name]).policy(&policy));
        assert!(!out.stdout.is_empty(), "{out}");
    }

    let (archive, metrics) = (scene.path(&scene.unique("a")), scene.path(&scene.unique("m")));
    let run = scene.run(POLICY).args(&["--log-format", "json"]);
    let run = run.arg("--archive").arg(&archive);
    let out = traced(&scene, run.arg("--metrics-file").arg(&metrics)).success();
    scene.assert_left(&out, &[]);
    assert_discreet(&scene, &std::fs::read_to_string(metrics).unwrap());
    assert_discreet(&scene, &scene.state().to_string());
    let events = scene.list(&scene.place(object("v1", "Event", "")));
    assert_discreet(&scene, &Value::from(events).to_string());

    traced(&scene, scene.gleaner(&["restore", "-o", "json"]).arg(&archive)).success();
    let restored = scene.get(&secret("stray")).unwrap();
    assert_eq!(restored["data"]["password"], BASE64_STANDARD.encode(SECRET));
}

#[test]
fn an_answer_that_cannot_be_parsed_is_not_quoted() {
    let scene = with_secrets();
    let misshapen = [
        json!({"metadata": {}, "items": SECRET}),
        json!({"metadata": {}, "items": [{"metadata": SECRET}]}),
        json!({"metadata": {}, "items": [{"metadata": {"name": "a", "uid": "b", "annotations": SECRET}}]}),
    ];
    let faults = misshapen.map(|body| Fault::Answer(200, body));
    for fault in faults.into_iter().chain([Fault::Truncate]) {
        scene.proxy.heal();
        scene.proxy.always(fault, |call| call.reads("secrets"));
        let out = traced(&scene, scene.proxied(scene.plan(POLICY)));
        assert!(!out.doomed().contains(&"stray"));
    }
}

#[test]
fn credentials_for_the_pushgateway_stay_out_of_its_errors() {
    let scene = Scene::empty();
    let push = |call: &Call| call.path.starts_with("/metrics");
    scene.proxy.always(Fault::Plain(401), push);
    let url = scene.proxy.url();
    let with_password = url.replace("://", &format!("://gleaner:{SECRET}@"));
    traced(&scene, scene.run(POLICY).args(&["--pushgateway", &with_password])).exits(3);
    let with_token = scene.run(POLICY).env("GLEANER_PUSHGATEWAY_TOKEN", SECRET);
    traced(&scene, with_token.args(&["--pushgateway", &url])).exits(3);
    let help = scene.gleaner(&["run", "--help"]);
    traced(&scene, help.env("GLEANER_PUSHGATEWAY", with_password)).success();
}

#[test]
fn a_damaged_kubeconfig_or_snapshot_is_not_quoted() {
    let scene = Scene::empty();
    let damaged = scene.path(&scene.unique("damaged"));
    for text in [
        format!("users:\n  - name: a\n    user: {{token: {SECRET}, as-groups: 7\n"),
        format!("kind: Config\nusers: {SECRET}\n"),
    ] {
        std::fs::write(&damaged, text).unwrap();
        assert_ne!(traced(&scene, scene.plan(POLICY).kubeconfig(&damaged)).code, 0);
    }
    for text in [
        format!("kind: Secret\nstringData: {{password: {SECRET}, ]\n"),
        format!(r#"{{"kind": "List", "items": "{SECRET}"}}"#),
    ] {
        traced(&scene, Gleaner::new(&["plan", "--from", "-"]).stdin(text)).exits(2);
    }
}

#[test]
fn names_and_messages_cannot_carry_control_characters_to_a_terminal() {
    let scene = Scene::empty();
    // RBAC objects and owner references take almost any name.
    let name = "red\u{1b}[31m\u{7}\u{9b}2J\r\u{202e}\nforged";
    let role = object("rbac.authorization.k8s.io/v1", "Role", name);
    scene.create(role.owned_by(&absent("apps/v1", "Deployment", name)));
    scene.create(config_map("odd").owned_by(&absent("example.com/v1", name, name)));
    scene.create(orphan("refused"));
    let refusal = json!({"kind": "Status", "code": 403, "reason": "Forbidden", "message": name});
    let refuse = Fault::Answer(403, refusal);
    scene.proxy.always(refuse, |call| call.deletes("refused"));

    let policy = "{version: 1, rules: [{name: all, kinds: [Role.rbac.authorization.k8s.io, ConfigMap],
        orphaned: {owners: [reference, removed-kind], minAge: 0s}, grace: 0s}]}";
    let archive = scene.path(&scene.unique("archive"));
    let explained = format!("Role.rbac.authorization.k8s.io/{name}");
    let commands: [&[&str]; 6] = [
        &["plan"],
        &["plan", "-o", "tree"],
        &["plan", "-o", "json"],
        &["plan", "-o", "yaml"],
        &["explain", &explained],
        &["run", "--yes", "--archive", archive.to_str().unwrap()],
    ];
    let commands = commands.map(|args| scene.proxied(scene.scoped(args)).policy(policy));
    for gleaner in commands.into_iter().chain([scene.gleaner(&["restore"]).arg(&archive)]) {
        let out = gleaner.env("GLEANER_LOG", "debug").output();
        let printed = format!("{}{}", out.stdout, out.stderr);
        assert!(printed.contains("forged") && !printed.contains("\nforged"), "{printed:?}");
        let obeyed = |c: char| (c.is_control() && c != '\n') || c == '\u{202e}';
        assert!(!printed.contains(obeyed), "{printed:?}");
    }
}
