//! Where a server listens, and the socket that it listens on.

use super::connection::Accepted;
use anyhow::{Context, Result, ensure};
use std::net::{SocketAddr, ToSocketAddrs};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fmt, io};
use tokio::net::{TcpListener, UnixListener};

const LOOPBACK_ROUND_TRIP: Duration = Duration::from_millis(10);
const NETWORK_ROUND_TRIP: Duration = Duration::from_millis(250);

/// The value of `--listen`.
#[derive(Clone, Debug)]
pub enum Address {
    /// `HOST:PORT`.
    Tcp(SocketAddr),
    /// `unix:PATH`.
    Unix(PathBuf),
    /// `unix:@NAME`: a Unix socket with no file, on Linux.
    Abstract(String),
}

impl Address {
    /// Reads `HOST:PORT`, `:PORT`, `unix:PATH`, `unix:@NAME` or a bare path.
    ///
    /// # Errors
    /// If the text is none of these, or the host has no address.
    pub fn parse(text: &str) -> Result<Self> {
        if let Some(name) = text.strip_prefix("unix:@").filter(|_| cfg!(target_os = "linux")) {
            return Ok(Self::Abstract(name.into()));
        }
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

    /// Whether only this machine can connect.
    pub fn is_local(&self) -> bool {
        match self {
            Self::Tcp(address) => is_loopback(address),
            Self::Unix(_) | Self::Abstract(_) => true,
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Tcp(address) => write!(formatter, "{address}"),
            Self::Unix(path) => write!(formatter, "unix:{}", path.display()),
            Self::Abstract(name) => write!(formatter, "unix:@{name}"),
        }
    }
}

fn is_loopback(address: &SocketAddr) -> bool {
    address.ip().to_canonical().is_loopback()
}

/// Dropping it removes the file of a Unix socket.
pub(super) enum Listener {
    Tcp(TcpListener),
    Unix { listener: UnixListener, address: Address },
}

impl Listener {
    pub async fn bind(address: &Address) -> Result<Self> {
        match address {
            Address::Tcp(address) => Ok(Self::Tcp(TcpListener::bind(address).await?)),
            Address::Unix(path) => {
                remove_dead_socket(path)?;
                Ok(Self::Unix { listener: UnixListener::bind(path)?, address: address.clone() })
            }
            Address::Abstract(name) => {
                Ok(Self::Unix { listener: UnixListener::bind(format!("\0{name}"))?, address: address.clone() })
            }
        }
    }

    /// With the port that the system chose, if it was asked to.
    pub fn address(&self) -> io::Result<Address> {
        match self {
            Self::Tcp(listener) => listener.local_addr().map(Address::Tcp),
            Self::Unix { address, .. } => Ok(address.clone()),
        }
    }

    pub async fn accept(&self) -> io::Result<Accepted> {
        match self {
            Self::Tcp(listener) => {
                let (stream, peer) = listener.accept().await?;
                stream.set_nodelay(true)?;
                let round_trip = if is_loopback(&peer) { LOOPBACK_ROUND_TRIP } else { NETWORK_ROUND_TRIP };
                Ok(Accepted { stream: Box::new(stream), round_trip })
            }
            Self::Unix { listener, .. } => {
                let (stream, _) = listener.accept().await?;
                Ok(Accepted { stream: Box::new(stream), round_trip: Duration::ZERO })
            }
        }
    }
}

/// A server that was killed leaves its socket behind.
fn remove_dead_socket(path: &Path) -> Result<()> {
    if path.symlink_metadata().is_ok_and(|file| file.file_type().is_socket()) {
        ensure!(std::os::unix::net::UnixStream::connect(path).is_err(), "another server listens there");
        std::fs::remove_file(path)?;
    }
    Ok(())
}

impl Drop for Listener {
    fn drop(&mut self) {
        if let Self::Unix { address: Address::Unix(path), .. } = self {
            let _ = std::fs::remove_file(path);
        }
    }
}
