//! Sends metrics to a text file and to a Pushgateway. In each, a family that is not sent keeps its last value.

use std::{
    fs::{self, Permissions},
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    path::Path,
    str::FromStr,
    time::Duration,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use http::{HeaderValue, Request, Uri, header};
use hyper_rustls::HttpsConnectorBuilder;
use hyper_util::{client::legacy::Client, rt::TokioExecutor};
use percent_encoding::percent_decode_str;

use crate::cluster::root_cause;

pub const CONTENT_TYPE: &str = "text/plain; version=0.0.4";
const TOKEN_VARIABLE: &str = "GLEANER_PUSHGATEWAY_TOKEN";
const JOB_PATH: &str = "/metrics/job/";

/// `new`, and those of gleaner's families in `previous` that it lacks.
pub fn merged(previous: &str, new: &str) -> String {
    const HELP: &str = "# HELP ";
    let name = |family: &str| format!("{HELP}{} ", family.split(' ').next().unwrap_or_default());
    let kept = previous
        .split(HELP)
        .filter(|family| family.starts_with("gleaner_") && family.ends_with('\n') && !new.contains(&name(family)));
    kept.fold(new.to_owned(), |text, family| text + HELP + family)
}

/// Replaces the file at once, so that a collector never reads half of it.
pub fn write_file(path: &Path, text: &str) -> io::Result<()> {
    if path.symlink_metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return fs::write(path, text);
    }
    let directory = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut file = tempfile::Builder::new().permissions(Permissions::from_mode(0o644)).tempfile_in(directory)?;
    file.write_all(text.as_bytes())?;
    file.persist(path).map(drop).map_err(|error| error.error)
}

#[derive(Clone)]
pub struct Pushgateway {
    /// Up to and with the job's name. It holds no credentials.
    job_url: String,
    /// Further labels of the grouping key.
    grouping: String,
    authorization: Option<HeaderValue>,
}

impl FromStr for Pushgateway {
    type Err = &'static str;

    fn from_str(url: &str) -> Result<Self, Self::Err> {
        const INVALID: &str = "--pushgateway takes an http or https URL, such as http://pushgateway:9091";
        let uri: Uri = url.trim().parse().map_err(|_| INVALID)?;
        let (Some(scheme @ ("http" | "https")), Some(authority), false) =
            (uri.scheme_str(), uri.authority(), uri.path().contains("@") && !uri.path().contains("@base64"))
        else {
            return Err(INVALID);
        };
        let (login, host) = authority.as_str().rsplit_once('@').unwrap_or(("", authority.as_str()));
        let path = uri.path().trim_end_matches('/');
        let (prefix, key) = path.split_once(JOB_PATH).unwrap_or((path.trim_end_matches("/metrics"), "gleaner"));
        let (job, grouping) = key.split_at(key.find('/').unwrap_or(key.len()));
        let basic = (!login.is_empty())
            .then(|| format!("Basic {}", BASE64_STANDARD.encode(percent_decode_str(login).collect::<Vec<_>>())));
        let bearer = std::env::var(TOKEN_VARIABLE)
            .ok()
            .filter(|token| !token.trim().is_empty())
            .map(|token| format!("Bearer {}", token.trim()));
        let authorization = basic
            .or(bearer)
            .map(HeaderValue::try_from)
            .transpose()
            .map_err(|_| "GLEANER_PUSHGATEWAY_TOKEN is not a token")?;
        Ok(Self {
            job_url: format!("{scheme}://{host}{prefix}{JOB_PATH}{job}"),
            grouping: grouping.into(),
            authorization,
        })
    }
}

impl Pushgateway {
    /// A POST, since a PUT from a failed run would erase the last success. A dry run has a job of its own.
    pub async fn push(&self, text: &str, dry_run: bool, patience: Duration) -> Result<(), String> {
        let url = format!("{}{}{}", self.job_url, if dry_run { "-dry-run" } else { "" }, self.grouping);
        let sent = tokio::time::timeout(patience, self.post(&url, text))
            .await
            .unwrap_or(Err(format!("no answer in {patience:.0?}")));
        sent.map_err(|why| format!("cannot push metrics to the Pushgateway at {url}: {why}"))
    }

    async fn post(&self, url: &str, text: &str) -> Result<(), String> {
        let mut request = Request::post(url)
            .header(header::CONTENT_TYPE, CONTENT_TYPE)
            .body(text.to_owned())
            .map_err(|error| error.to_string())?;
        request.headers_mut().extend(self.authorization.clone().map(|value| (header::AUTHORIZATION, value)));
        let client = Client::builder(TokioExecutor::new());
        // A machine may have no root certificates, and plain http needs none.
        let response = if url.starts_with("https") {
            #[expect(deprecated, reason = "the Kubernetes client picks its TLS provider in the same way")]
            let tls = HttpsConnectorBuilder::new().with_native_roots().map_err(|error| error.to_string())?;
            client.build(tls.https_only().enable_http1().build()).request(request).await
        } else {
            client.build_http().request(request).await
        };
        let response = response.map_err(|error| root_cause(&error))?;
        if response.status().is_success() { Ok(()) } else { Err(response.status().to_string()) }
    }
}
