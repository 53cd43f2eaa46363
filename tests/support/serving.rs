//! A running `gleaner serve`.

use super::monitoring::Metrics;
use super::process::wait_until;
use super::runner::{Gleaner, Output, Running};
use super::web::http_get;

pub struct Serving {
    pub process: Running,
    address: String,
}

impl Serving {
    #[track_caller]
    pub fn start(serve: Gleaner) -> Self {
        Self::try_start(serve).unwrap_or_else(|output| panic!("gleaner did not serve: {output}"))
    }

    /// Waits until it listens, on loopback. The error is what it printed if it exited instead.
    pub fn try_start(serve: Gleaner) -> Result<Self, Box<Output>> {
        let mut process = serve.arg("--listen=127.0.0.1:0").spawn();
        wait_until("gleaner listens or exits", || logged(&process, "address").is_some() || !process.is_running());
        match logged(&process, "address") {
            Some(address) => Ok(Self { process, address }),
            None => Err(process.wait().into()),
        }
    }

    pub fn get(&self, path: &str) -> (u16, String) {
        http_get(&self.address, path).unwrap_or_else(|| panic!("no answer:\n{}", self.process.stderr()))
    }

    pub fn metrics(&self) -> Metrics {
        Metrics::parse(&self.get("/metrics").1)
    }

    #[track_caller]
    pub fn await_metric(&self, selector: &str, value: f64) {
        wait_until(&format!("{selector} is {value}"), || self.metrics().sum(selector) == Some(value));
    }

    /// The first value that it logs for this field.
    #[track_caller]
    pub fn await_logged(&self, field: &str) -> String {
        wait_until(&format!("{field} is logged"), || logged(&self.process, field).is_some());
        logged(&self.process, field).unwrap()
    }
}

/// In either log format.
fn logged(process: &Running, field: &str) -> Option<String> {
    let log = process.stderr();
    let (_, rest) = log.split_once(&format!(" {field}=")).or(log.split_once(&format!(r#""{field}":""#)))?;
    Some(rest.split_once(['"', ' ', '\n'])?.0.to_owned())
}
