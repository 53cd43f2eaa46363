//! What an error reply means, in words that are safe to show.

use http::StatusCode;

use super::api::Call;
use crate::model::{Failure, Fault, Json, text};

const LONGEST_MESSAGE: usize = 300;

pub fn failure(call: &Call, code: StatusCode, body: &[u8]) -> Failure {
    let decoded = super::protobuf::status_as_json(body);
    let status = Json::new(decoded.as_deref().unwrap_or(str::from_utf8(body).unwrap_or_default()));
    let [kind, reason, message, details] = status.fields(["kind", "reason", "message", "details"]);
    let (is_status, message) = (kind.text() == "Status", message.text());
    let name = details.at("name").text();
    let aggregated = call.resource.is_some_and(|resource| resource.kind.group().contains('.'));
    let fault = match code.as_u16() {
        403 if message.contains(" cannot ") && message.contains(" resource \"") => {
            return Failure::new(Fault::Forbidden, "forbidden");
        }
        401 => return Failure::new(Fault::Refused, "the server does not accept the credentials; log in again"),
        // An unserved path gives 404 too, as text or as a Status without a name.
        404 if is_status && reason.text() == "NotFound" && !name.is_empty() && name == call.name => Fault::Absent,
        404 => Fault::NoSuchPath,
        405 => Fault::Unavailable,
        409 => Fault::Conflict,
        410 => Fault::Expired,
        // A kind whose conversion webhook is dead says this for ever. It is no sign of load.
        429 if message.contains("initializing") => Fault::Transient,
        429 => Fault::Throttled,
        503 if !is_status && aggregated && call.is_read() => Fault::Unavailable,
        408 | 500..=599 => Fault::Transient,
        _ => Fault::Refused,
    };
    // A validation error quotes the values that it refuses, and a webhook may quote anything.
    let fields: Vec<_> =
        details.at("causes").items().map(|cause| cause.at("field").text()).filter(|field| !field.is_empty()).collect();
    let is_secret = call.resource.is_some_and(|resource| resource.kind.is("Secret"));
    let words = match message.split_once(" denied ") {
        _ if !is_status => String::new(),
        _ if !fields.is_empty() => format!("invalid: {}", text::few(fields, 5)),
        Some((who, _)) if is_secret => format!("{who} denied the request"),
        None if is_secret => String::new(),
        _ => message.chars().take_while(|c| *c != '{').take(LONGEST_MESSAGE).collect(),
    };
    Failure::new(fault, if words.is_empty() { code.to_string() } else { format!("{code}: {words}") })
}
