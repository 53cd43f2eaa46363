//! An admission webhook on loopback that refuses to let labelled objects be deleted.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::fixtures::{Fixture, config_map, object};
use super::process::wait_until;
use super::sandbox::Sandbox;
use super::web::Listener;

/// Objects of the sandbox that have this label cannot be deleted.
pub const LOCKED: &str = "example.com/locked";
pub const REFUSAL: &str = "deletions are frozen";

/// Returns once the API server asks the webhook, which serves until the process ends.
pub fn refuse_locked_deletions(lab: &Sandbox) {
    let url = format!("https://{}", Listener::https(lab, refuse).address);
    let authority = BASE64_STANDARD.encode(std::fs::read(lab.ca_file()).unwrap());
    let kind = "ValidatingWebhookConfiguration";
    let configuration = object("admissionregistration.k8s.io/v1", kind, &lab.namespace);
    lab.create(configuration.merge(json!({"webhooks": [{
        "name": "freeze.example.com",
        "clientConfig": {"url": url, "caBundle": authority},
        "rules": [{"operations": ["DELETE"], "apiGroups": ["*"], "apiVersions": ["*"], "resources": ["*"]}],
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": lab.namespace}},
        "objectSelector": {"matchExpressions": [{"key": LOCKED, "operator": "Exists"}]},
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }]})));
    let canary = lab.create(config_map("webhook-canary").label(LOCKED, "yes"));
    let (path, options) = (lab.object_path(&canary), json!({"dryRun": ["All"]}));
    wait_until("the webhook is asked", || {
        let (_, answer) = lab.try_request("DELETE", &path, Some(&options)).unwrap();
        answer.to_string().contains(REFUSAL)
    });
}

fn refuse(request: &str) -> Value {
    let (_, body) = request.split_once("\r\n\r\n").unwrap();
    let review: Value = serde_json::from_str(body).unwrap();
    let response = json!({
        "uid": review["request"]["uid"], "allowed": false,
        "status": {"code": 403, "message": REFUSAL},
    });
    review.merge(json!({"request": null, "response": response}))
}
