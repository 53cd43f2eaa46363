//! One test's corner of a cluster: a namespace, and an identity of its own for gleaner.

use std::ops::Deref;
use std::sync::{Arc, LazyLock};

use serde_json::Value;

use super::audit::Request;
use super::cluster::{Cluster, Options, User};
use super::crds::{self, Ecosystem};
use super::fixtures::{Fixture, crd, namespace};
use super::runner::Gleaner;

/// It dereferences to its [`Cluster`].
pub struct Sandbox {
    cluster: Arc<Cluster>,
    pub namespace: String,
    /// Who gleaner runs as. It has every right.
    pub user: User,
}

impl Sandbox {
    /// On the control plane that tests share, which runs no controllers and may hold other CRDs.
    /// Leave nothing there that troubles other tests, and delete only with `-n`.
    pub fn shared(ecosystems: &[Ecosystem]) -> Self {
        static SHARED: LazyLock<Arc<Cluster>> = LazyLock::new(|| Arc::new(Cluster::start(Options::default())));
        Self::on(SHARED.clone(), ecosystems)
    }

    /// On a control plane of its own, for what is cluster-wide. It costs some seconds.
    pub fn private(ecosystems: &[Ecosystem]) -> Self {
        Self::private_with(Options::default(), ecosystems)
    }

    pub fn private_with(mut options: Options, ecosystems: &[Ecosystem]) -> Self {
        // Controllers start last, so that they know the CRDs from their first moment.
        let controllers = std::mem::take(&mut options.controllers);
        let mut cluster = Cluster::start(options);
        cluster.load(ecosystems);
        if !controllers.is_empty() {
            cluster.start_controllers(&controllers);
        }
        Self::on(Arc::new(cluster), &[])
    }

    /// Another namespace and identity on the same cluster.
    pub fn neighbour(&self) -> Self {
        Self::on(self.cluster.clone(), &[])
    }

    fn on(cluster: Arc<Cluster>, ecosystems: &[Ecosystem]) -> Self {
        cluster.load(ecosystems);
        let name = cluster.unique("team");
        cluster.create(namespace(&name));
        Self { user: cluster.new_admin(), namespace: name, cluster }
    }

    /// Puts the object in this namespace, unless it names another or is cluster-scoped.
    pub fn place(&self, object: Value) -> Value {
        if object["metadata"]["namespace"].is_null() && self.is_namespaced(&object) {
            object.in_namespace(&self.namespace)
        } else {
            object
        }
    }

    /// Creates the object here, status included, and returns it as stored.
    #[track_caller]
    pub fn create(&self, object: Value) -> Value {
        self.cluster.create(self.place(object))
    }

    /// Installs a namespaced kind in a group of this sandbox's own, and returns its apiVersion.
    pub fn define_kind(&self, kind: &str) -> String {
        let group = format!("{}.example.com", self.namespace);
        crds::await_served(self, &self.create(crd(&group, kind)));
        format!("{group}/v1")
    }

    #[track_caller]
    pub fn get(&self, object: &Value) -> Option<Value> {
        self.cluster.get(&self.place(object.clone()))
    }

    #[track_caller]
    pub fn exists(&self, object: &Value) -> bool {
        self.get(object).is_some()
    }

    /// The sorted names of the objects here of the example's kind.
    #[track_caller]
    pub fn names(&self, example: &Value) -> Vec<String> {
        let objects = self.list(&self.place(example.clone()));
        objects.iter().map(|found| found.name().into()).collect()
    }

    /// gleaner with this sandbox's identity and no other flags.
    pub fn gleaner(&self, args: &[&str]) -> Gleaner {
        Gleaner::new(args).kubeconfig(&self.user.kubeconfig)
    }

    /// gleaner confined to this namespace, which also holds its state.
    pub fn scoped(&self, args: &[&str]) -> Gleaner {
        let here = self.namespace.as_str();
        let scope = ["-n", here, "--state-namespace", here];
        self.gleaner(args).args(&scope)
    }

    /// `plan -o json` in this namespace, under a policy of this text.
    pub fn plan(&self, policy: &str) -> Gleaner {
        self.scoped(&["plan", "-o", "json"]).policy(policy)
    }

    /// `run --yes -o json` in this namespace, under a policy of this text.
    pub fn run(&self, policy: &str) -> Gleaner {
        self.scoped(&["run", "--yes", "-o", "json"]).policy(policy)
    }

    /// What gleaner has sent as this sandbox's identity, in order of arrival.
    pub fn requests(&self) -> Vec<Request> {
        self.requests_of(&self.user)
    }

    /// The DELETEs among them that were not dry runs.
    pub fn deletions(&self) -> Vec<Request> {
        let requests = self.requests().into_iter();
        requests.filter(Request::is_deletion).collect()
    }
}

impl Deref for Sandbox {
    type Target = Cluster;

    fn deref(&self) -> &Cluster {
        &self.cluster
    }
}
