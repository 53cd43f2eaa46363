//! An admission webhook on loopback that refuses to let labelled objects be deleted.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value, json};

use super::fixtures::{Fixture, config_map, object};
use super::process::wait_until;
use super::proxy::cryptography;
use super::sandbox::Sandbox;

/// Objects of the sandbox that have this label cannot be deleted.
pub const LOCKED: &str = "example.com/locked";
pub const REFUSAL: &str = "deletions are frozen";

/// Returns once the API server asks the webhook, which serves until the process ends.
pub fn refuse_locked_deletions(lab: &Sandbox) {
    let url = format!("https://127.0.0.1:{}", serve(lab));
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

fn serve(lab: &Sandbox) -> u16 {
    let chain = CertificateDer::pem_file_iter(lab.ca_file()).unwrap();
    let key = PrivateKeyDer::from_pem_file(lab.key_file()).unwrap();
    let tls = ServerConfig::builder_with_provider(cryptography());
    let tls = tls.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let tls = tls.with_single_cert(chain.flatten().collect(), key);
    let tls = Arc::new(tls.unwrap());
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let _ = refuse(stream, tls.clone());
        }
    });
    port
}

fn refuse(stream: TcpStream, tls: Arc<ServerConfig>) -> anyhow::Result<()> {
    let mut stream = BufReader::new(StreamOwned::new(ServerConnection::new(tls)?, stream));
    let mut length = 0;
    for line in stream.by_ref().lines() {
        match line?.to_lowercase().split_once(": ") {
            Some(("content-length", value)) => length = value.parse()?,
            None if length > 0 => break,
            _ => {}
        }
    }
    let review: Value = serde_json::from_reader(stream.by_ref().take(length))?;
    let response = json!({
        "uid": review["request"]["uid"], "allowed": false,
        "status": {"code": 403, "message": REFUSAL},
    });
    let body = review.merge(json!({"request": null, "response": response}));
    let body = body.to_string();
    let head = "HTTP/1.1 200 OK\r\ncontent-type: application/json\r\nconnection: close";
    let reply = format!("{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len());
    stream.get_mut().write_all(reply.as_bytes())?;
    Ok(stream.get_mut().flush()?)
}
