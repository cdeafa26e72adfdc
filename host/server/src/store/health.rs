//! Whether the store takes writes. One that is full, locked or a standby still answers every read.

use super::sql::Param::Bytes;
use super::upkeep::Need;
use super::{Result, Store, StoreError, lock};
use std::sync::Mutex;
use std::time::{Duration, Instant};

/// After a failure, before the store is probed.
const PROBE_PAUSE: Duration = Duration::from_secs(1);
const MAX_PROBE_BYTES: u64 = 1 << 20;

#[derive(Default)]
pub struct Health(Mutex<Record>);

#[derive(Default)]
struct Record {
    failures: u64,
    outage: Option<Outage>,
}

struct Outage {
    reason: String,
    failed_at: Instant,
    /// Of the largest commit that has failed. A smaller write may succeed where that cannot.
    bytes: u64,
}

impl Health {
    /// Writes that have failed so far.
    pub fn failures(&self) -> u64 {
        lock(&self.0).failures
    }

    /// Fails as the latest write did, if that was after [`failures`](Self::failures) gave this count.
    pub fn check_none_since(&self, failures: u64) -> Result<()> {
        if self.failures() == failures { Ok(()) } else { self.check() }
    }

    fn check(&self) -> Result<()> {
        lock(&self.0).outage.as_ref().map_or(Ok(()), |outage| Err(StoreError::Down(outage.reason.clone())))
    }

    pub fn note_failure(&self, error: &StoreError) {
        if !matches!(error, StoreError::Conflict) {
            self.note_failure_of(0, error);
            lock(&self.0).failures += 1;
        }
    }

    fn note_failure_of(&self, bytes: u64, error: &StoreError) {
        if matches!(error, StoreError::Conflict | StoreError::Down(_)) {
            return;
        }
        let mut record = lock(&self.0);
        let bytes = record.outage.as_ref().map_or(bytes, |outage| outage.bytes.max(bytes));
        record.outage = Some(Outage { reason: error.to_string(), failed_at: Instant::now(), bytes });
    }

    /// Takes in how a write of this size ended, making room for it included.
    pub fn note_result(&self, bytes: u64, result: &Result<()>) {
        match result {
            Ok(()) => drop(lock(&self.0).outage.take_if(|outage| outage.bytes / 2 <= bytes.max(MAX_PROBE_BYTES / 64))),
            Err(error) => self.note_failure_of(bytes, error),
        }
    }
}

impl Store {
    /// Whether `apply` can work, as far as is known without asking the database.
    ///
    /// # Errors
    /// From a failed write until a commit or a probe succeeds.
    pub fn check_writable(&self) -> Result<()> {
        self.health.check()
    }

    /// During an outage, tries a write like the one that failed, so that the end is noticed with no call to show it.
    pub(super) fn probe(&self) {
        let is_due = |outage: &&Outage| outage.failed_at.elapsed() >= PROBE_PAUSE;
        let Some(bytes) = lock(&self.health.0).outage.as_ref().filter(is_due).map(|outage| outage.bytes) else {
            return;
        };
        let filler = vec![0; bytes.min(MAX_PROBE_BYTES) as usize];
        let insert = "INSERT INTO rollgate_probes VALUES (1, $1) ON CONFLICT (id) DO UPDATE SET filler = $1";
        let result = self
            .forget_expired()
            .and_then(|_| self.tidy(Need { other: filler.len() as u64, ..Need::default() }))
            .and_then(|()| self.write(|sql| sql.execute(insert, &[Bytes(&filler)])))
            .and_then(|_| self.write(|sql| sql.execute("DELETE FROM rollgate_probes", &[]).map(drop)));
        self.health.note_result(bytes, &result);
    }
}
