//! `gleaner annotate`, the filter for rendered Cluster API manifests.

use crate::support::ecosystems::*;
use crate::support::workload_cluster::*;
use crate::support::*;

fn manifests(objects: &[Value]) -> String {
    let document = |object| format!("---\n{}", serde_saphyr::to_string(object).unwrap());
    objects.iter().map(document).collect()
}

fn annotate(input: &str) -> Vec<Value> {
    let out = Gleaner::new(&["annotate"]).stdin(input).success();
    serde_saphyr::from_multiple(&out.stdout).unwrap()
}

fn check(objects: &[Value]) -> Gleaner {
    Gleaner::new(&["annotate", "--check"]).stdin(manifests(objects))
}

#[test]
fn only_cluster_api_objects_other_than_the_cluster_gain_the_mark() {
    let gaining = [
        machine_template("workers").annotation("team", "platform"),
        capi("", "MachineDeployment", "workers"),
        capi("controlplane.", "KubeadmControlPlane", "dev"),
    ];
    let unchanged = [
        capi("", "Cluster", "dev"),
        kustomization("addons"),
        helm_release("cni"),
        secret("credentials"),
        object("notcluster.x-k8s.io/v1", "Machine", "look-alike"),
        object("s3.example.com/v1", "Bucket", "backups").prune_disabled(),
        machine_template("chosen").annotation(PRUNE, "enabled"),
    ];

    let output = annotate(&manifests(&[&gaining[..], &unchanged].concat()));

    assert_eq!(output[..3], gaining.map(Managed::prune_disabled));
    assert_eq!(output[3..], unchanged);
    assert_eq!(annotate(&manifests(&output)), output);
}

#[test]
fn kubectl_reads_the_same_values_before_and_after() {
    let input = r#"
# rendered
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: workers
  annotations:
spec:
  quoted: ["0644", "1.30", "on", "no", "null", "1e3", "0x1f", "2027-01-31", "12:30", "", "~"]
  plain: [0644, 1.5, yes, off, null, 9007199254740993, 2027-01-31, 1_000, 0o17]
  defaults: &defaults {size: large}
  merged: {<<: *defaults, zone: a}
  script: |
    #!/bin/sh
      echo "{{ ds.meta_data.hostname }}: ${HOME}"

    ---
---
---
"#;
    let read = |yaml: &str| -> Value {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("input.yaml");
        std::fs::write(&file, yaml).unwrap();
        let mut kubectl = std::process::Command::new(tool("kubectl"));
        kubectl.env_clear().env("HOME", folder.path());
        kubectl.args(["patch", "--local", "--type=merge", "-p={}", "-o=json", "-f"]);
        Output::of(kubectl.arg(file)).success().json
    };

    let out = Gleaner::new(&["annotate"]).stdin(input).success();

    assert_eq!(read(&out.stdout), read(input).prune_disabled());
}

#[test]
fn the_items_of_a_list_are_marked_too() {
    let list = json!({"apiVersion": "v1", "kind": "List", "items": [machine_template("workers")]});

    let output = annotate(&list.to_string());

    assert_eq!(output[0]["items"][0], machine_template("workers").prune_disabled());
}

#[test]
fn check_names_each_missing_and_each_misplaced_mark() {
    let sound = [
        capi("", "Cluster", "fine-cluster"),
        machine_template("fine-template").prune_disabled(),
        config_map("fine-settings").prune_disabled(),
    ];
    let faulty = [
        machine_template("unmarked"),
        kustomization("leaky-addons").prune_disabled(),
        helm_release("leaky-cni").label(PRUNE, "disabled"),
    ];

    check(&sound).success();
    let printed = check(&[&sound[..], &faulty].concat()).exits(3).to_string();

    assert!(faulty.iter().all(|o| printed.contains(o.name())), "{printed}");
    assert!(!printed.contains("fine-"), "{printed}");
}

#[test]
fn broken_input_prints_nothing_for_the_pipe_to_apply() {
    let input = manifests(&[machine_template("workers")]) + "---\nkind: [unclosed\n";

    let out = Gleaner::new(&["annotate"]).stdin(input).exits(2);

    assert_eq!(out.stdout, "");
}
