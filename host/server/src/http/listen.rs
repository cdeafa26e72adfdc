//! Accepts connections and serves them. One thread does all network I/O.

pub use super::address::Address;

use super::address::Listener;
use super::connection::{Accepted, Connection};
use super::console::Console;
use super::routes;
use super::server::Settings;
use super::shutdown::Shutdown;
use crate::service::sidecar::Sidecar;
use anyhow::{Context, Result};
use axum::Router;
use axum::http::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use rollgate::json::Kind;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// Connections past the limit that are still told so. Any further one is closed at once.
const OVERFLOW_CONNECTIONS: usize = 128;
const OVERFLOW_TIMEOUT: Duration = Duration::from_secs(2);
const CONSOLE_CONNECTIONS: usize = 16;
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(10);
/// After a failure to accept, which mostly means that the process is out of file descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

/// Serves until `shutdown` is asked for, then finishes the calls under way.
///
/// # Errors
/// If the address cannot be listened on.
pub fn serve(sidecar: Arc<Sidecar>, address: &Address, settings: &Settings, shutdown: Shutdown) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(accept_all(sidecar, address, settings, shutdown));
    runtime.shutdown_timeout(Duration::from_secs(1));
    result
}

async fn accept_all(sidecar: Arc<Sidecar>, address: &Address, settings: &Settings, shutdown: Shutdown) -> Result<()> {
    let mut shutdown = std::pin::pin!(shutdown.take_over());
    let listener = Listener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
    if settings.console
        && let Some(console) = Console::open().context("cannot open the console")?
    {
        let tier =
            Tier::new(routes::console_router(sidecar.clone(), settings), CONSOLE_CONNECTIONS, settings.read_timeout);
        tokio::spawn(serve_console(console, tier, sidecar.clone()));
    }
    tracing::info!(address = listener.address()?.to_string(), "listening");

    let regular = Tier::new(routes::router(sidecar.clone(), settings), settings.max_connections, settings.read_timeout);
    let mut overflow = Tier::new(routes::overflow_router(sidecar.clone()), OVERFLOW_CONNECTIONS, OVERFLOW_TIMEOUT);
    overflow.http.keep_alive(false);
    let open_connections = GracefulShutdown::new();
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            () = &mut shutdown => break,
        };
        match accepted {
            Ok(accepted) => match regular.place().or_else(|| overflow.place()) {
                Some(place) => place.serve(accepted, sidecar.clone(), &open_connections),
                None => sidecar.metrics.refused("", Kind::Unavailable),
            },
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(ACCEPT_PAUSE).await;
            }
        }
    }
    drop(listener);
    tracing::info!("shutting down");
    if tokio::time::timeout(SHUTDOWN_TIMEOUT, open_connections.shutdown()).await.is_err() {
        tracing::warn!("closing connections that did not finish in time");
    }
    Ok(())
}

/// Runs until the server ends, which does not wait for the console's calls.
async fn serve_console(console: Console, tier: Tier, sidecar: Arc<Sidecar>) {
    let open_connections = GracefulShutdown::new();
    loop {
        match console.accept().await {
            Ok(accepted) => {
                if let Some(place) = tier.place() {
                    place.serve(accepted, sidecar.clone(), &open_connections);
                }
            }
            Err(_) => tokio::time::sleep(ACCEPT_PAUSE).await,
        }
    }
}

/// A bounded number of connections that are served alike.
struct Tier {
    router: Router,
    places: Arc<Semaphore>,
    http: http1::Builder,
    /// For a request's headers to arrive, and for its answer to be read.
    timeout: Duration,
}

/// Room for one connection in a tier.
struct Place<'a> {
    tier: &'a Tier,
    permit: OwnedSemaphorePermit,
}

impl Tier {
    fn new(router: Router, connections: usize, timeout: Duration) -> Self {
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(timeout).half_close(true);
        Self { router, places: Arc::new(Semaphore::new(connections)), http, timeout }
    }

    fn place(&self) -> Option<Place<'_>> {
        let permit = self.places.clone().try_acquire_owned().ok()?;
        Some(Place { tier: self, permit })
    }
}

impl Place<'_> {
    fn serve(self, accepted: Accepted, sidecar: Arc<Sidecar>, open_connections: &GracefulShutdown) {
        let Self { tier, permit } = self;
        let connection = Connection::new(accepted, tier.timeout);
        let caller = connection.caller();
        let router = TowerToHyperService::new(tier.router.clone());
        let service = service_fn(move |mut request: Request<Incoming>| {
            request.extensions_mut().insert(caller.clone());
            let (uri, sidecar) = (request.uri().clone(), sidecar.clone());
            let response = router.call(request);
            async move { response.await.inspect(|response| routes::count_error(&sidecar, &uri, response)) }
        });
        let served = open_connections.watch(tier.http.serve_connection(TokioIo::new(connection), service));
        tokio::spawn(async move {
            // A connection that breaks or times out is its client's affair.
            let _ = served.await;
            drop(permit);
        });
    }
}
