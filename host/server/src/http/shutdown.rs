//! The request to stop, from a server's first moment. The kernel gives PID 1, as in a container, no default for
//! SIGTERM or SIGINT.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Notify;

/// Watches for the request to stop. Until the server listens, that request ends the process at once:
/// no call is under way, and every write to the store is a transaction.
#[derive(Debug)]
pub struct Shutdown(Arc<State>);

#[derive(Debug, Default)]
struct State {
    listening: AtomicBool,
    requested: Notify,
}

impl Shutdown {
    /// Starts to watch for SIGTERM and SIGINT.
    ///
    /// # Errors
    /// If the system has no thread or file descriptor to spare.
    pub fn watch() -> io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
        let entered = runtime.enter();
        let mut terminate = signal(SignalKind::terminate())?;
        let mut interrupt = signal(SignalKind::interrupt())?;
        drop(entered);

        let shutdown = Self(Arc::default());
        shutdown.request_after(move || {
            runtime.block_on(async {
                tokio::select! {
                    _ = terminate.recv() => {}
                    _ = interrupt.recv() => {}
                }
            });
        })?;
        Ok(shutdown)
    }

    /// Also stops at the end of a pipe, which comes however the process that holds its other end dies.
    ///
    /// # Errors
    /// If the system has no thread to spare.
    pub fn watch_pipe(&self, mut pipe: impl Read + Send + 'static) -> io::Result<()> {
        self.request_after(move || drop(io::copy(&mut pipe, &mut io::sink())))
    }

    fn request_after(&self, wait: impl FnOnce() + Send + 'static) -> io::Result<()> {
        let state = self.0.clone();
        let watcher = thread::Builder::new().name("shutdown".into()).spawn(move || {
            wait();
            if !state.listening.load(Ordering::SeqCst) {
                std::process::exit(0);
            }
            state.requested.notify_one();
        });
        watcher.map(drop)
    }

    /// From now on the request completes the returned future, and the caller must stop by itself.
    pub(super) fn take_over(self) -> impl Future<Output = ()> {
        self.0.listening.store(true, Ordering::SeqCst);
        async move { self.0.requested.notified().await }
    }
}
