//! A blocking Kubernetes client over plain JSON. What a test does not expect, panics.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{LazyLock, Mutex};

use http_body_util::BodyExt;
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use super::fixtures::Fixture;
use super::process::wait_until;

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

/// Objects are named by example: any JSON with an apiVersion, a kind and metadata.
pub struct Api {
    client: kube::Client,
    resources: Mutex<HashMap<(String, String), Resource>>,
}

#[derive(Clone)]
struct Resource {
    plural: String,
    namespaced: bool,
    has_status: bool,
}

impl Api {
    pub fn connect(kubeconfig: &Path) -> Self {
        let client = RUNTIME.block_on(async {
            let file = Kubeconfig::read_from(kubeconfig).unwrap();
            let options = KubeConfigOptions::default();
            let mut config = kube::Config::from_custom_kubeconfig(file, &options).await.unwrap();
            config.proxy_url = None;
            kube::Client::try_from(config).unwrap()
        });
        let resources = Mutex::default();
        Self { client, resources }
    }

    /// The status code and the body; a body that is not JSON comes back as a string.
    pub fn try_request(&self, method: &str, path: &str, body: Option<&Value>) -> anyhow::Result<(u16, Value)> {
        let content_type = match method {
            "PATCH" => "application/merge-patch+json",
            _ => "application/json",
        };
        let body = body.map(Value::to_string).unwrap_or_default();
        let request = http::Request::builder()
            .method(method)
            .uri(path)
            .header("content-type", content_type)
            .body(body.into_bytes().into())?;
        RUNTIME.block_on(async {
            let response = self.client.send(request).await?;
            let code = response.status().as_u16();
            let bytes = response.into_body().collect().await?.to_bytes();
            let body = serde_json::from_slice(&bytes).unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into());
            Ok((code, body))
        })
    }

    /// A request that must succeed.
    #[track_caller]
    pub fn send(&self, method: &str, path: &str, body: Option<&Value>) -> Value {
        let (code, answer) = self.try_request(method, path, body).unwrap();
        assert!(code < 300, "{method} {path} gave {code}: {answer}");
        answer
    }

    /// Creates the object, status included, and returns it as stored.
    #[track_caller]
    pub fn create(&self, object: Value) -> Value {
        let created = self.send("POST", &self.collection_path(&object), Some(&object));
        match object.get("status") {
            Some(status) if self.resource(&object).has_status => self.patch_status(&created, status.clone()),
            _ => created,
        }
    }

    #[track_caller]
    pub fn get(&self, object: &Value) -> Option<Value> {
        let path = self.object_path(object);
        match self.try_request("GET", &path, None).unwrap() {
            (200, found) => Some(found),
            (404, _) => None,
            (code, answer) => panic!("GET {path} gave {code}: {answer}"),
        }
    }

    /// True for a terminating object too.
    #[track_caller]
    pub fn exists(&self, object: &Value) -> bool {
        self.get(object).is_some()
    }

    /// Every object of the example's kind in its namespace.
    #[track_caller]
    pub fn list(&self, example: &Value) -> Vec<Value> {
        let mut list = self.send("GET", &self.collection_path(example), None);
        let items: Vec<Value> = serde_json::from_value(list["items"].take()).unwrap();
        let kind = json!({"apiVersion": example["apiVersion"], "kind": example["kind"]});
        let typed = items.into_iter().map(|item| item.merge(kind.clone()));
        typed.collect()
    }

    /// A JSON merge patch.
    #[track_caller]
    pub fn patch(&self, object: &Value, patch: Value) -> Value {
        self.send("PATCH", &self.object_path(object), Some(&patch))
    }

    /// Merges `status` into the object's, whether or not its kind has the subresource.
    #[track_caller]
    pub fn patch_status(&self, object: &Value, status: Value) -> Value {
        let mut path = self.object_path(object);
        if self.resource(object).has_status {
            path += "/status";
        }
        self.send("PATCH", &path, Some(&json!({"status": status})))
    }

    /// With Background propagation; it does not wait.
    #[track_caller]
    pub fn delete(&self, object: &Value) {
        let options = json!({"propagationPolicy": "Background"});
        self.send("DELETE", &self.object_path(object), Some(&options));
    }

    #[track_caller]
    pub fn await_gone(&self, object: &Value) {
        wait_until(&format!("{} is gone", object.name()), || !self.exists(object));
    }

    pub fn is_namespaced(&self, object: &Value) -> bool {
        self.resource(object).namespaced
    }

    pub fn object_path(&self, object: &Value) -> String {
        format!("{}/{}", self.collection_path(object), object.name())
    }

    pub fn collection_path(&self, object: &Value) -> String {
        let Resource { plural, namespaced, .. } = self.resource(object);
        let root = group_path(object);
        if !namespaced {
            return format!("{root}/{plural}");
        }
        let namespace = object["metadata"]["namespace"].as_str();
        let namespace = namespace.unwrap_or("default");
        format!("{root}/namespaces/{namespace}/{plural}")
    }

    fn resource(&self, object: &Value) -> Resource {
        let key = (group_path(object), object.kind().to_owned());
        if let Some(known) = self.resources.lock().unwrap().get(&key) {
            return known.clone();
        }
        let mut found = None;
        wait_until(&format!("{} serves {}", key.0, key.1), || {
            found = self.discover(&key.0, &key.1);
            found.is_some()
        });
        let mut resources = self.resources.lock().unwrap();
        resources.entry(key).or_insert(found.unwrap()).clone()
    }

    fn discover(&self, group_path: &str, kind: &str) -> Option<Resource> {
        let (_, list) = self.try_request("GET", group_path, None).ok()?;
        let all = list["resources"].as_array()?;
        let name = |entry: &Value| entry["name"].as_str().unwrap().to_owned();
        let entry = all.iter().find(|entry| entry["kind"] == kind && !name(entry).contains('/'))?;
        let status = format!("{}/status", name(entry));
        Some(Resource {
            plural: name(entry),
            namespaced: entry["namespaced"] == true,
            has_status: all.iter().any(|entry| name(entry) == status),
        })
    }
}

fn group_path(object: &Value) -> String {
    match object["apiVersion"].as_str().expect("an apiVersion") {
        "v1" => "/api/v1".into(),
        grouped => format!("/apis/{grouped}"),
    }
}
