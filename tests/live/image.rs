//! The container image, run as a Pod would run it.

use std::fs;
use std::process::Command;

use crate::support::garbage::finished_analysis;
use crate::support::monitoring::Pushgateway;
use crate::support::*;

#[test]
#[ignore = "needs root, and a static binary in target/image as docs/install.md shows"]
fn the_image_collects_with_in_cluster_credentials_and_resolves_a_host_name() {
    let lab = Sandbox::private(&[Ecosystem::Rollouts]);
    let garbage = finished_analysis(&lab, "web");
    let gateway = Pushgateway::start();
    lab.kubectl(&["apply", "-f", project_path("deploy/cronjob.yaml").to_str().unwrap()]);
    let credentials = lab.path("credentials");
    fs::create_dir(&credentials).unwrap();
    fs::write(credentials.join("token"), lab.service_account("gleaner", "gleaner").token).unwrap();
    fs::write(credentials.join("namespace"), "gleaner").unwrap();
    fs::write(credentials.join("ca.crt"), fs::read(lab.ca_file()).unwrap()).unwrap();
    let storage = tempfile::tempdir().unwrap();
    let buildah = |args: &[&str]| {
        let mut command = Command::new("buildah");
        command.current_dir(project_path("")).env("BUILDAH_ISOLATION", "chroot").arg("--storage-driver=vfs");
        command.arg("--root").arg(storage.path().join("images")).arg("--runroot").arg(storage.path().join("run"));
        Output::of(command.args(args)).success().stdout
    };
    buildah(&["build", "--pull-never", "--build-context=build=target/image", "--tag=gleaner", "."]);
    buildah(&["from", "--pull-never", "--name=pod", "localhost/gleaner"]);

    buildah(&[
        "run",
        &format!("--volume={}:/var/run/secrets/kubernetes.io/serviceaccount:ro", credentials.display()),
        "--env=KUBERNETES_SERVICE_HOST=127.0.0.1",
        &format!("--env=KUBERNETES_SERVICE_PORT={}", lab.port()),
        &format!("--env=GLEANER_PUSHGATEWAY={}", gateway.url().replace("127.0.0.1", "localhost")),
        "pod",
        "/gleaner",
        "run",
        "--yes",
    ]);

    assert!(!garbage.iter().any(|object| lab.exists(object)));
    assert!(lab.exists(&config_map("gleaner-state").in_namespace("gleaner")));
    assert_eq!(gateway.metrics("gleaner").sum("gleaner_reclaimed_objects_total"), Some(3.0));
    let image: Value = serde_json::from_str(&buildah(&["inspect", "--type=image", "localhost/gleaner"])).unwrap();
    assert_eq!(image["OCIv1"]["config"]["User"], "65532:65532");
    assert_eq!(image["OCIv1"]["config"]["Entrypoint"], json!(["/gleaner"]));
}
