//! Writes to the journal behind the caller's back, in batches. What cannot be written is counted.

use super::backlog::Backlog;
use crate::store::{Entry, Store, lock};
use prometheus_client::metrics::counter::Counter;
use std::sync::Mutex;

const BACKLOG_BYTES: usize = 32 << 20;
/// Transactions of bounded length let an `apply` come between.
const BATCH_ENTRIES: usize = 1024;

pub struct Recorder {
    backlog: Backlog<Entry>,
    /// So that the last flush, at shutdown, waits for one that is under way.
    flushing: Mutex<()>,
    dropped: Counter,
}

impl Recorder {
    pub fn new(dropped: Counter) -> Self {
        Self { backlog: Backlog::new(BACKLOG_BYTES), flushing: Mutex::new(()), dropped }
    }

    pub fn record(&self, entry: Entry) {
        let bytes = size_of::<Entry>() + entry.snapshot.len() + entry.answer.len();
        if !self.backlog.push(entry, bytes) {
            self.dropped.inc();
        }
    }

    /// A failure is not logged here: it makes the store count as down, which is logged once.
    pub fn flush(&self, store: &Store) {
        let _alone = lock(&self.flushing);
        let mut entries = self.backlog.take().into_iter();
        while entries.len() > 0 {
            let batch: Vec<Entry> = entries.by_ref().take(BATCH_ENTRIES).collect();
            let size = batch.len();
            // While the store is down, a batch would only make the calls that commit wait for it.
            match store.check_writable().and_then(|()| store.record(batch)) {
                Ok(left_out) => self.dropped.inc_by(left_out as u64),
                Err(_) => self.dropped.inc_by(size as u64),
            };
        }
    }
}
