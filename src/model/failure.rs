//! Why a request gave no answer that can be relied on.

/// The class of a failure, as far as callers act on it.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Fault {
    /// RBAC does not allow it.
    Forbidden,
    /// The aggregated API that serves the kind is down, or the kind cannot be listed.
    Unavailable,
    /// The server says that this very object does not exist. Nothing else proves absence.
    Absent,
    /// Any other 404: the path is not served, or the namespace is missing.
    NoSuchPath,
    Conflict,
    /// A list's continue token has expired.
    Expired,
    Throttled,
    /// Worth another try. The server may have acted on the request.
    Transient,
    /// The run's time is up, it was told to stop, or the evidence for a DELETE has grown old.
    OutOfTime,
    /// Any other refusal, such as an admission webhook's.
    Refused,
}

impl Fault {
    /// Whether an ordinary cluster gives this for some kinds on every run.
    pub fn is_routine(self) -> bool {
        matches!(self, Self::Forbidden | Self::Unavailable)
    }
}

/// A failed request. The message never holds an object's content.
#[derive(Clone, PartialEq, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub fault: Fault,
    pub message: String,
}

impl Failure {
    pub fn new(fault: Fault, message: impl Into<String>) -> Self {
        Self { fault, message: message.into() }
    }
}
