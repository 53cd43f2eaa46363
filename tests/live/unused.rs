//! `unused`: any mention of a name, in any kind, keeps the object.

use crate::support::scenario::*;
use crate::support::*;

fn unused(kinds: &str) -> String {
    impatient(&one_rule(&format!("kinds: [{kinds}], selector: generated, unused: {{}}")))
}

fn generated(object: Value) -> Value {
    object.label("generated", "true")
}

#[test]
fn of_hashed_config_maps_only_the_one_that_never_has_a_user_goes() {
    let lab = Sandbox::shared(&[]);
    let [current, previous, adopted, spare] = ["app-7t5g9kf2bm", "app-h8c6d4mk52", "app-b29fgt7h6c", "app-k5m8t2g4dh"];
    for name in [current, previous, adopted, spare, "app-production"] {
        lab.create(config_map(name));
    }
    let web = lab.create(mounting(deployment("web"), current));
    let scaled_down = replica_set("web-1").merge(json!({"spec": {"replicas": 0}}));
    lab.create(mounting(scaled_down, previous).controlled_by(&web));
    let policy = impatient(&preset_text("hashed-config"));

    let plan = lab.plan(&policy).success();
    assert_eq!(plan.doomed(), [adopted, spare]);
    let saved = lab.path(&lab.unique("plan"));
    std::fs::write(&saved, plan.stdout).unwrap();
    lab.create(mounting(pod("late", "Pending"), adopted));
    lab.run(&policy).arg("--plan").arg(saved).success();

    assert_eq!(lab.deletion_order(), [spare]);
}

#[test]
fn a_mention_in_an_unknown_kind_that_appears_during_the_run_saves_the_object() {
    let lab = Sandbox::shared(&[]);
    let gateway = object(&lab.define_kind("Gateway"), "Gateway", "edge");
    let wave = "argocd.argoproj.io/sync-wave";
    let certificate = lab.create(generated(secret("edge-certificate")).annotation(wave, "1"));
    // An earlier deletion that is slow holds the run open.
    let slow = lab.create(generated(secret("slow-to-go")).annotation(wave, "2").finalizer(HOLD));

    let running = lab.run(&unused("Secret")).spawn();
    wait_until("the run waits for the first Secret", || lab.is_terminating(&slow));
    lab.create(gateway.merge(json!({"spec": {"tls": "edge-certificate"}})));
    lab.release(&slow);

    assert_eq!(running.wait().outcome("Secret", "edge-certificate"), "skipped");
    assert!(lab.exists(&certificate));
}

#[test]
fn a_mention_anywhere_but_in_an_event_keeps_a_secret() {
    let lab = Sandbox::shared(&[]);
    let kind = lab.define_kind("Gateway");
    let elsewhere = lab.neighbour();
    // Other tests share the cluster, and their mentions would count too.
    let named = |role: &str| {
        let name = format!("{}-{role}", lab.namespace);
        lab.create(generated(secret(&name)));
        name
    };
    let gateway = |name, reference: Value| {
        let listeners = json!([{"tls": {"certificateRefs": [reference]}}]);
        object(&kind, "Gateway", name).merge(json!({"spec": {"listeners": listeners}}))
    };
    lab.create(gateway("near", json!({"name": named("gateway")})));
    let remote = json!({"name": named("remote"), "namespace": lab.namespace});
    elsewhere.create(gateway("far", remote));
    let qualified = format!("{}/{}", lab.namespace, named("qualified"));
    elsewhere.create(config_map("injected").annotation("example.com/ca-from", &qualified));
    lab.create(config_map("pointer").merge(json!({"data": {"secret": named("data")}})));
    let pull = |role| json!({"imagePullSecrets": [{"name": named(role)}]});
    let suspended = cron_job("paused").merge(json!({"spec": {"suspend": true}}));
    lab.create(with_pod_spec(suspended, pull("suspended")));
    let revision = json!({"revision": 1, "data": {"spec": {"template": {"spec": pull("rollback")}}}});
    lab.create(object("apps/v1", "ControllerRevision", "db-1").merge(revision));
    let spare = named("spare");
    let subject = json!({"kind": "Secret", "namespace": lab.namespace, "name": spare});
    lab.create(object("v1", "Event", "created").merge(json!({"involvedObject": subject})));

    let out = lab.run(&unused("Secret")).success();

    assert_eq!(out.deleted(), [&spare]);
    out.assert_verdict("Secret", &format!("{}-gateway", lab.namespace), "keep", "Gateway");
    let cached = |sent: &Request| sent.verb == "list" && sent.uri.contains("resourceVersion=");
    assert!(!lab.requests().iter().any(cached));
}

#[test]
fn aws_auth_stays_though_nothing_names_it() {
    let objects = [config_map("aws-auth").in_namespace("kube-system"), config_map("spare")];
    let policy = one_rule("kinds: [ConfigMap], where: 'true', unused: {}, grace: 0s");

    let out = plan_snapshot(&objects.map(|o| stored(o, 90 * DAY)), &policy).success();

    assert_eq!(out.doomed(), ["spare"]);
}

#[test]
fn a_claim_stays_while_it_is_bound_or_a_stateful_set_would_attach_it() {
    let templates = json!({"replicas": 0, "volumeClaimTemplates": [{"metadata": {"name": "data"}}]});
    let binding = json!({"claimRef": {"namespace": "shop", "name": "bound"}});
    let objects = [
        object("apps/v1", "StatefulSet", "db").merge(json!({"spec": templates})),
        object("v1", "PersistentVolume", "disk").merge(json!({"spec": binding})),
        generated(claim("data-db-0")),
        generated(claim("bound")),
        generated(claim("spare")),
    ]
    .map(|object| stored(object, 90 * DAY));
    let policy = unused("PersistentVolumeClaim");
    let despite = policy.replace(r#""grace""#, r#""despite":["volumes"],"grace""#);

    assert_eq!(plan_snapshot(&objects, &policy).success().doomed(), ["spare"]);
    assert_eq!(plan_snapshot(&objects, &despite).success().doomed(), ["bound", "spare"]);
}

#[test]
fn nothing_is_unused_to_one_who_cannot_read_its_likely_users() {
    let lab = Sandbox::shared(&[]);
    let settings = lab.create(generated(config_map("unseen-settings")));
    let user = lab.new_user();
    let rights = json!([{
        "apiGroups": [""], "resources": ["configmaps", "namespaces", "pods"],
        "verbs": ["get", "list", "delete"],
    }]);
    lab.grant(&user, None, rights);

    let out = lab.run(&unused("ConfigMap")).kubeconfig(&user.kubeconfig).exits(3);

    assert_eq!(out.verdict("ConfigMap", settings.name()), "keep");
    assert!(lab.exists(&settings));
}

#[test]
fn without_candidates_other_kinds_are_not_searched() {
    let lab = Sandbox::shared(&[]);
    lab.create(config_map("hand-made"));

    lab.plan(&unused("ConfigMap")).success();

    let listed: Vec<_> = lab.requests().into_iter().map(|sent| sent.resource).collect();
    assert!(listed.contains(&"configmaps".into()));
    assert!(!listed.contains(&"services".into()), "{listed:?}");
}

#[test]
fn an_unused_object_waits_out_a_grace_by_default() {
    let objects = [stored(generated(config_map("spare")), 90 * DAY)];
    let policy = one_rule("kinds: [ConfigMap], selector: generated, unused: {}");

    let out = plan_snapshot(&objects, &policy).success();

    assert_eq!(out.object("ConfigMap", "spare")["reason"], "waiting");
}

#[test]
fn a_rule_that_is_not_narrow_is_refused() {
    for keys in ["kinds: [Secret], unused: {}", "selector: generated, unused: {}"] {
        Gleaner::new(&["policy", "check"]).policy(&one_rule(keys)).exits(2);
    }
}
