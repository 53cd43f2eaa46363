//! A proxy in front of the real API server that fails, delays or holds chosen requests.

use std::io;
use std::net::SocketAddr;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures::StreamExt;
use http::header::{ACCEPT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE, HOST, RETRY_AFTER};
use http::{Response, request};
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::service::service_fn;
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioIo};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio::sync::Semaphore;
use tokio::task::{JoinHandle, JoinSet};

use super::cluster::Cluster;
use super::process::wait_until;

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

/// Starts the continue token of an injected empty page; the real token, if any, follows.
const AFTER_EMPTY_PAGE: &str = "AfterEmptyPage";

#[derive(Clone, Debug)]
pub enum Fault {
    /// This code with a plain-text body, as a load balancer or a dead aggregated API answers.
    Plain(u16),
    /// This code with this JSON.
    Answer(u16, Value),
    /// 429 in plain text, with `Retry-After` of so many seconds.
    Throttle(u64),
    /// The connection is reset, and the server never sees the request.
    Reset,
    /// The server does the work, and then the connection is reset.
    LoseReply,
    /// Half of the promised body arrives.
    CutShort,
    /// Half of the body arrives, and the headers promise no more.
    Truncate,
    /// Half of the body arrives, then silence.
    Stall,
    Hang,
    /// A page with no items and a continue token, before the page that was asked for.
    EmptyPage,
    Delay(Duration),
    /// The request waits at the gate before the server sees it.
    HoldRequest(Gate),
    /// The server answers, and the answer waits at the gate.
    HoldReply(Gate),
}

impl Fault {
    /// A failure as the API server itself words one.
    pub fn status(code: u16, reason: &str) -> Self {
        let status = json!({
            "apiVersion": "v1", "kind": "Status", "status": "Failure",
            "code": code, "reason": reason, "message": format!("injected {reason}"),
        });
        Self::Answer(code, status)
    }
}

/// Where held requests wait for a test. Once open, it stays open.
#[derive(Clone, Debug)]
pub struct Gate {
    arrivals: Arc<AtomicUsize>,
    closed: Arc<Semaphore>,
}

impl Default for Gate {
    fn default() -> Self {
        Self { arrivals: Arc::default(), closed: Arc::new(Semaphore::new(0)) }
    }
}

impl Gate {
    pub fn arrivals(&self) -> usize {
        self.arrivals.load(Ordering::SeqCst)
    }

    #[track_caller]
    pub fn await_arrivals(&self, count: usize) {
        wait_until("the chosen request arrives", || self.arrivals() >= count);
    }

    pub fn open(&self) {
        self.closed.close();
    }

    async fn pass(&self) {
        self.arrivals.fetch_add(1, Ordering::SeqCst);
        let _ = self.closed.acquire().await;
    }
}

/// A request as the proxy received it.
#[derive(Clone, Debug)]
pub struct Call {
    pub method: String,
    pub path: String,
    pub query: String,
    pub body: String,
    pub at: Instant,
}

impl Call {
    /// The plural and the name; either may be empty.
    fn target(&self) -> (&str, &str) {
        let parts: Vec<_> = self.path.split('/').skip(1).collect();
        let rest = match parts.as_slice() {
            ["api", _, rest @ ..] | ["apis", _, _, rest @ ..] => rest,
            _ => &[],
        };
        match rest {
            ["namespaces", _, resource] | [resource] => (resource, ""),
            ["namespaces", _, resource, name, ..] | [resource, name] => (resource, name),
            _ => ("", ""),
        }
    }

    pub fn resource(&self) -> &str {
        self.target().0
    }

    pub fn name(&self) -> &str {
        self.target().1
    }

    pub fn is_discovery(&self) -> bool {
        self.path.starts_with("/api") && self.resource().is_empty()
    }

    /// A list or a get.
    pub fn reads(&self, resource: &str) -> bool {
        self.method == "GET" && self.resource() == resource
    }

    pub fn lists(&self, resource: &str) -> bool {
        self.reads(resource) && self.name().is_empty()
    }

    /// A page of a list other than its first.
    pub fn continues(&self, resource: &str) -> bool {
        self.lists(resource) && self.parameter("continue").is_some()
    }

    /// A DELETE that is meant to take effect.
    pub fn is_deletion(&self) -> bool {
        self.method == "DELETE" && !self.body.contains("dryRun")
    }

    pub fn deletes(&self, name: &str) -> bool {
        self.is_deletion() && self.name() == name
    }

    pub fn saves_state(&self) -> bool {
        matches!(self.method.as_str(), "POST" | "PUT") && self.body.contains("state.json")
    }

    pub fn parameter(&self, key: &str) -> Option<&str> {
        let mut pairs = self.query.split('&').filter_map(|p| p.split_once('='));
        pairs.find(|pair| pair.0 == key).map(|pair| pair.1)
    }
}

/// Picks the requests that a fault strikes.
pub type Choice = fn(&Call) -> bool;

type Rule = Box<dyn FnMut(&Call) -> Option<Fault> + Send>;
type Body = BoxBody<Bytes, io::Error>;

#[derive(Default)]
struct Script {
    rules: Vec<Rule>,
    page_size: Option<usize>,
    calls: Vec<Call>,
}

struct Relay {
    server: String,
    client: Client<HttpsConnector<HttpConnector>, Full<Bytes>>,
    script: Mutex<Script>,
}

/// It speaks plain HTTP on loopback and passes the caller's credentials on.
pub struct Proxy {
    address: SocketAddr,
    relay: Arc<Relay>,
    acceptor: JoinHandle<()>,
}

impl Proxy {
    pub fn start(cluster: &Cluster) -> Self {
        let relay = Arc::new(Relay::to(cluster));
        let listener = RUNTIME.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        Self {
            address: listener.local_addr().unwrap(),
            acceptor: RUNTIME.spawn(accept(listener, relay.clone())),
            relay,
        }
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Rules are asked in the order given, and the first fault applies.
    pub fn inject(&self, rule: impl FnMut(&Call) -> Option<Fault> + Send + 'static) {
        self.relay.script.lock().unwrap().rules.push(Box::new(rule));
    }

    pub fn always(&self, fault: Fault, chosen: impl Fn(&Call) -> bool + Send + 'static) {
        self.inject(move |call| chosen(call).then(|| fault.clone()));
    }

    pub fn once(&self, fault: Fault, chosen: impl Fn(&Call) -> bool + Send + 'static) {
        let mut fault = Some(fault);
        self.inject(move |call| fault.take_if(|_| chosen(call)));
    }

    /// Lowers the `limit` of every list, so that a few objects make many pages.
    pub fn page_size(&self, items: usize) {
        self.relay.script.lock().unwrap().page_size = Some(items);
    }

    /// Drops every rule, and forgets the calls so far.
    pub fn heal(&self) {
        *self.relay.script.lock().unwrap() = Script::default();
    }

    pub fn calls(&self, chosen: impl Fn(&Call) -> bool) -> Vec<Call> {
        let script = self.relay.script.lock().unwrap();
        script.calls.iter().filter(|c| chosen(c)).cloned().collect()
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.acceptor.abort();
    }
}

async fn accept(listener: TcpListener, relay: Arc<Relay>) {
    let mut connections = JoinSet::new();
    while let Ok((stream, _)) = listener.accept().await {
        // With no linger, a connection that the proxy drops is reset.
        let _ = stream.set_zero_linger();
        let _ = stream.set_nodelay(true);
        let relay = relay.clone();
        let service = service_fn(move |request| relay.clone().handle(request));
        let server = hyper::server::conn::http1::Builder::new();
        connections.spawn(server.serve_connection(TokioIo::new(stream), service));
        while connections.try_join_next().is_some() {}
    }
}

impl Relay {
    fn to(cluster: &Cluster) -> Self {
        let mut roots = rustls::RootCertStore::empty();
        let certificates = CertificateDer::pem_file_iter(cluster.ca_file()).unwrap();
        roots.add_parsable_certificates(certificates.flatten());
        let tls = rustls::ClientConfig::builder_with_provider(cryptography());
        let tls =
            tls.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots).with_no_client_auth();
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        let connector =
            HttpsConnectorBuilder::new().with_tls_config(tls).https_only().enable_http1().wrap_connector(tcp);
        Self {
            server: cluster.server(),
            client: Client::builder(TokioExecutor::new()).build(connector),
            script: Mutex::default(),
        }
    }

    /// An error resets the connection.
    async fn handle(self: Arc<Self>, request: http::Request<Incoming>) -> anyhow::Result<Response<Body>> {
        let (head, body) = request.into_parts();
        let body = body.collect().await?.to_bytes();
        let call = Call {
            method: head.method.to_string(),
            path: head.uri.path().into(),
            query: head.uri.query().unwrap_or_default().into(),
            body: String::from_utf8_lossy(&body).into(),
            at: Instant::now(),
        };
        let fault = self.choose(&call);
        match &fault {
            Some(Fault::Plain(code)) => return Ok(plain(*code)),
            Some(Fault::Answer(code, answer)) => return Ok(json_reply(*code, answer)),
            Some(Fault::Throttle(seconds)) => return Ok(throttled(*seconds)),
            Some(Fault::EmptyPage) => return Ok(empty_page(&call)),
            Some(Fault::Reset) => anyhow::bail!("reset"),
            Some(Fault::Hang) => std::future::pending().await,
            Some(Fault::Delay(pause)) => tokio::time::sleep(*pause).await,
            Some(Fault::HoldRequest(gate)) => gate.pass().await,
            _ => {}
        }
        let reply = self.forward(head, &call).await?;
        match &fault {
            Some(Fault::LoseReply) => anyhow::bail!("reply lost"),
            Some(Fault::CutShort) => return Ok(half_sent(reply, Duration::from_millis(20))),
            Some(Fault::Stall) => return Ok(half_sent(reply, Duration::from_secs(3600))),
            Some(Fault::Truncate) => return Ok(reply.map(|all| whole(first_half(&all)))),
            Some(Fault::HoldReply(gate)) => gate.pass().await,
            _ => {}
        }
        Ok(reply.map(whole))
    }

    fn choose(&self, call: &Call) -> Option<Fault> {
        let mut script = self.script.lock().unwrap();
        script.calls.push(call.clone());
        script.rules.iter_mut().find_map(|rule| rule(call))
    }

    async fn forward(&self, mut head: request::Parts, call: &Call) -> anyhow::Result<Response<Bytes>> {
        head.uri = format!("{}{}?{}", self.server, call.path, self.query(call)).parse()?;
        head.headers.remove(HOST);
        // Faults are meant for the parser, which a checksum would shield.
        head.headers.remove(ACCEPT_ENCODING);
        let request = http::Request::from_parts(head, Full::from(call.body.clone()));
        let (mut head, body) = self.client.request(request).await?.into_parts();
        head.headers.remove(CONTENT_LENGTH);
        head.headers.remove(http::header::TRANSFER_ENCODING);
        Ok(Response::from_parts(head, body.collect().await?.to_bytes()))
    }

    fn query(&self, call: &Call) -> String {
        let page_size = self.script.lock().unwrap().page_size;
        let pairs = call.query.split('&').map(|pair| match page_size {
            Some(items) if pair.starts_with("limit=") => format!("limit={items}"),
            _ => pair.replace(AFTER_EMPTY_PAGE, ""),
        });
        pairs.collect::<Vec<_>>().join("&")
    }
}

#[expect(deprecated, reason = "ring has no post-quantum key exchange, which loopback can do without")]
pub(super) fn cryptography() -> Arc<rustls::crypto::CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}

fn whole(bytes: impl Into<Bytes>) -> Body {
    BodyExt::boxed(Full::new(bytes.into()).map_err(io::Error::other))
}

fn first_half(bytes: &Bytes) -> Bytes {
    bytes.slice(..bytes.len() / 2)
}

/// Sends half of the body, and resets the connection after `pause`.
fn half_sent(mut reply: Response<Bytes>, pause: Duration) -> Response<Body> {
    let length = reply.body().len();
    reply.headers_mut().insert(CONTENT_LENGTH, length.into());
    reply.map(|all| {
        let half = futures::stream::iter([Ok(Frame::data(first_half(&all)))]);
        let cut = futures::stream::once(async move {
            tokio::time::sleep(pause).await;
            Err(io::Error::other("cut short"))
        });
        BodyExt::boxed(StreamBody::new(half.chain(cut)))
    })
}

fn reply(code: u16, content_type: &str, body: String) -> Response<Body> {
    let head = Response::builder().status(code);
    let head = head.header(CONTENT_TYPE, content_type);
    head.body(whole(body)).unwrap()
}

fn plain(code: u16) -> Response<Body> {
    reply(code, "text/plain", format!("injected {code}\n"))
}

fn json_reply(code: u16, answer: &Value) -> Response<Body> {
    reply(code, "application/json", answer.to_string())
}

fn throttled(seconds: u64) -> Response<Body> {
    let mut reply = plain(429);
    reply.headers_mut().insert(RETRY_AFTER, seconds.into());
    reply
}

fn empty_page(call: &Call) -> Response<Body> {
    let real = call.parameter("continue").unwrap_or_default();
    let real = percent_encoding::percent_decode_str(real).decode_utf8_lossy();
    let metadata = json!({"continue": format!("{AFTER_EMPTY_PAGE}{real}")});
    let page = json!({"apiVersion": "v1", "kind": "List", "metadata": metadata, "items": []});
    json_reply(200, &page)
}
