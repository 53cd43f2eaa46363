//! Chooses a cluster and connects to it.

use std::{env, error::Error, net::IpAddr, path::PathBuf};

use anyhow::{Context, anyhow, bail};
use http::{HeaderValue, header::USER_AGENT};
use hyper_util::{client::legacy::connect::HttpConnector, rt::TokioExecutor};
use kube::{
    Client, Config,
    client::{AuthError, ConfigExt},
    config::{KubeConfigOptions, Kubeconfig, KubeconfigError},
};
use serde::{Deserialize, Serialize};
use tower::{BoxError, ServiceBuilder};

/// Which cluster, and as whom.
#[derive(clap::Args, Default, Clone)]
#[command(next_help_heading = "Cluster")]
pub struct Target {
    /// The kubeconfig file [default: $KUBECONFIG, ~/.kube/config, or the pod's service account]
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig context
    #[arg(long, value_name = "NAME")]
    pub context: Option<String>,
    /// The user to impersonate
    #[arg(long = "as", value_name = "USER")]
    pub user: Option<String>,
}

/// A cluster, as a plan records it.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Identity {
    pub name: String,
    pub server: String,
    /// The uid of `kube-system`, where that can be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
}

impl Identity {
    pub fn is_same_cluster(&self, other: &Self) -> bool {
        if self.id.is_some() && other.id.is_some() { self.id == other.id } else { self.server == other.server }
    }
}

pub(super) struct Connection {
    pub client: Client,
    pub identity: Identity,
    /// The pod's own namespace, when gleaner runs in the cluster.
    pub pod_namespace: Option<String>,
}

impl Target {
    pub(super) async fn connect(&self) -> anyhow::Result<Connection> {
        let (mut config, context) = self.config().await?;
        config.default_retry = false;
        config.headers.push((USER_AGENT, HeaderValue::from_static(concat!("gleaner/", env!("CARGO_PKG_VERSION")))));
        if self.user.is_some() {
            config.auth_info.impersonate = self.user.clone();
        }
        let url = &config.cluster_url;
        let (host, port) =
            (url.host().unwrap_or_default(), url.port().map(|port| format!(":{port}")).unwrap_or_default());
        let server =
            format!("{}://{host}{port}{}", url.scheme_str().unwrap_or("https"), url.path().trim_end_matches('/'));
        let loopback =
            host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
        let pod_namespace = context.is_none().then(|| config.default_namespace.clone());
        let nearby = config.proxy_url.is_none() && (loopback || pod_namespace.is_some());
        let client = if nearby { nearby_client(&config) } else { Client::try_from(config) };
        let client = client.map_err(|error| anyhow!("cannot connect to {server}: {}", describe(&error)))?;
        Ok(Connection {
            client,
            identity: Identity { name: context.unwrap_or("in-cluster".into()), server, id: None },
            pod_namespace,
        })
    }

    /// A kubeconfig that is there but broken is an error. It never sends gleaner to another cluster.
    async fn config(&self) -> anyhow::Result<(Config, Option<String>)> {
        let has_default = env::var_os("KUBECONFIG").is_some_and(|paths| !paths.is_empty())
            || env::home_dir().is_some_and(|home| home.join(".kube/config").exists());
        let file = match &self.kubeconfig {
            Some(path) => Kubeconfig::read_from(path),
            None if has_default || self.context.is_some() => Kubeconfig::read(),
            None if env::var_os("KUBERNETES_SERVICE_HOST").is_some() => {
                return Ok((Config::incluster().context("cannot use the pod's service account")?, None));
            }
            None => {
                bail!("there is no kubeconfig: pass --kubeconfig or set KUBECONFIG, or plan from a file with --from")
            }
        };
        let unusable = |error: KubeconfigError| match error {
            // The parser's own message quotes the file, tokens and all.
            KubeconfigError::Parse(error) => {
                anyhow!(
                    "the kubeconfig is not valid at line {}",
                    error.location().map_or(1, |location| location.line())
                )
            }
            error => anyhow!("cannot use the kubeconfig: {error}; check it with `kubectl config view`"),
        };
        let file = file.map_err(unusable)?;
        let context = self.context.clone().or(file.current_context.clone()).unwrap_or_default();
        let options = KubeConfigOptions { context: self.context.clone(), ..KubeConfigOptions::default() };
        Ok((Config::from_custom_kubeconfig(file, &options).await.map_err(unusable)?, Some(context)))
    }
}

/// On a fast network gzip only costs the server time, and Nagle's algorithm costs 45 ms on each new connection.
fn nearby_client(config: &Config) -> kube::Result<Client> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    let http = hyper_util::client::legacy::Client::builder(TokioExecutor::new())
        .build(config.rustls_https_connector_with_connector(tcp)?);
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(http);
    Ok(Client::new(service, &config.default_namespace))
}

/// An error without a credential plugin's standard output, which may hold a token.
pub(super) fn describe(error: &kube::Error) -> String {
    let mut chain = std::iter::successors(Some(error as &dyn Error), |error| (*error).source());
    match chain.find_map(|error| error.downcast_ref()) {
        Some(AuthError::AuthExecRun { out, .. }) => {
            format!("the credential plugin failed ({}): {}", out.status, String::from_utf8_lossy(&out.stderr).trim())
        }
        Some(AuthError::AuthExecParse(_) | AuthError::AuthExec(_)) => {
            "the credential plugin did not print a credential".into()
        }
        Some(error) => error.to_string(),
        None => root_cause(error),
    }
}

/// The innermost cause: the outer layers of a network error say nothing that helps.
pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| (*error).source()).last().map(ToString::to_string).unwrap_or_default()
}
