use std::{
    convert::Infallible,
    net::SocketAddr,
    sync::{Arc, Mutex},
    time::Duration,
};

use anyhow::{Context, bail};
use chrono::{DateTime, Utc};
use chrono_tz::Tz;
use http::{HeaderValue, Request, Response, StatusCode, header};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::TcpListener;

use super::{
    Exit, aside,
    run::{Run, RunFlags},
    schedule::Schedule,
    signals,
    telemetry::Telemetry,
};
use crate::{
    cluster::Stop,
    inventory::documents::InputError,
    model::text,
    report::{Format, export},
};

/// Run on a schedule, and serve /metrics, /healthz and /readyz
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  gleaner serve --schedule '17 * * * *' --time-zone Europe/Berlin --policy policy.yaml --yes")]
pub struct Args {
    /// When to run, exactly as in a CronJob
    #[arg(long, value_name = "CRON")]
    schedule: Schedule,
    /// The schedule's time zone
    #[arg(long, value_name = "ZONE", default_value = "UTC")]
    time_zone: Tz,
    /// The address to serve on; `:PORT` is every interface
    #[arg(long, value_name = "ADDRESS", default_value = "0.0.0.0:9090", value_parser = address)]
    listen: SocketAddr,
    /// Also run once at the start
    #[arg(long)]
    run_on_start: bool,
    /// Print each run's result in this form [default: only log it]
    #[arg(short, long, value_enum, value_name = "FORMAT")]
    output: Option<Format>,
    #[command(flatten)]
    flags: RunFlags,
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let host = if text.starts_with(':') { "0.0.0.0" } else { "" };
    format!("{host}{text}").parse().map_err(|_| "write an IP address and a port, as in 127.0.0.1:9090")
}

pub async fn main(args: Args) -> anyhow::Result<Exit> {
    if !args.flags.yes && args.flags.dry_run.is_none() {
        bail!(InputError("`serve` cannot ask: pass --yes to delete, or --dry-run to look".into()));
    }
    args.flags.planning.policy.load()?;
    let mut telemetry = Telemetry::new(&args.flags.metrics, args.flags.dry_run.is_some())?;
    let run = Run { flags: &args.flags, stop: signals::listen()?, output: args.output, saved_plan: None, asks: false };
    let listen = || {
        let listener = std::net::TcpListener::bind(args.listen)?;
        listener.set_nonblocking(true)?;
        tracing::info!(address = %listener.local_addr()?, "listening");
        Ok(answer(TcpListener::from_std(listener)?, telemetry.page.clone(), run.stop.clone()))
    };
    aside::spawn(listen).with_context(|| format!("cannot listen on {}; choose another --listen", args.listen))?;

    let mut is_due = args.run_on_start;
    loop {
        // A run is awaited before the next time is chosen, so runs never overlap, and missed times are dropped.
        if is_due && let Err(error) = run.once(&mut telemetry).await {
            tracing::error!("{}", text::printable(&format!("{error:#}")));
        }
        let next = args.schedule.after(Utc::now().with_timezone(&args.time_zone));
        tracing::info!(at = %next.map_or("never".into(), |next| next.to_rfc3339()), "next run");
        tokio::select! { biased; () = run.stop.requested() => return Ok(Exit::Done), () = sleep_until(next) => is_due = true }
    }
}

/// By the wall clock, which can be set, and which goes on while a machine sleeps.
async fn sleep_until(time: Option<DateTime<Tz>>) {
    let Some(time) = time else { return std::future::pending().await };
    while let Ok(left) = (time.to_utc() - Utc::now()).to_std() {
        tokio::time::sleep(left.clamp(Duration::from_millis(1), Duration::from_secs(10))).await;
    }
}

async fn answer(listener: TcpListener, page: Arc<Mutex<String>>, stop: Stop) {
    let respond = move |request: Request<Incoming>| {
        let (status, body) = match request.uri().path() {
            "/metrics" => (StatusCode::OK, page.lock().map(|page| page.clone()).unwrap_or_default()),
            "/readyz" if stop.is_requested() => (StatusCode::SERVICE_UNAVAILABLE, "stopping\n".into()),
            "/healthz" | "/readyz" => (StatusCode::OK, "ok\n".into()),
            _ => (StatusCode::NOT_FOUND, "see /metrics, /healthz or /readyz\n".into()),
        };
        let mut response = Response::new(body);
        *response.status_mut() = status;
        response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(export::CONTENT_TYPE));
        std::future::ready(Ok::<_, Infallible>(response))
    };
    loop {
        match listener.accept().await {
            Ok((stream, _)) => {
                tokio::spawn(
                    http1::Builder::new()
                        .timer(TokioTimer::new())
                        .serve_connection(TokioIo::new(stream), service_fn(respond.clone())),
                );
            }
            Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
        }
    }
}
