//! gleaner beside kubectl: as its plugin, in the shell, and with its credentials and proxies.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};

use crate::support::garbage::{ORPHANS, orphan};
use crate::support::web::{Listener, header};
use crate::support::*;

fn lab_with_garbage() -> Sandbox {
    let lab = Sandbox::shared(&[]);
    lab.create(orphan("left"));
    lab
}

/// A plan under a kubeconfig that has this user, and these additions to its cluster.
fn plan_with(lab: &Sandbox, user: Value, cluster: Value) -> Gleaner {
    let mut config: Value = serde_json::from_slice(&fs::read(&lab.user.kubeconfig).unwrap()).unwrap();
    config["users"][0]["user"] = user;
    config["clusters"][0]["cluster"] = config["clusters"][0]["cluster"].take().merge(cluster);
    let file = lab.path(&lab.unique("kubeconfig"));
    fs::write(&file, config.to_string()).unwrap();
    lab.plan(ORPHANS).kubeconfig(&file)
}

fn exec_plugin(script: &str, token: &str) -> Value {
    let api_version = "client.authentication.k8s.io/v1";
    let credential = json!({"apiVersion": api_version, "kind": "ExecCredential", "status": {"token": token}});
    json!({"exec": {
        "apiVersion": api_version, "interactiveMode": "Never", "command": "sh", "args": ["-c", script],
        "env": [{"name": "CREDENTIAL", "value": credential.to_string()}],
    }})
}

#[test]
fn installed_as_kubectl_gleaner_it_is_a_plugin() {
    let lab = lab_with_garbage();
    let folder = lab.path(&lab.unique("plugins"));
    fs::create_dir(&folder).unwrap();
    symlink(env!("CARGO_BIN_EXE_gleaner"), folder.join("kubectl-gleaner")).unwrap();
    fs::write(folder.join("policy.yaml"), ORPHANS).unwrap();
    let plugin = |args: &[&str]| {
        Output::of(lab.command("kubectl").env("PATH", &folder).current_dir(&folder).arg("gleaner").args(args))
    };

    let out = plugin(&["plan", "--policy=policy.yaml", "--context=lab", "-n", &lab.namespace, "-o=json"]);

    assert_eq!(out.success().doomed(), ["left"]);
    let help = plugin(&["plan", "--help"]).success();
    assert!(help.stdout.contains("Usage: kubectl"), "{help}");
}

#[test]
fn bash_completes_commands_and_flags() {
    let completions = Gleaner::new(&["completions", "bash"]).success().stdout;
    let complete = |words: &str| {
        let script = format!(
            r#"{completions}
            COMP_WORDS=(gleaner {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _gleaner gleaner "${{COMP_WORDS[COMP_CWORD]}}" "${{COMP_WORDS[COMP_CWORD - 1]}}"
            echo "${{COMPREPLY[*]}}""#
        );
        Output::of(Command::new("bash").args(["-c", &script])).success().stdout
    };

    assert_eq!(complete("exp"), "explain\n");
    assert_eq!(complete("run --pushg"), "--pushgateway\n");
    for shell in ["zsh", "fish", "powershell"] {
        assert!(Gleaner::new(&["completions", shell]).success().stdout.contains("pushgateway"), "{shell}");
    }
}

#[test]
fn an_exec_plugin_supplies_the_token() {
    let lab = lab_with_garbage();
    let user = exec_plugin(r#"echo "$CREDENTIAL""#, &lab.user.token);

    let out = plan_with(&lab, user, json!({})).success();

    assert_eq!(out.doomed(), ["left"]);
}

#[test]
fn a_failing_exec_plugin_ends_the_run_with_its_own_words() {
    let lab = lab_with_garbage();
    let user = exec_plugin("echo please sign in >&2; exit 1", &lab.user.token);

    let out = plan_with(&lab, user, json!({})).exits(1);

    assert!(out.stderr.contains("please sign in"), "{out}");
}

#[test]
fn an_oidc_token_is_used_while_it_lasts_and_refreshed_once_it_has_expired() {
    let lab = lab_with_garbage();
    // A service account's token is a JWT that this API server accepts.
    lab.create(object("v1", "ServiceAccount", "person"));
    let person = lab.service_account(&lab.namespace, "person");
    let read = json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list"]}]);
    lab.grant(&person, None, read);
    // One document serves as both the discovery answer and the token answer.
    let fresh = person.token.clone();
    let provider = Listener::https(
        &lab,
        move |request| json!({"token_endpoint": format!("https://{}/token", header(request, "host").unwrap()), "id_token": fresh}),
    );
    let plan = |id_token: &str| {
        let user = json!({"auth-provider": {"name": "oidc", "config": {
            "idp-issuer-url": format!("https://{}", provider.address), "client-id": "kubectl",
            "client-secret": "shared", "id-token": id_token, "refresh-token": "again",
        }}});
        plan_with(&lab, user, json!({})).env("SSL_CERT_FILE", lab.ca_file()).success()
    };

    assert_eq!(plan(&person.token).doomed(), ["left"]);
    assert!(provider.take_requests().is_empty());

    let expired = format!("e30.{}.e30", BASE64_URL_SAFE_NO_PAD.encode(r#"{"exp":1}"#));
    assert_eq!(plan(&expired).doomed(), ["left"]);
    assert!(provider.take_requests().iter().any(|request| request.contains("refresh_token=again")));
}

#[test]
fn a_proxy_comes_from_the_kubeconfig_or_the_environment_unless_no_proxy_exempts_the_server() {
    let lab = lab_with_garbage();
    let proxy = Listener::tunnel_to(&lab);
    let url = format!("http://{}", proxy.address);
    let is_proxied = |plan: Gleaner| {
        assert_eq!(plan.success().doomed(), ["left"]);
        let tunnel = format!("CONNECT 127.0.0.1:{} ", lab.port());
        proxy.take_requests().iter().any(|request| request.starts_with(&tunnel))
    };

    assert!(is_proxied(plan_with(&lab, json!({"token": lab.user.token}), json!({"proxy-url": url}))));
    assert!(is_proxied(lab.plan(ORPHANS).env("HTTPS_PROXY", &url)));
    assert!(!is_proxied(lab.plan(ORPHANS).env("HTTPS_PROXY", &url).env("NO_PROXY", "127.0.0.0/8")));
}
