//! Snapshots and manifests as people save them, and get them wrong.

use crate::{alias_bomb, example, plan, saved_forms, support::*};

fn items() -> Vec<Value> {
    let list: Value = serde_saphyr::from_str(&example()).unwrap();
    list["items"].as_array().unwrap().clone()
}

fn yaml(value: &Value) -> String {
    serde_saphyr::to_string(value).unwrap()
}

/// One list for each kind, as the API server gives them, with the list's kind before or after its items.
fn typed_lists(kind_first: bool) -> Vec<Value> {
    let list = |mut item: Value| {
        let [api_version, kind] = ["apiVersion", "kind"].map(|key| item.as_object_mut().unwrap().remove(key).unwrap());
        let kind = format!("{}List", kind.as_str().unwrap());
        match kind_first {
            true => json!({"kind": kind, "apiVersion": api_version, "items": [item]}),
            false => json!({"apiVersion": api_version, "items": [item], "kind": kind}),
        }
    };
    items().into_iter().map(list).collect()
}

#[test]
fn every_form_of_a_snapshot_gives_the_same_plan() {
    let clean = plan(example()).success();
    assert!(!clean.doomed().is_empty());
    let list = json!({"apiVersion": "v1", "items": items(), "kind": "List"});
    let documents =
        |values: &[Value]| values.iter().map(|value| format!("---\n{}", yaml(value))).collect::<String>().into_bytes();
    let lines = |values: &[Value]| values.iter().map(|value| format!("{value}\n")).collect::<String>().into_bytes();
    let anchored = example()
        .replacen("namespace: shop", "namespace: &shop  shop", 1)
        .replace("namespace: shop", "namespace: *shop");
    let mut forms = [saved_forms(&example()), saved_forms(&format!("{list:#}\n"))].concat();
    forms.extend([
        ("several documents", documents(&items())),
        ("empty documents", format!("---\n---\n# none\n---\n{}---\n", example()).into()),
        ("anchors", anchored.into()),
        ("everything twice", format!("{0}---\n{0}", example()).into()),
        ("JSON lines", lines(&items())),
        ("a JSON array", json!(items()).to_string().into()),
        ("a YAML sequence", yaml(&json!(items())).into()),
        ("typed JSON lists", lines(&typed_lists(true))),
        ("typed JSON lists, kind last", lines(&typed_lists(false))),
        ("typed YAML lists, kind last", documents(&typed_lists(false))),
    ]);
    for (form, bytes) in forms {
        assert_eq!(plan(bytes).success().json, clean.json, "{form}");
    }
}

#[test]
fn of_two_copies_the_later_counts_and_equal_versions_must_agree() {
    let name = plan(example()).success().names_with("reason", "over-limit")[0].to_owned();
    let run = items().into_iter().find(|item| item.name() == name).unwrap().label("gleaner/keep", "true");
    let later = run.clone().merge(json!({"metadata": {"resourceVersion": "999999999"}}));
    for text in [format!("{}---\n{}", example(), yaml(&later)), format!("{}---\n{}", yaml(&later), example())] {
        assert_eq!(plan(text).success().verdict("AnalysisRun", &name), "keep");
    }
    assert!(plan(format!("{}---\n{}", example(), yaml(&run))).exits(2).stderr.contains("the copies differ"));
}

#[test]
fn a_broken_snapshot_is_refused_with_its_line_and_none_of_its_values() {
    let head = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: a\n  namespace: b\n  uid: c\n";
    for (text, line, words) in [
        (String::new(), 1, "empty"),
        ("NAME   READY   STATUS\nweb    1/1     hunter2\n".into(), 1, "Kubernetes objects"),
        ("{\"kind\": \"List\", \"items\": [\n{\"kind\": \"Pod\"".into(), 2, "cut short"),
        ("{\"kind\": \"List\", \"items\": [\n{\n\"kind\": hunter2}]}".into(), 3, "expected value"),
        ("{\"kind\": \"PodList\", \"metadata\": {\"continue\": \"x\"}, \"items\": []}".into(), 1, "one page"),
        (format!("{head}---\nname: hunter2\n"), 8, "no apiVersion or kind"),
        (format!("{head}  annotations: hunter2\n"), 1, "a map of strings"),
        (format!("{head}  creationTimestamp: hunter2\n"), 1, "RFC 3339"),
        (format!("{head}data:\n  a: [hunter2\n"), 8, ""),
        (head.replace("  uid: c\n", ""), 1, "metadata.uid"),
    ] {
        let out = plan(&text).exits(2);
        let error = &out.stderr;
        assert!(
            error.contains(&format!("standard input:{line}:")) && error.contains(words) && !error.contains("hunter2"),
            "{text}\n{out}"
        );
    }
}

#[test]
fn input_past_a_limit_is_refused_within_a_memory_cap() {
    let head = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, namespace: b, uid: c}\ndata:\n";
    let scratch = tempfile::tempdir().unwrap();
    for (arguments, text) in [
        ("plan --from -", format!("{head}{}", alias_bomb())),
        ("annotate", format!("{head}{}", alias_bomb())),
        ("plan --from -", format!("{head}  a: {}", "[".repeat(100_000))),
        ("annotate", format!("{head}  a: {}", "[".repeat(100_000))),
        ("plan --from -", format!("{{\"data\": \"{}", "x".repeat(65 << 20))),
    ] {
        let path = scratch.path().join("input");
        std::fs::write(&path, &text).unwrap();
        let script = format!("ulimit -d 500000; exec \"$0\" {arguments} < \"$1\"");
        let out = Output::of(
            std::process::Command::new("sh").args(["-c", &script, env!("CARGO_BIN_EXE_gleaner")]).arg(&path),
        )
        .exits(2);
        assert!(out.stderr.contains("standard input:"), "{out}");
    }
}

#[test]
fn every_saved_form_of_manifests_is_annotated_alike() {
    let manifests = "apiVersion: infrastructure.cluster.x-k8s.io/v1beta2\nkind: AWSCluster\nmetadata:\n  name: dev\nspec:\n  mode: 0644\n  port: \"80\"\n";
    let expected = json!({
        "apiVersion": "infrastructure.cluster.x-k8s.io/v1beta2",
        "kind": "AWSCluster",
        "metadata": {"name": "dev", "annotations": {"kustomize.toolkit.fluxcd.io/prune": "disabled"}},
        "spec": {"mode": 420, "port": "80"},
    });
    for (form, bytes) in saved_forms(manifests) {
        let out = Gleaner::new(&["annotate"]).stdin(bytes).success();
        assert_eq!(serde_saphyr::from_str::<Value>(&out.stdout).unwrap(), expected, "{form}");
    }
}
