//! The least that any client must do: bare requests, 32 at once, whose answers are thrown away.

use std::path::Path;
use std::time::Instant;

use anyhow::{Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use http::{Request, StatusCode};
use http_body_util::BodyExt;
use kube::config::{KubeConfigOptions, Kubeconfig};
use tokio::runtime::Runtime;

use crate::report::Sample;
use crate::support::{Api, json};

const AT_ONCE: usize = 32;
const METADATA: &str = "application/vnd.kubernetes.protobuf;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";

/// Deletes the objects at these paths, with no check before or after.
pub fn delete(kubeconfig: &Path, paths: &[String]) -> Result<Sample> {
    let options = json!({"propagationPolicy": "Background"}).to_string();
    let request =
        |path| Request::delete(path).header("content-type", "application/json").body(options.clone().into_bytes());
    let requests = paths.iter().map(request).collect::<Result<_, _>>()?;
    send(kubeconfig, requests)
}

/// Lists the metadata of each collection, unpaged and as protobuf: the server's cheapest form.
pub fn scan(kubeconfig: &Path, collections: &[String]) -> Result<Sample> {
    let request = |path| Request::get(path).header("accept", METADATA).body(vec![]);
    let requests = collections.iter().map(request).collect::<Result<_, _>>()?;
    send(kubeconfig, requests)
}

/// The path of every kind that can be listed and deleted, Events aside.
pub fn collections(api: &Api) -> Vec<String> {
    let groups = api.send("GET", "/apis", None);
    let groups = groups["groups"].as_array().into_iter().flatten();
    let roots = groups
        .filter_map(|group| group["preferredVersion"]["groupVersion"].as_str())
        .map(|version| format!("/apis/{version}"));
    let mut paths = Vec::new();
    for root in roots.chain(["/api/v1".into()]) {
        let list = api.send("GET", &root, None);
        for resource in list["resources"].as_array().into_iter().flatten() {
            let verbs = resource["verbs"].as_array();
            let can = |verb: &str| verbs.is_some_and(|all| all.contains(&json!(verb)));
            let name = resource["name"].as_str().unwrap_or_default();
            if can("list") && can("delete") && name != "events" {
                paths.push(format!("{root}/{name}"));
            }
        }
    }
    paths
}

fn send(kubeconfig: &Path, requests: Vec<Request<Vec<u8>>>) -> Result<Sample> {
    Runtime::new()?.block_on(async {
        let file = Kubeconfig::read_from(kubeconfig)?;
        let options = KubeConfigOptions::default();
        let mut config = kube::Config::from_custom_kubeconfig(file, &options).await?;
        config.proxy_url = None;
        config.disable_compression = true;
        let client = kube::Client::try_from(config)?;

        let start = Instant::now();
        stream::iter(requests)
            .map(Ok)
            .try_for_each_concurrent(AT_ONCE, |request| discard_answer(&client, request))
            .await?;
        Ok(Sample::of_seconds(start.elapsed().as_secs_f64()))
    })
}

async fn discard_answer(client: &kube::Client, request: Request<Vec<u8>>) -> Result<()> {
    let uri = request.uri().clone();
    let response = client.send(request.map(Into::into)).await?;
    let status = response.status();
    ensure!(status == StatusCode::OK, "{uri} gave {status}");
    let mut body = response.into_body();
    while body.frame().await.transpose()?.is_some() {}
    Ok(())
}
