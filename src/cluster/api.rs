//! One request, and the one retry loop.

use std::{cell::Cell, time::Duration};

use arcstr::ArcStr;
use bytes::Bytes;
use http::{HeaderName, Method, Request, Response, header};
use http_body_util::BodyExt;
use kube::client::Body;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tokio::time::{Instant, sleep, sleep_until, timeout, timeout_at};

use super::{
    Identity, Stop, Target,
    pace::Pace,
    status,
    transport::{self, Connection},
};
use crate::model::{Failure, Fault, Resource, text::MAX_OBJECT_BYTES};

const JSON: &str = "application/json";
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

const TRANSIENT_TRIES: u32 = 5;
/// A broken API may cost this much more than one silence.
const TRANSIENT_SLACK: Duration = Duration::from_secs(2);
const THROTTLED_PATIENCE: Duration = Duration::from_secs(120);

#[derive(Clone, Copy)]
pub struct Limits {
    /// For the whole run.
    pub timeout: Duration,
    /// How long the server may say nothing.
    pub silence: Duration,
    pub concurrency: usize,
    pub qps: Option<f64>,
}

pub struct Api {
    client: kube::Client,
    pub identity: Identity,
    pub(super) pod_namespace: Option<String>,
    pub limits: Limits,
    pub stop: Stop,
    pace: Pace,
    /// When the whole run must have ended.
    end: Cell<Instant>,
    /// The work is over. What is left, such as saving state, goes on in spite of a signal.
    closing: Cell<bool>,
}

pub(super) struct Call<'c> {
    pub method: Method,
    pub path: String,
    pub accept: &'static str,
    pub body: Option<Bytes>,
    pub resource: Option<&'c Resource>,
    pub name: &'c str,
    /// No try is sent after this.
    pub not_after: Option<Instant>,
    /// An earlier try may have reached the server, and been carried out.
    pub unsure: Cell<bool>,
}

pub(super) fn encode(segment: &str) -> impl std::fmt::Display {
    utf8_percent_encode(segment, RESERVED)
}

impl<'c> Call<'c> {
    pub fn get(path: String) -> Self {
        Self {
            method: Method::GET,
            path,
            accept: JSON,
            body: None,
            resource: None,
            name: "",
            not_after: None,
            unsure: Cell::new(false),
        }
    }

    /// The objects of a kind in a namespace, or in all if it is empty.
    pub fn collection(resource: &'c Resource, version: &ArcStr, namespace: &str) -> Self {
        let root = if resource.kind.group().is_empty() { "api" } else { "apis" };
        let place = if resource.namespaced && !namespace.is_empty() {
            format!("/namespaces/{}", encode(namespace))
        } else {
            String::new()
        };
        let path = format!("/{root}/{}{place}/{}", resource.kind.api_version(version), resource.plural);
        Self { resource: Some(resource), ..Self::get(path) }
    }

    /// One object. Without a name, a DELETE would take the whole collection.
    pub fn object(resource: &'c Resource, version: &ArcStr, namespace: &str, name: &'c str) -> Result<Self, Failure> {
        let is_segment = |text: &str| !matches!(text, "" | "." | "..") && !text.contains(['/', '%']);
        if !is_segment(name) || resource.namespaced && !is_segment(namespace) {
            return Err(Failure::new(Fault::Refused, "it has no valid name"));
        }
        let collection = Self::collection(resource, version, namespace);
        Ok(Self { path: format!("{}/{}", collection.path, encode(name)), name, ..collection })
    }

    pub fn with_body(self, method: Method, body: &serde_json::Value) -> Self {
        Self { method, body: Some(body.to_string().into()), ..self }
    }

    pub fn is_read(&self) -> bool {
        self.method == Method::GET
    }
}

/// A successful reply whose body is still to be read.
pub(super) struct Reply {
    response: Response<Body>,
    silence: Duration,
}

fn transient(message: impl Into<String>) -> Failure {
    Failure::new(Fault::Transient, message)
}

pub(super) fn malformed() -> Failure {
    transient("the reply was cut short or malformed")
}

fn silent(silence: Duration) -> Failure {
    transient(format!("no answer in {silence:?}"))
}

impl Reply {
    pub fn header(&self, name: HeaderName) -> &str {
        self.response.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    pub async fn chunk(&mut self) -> Result<Option<Bytes>, Failure> {
        let frame = timeout(self.silence, self.response.body_mut().frame()).await.map_err(|_| silent(self.silence))?;
        Ok(frame.transpose().map_err(|_| malformed())?.map(|frame| frame.into_data().unwrap_or_default()))
    }

    async fn bytes(&mut self) -> Result<Vec<u8>, Failure> {
        let mut bytes = Vec::new();
        while let Some(chunk) = self.chunk().await? {
            bytes.extend_from_slice(&chunk);
            if bytes.len() > MAX_OBJECT_BYTES {
                return Err(Failure::new(Fault::Refused, "the reply is larger than 64 MiB"));
            }
        }
        Ok(bytes)
    }

    /// The body, which must be a JSON object.
    pub async fn json(mut self) -> Result<String, Failure> {
        let text = String::from_utf8(self.bytes().await?).map_err(|_| malformed())?;
        let valid = text.trim_start().starts_with('{') && serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok();
        if valid { Ok(text) } else { Err(malformed()) }
    }
}

impl Api {
    pub async fn connect(target: &Target, limits: Limits, stop: Stop) -> anyhow::Result<Self> {
        let end = Cell::new(Instant::now() + limits.timeout);
        let Connection { client, identity, pod_namespace } = target.connect().await?;
        let pace = Pace::new(limits.concurrency, limits.qps);
        Ok(Self { client, identity, pod_namespace, limits, stop, pace, end, closing: Cell::new(false) })
    }

    /// Starts the run's time afresh, after waiting for a person.
    pub fn restart_clock(&self) {
        self.end.set(Instant::now() + self.limits.timeout);
    }

    /// Opens the time that was set aside for finishing.
    pub fn close(&self) {
        self.closing.set(true);
        self.end.update(|end| end.min(Instant::now() + self.reserve().max(self.limits.silence)));
    }

    pub fn end(&self) -> Instant {
        self.end.get()
    }

    fn reserve(&self) -> Duration {
        (self.limits.timeout / 5).min(Duration::from_secs(20))
    }

    /// After this, nothing new is started.
    fn cutoff(&self) -> Instant {
        if self.closing.get() { self.end() } else { self.end() - self.reserve() }
    }

    pub fn is_halted(&self) -> bool {
        Instant::now() >= self.cutoff() || self.stop.is_requested() && !self.closing.get()
    }

    pub async fn halted(&self) -> Failure {
        tokio::select! {
            () = sleep_until(self.cutoff()) => Failure::new(Fault::OutOfTime, "--timeout ran out"),
            () = self.stop.requested(), if !self.closing.get() => Failure::new(Fault::OutOfTime, "gleaner was told to stop"),
        }
    }

    pub(super) async fn json(&self, call: &Call<'_>) -> Result<String, Failure> {
        self.call(call, Reply::json).await
    }

    /// Sends until `consume` has read a reply to its end, or trying again is pointless.
    pub(super) async fn call<T>(
        &self,
        call: &Call<'_>,
        mut consume: impl AsyncFnMut(Reply) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let (mut transient_tries, mut throttled_tries) = (0, 0);
        let (mut spent_on_faults, mut spent_throttled) = (Duration::ZERO, Duration::ZERO);
        loop {
            let slot = tokio::select! { biased; failure = self.halted() => return Err(failure), slot = self.pace.admit() => slot };
            let started = Instant::now();
            if call.not_after.is_some_and(|limit| started >= limit) {
                return Err(Failure::new(Fault::OutOfTime, "its evidence grew old before it could be sent"));
            }
            let mut retry_after = Duration::ZERO;
            let attempt = async { consume(self.send(call, &mut retry_after).await?).await };
            let result = if call.is_read() {
                tokio::select! { failure = self.halted() => Err(failure), result = attempt => result }
            } else {
                // A write that is under way is heard out, so that the counts are true.
                let limit = self.cutoff() + (self.end() - self.cutoff()) / 2;
                timeout_at(limit, attempt)
                    .await
                    .unwrap_or_else(|_| Err(transient("no answer before --timeout ran out")))
            };
            drop(slot);
            let failure = match result {
                Err(failure) if matches!(failure.fault, Fault::Transient | Fault::Throttled | Fault::Unavailable) => {
                    failure
                }
                result => {
                    self.pace.answered();
                    return result;
                }
            };
            let backoff = |tries: u32| {
                Duration::from_millis(50 << tries.min(6)).mul_f64(1.0 + fastrand::f64() / 2.0).max(retry_after)
            };
            let (pause, patient) = if failure.fault == Fault::Throttled {
                self.pace.pushed_back();
                throttled_tries += 1;
                let pause = backoff(throttled_tries);
                spent_throttled = spent_throttled.saturating_add(pause);
                (pause, spent_throttled < THROTTLED_PATIENCE)
            } else {
                call.unsure.set(true);
                transient_tries += 1;
                let pause = backoff(transient_tries);
                spent_on_faults = spent_on_faults.saturating_add(started.elapsed()).saturating_add(pause);
                (pause, transient_tries < TRANSIENT_TRIES && spent_on_faults < self.limits.silence + TRANSIENT_SLACK)
            };
            if !patient {
                return Err(failure);
            }
            tracing::debug!(method = %call.method, path = call.path, %failure, ?pause, "trying again");
            tokio::select! { failure = self.halted() => return Err(failure), () = sleep(pause) => {} }
        }
    }

    async fn send(&self, call: &Call<'_>, retry_after: &mut Duration) -> Result<Reply, Failure> {
        let mut request = Request::builder().method(&call.method).uri(&call.path).header(header::ACCEPT, call.accept);
        if call.body.is_some() {
            request = request.header(
                header::CONTENT_TYPE,
                if call.method == Method::PATCH { "application/merge-patch+json" } else { JSON },
            );
        }
        let request = request.body(call.body.clone().map_or(Body::empty(), Body::from));
        let request = request.map_err(|_| Failure::new(Fault::Refused, "its path is not a valid URL"))?;
        let silence = self.limits.silence;
        let response = timeout(silence, self.client.send(request)).await.map_err(|_| silent(silence))?;
        let mut reply = Reply { response: response.map_err(|error| transient(transport::describe(&error)))?, silence };
        let code = reply.response.status();
        tracing::trace!(method = %call.method, path = call.path, code = code.as_u16(), "request");
        if code.is_success() {
            return Ok(reply);
        }
        *retry_after = Duration::from_secs(reply.header(header::RETRY_AFTER).parse::<u32>().unwrap_or_default().into());
        Err(status::failure(call, code, &reply.bytes().await?))
    }
}
