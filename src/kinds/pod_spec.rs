//! Every way in which a pod, or a template for one, names a ConfigMap, Secret, claim or service account.

use serde_json::Value;

use crate::model::{Facts, Json, Object, Target};

pub const USES: &[&str] = &["ConfigMap", "Secret", "PersistentVolumeClaim", "ServiceAccount"];

/// Finds references by their field names at any depth, so that it serves every kind that embeds parts of a pod.
pub fn read(object: &Object, part: Json, facts: &mut Facts) {
    // Most runs name none of these, and building the tree costs more than the rest of reading them.
    let text = part.raw().unwrap_or_default();
    if !["onfigMap", "ecret", "claimName", "serviceAccount"].iter().any(|word| text.contains(word)) {
        return;
    }
    each_field(&part.value(), &mut |key, value| {
        let kind = match key {
            "configMap" | "configMapRef" | "configMapKeyRef" => "ConfigMap",
            "secret" | "secretName" | "imagePullSecrets" => "Secret",
            _ if ["secretRef", "SecretRef", "secretKeyRef", "Secret"].iter().any(|end| key.ends_with(end)) => "Secret",
            "claimName" => "PersistentVolumeClaim",
            "serviceAccountName" | "serviceAccount" => "ServiceAccount",
            _ => return,
        };
        for reference in one_or_many(value) {
            let name = reference.as_str().or(reference["name"].as_str());
            let namespace = reference["namespace"].as_str().unwrap_or(object.namespace());
            facts.uses.extend(name.map(|name| Target::new("", kind, namespace, name)));
        }
    });
}

/// Calls `visit` with every key and value at any depth. The JSON parser bounds the depth.
pub fn each_field(value: &Value, visit: &mut impl FnMut(&str, &Value)) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| each_field(item, visit)),
        Value::Object(fields) => fields.iter().for_each(|(key, value)| {
            visit(key, value);
            each_field(value, visit);
        }),
        _ => {}
    }
}

pub fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}
