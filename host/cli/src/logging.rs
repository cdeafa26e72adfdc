//! The server's log: one JSON object a line, on standard error. Writing a line never blocks.

use serde_json::{Map, Value};
use std::io::{self, Write};
use std::sync::{Arc, mpsc};
use std::time::Duration;
use tracing_appender::non_blocking::{ErrorCounter, NonBlocking, NonBlockingBuilder, WorkerGuard};

/// Lines that may wait for a reader. Further ones are dropped and counted.
const MAX_WAITING_LINES: usize = 1024;
/// Longer text in a field is cut short.
const MAX_FIELD_BYTES: usize = 4096;
const FLUSH_TIMEOUT: Duration = Duration::from_millis(1500);

/// Dropping it writes out the lines that wait, if anybody reads them.
pub struct Log {
    guard: Option<WorkerGuard>,
    dropped: ErrorCounter,
}

/// Sends this process's `tracing` events to standard error.
///
/// # Panics
/// If the process already has a subscriber.
#[must_use]
pub fn start() -> Log {
    let (queue, guard) = NonBlockingBuilder::default().buffered_lines_limit(MAX_WAITING_LINES).finish(io::stderr());
    let dropped = queue.error_counter();
    tracing_subscriber::fmt()
        .json()
        .flatten_event(true)
        .with_target(false)
        .log_internal_errors(false)
        .with_writer(move || SafeLines(queue.clone()))
        .init();
    Log { guard: Some(guard), dropped }
}

impl Log {
    /// Tells how many lines have found the queue full so far.
    pub fn dropped_lines(&self) -> Arc<dyn Fn() -> u64 + Send + Sync> {
        let dropped = self.dropped.clone();
        Arc::new(move || dropped.dropped_lines() as u64)
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        // With a full queue the guard complains on standard output, which may be the same stalled pipe.
        let guard = self.guard.take();
        let (flushed, wait) = mpsc::channel();
        let _ = std::thread::Builder::new().spawn(move || {
            drop(guard);
            flushed.send(())
        });
        let _ = wait.recv_timeout(FLUSH_TIMEOUT);
    }
}

/// Bounds and escapes the names and messages that callers and plugins chose. Each write is one whole line.
struct SafeLines(NonBlocking);

impl Write for SafeLines {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let mut fields: Map<String, Value> = serde_json::from_slice(line)?;
        for field in fields.values_mut() {
            if let Value::String(text) = field
                && text.len() > MAX_FIELD_BYTES
            {
                text.truncate(text.floor_char_boundary(MAX_FIELD_BYTES));
                text.push('…');
            }
        }
        let safe = rollgate_model::printable_json(&Value::Object(fields).to_string()) + "\n";
        self.0.write_all(safe.as_bytes())?;
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
