//! What holds a deletion back, on the root and anywhere in its cascade.

use crate::support::*;

const RUN: &str = "AnalysisRun";

/// Each tool's do-not-prune marks, as (name, tool, metadata).
fn prune_marks() -> [(&'static str, &'static str, Value); 7] {
    let label = |key, value| json!({}).label(key, value);
    let note = |key, value| json!({}).annotation(key, value);
    let sync_options = "argocd.argoproj.io/sync-options";
    [
        ("argocd-delete", "argocd", note(sync_options, "Delete=false")),
        ("argocd-prune", "argocd", note(sync_options, "Validate=false, Prune=false")),
        ("flux-label", "flux", label("kustomize.toolkit.fluxcd.io/prune", "disabled")),
        ("flux-prune", "flux", note("kustomize.toolkit.fluxcd.io/prune", "Disabled")),
        ("flux-reconcile", "flux", note("kustomize.toolkit.fluxcd.io/reconcile", "disabled")),
        ("flux-ssa", "flux", note("kustomize.toolkit.fluxcd.io/ssa", "Ignore")),
        ("helm-keep", "helm", note("helm.sh/resource-policy", "keep")),
    ]
}

fn spent_runs(more: &str) -> String {
    one_rule(&format!("kinds: [AnalysisRun.argoproj.io], history: {{keepSuccessful: 0}}, {more}"))
}

/// A Healthy Rollout, whose successful runs are garbage unless a guard says otherwise.
struct Release {
    lab: Sandbox,
    rollout: Value,
}

impl Release {
    fn new() -> Self {
        let lab = Sandbox::shared(&[Ecosystem::Rollouts]);
        let rollout = lab.create(rollout("web"));
        Self { lab, rollout }
    }

    fn spent_run(&self, name: &str, change: Value) -> Value {
        let run = analysis_run(name, "Successful", &ago(DAY)).controlled_by(&self.rollout);
        self.lab.create(run.merge(change))
    }

    /// A spent run, which owns a finished Job, which owns `grandchild`.
    fn spent_run_above(&self, name: &str, grandchild: Value) -> Value {
        let run = self.spent_run(name, json!({}));
        let job = job(&format!("{name}-job"), "Complete", &ago(DAY)).controlled_by(&run);
        self.lab.create(grandchild.controlled_by(&self.lab.create(job)))
    }

    /// The roots that a run deletes, checked against the DELETEs that the server saw.
    fn sweep(&self, policy: &str, expected: &[&str]) -> Output {
        let earlier = self.lab.deletions().len();
        let out = self.lab.run(policy).success();
        assert_eq!(out.names_with("verdict", "delete"), expected, "{out}");
        let mut sent: Vec<_> = self.lab.deletions().drain(earlier..).map(|r| r.name).collect();
        sent.sort();
        assert_eq!(sent, out.doomed());
        out
    }
}

#[test]
fn the_keep_mark_holds_an_object_and_every_root_above_it() {
    let web = Release::new();
    web.spent_run("labelled", json!({}).label("gleaner/keep", "true"));
    web.spent_run("annotated", json!({}).annotation("gleaner/keep", "for the audit"));
    web.spent_run("empty", json!({}).annotation("gleaner/keep", ""));
    web.spent_run("false", json!({}).label("gleaner/keep", "false"));
    web.spent_run_above("above", pod("evidence", "Succeeded").label("gleaner/keep", "true"));

    let out = web.sweep(&spent_runs("despite: [flux, argocd, helm, volumes]"), &["false"]);

    for name in ["labelled", "annotated", "empty"] {
        out.assert_verdict(RUN, name, "keep", "gleaner/keep");
    }
    out.assert_verdict(RUN, "above", "keep", "Pod evidence");
}

#[test]
fn the_keep_mark_on_an_owner_or_the_namespace_holds_all_below() {
    let web = Release::new();
    web.spent_run("web-1", json!({}));

    for holder in [&web.rollout, &namespace(&web.lab.namespace)] {
        web.lab.patch(holder, json!({}).label("gleaner/keep", "true"));
        web.sweep(DEFAULT_POLICY, &[]).assert_verdict(RUN, "web-1", "keep", "gleaner/keep");
        web.lab.patch(holder, json!({}).label("gleaner/keep", "false"));
    }
    web.sweep(DEFAULT_POLICY, &["web-1"]);
}

#[test]
fn garbage_with_a_prune_mark_in_its_cascade_is_only_reported() {
    let web = Release::new();
    for (name, _, mark) in prune_marks() {
        web.spent_run(name, mark.clone());
        web.spent_run_above(&format!("above-{name}"), config_map(name).merge(mark));
    }
    web.spent_run("not-a-mark", json!({}).annotation("kustomize.toolkit.fluxcd.io/prune", "false"));

    let out = web.sweep(DEFAULT_POLICY, &["not-a-mark"]);

    for (name, ..) in prune_marks() {
        assert_eq!(out.verdict(RUN, name), "report", "{name}");
        out.assert_verdict(RUN, &format!("above-{name}"), "report", &format!("ConfigMap {name}"));
    }
}

#[test]
fn despite_lifts_only_the_named_tools_marks() {
    let web = Release::new();
    for (name, _, mark) in prune_marks() {
        web.spent_run_above(name, config_map(&format!("{name}-data")).merge(mark));
    }

    for tool in ["flux", "argocd", "helm"] {
        let its_own = prune_marks().into_iter().filter(|mark| mark.1 == tool);
        let expected: Vec<_> = its_own.map(|mark| mark.0).collect();
        web.sweep(&spent_runs(&format!("despite: [{tool}]")), &expected);
    }
}

#[test]
fn an_unfinished_run_holds_what_is_above_and_below_it() {
    let web = Release::new();
    let active = web.spent_run_above("above", job("active", "Running", &ago(DAY)));
    web.lab.create(config_map("below").controlled_by(&active));
    web.lab.create(config_map("unrelated"));
    let gone = absent("batch/v1", "CronJob", "nightly");
    web.lab.create(job("orphaned", "Running", &ago(DAY)).controlled_by(&gone));

    let out = web.sweep(IMPATIENT_POLICY, &[]);
    out.assert_verdict(RUN, "above", "keep", "Job active");
    assert_eq!(out.verdict("Job", "orphaned"), "keep");

    let policy =
        one_rule("kinds: [ConfigMap], where: \"object.metadata.name != 'gleaner-state'\", expired: {after: 0s}");
    web.sweep(&policy, &["unrelated"]).assert_verdict("ConfigMap", "below", "keep", "Job active");
}

#[test]
fn what_a_surviving_pod_uses_holds_its_root() {
    let web = Release::new();
    web.spent_run_above("used", config_map("settings"));
    web.spent_run_above("unused", config_map("notes"));
    let volumes = json!([{"name": "settings", "configMap": {"name": "settings"}}]);
    web.lab.create(pod("reader", "Running").merge(json!({"spec": {"volumes": volumes}})));

    web.sweep(DEFAULT_POLICY, &["unused"]).assert_verdict(RUN, "used", "keep", "Pod reader");
}

#[test]
fn a_root_that_is_terminating_or_would_orphan_its_dependents_is_left_alone() {
    let web = Release::new();
    web.lab.delete(&web.spent_run("terminating", json!({}).finalizer("example.com/hold")));
    web.spent_run("orphaning", json!({}).finalizer("orphan"));

    let out = web.sweep(DEFAULT_POLICY, &[]);

    out.assert_verdict(RUN, "terminating", "keep", "example.com/hold");
    out.assert_verdict(RUN, "orphaning", "keep", "orphan");
}

#[test]
fn a_claim_in_the_cascade_holds_the_root_unless_the_rule_says_despite_volumes() {
    let web = Release::new();
    let data = web.spent_run_above("web-1", claim("data"));
    // No controller runs here that would lift the claim's protection.
    web.lab.patch(&data, json!({"metadata": {"finalizers": null}}));

    let held = web.sweep(DEFAULT_POLICY, &[]);
    assert!(held.message(RUN, "web-1").contains("PersistentVolumeClaim data"), "{held}");

    web.sweep(&spent_runs("despite: [volumes]"), &["web-1"]);
    assert!(!web.lab.exists(&data));
}

#[test]
fn kinds_that_hold_data_go_only_by_a_rule_that_names_them() {
    let lab = Sandbox::shared(&[]);
    let volume = json!({"spec": {
        "accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}, "hostPath": {"path": "/data"},
    }});
    let name = lab.unique("precious");
    let definition = crd(&format!("{name}.example.com"), "Ledger");
    let precious = [
        claim(&name),
        namespace(&name),
        object("v1", "Node", &name),
        object("v1", "PersistentVolume", &name).merge(volume),
        definition,
    ];
    let gone = absent("rbac.authorization.k8s.io/v1", "ClusterRole", "installer");
    for object in &precious {
        lab.create(object.clone().label("case", &name).owned_by(&gone));
    }
    let plan = |kinds: &str| {
        let rule = format!("{kinds} selector: case={name}, orphaned: {{owners: [reference], minAge: 0s}}");
        lab.gleaner(&["plan", "-o=json"]).policy(&one_rule(&rule)).success()
    };

    let unnamed = plan("");
    let named = plan("kinds: [pvc, Namespace, Node, PersistentVolume, crd],");

    for object in &precious {
        assert_ne!(unnamed.verdict(object.kind(), object.name()), "delete");
        named.assert_verdict(object.kind(), object.name(), "delete", "ClusterRole installer");
    }
}

#[test]
fn a_rule_without_kinds_only_reports_what_has_a_third_partys_finalizer() {
    let lab = Sandbox::shared(&[]);
    let orphan = |name| config_map(name).controlled_by(&absent("apps/v1", "Deployment", "web"));
    lab.create(orphan("bucket").finalizer("example.com/empty-bucket"));
    let parent = lab.create(orphan("parent"));
    lab.create(config_map("child").finalizer("example.com/empty-bucket").controlled_by(&parent));

    let unnamed = lab.plan(IMPATIENT_POLICY).success();
    let named = lab.plan(&one_rule("kinds: [ConfigMap], orphaned: {owners: [reference], minAge: 0s}"));

    unnamed.assert_verdict("ConfigMap", "bucket", "report", "example.com/empty-bucket");
    unnamed.assert_verdict("ConfigMap", "parent", "report", "example.com/empty-bucket");
    assert_eq!(named.success().doomed(), ["bucket", "child", "parent"]);
}

#[test]
fn a_plan_over_max_deletions_is_refused_whole_and_cascades_count() {
    let web = Release::new();
    web.spent_run_above("web-1", pod("web-1-pod", "Succeeded"));
    let capped = format!("{}maxDeletions: 2", spent_runs(""));

    let plan = web.lab.plan(&capped).exits(4);
    assert_eq!(plan.doomed(), ["web-1", "web-1-job", "web-1-pod"]);
    web.lab.run(&capped).exits(4);
    web.lab.run(DEFAULT_POLICY).arg("--max-deletions=2").exits(4);
    assert!(web.lab.deletions().is_empty());

    let at_the_cap = web.lab.run(&capped).arg("--max-deletions=3").success();
    assert_eq!(at_the_cap.deleted(), plan.doomed());
}

#[test]
fn limit_takes_the_oldest_whole_units_before_the_cap_is_checked() {
    let web = Release::new();
    web.spent_run_above("newer", pod("newer-pod", "Succeeded"));
    web.spent_run("oldest", json!({"status": {"completedAt": ago(9 * DAY)}}));

    let out = web.lab.run(DEFAULT_POLICY).args(&["--limit=3", "--max-deletions=3"]).success();

    assert_eq!(out.deleted(), ["oldest"]);
    assert_eq!(out.object(RUN, "newer")["reason"], "backlog");
}
