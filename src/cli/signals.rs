//! The first SIGTERM or SIGINT drains; the second aborts.

use tokio::signal::unix::{SignalKind, signal};

use crate::cluster::Stop;

pub fn listen() -> std::io::Result<Stop> {
    let stop = Stop::default();
    let requester = stop.clone();
    super::aside::spawn(|| {
        let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        Ok(async move {
            loop {
                tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
                if requester.is_requested() {
                    tracing::error!("aborted by a second signal");
                    std::process::exit(super::Exit::CouldNotRun as i32);
                }
                tracing::warn!("stopping: finishing what is under way; a second signal aborts");
                requester.request();
            }
        })
    })?;
    Ok(stop)
}
