//! Writes to the journal behind the caller's back, in batches. What cannot be written is counted.

use super::backlog::Backlog;
use crate::store::{Entry, Store, lock};
use prometheus_client::metrics::counter::Counter;
use std::sync::Mutex;

pub struct Recorder {
    backlog: Backlog<Entry>,
    /// So that the last flush, at shutdown, waits for one that is under way.
    flushing: Mutex<()>,
    pub dropped: Counter,
}

impl Recorder {
    pub fn new(dropped: Counter) -> Self {
        Self { backlog: Backlog::new(32 << 20), flushing: Mutex::new(()), dropped }
    }

    pub fn record(&self, entry: Entry) {
        let bytes = size_of::<Entry>() + entry.snapshot.len() + entry.answer.len();
        if !self.backlog.push(entry, bytes) {
            self.dropped.inc();
        }
    }

    pub fn flush(&self, store: &Store) {
        let _alone = lock(&self.flushing);
        let entries = self.backlog.take();
        let mut written = 0;
        // Transactions of bounded length let an `apply` come between.
        for batch in entries.chunks(1024) {
            match store.record(batch) {
                Ok(left_out) => written += batch.len() - left_out,
                Err(error) => {
                    tracing::warn!(%error, "cannot record calls");
                    break;
                }
            }
        }
        self.dropped.inc_by((entries.len() - written) as u64);
    }
}
