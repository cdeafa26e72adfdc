//! Sockets, connections and shutdown. One thread does all network I/O.

use super::Settings;
use crate::service::sidecar::Sidecar;
use anyhow::{Context, Result, ensure};
use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::os::unix::fs::FileTypeExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, UnixListener};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Semaphore;

/// Connections past the limit that are still told so. Any further one is closed at once.
const OVERFLOW_CONNECTIONS: usize = 128;
const OVERFLOW_TIME: Duration = Duration::from_secs(2);
const SHUTDOWN_TIME: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub enum Address {
    Tcp(SocketAddr),
    Unix(PathBuf),
}

impl Address {
    pub fn parse(text: &str) -> Result<Self> {
        if let Some(path) = text.strip_prefix("unix://").or(text.strip_prefix("unix:")) {
            return Ok(Self::Unix(path.into()));
        }
        if text.contains('/') && !text.contains("://") {
            return Ok(Self::Unix(text.into()));
        }
        let text = if text.starts_with(':') { &format!("0.0.0.0{text}") } else { text };
        // With `localhost`, clients mostly try IPv4.
        let address = text.to_socket_addrs().ok().and_then(|found| found.min_by_key(SocketAddr::is_ipv6));
        address.map(Self::Tcp).context("expected HOST:PORT or unix:PATH")
    }

    pub fn is_local(&self) -> bool {
        match self {
            Self::Tcp(address) => address.ip().to_canonical().is_loopback(),
            Self::Unix(_) => true,
        }
    }
}

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

enum Listener {
    Tcp(TcpListener),
    Unix(UnixListener, PathBuf),
}

impl Listener {
    async fn bind(address: &Address) -> Result<(Self, String)> {
        match address {
            Address::Tcp(address) => {
                let listener =
                    TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
                let bound = listener.local_addr()?.to_string();
                Ok((Self::Tcp(listener), bound))
            }
            Address::Unix(path) => {
                let name = format!("unix:{}", path.display());
                // A server that was killed leaves its socket behind.
                if path.symlink_metadata().is_ok_and(|file| file.file_type().is_socket()) {
                    ensure!(std::os::unix::net::UnixStream::connect(path).is_err(), "another server listens on {name}");
                    std::fs::remove_file(path)?;
                }
                let listener = UnixListener::bind(path).with_context(|| format!("cannot listen on {name}"))?;
                Ok((Self::Unix(listener, path.clone()), name))
            }
        }
    }

    async fn accept(&self) -> io::Result<Box<dyn Stream>> {
        Ok(match self {
            Self::Tcp(listener) => {
                let (stream, _) = listener.accept().await?;
                stream.set_nodelay(true)?;
                Box::new(stream)
            }
            Self::Unix(listener, _) => Box::new(listener.accept().await?.0),
        })
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        if let Self::Unix(_, path) = self {
            let _ = std::fs::remove_file(path);
        }
    }
}

/// Serves until SIGTERM or SIGINT, then finishes the calls under way.
pub fn serve(sidecar: Arc<Sidecar>, address: &Address, settings: &Settings) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(accept_all(super::router(sidecar, settings), address, settings));
    runtime.shutdown_timeout(Duration::from_secs(1));
    result
}

async fn accept_all(router: Router, address: &Address, settings: &Settings) -> Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let (listener, bound) = Listener::bind(address).await?;
    tracing::info!(address = bound, "listening");

    let tier = |router: Router, places, timeout, keep_alive| {
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(timeout).keep_alive(keep_alive).half_close(true);
        (Arc::new(Semaphore::new(places)), http, router)
    };
    let tiers = [
        tier(router, settings.max_connections, settings.read_timeout, true),
        tier(super::overflow_router(), OVERFLOW_CONNECTIONS, OVERFLOW_TIME, false),
    ];
    let shutdown = GracefulShutdown::new();
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            _ = terminate.recv() => break,
            _ = interrupt.recv() => break,
        };
        let stream = match accepted {
            Ok(stream) => stream,
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(50)).await;
                continue;
            }
        };
        if let Some((place, (_, http, router))) =
            tiers.iter().find_map(|it| Some((it.0.clone().try_acquire_owned().ok()?, it)))
        {
            let connection =
                shutdown.watch(http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(router.clone())));
            tokio::spawn(async move { (connection.await, place).0 });
        }
    }
    drop(listener);
    tracing::info!("shutting down");
    if tokio::time::timeout(SHUTDOWN_TIME, shutdown.shutdown()).await.is_err() {
        tracing::warn!("closing connections that did not finish in time");
    }
    Ok(())
}
