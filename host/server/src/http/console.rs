//! A second socket, on which an engineer reaches a server that runs as a controller's child.
//!
//! Only its parent has such a server's token, and its store may be in memory. So on Linux it also listens on an
//! abstract socket that can be found by its name. It has no route that decides, and it answers only root and the
//! server's own user, from inside the server's own container.

use super::address::Address;
use super::connection::Accepted;
use anyhow::{Context, Result, bail};
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::time::Duration;
use tokio::net::{UnixListener, UnixStream};

const NAME_PREFIX: &str = "rollgate-console-";
/// Lists the Unix sockets of this network namespace, each with its name last.
const SOCKET_TABLE: &str = "/proc/net/unix";

pub(super) struct Console {
    listener: UnixListener,
    /// The server's own.
    user: u32,
}

impl Console {
    /// None on a system that has no abstract sockets.
    pub fn open() -> io::Result<Option<Self>> {
        if !cfg!(target_os = "linux") {
            return Ok(None);
        }
        // Containers that share a network may have the same process ids.
        let name = format!("{NAME_PREFIX}{}-{:08x}", std::process::id(), RandomState::new().hash_one(()) as u32);
        let listener = UnixListener::bind(format!("\0{name}"))?;
        let user = UnixStream::pair()?.0.peer_cred()?.uid();
        tracing::info!(address = Address::Abstract(name).to_string(), "the console is open");
        Ok(Some(Self { listener, user }))
    }

    /// Hangs up on anybody who may not use it.
    pub async fn accept(&self) -> io::Result<Accepted> {
        loop {
            let (stream, _) = self.listener.accept().await?;
            let peer = stream.peer_cred()?;
            // The kernel gives 0 as the id of a process that this one cannot see, as in another container.
            let is_in_container = peer.pid().is_some_and(|pid| pid != 0);
            if is_in_container && [0, self.user].contains(&peer.uid()) {
                return Ok(Accepted { stream: Box::new(stream), round_trip: Duration::ZERO });
            }
            tracing::warn!(user = peer.uid(), "the console refused another user or another container");
        }
    }
}

/// The address of the one console that is open here. It connects to none.
///
/// # Errors
/// If there is none, or there are several.
pub fn find() -> Result<Address> {
    let table = std::fs::read(SOCKET_TABLE).with_context(|| format!("cannot read {SOCKET_TABLE}"))?;
    let table = String::from_utf8_lossy(&table);
    let names = table.lines().filter_map(|line| line.rsplit(' ').next()?.strip_prefix('@'));
    // Each connection to a console is listed under its name too.
    let mut consoles: Vec<&str> = names.filter(|name| name.starts_with(NAME_PREFIX)).collect();
    consoles.sort_unstable();
    consoles.dedup();
    match consoles[..] {
        [name] => Ok(Address::Abstract(name.into())),
        [] => bail!("no Rollgate runs as a child here; run this in the controller's container"),
        _ => bail!("several children run here; give --server one of unix:@{}", consoles.join(", unix:@")),
    }
}
