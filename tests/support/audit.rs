//! The API server's own record of what gleaner sent.

use std::path::Path;

use serde_json::Value;

pub const POLICY: &str = "
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived, ResponseStarted]
rules:
  - {level: None, users: [admin, 'system:apiserver']}
  - {level: Request, verbs: [delete, deletecollection]}
  - {level: Metadata}
";

#[derive(Clone, Debug)]
pub struct Request {
    /// As RBAC spells it: `list`, `get`, `delete` and so on.
    pub verb: String,
    pub uri: String,
    /// The plural, without its group. This and the next two are empty where they do not apply.
    pub resource: String,
    pub namespace: String,
    pub name: String,
    pub code: u64,
    /// The options of a DELETE; null for other verbs.
    pub body: Value,
    /// Fixed-width times, which compare as text.
    pub received: String,
    pub answered: String,
}

impl Request {
    pub fn is_read(&self) -> bool {
        matches!(self.verb.as_str(), "get" | "list" | "watch")
    }

    pub fn is_dry_run(&self) -> bool {
        self.body["dryRun"][0] == "All"
    }

    /// A DELETE that was meant to take effect.
    pub fn is_deletion(&self) -> bool {
        self.verb.starts_with("delete") && !self.is_dry_run()
    }
}

pub fn read(log: &Path, user: &str) -> Vec<Request> {
    let log = std::fs::read(log).expect("the cluster keeps an audit log");
    let by_user = format!(r#""user":{{"username":"{user}""#);
    let mut requests: Vec<_> = String::from_utf8_lossy(&log)
        .split_inclusive('\n')
        // A last line without its end is still being written.
        .filter(|line| line.ends_with('\n') && line.contains(&by_user))
        .filter(|line| line.contains(r#""userAgent":"gleaner/"#))
        .map(|line| parse(&serde_json::from_str(line).unwrap()))
        .collect();
    requests.sort_by(|a, b| a.received.cmp(&b.received));
    requests
}

fn parse(event: &Value) -> Request {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    Request {
        verb: text(&event["verb"]),
        uri: text(&event["requestURI"]),
        resource: text(&event["objectRef"]["resource"]),
        namespace: text(&event["objectRef"]["namespace"]),
        name: text(&event["objectRef"]["name"]),
        code: event["responseStatus"]["code"].as_u64().unwrap_or_default(),
        body: event["requestObject"].clone(),
        received: text(&event["requestReceivedTimestamp"]),
        answered: text(&event["stageTimestamp"]),
    }
}
