//! Starts etcd, kube-apiserver and optionally kube-controller-manager, and hands out identities.

use std::collections::BTreeSet;
use std::net::TcpStream;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use super::api::Api;
use super::audit::{self, Request};
use super::crds::{self, Ecosystem};
use super::fixtures::{Fixture, config_map};
use super::process::{Daemon, Scratch, free_port, tool, wait_until};
use super::runner::Output;

/// The API server reads its token file once, so every user is made up front.
const USERS: usize = 1000;

#[derive(Clone)]
pub struct Options {
    /// Such as `garbagecollector` or `namespace`. With none, no controller manager runs.
    pub controllers: Vec<&'static str>,
    /// Another etcd than the one that `scripts/tools` provides.
    pub etcd: Option<PathBuf>,
    pub audit: bool,
    /// Added last, so they override the usual ones.
    pub apiserver_flags: Vec<String>,
}

impl Default for Options {
    fn default() -> Self {
        Self { controllers: Vec::new(), etcd: None, audit: true, apiserver_flags: Vec::new() }
    }
}

impl Options {
    pub fn with_controllers(controllers: &[&'static str]) -> Self {
        Self { controllers: controllers.to_vec(), ..Self::default() }
    }
}

#[derive(Clone, Debug)]
pub struct User {
    pub name: String,
    pub token: String,
    pub kubeconfig: PathBuf,
}

/// A control plane. It dereferences to an [`Api`] with every right.
pub struct Cluster {
    api: Api,
    /// In stopping order: clients before their servers.
    daemons: Vec<Daemon>,
    port: u16,
    secret: String,
    serial: AtomicUsize,
    users: AtomicUsize,
    ecosystems: Mutex<BTreeSet<Ecosystem>>,
    scratch: Scratch,
}

impl Cluster {
    pub fn start(options: Options) -> Self {
        // Another process may take a port between its choice and its use.
        let mut cluster = Self::try_start(&options)
            .or_else(|_| Self::try_start(&options))
            .unwrap_or_else(|log| panic!("the control plane did not start:\n{log}"));
        if !options.controllers.is_empty() {
            cluster.start_controllers(&options.controllers);
        }
        cluster
    }

    fn try_start(options: &Options) -> Result<Self, String> {
        let scratch = Scratch::create();
        let (etcd, etcd_url) = start_etcd(&scratch, options)?;
        let secret = format!("{:032x}", fastrand::u128(..));
        let port = free_port();
        let mut apiserver = Daemon::start(
            tool("kube-apiserver"),
            apiserver_flags(&scratch, options, &etcd_url, port, &secret),
            &scratch.path("kube-apiserver.log"),
        );
        apiserver.await_ready(|| TcpStream::connect(("127.0.0.1", port)).is_ok())?;

        let config = kubeconfig_text(
            &format!("https://127.0.0.1:{port}"),
            &scratch.path("certs/apiserver.crt"),
            &format!("admin-{secret}"),
        );
        let api = Api::connect(&scratch.write("kubeconfig", config));
        let answers = |path| matches!(api.try_request("GET", path, None), Ok((200, _)));
        apiserver.await_ready(|| answers("/readyz") && answers("/api/v1/namespaces/default"))?;
        Ok(Self {
            api,
            daemons: vec![apiserver, etcd],
            port,
            secret,
            serial: AtomicUsize::new(0),
            users: AtomicUsize::new(0),
            ecosystems: Mutex::default(),
            scratch,
        })
    }

    /// Starts the controller manager. It sees CRDs that come later only after up to 30 s.
    pub fn start_controllers(&mut self, controllers: &[&str]) {
        let user = self.new_admin();
        let flags = [
            format!("--kubeconfig={}", user.kubeconfig.display()),
            format!("--controllers={}", controllers.join(",")),
            format!("--root-ca-file={}", self.ca_file().display()),
            "--leader-elect=false".into(),
            "--secure-port=0".into(),
            "--kube-api-qps=200".into(),
            "--kube-api-burst=400".into(),
        ];
        let log = self.path("kube-controller-manager.log");
        let mut manager = Daemon::start(tool("kube-controller-manager"), flags, &log);
        if controllers.iter().any(|name| name.starts_with("garbage")) {
            let gone = config_map("gone").merge(json!({"metadata": {"uid": "gone"}}));
            let canary = self.create(config_map("collector-canary").owned_by(&gone));
            let collected = manager.await_ready(|| !self.exists(&canary));
            collected.unwrap_or_else(|log| panic!("the controllers did not start:\n{log}"));
        }
        self.daemons.insert(0, manager);
    }

    /// Installs the CRDs of each ecosystem that is not there yet.
    pub fn load(&self, ecosystems: &[Ecosystem]) {
        let mut loaded = self.ecosystems.lock().unwrap_or_else(|e| e.into_inner());
        for &ecosystem in ecosystems {
            if loaded.insert(ecosystem) {
                crds::install(self, ecosystem);
            }
        }
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn server(&self) -> String {
        format!("https://127.0.0.1:{}", self.port)
    }

    /// The serving certificate, valid for 127.0.0.1, followed by its authority's.
    pub fn ca_file(&self) -> PathBuf {
        self.path("certs/apiserver.crt")
    }

    /// The serving key, with which a proxy can stand in front of the API server.
    pub fn key_file(&self) -> PathBuf {
        self.path("certs/apiserver.key")
    }

    /// A path that is removed with the cluster.
    pub fn path(&self, name: &str) -> PathBuf {
        self.scratch.path(name)
    }

    /// `prefix` and a number that this cluster gives out once.
    pub fn unique(&self, prefix: &str) -> String {
        format!("{prefix}-{}", self.serial.fetch_add(1, Ordering::Relaxed))
    }

    /// The set-up's own identity, which the audit log leaves out.
    pub fn admin(&self) -> User {
        User { name: "admin".into(), token: format!("admin-{}", self.secret), kubeconfig: self.path("kubeconfig") }
    }

    /// A new identity with every right, whose requests the audit log can tell apart.
    pub fn new_admin(&self) -> User {
        self.next_user("admin")
    }

    /// A new identity with no rights.
    pub fn new_user(&self) -> User {
        self.next_user("user")
    }

    fn next_user(&self, prefix: &str) -> User {
        let number = self.users.fetch_add(1, Ordering::Relaxed);
        assert!(number < USERS, "the token file has run out of users");
        let name = format!("{prefix}-{number}");
        let token = format!("{name}-{}", self.secret);
        self.user(name, token)
    }

    /// The identity of a service account that exists.
    pub fn service_account(&self, namespace: &str, name: &str) -> User {
        let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/{name}/token");
        let answer = self.send("POST", &path, Some(&json!({"spec": {}})));
        let token = answer["status"]["token"].as_str().unwrap().to_owned();
        self.user(format!("system:serviceaccount:{namespace}:{name}"), token)
    }

    fn user(&self, name: String, token: String) -> User {
        let kubeconfig = self.kubeconfig(&self.server(), &token);
        User { name, token, kubeconfig }
    }

    /// Writes a kubeconfig for any server and token. It trusts this cluster's certificate.
    pub fn kubeconfig(&self, server: &str, token: &str) -> PathBuf {
        let text = kubeconfig_text(server, &self.ca_file(), token);
        self.scratch.write(&self.unique("kubeconfig"), text)
    }

    /// Gives `user` these RBAC rules, in one namespace or everywhere, and waits until they hold.
    pub fn grant(&self, user: &User, namespace: Option<&str>, rules: Value) {
        let name = self.unique("grant");
        let kind = namespace.map_or("ClusterRole", |_| "Role");
        let group = "rbac.authorization.k8s.io";
        let base = json!({
            "apiVersion": format!("{group}/v1"),
            "metadata": {"name": name, "namespace": namespace},
        });
        self.create(base.clone().merge(json!({"kind": kind, "rules": rules})));
        self.create(base.merge(json!({
            "kind": format!("{kind}Binding"),
            "roleRef": {"apiGroup": group, "kind": kind, "name": name},
            "subjects": [{"apiGroup": group, "kind": "User", "name": user.name}],
        })));
        let rule = &rules[0];
        let review = json!({"spec": {"user": user.name, "resourceAttributes": {
            "namespace": namespace, "verb": rule["verbs"][0], "group": rule["apiGroups"][0],
            "resource": rule["resources"][0], "name": rule["resourceNames"][0],
        }}});
        let path = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
        wait_until("the role is in force", || self.send("POST", path, Some(&review))["status"]["allowed"] == true);
    }

    /// A Kubernetes client program that knows only this cluster, as its admin.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(tool(program));
        command.env_clear().env("HOME", self.path("home"));
        command.env("PATH", std::env::var_os("PATH").unwrap_or_default());
        command.env("KUBECONFIG", self.admin().kubeconfig);
        command
    }

    /// The standard output of a kubectl command that must succeed.
    #[track_caller]
    pub fn kubectl(&self, args: &[&str]) -> String {
        let output = Output::of(self.command("kubectl").args(args));
        output.success().stdout
    }

    /// The standard output of a helm command that must succeed.
    #[track_caller]
    pub fn helm(&self, args: &[&str]) -> String {
        Output::of(self.command("helm").args(args)).success().stdout
    }

    /// What gleaner has sent as `user`, in order of arrival.
    pub fn requests_of(&self, user: &User) -> Vec<Request> {
        audit::read(&self.path("audit.log"), &user.name)
    }
}

impl Deref for Cluster {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}

fn start_etcd(scratch: &Scratch, options: &Options) -> Result<(Daemon, String), String> {
    let port = free_port();
    let url = format!("http://127.0.0.1:{port}");
    let peer = format!("http://127.0.0.1:{}", free_port());
    let flags = [
        format!("--data-dir={}", scratch.path("etcd").display()),
        format!("--listen-client-urls={url}"),
        format!("--advertise-client-urls={url}"),
        format!("--listen-peer-urls={peer}"),
        format!("--initial-advertise-peer-urls={peer}"),
        format!("--initial-cluster=default={peer}"),
        "--quota-backend-bytes=8000000000".into(),
    ];
    let program = options.etcd.clone().unwrap_or_else(|| tool("etcd"));
    let mut etcd = Daemon::start(program, flags, &scratch.path("etcd.log"));
    etcd.await_ready(|| TcpStream::connect(("127.0.0.1", port)).is_ok())?;
    Ok((etcd, url))
}

fn apiserver_flags(scratch: &Scratch, options: &Options, etcd_url: &str, port: u16, secret: &str) -> Vec<String> {
    let key = Output::of(Command::new("openssl").args(["genrsa", "2048"])).success();
    let key = scratch.write("service-accounts.key", key.stdout);
    let tokens = scratch.write("tokens.csv", token_file(secret));
    let mut flags = vec![
        format!("--etcd-servers={etcd_url}"),
        format!("--secure-port={port}"),
        format!("--cert-dir={}", scratch.path("certs").display()),
        format!("--token-auth-file={}", tokens.display()),
        format!("--service-account-key-file={}", key.display()),
        format!("--service-account-signing-key-file={}", key.display()),
        "--service-account-issuer=https://kubernetes.default.svc".into(),
        "--bind-address=127.0.0.1".into(),
        "--advertise-address=127.0.0.1".into(),
        "--endpoint-reconciler-type=none".into(),
        "--service-cluster-ip-range=10.96.0.0/16".into(),
        "--authorization-mode=RBAC".into(),
        // No controller makes the default service account that this plugin wants for a Pod.
        "--disable-admission-plugins=ServiceAccount".into(),
    ];
    if options.audit {
        let policy = scratch.write("audit-policy.yaml", audit::POLICY);
        flags.extend([
            format!("--audit-policy-file={}", policy.display()),
            format!("--audit-log-path={}", scratch.path("audit.log").display()),
            "--audit-log-maxsize=4096".into(),
        ]);
    }
    flags.extend(options.apiserver_flags.iter().cloned());
    flags
}

fn token_file(secret: &str) -> String {
    let line = |name: &str, group: &str| format!("{name}-{secret},{name},{name},{group}\n");
    let mut lines = line("admin", "system:masters");
    for number in 0..USERS {
        lines += &line(&format!("admin-{number}"), "system:masters");
        lines += &line(&format!("user-{number}"), "users");
    }
    lines
}

fn kubeconfig_text(server: &str, ca_file: &Path, token: &str) -> String {
    let cluster = json!({"server": server, "certificate-authority": ca_file});
    json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "lab",
        "clusters": [{"name": "lab", "cluster": cluster}],
        "users": [{"name": "lab", "user": {"token": token}}],
        "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "lab"}}],
    })
    .to_string()
}
