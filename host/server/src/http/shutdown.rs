//! SIGTERM and SIGINT, from a server's first moment. The kernel gives PID 1, as in a container, no default for them.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::oneshot;

/// Watches for the request to stop. Until the server listens, that request ends the process at once:
/// no call is under way, and every write to the store is a transaction.
#[derive(Debug)]
pub struct Shutdown {
    listening: Arc<AtomicBool>,
    requested: oneshot::Receiver<()>,
}

impl Shutdown {
    /// Starts to watch.
    ///
    /// # Errors
    /// If the system has no thread or file descriptor to spare.
    pub fn watch() -> io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
        let entered = runtime.enter();
        let mut terminate = signal(SignalKind::terminate())?;
        let mut interrupt = signal(SignalKind::interrupt())?;
        drop(entered);

        let (request, requested) = oneshot::channel();
        let shutdown = Self { listening: Arc::default(), requested };
        let listening = shutdown.listening.clone();
        std::thread::Builder::new().name("shutdown".into()).spawn(move || {
            runtime.block_on(async {
                tokio::select! {
                    _ = terminate.recv() => {}
                    _ = interrupt.recv() => {}
                }
            });
            if !listening.load(Ordering::SeqCst) {
                std::process::exit(0);
            }
            let _ = request.send(());
        })?;
        Ok(shutdown)
    }

    /// From now on the request completes the returned future, and the caller must stop by itself.
    pub(super) fn take_over(self) -> oneshot::Receiver<()> {
        self.listening.store(true, Ordering::SeqCst);
        self.requested
    }
}
