//! A real Pushgateway and Prometheus on loopback, and a reader for their text format.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::net::TcpStream;
use std::path::Path;
use std::process::Command;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::process::{Daemon, Scratch, free_port};
use super::runner::Output;
use super::web::http_get;

type Labels = BTreeMap<String, String>;

/// gleaner's series, without the empty labels that Prometheus ignores.
#[derive(Debug, PartialEq)]
pub struct Metrics(BTreeMap<(String, Labels), f64>);

impl Metrics {
    pub fn parse(text: &str) -> Self {
        let samples = text.lines().filter(|line| line.starts_with("gleaner_")).map(|line| {
            let (series, value) = line.rsplit_once(' ').unwrap();
            (parse_series(series), value.parse().unwrap())
        });
        Self(samples.collect())
    }

    pub fn read(file: &Path) -> Self {
        Self::parse(&fs::read_to_string(file).unwrap())
    }

    /// The sum of the series that match a selector such as `name{label="value"}`, if any does.
    pub fn sum(&self, selector: &str) -> Option<f64> {
        let (wanted_name, wanted) = parse_series(selector);
        let matches = |(name, labels): &(String, Labels)| {
            *name == wanted_name && wanted.iter().all(|(key, value)| labels.get(key) == Some(value))
        };
        let values = self.0.iter().filter(|(series, _)| matches(series));
        values.map(|(_, value)| *value).reduce(|a, b| a + b)
    }

    /// The series of one Pushgateway job, as they were pushed.
    fn of_job(self, job: &str) -> Self {
        let samples = self.0.into_iter().filter_map(|((name, mut labels), value)| {
            (labels.remove("job")? == job).then_some(((name, labels), value))
        });
        Self(samples.collect())
    }
}

fn parse_series(series: &str) -> (String, Labels) {
    let (name, labels) = series.split_once('{').unwrap_or((series, ""));
    let pairs = labels.trim_end_matches('}').split(',').filter_map(|pair| pair.split_once('='));
    let pairs = pairs.map(|(key, value)| (key.to_owned(), value.trim_matches('"').to_owned()));
    (name.to_owned(), pairs.filter(|(_, value)| !value.is_empty()).collect())
}

#[track_caller]
pub fn assert_promtool_accepts(text: &str) {
    let scratch = Scratch::create();
    let file = File::open(scratch.write("metrics", text)).unwrap();
    Output::of(Command::new("promtool").args(["check", "metrics"]).stdin(file)).success();
}

pub struct Pushgateway {
    pub address: String,
    _daemon: Daemon,
    _scratch: Scratch,
}

impl Pushgateway {
    pub fn start() -> Self {
        Self::with_web_config(json!({}))
    }

    /// `config` sets TLS and passwords.
    pub fn with_web_config(config: Value) -> Self {
        let scratch = Scratch::create();
        let address = format!("127.0.0.1:{}", free_port());
        let flags = [
            format!("--web.listen-address={address}"),
            format!("--web.config.file={}", scratch.write("web.yaml", config.to_string()).display()),
            // Debian's build has a default, which tests would share.
            "--persistence.file=".into(),
        ];
        let mut daemon = Daemon::start("prometheus-pushgateway", flags, &scratch.path("log"));
        daemon.await_ready(|| TcpStream::connect(&address).is_ok()).unwrap();
        Self { address, _daemon: daemon, _scratch: scratch }
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// All that it holds of gleaner's, with comments.
    pub fn text(&self) -> String {
        let (_, page) = http_get(&self.address, "/metrics").unwrap();
        page.split_inclusive('\n').filter(|line| line.contains("gleaner_")).collect()
    }

    pub fn metrics(&self, job: &str) -> Metrics {
        Metrics::parse(&self.text()).of_job(job)
    }
}

pub struct Prometheus {
    address: String,
    _daemon: Daemon,
    _scratch: Scratch,
}

impl Prometheus {
    /// It scrapes the gateway and evaluates the rules every second.
    pub fn start(gateway: &Pushgateway, rules: &str) -> Self {
        let scratch = Scratch::create();
        let address = format!("127.0.0.1:{}", free_port());
        let config = json!({
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [scratch.write("rules.yaml", rules)],
            "scrape_configs": [{
                "job_name": "pushgateway", "honor_labels": true,
                "static_configs": [{"targets": [gateway.address]}],
            }],
        });
        let flags = [
            format!("--web.listen-address={address}"),
            format!("--config.file={}", scratch.write("config.yaml", config.to_string()).display()),
            format!("--storage.tsdb.path={}", scratch.path("data").display()),
        ];
        let mut daemon = Daemon::start("prometheus", flags, &scratch.path("log"));
        daemon.await_ready(|| matches!(http_get(&address, "/-/ready"), Some((200, _)))).unwrap();
        Self { address, _daemon: daemon, _scratch: scratch }
    }

    /// The series that an instant query gives.
    #[track_caller]
    pub fn query(&self, query: &str) -> Vec<Value> {
        let path = format!("/api/v1/query?query={}", utf8_percent_encode(query, NON_ALPHANUMERIC));
        let (code, body) = http_get(&self.address, &path).unwrap();
        assert_eq!(code, 200, "{query} gave {body}");
        let mut answer: Value = serde_json::from_str(&body).unwrap();
        serde_json::from_value(answer["data"]["result"].take()).unwrap()
    }

    /// The sorted names of the alerts that fire.
    pub fn firing(&self) -> Vec<String> {
        let alerts = self.query(r#"ALERTS{alertstate="firing"}"#);
        let name = |alert: &Value| alert["metric"]["alertname"].as_str().unwrap().to_owned();
        let mut names: Vec<_> = alerts.iter().map(name).collect();
        names.sort();
        names
    }
}
