//! Logs and the progress bar, which share standard error.

use std::{
    io::{self, IsTerminal, Write},
    sync::Mutex,
};

use indicatif::{ProgressBar, ProgressStyle};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::{filter::Targets, fmt, prelude::*};

use crate::{model::text::printable, report::Report};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

static BAR: Mutex<Option<ProgressBar>> = Mutex::new(None);

pub fn start(format: Format) {
    let level =
        std::env::var("GLEANER_LOG").ok().filter(|level| !level.is_empty()).and_then(|level| level.parse().ok());
    // The libraries stay silent at every level: some of them log whole replies, which may hold Secrets.
    let targets = Targets::new()
        .with_target("gleaner", level.unwrap_or(LevelFilter::INFO))
        .with_target("audit", LevelFilter::INFO);
    let layer = fmt::layer().with_writer(|| AboveBar).with_ansi(false).log_internal_errors(false);
    let layer = match format {
        Format::Text => layer.boxed(),
        Format::Json => layer.json().flatten_event(true).boxed(),
    };
    tracing_subscriber::registry().with(layer.with_filter(targets)).init();
    // A panic's own message could quote an object.
    std::panic::set_hook(Box::new(|panic| {
        tracing::error!(at = panic.location().map(ToString::to_string), "internal error")
    }));
}

pub fn remarks(report: &Report) {
    report.problems.iter().for_each(|problem| tracing::warn!("{}", printable(problem)));
    report.plan.refusal.iter().for_each(|refusal| tracing::error!("{refusal}"));
}

/// Shown on a terminal, for as long as it lives.
pub struct Progress(ProgressBar);

impl Progress {
    pub fn spinner(message: &'static str) -> Self {
        Self::show(ProgressBar::new_spinner().with_message(message))
    }

    pub fn bar(length: usize) -> Self {
        let style =
            ProgressStyle::with_template("deleting {wide_bar} {pos}/{len}, {eta} left").expect("the template is valid");
        Self::show(ProgressBar::new(length as u64).with_style(style))
    }

    fn show(bar: ProgressBar) -> Self {
        if io::stderr().is_terminal() {
            bar.enable_steady_tick(std::time::Duration::from_millis(100));
            BAR.lock().iter_mut().for_each(|shown| **shown = Some(bar.clone()));
        }
        Self(bar)
    }

    pub fn advance(&self) {
        self.0.inc(1);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.finish_and_clear();
        BAR.lock().iter_mut().for_each(|shown| **shown = None);
    }
}

struct AboveBar;

impl Write for AboveBar {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        match BAR.lock().ok().and_then(|shown| shown.clone()) {
            Some(bar) => bar.suspend(|| io::stderr().write(line)),
            None => io::stderr().write(line),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
