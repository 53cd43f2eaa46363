//! HTTP on loopback: a GET, a server for JSON answers, and a tunnelling proxy.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::Value;

use super::cluster::Cluster;
use super::proxy::cryptography;

/// The status code and the body, or nothing if the server is not there.
pub fn http_get(address: &str, path: &str) -> Option<(u16, String)> {
    let mut stream = TcpStream::connect(address).ok()?;
    // HTTP/1.0 answers are never chunked.
    let request = format!("GET {path} HTTP/1.0\r\nHost: {address}\r\n\r\n");
    stream.write_all(request.as_bytes()).ok()?;
    let answer = io::read_to_string(stream).ok()?;
    let (head, body) = answer.split_once("\r\n\r\n")?;
    Some((head.split(' ').nth(1)?.parse().ok()?, body.to_owned()))
}

/// A server that remembers what it was sent.
pub struct Listener {
    pub address: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Listener {
    /// Answers over TLS, under the cluster's certificate, with the JSON that `answer` gives for a request's text.
    pub fn https(cluster: &Cluster, answer: impl Fn(&str) -> Value + Clone + Send + 'static) -> Self {
        let chain = CertificateDer::pem_file_iter(cluster.ca_file()).unwrap();
        let key = PrivateKeyDer::from_pem_file(cluster.key_file()).unwrap();
        let config = ServerConfig::builder_with_provider(cryptography());
        let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let config = Arc::new(config.with_single_cert(chain.flatten().collect(), key).unwrap());
        Self::serve(move |client, requests| {
            let mut tls = StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), client);
            let request = read_request(&mut tls)?;
            let body = answer(&request).to_string();
            requests.lock().unwrap().push(request);
            let head = "HTTP/1.1 200 OK\r\ncontent-type: application/json\r\nconnection: close";
            tls.write_all(format!("{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len()).as_bytes())?;
            tls.flush()
        })
    }

    /// An HTTP proxy whose every tunnel leads to this cluster.
    pub fn tunnel_to(cluster: &Cluster) -> Self {
        let port = cluster.port();
        Self::serve(move |mut client, requests| {
            let request = read_request(&mut client)?;
            requests.lock().unwrap().push(request);
            let server = TcpStream::connect(("127.0.0.1", port))?;
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
            thread::scope(|scope| {
                scope.spawn(|| io::copy(&mut &server, &mut &client));
                let _ = io::copy(&mut &client, &mut &server);
                server.shutdown(Shutdown::Both)
            })
        })
    }

    fn serve(handle: impl Fn(TcpStream, &Mutex<Vec<String>>) -> io::Result<()> + Clone + Send + 'static) -> Self {
        let socket = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = socket.local_addr().unwrap().to_string();
        let requests = Arc::<Mutex<Vec<String>>>::default();
        let log = requests.clone();
        thread::spawn(move || {
            for client in socket.incoming().flatten() {
                let (handle, log) = (handle.clone(), log.clone());
                thread::spawn(move || handle(client, &log));
            }
        });
        Self { address, requests }
    }

    /// What has come since the last call, each request as it was sent.
    pub fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }
}

pub fn header<'r>(request: &'r str, name: &str) -> Option<&'r str> {
    let mut headers = request.lines().filter_map(|line| line.split_once(": "));
    headers.find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value)
}

fn read_request(stream: impl Read) -> io::Result<String> {
    let mut reader = BufReader::new(stream);
    let mut request = String::new();
    while reader.read_line(&mut request)? > "\r\n".len() {}
    let length = header(&request, "content-length").and_then(|length| length.parse().ok());
    reader.take(length.unwrap_or(0)).read_to_string(&mut request)?;
    Ok(request)
}
