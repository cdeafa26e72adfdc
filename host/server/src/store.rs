//! Subjects, the journal and plugins, in SQLite or PostgreSQL. Every query is written once, against [`sql::Sql`].

mod address;
mod blob;
mod commit;
mod declarations;
mod delta;
mod entry;
mod error;
mod folder;
mod format_1;
mod health;
mod histories;
mod journal;
mod keys;
mod limits;
mod listing;
mod model_checks;
mod open;
#[cfg(feature = "postgres")]
mod postgres;
mod queue;
mod sample;
mod schema;
mod servers;
mod signatures;
mod sql;
mod sqlite;
mod stepped;
mod subjects;
#[cfg(test)]
mod tests;
mod upkeep;
mod versions;

pub use address::may_hold_password;
pub use commit::Commit;
pub use declarations::DeclaredEntry;
pub(crate) use declarations::FollowedEntry;
pub use entry::{Entry, EntryKind};
pub use error::StoreError;
pub use folder::RefusedFile;
pub use journal::{Filter, Order};
pub use keys::{FirstUse, Key};
pub use limits::Limits;
pub use listing::{Selection, Summary};
pub use open::Missing;
pub use sample::GateSnapshots;
pub use servers::ServerSettings;
pub(crate) use stepped::Report;
pub use subjects::{Standing, Subject};
pub(crate) use versions::{Attachments, Pairing, fingerprint};
pub use versions::{RecordedChange, Role, StoredVersions, Track, Version};

use error::Result;
use sql::{Engine, Sql};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

const MAX_IDLE_CONNECTIONS: usize = 8;
/// How often a read is tried on connections that turn out to be closed.
const MAX_READ_ATTEMPTS: usize = 3;

/// An hour and a day in milliseconds, the store's unit of time.
const HOUR: u64 = 60 * 60 * 1000;
const DAY: u64 = 24 * HOUR;

/// An open store. Any number of threads may share it, and any number of processes may open the same one.
pub struct Store {
    /// Before the engine, so that these are closed first.
    idle: Mutex<Vec<Box<dyn Sql>>>,
    engine: Box<dyn Engine>,
    /// SQLite takes one writer at a time, and makes the others sleep and poll. Queueing here is faster.
    writer: Option<Mutex<()>>,
    clock: Box<dyn Fn() -> u64 + Send + Sync>,
    health: health::Health,
    upkeep: upkeep::Upkeep,
    sampled: sample::Sampled,
    /// Whether this only stands in for a store that does not exist.
    is_missing: bool,
}

impl std::fmt::Debug for Store {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_struct("Store").finish_non_exhaustive()
    }
}

impl Store {
    /// Replaces the system's clock, so that a test can play a month in minutes. It gives what [`now`] gives.
    #[must_use]
    pub fn with_clock(self, clock: impl Fn() -> u64 + Send + Sync + 'static) -> Self {
        Self { clock: Box::new(clock), ..self }
    }

    /// Milliseconds since the Unix epoch, by this store's clock.
    pub fn now(&self) -> u64 {
        (self.clock)()
    }

    /// For a process that ends without dropping the store. It brings a SQLite file up to date with its log, so that a
    /// plain copy of a stopped server's file is whole. Nothing is lost if that fails.
    pub fn settle(&self) {
        if self.check_writable().is_ok() {
            let _ = self.read(|sql| self.engine.settle(sql));
        }
    }

    /// Runs `read`, which must be safe to repeat: an idle connection may have died unnoticed.
    fn connected<T>(&self, mut read: impl FnMut(&mut dyn Sql) -> Result<T>) -> Result<(Box<dyn Sql>, T)> {
        self.engine.check_files()?;
        let mut attempt = 1;
        loop {
            let idle = lock(&self.idle).pop();
            let mut connection = idle.map_or_else(|| self.engine.connect(), Ok)?;
            match read(&mut *connection) {
                Ok(value) => return Ok((connection, value)),
                Err(_) if connection.is_closed() && attempt < MAX_READ_ATTEMPTS => lock(&self.idle).clear(),
                Err(error) => return Err(error),
            }
            attempt += 1;
        }
    }

    fn read<T>(&self, read: impl FnMut(&mut dyn Sql) -> Result<T>) -> Result<T> {
        let (connection, value) = self.connected(read)?;
        self.release(connection);
        Ok(value)
    }

    /// One durable transaction. If it fails for the store's sake, the store counts as down.
    fn write<T>(&self, write: impl FnOnce(&mut dyn Sql) -> Result<T>) -> Result<T> {
        let failures_before = self.health.failures();
        let _turn = self.writer.as_ref().map(lock);
        // Otherwise each writer in the queue would sit out a timeout of its own.
        self.health.check_none_since(failures_before)?;
        self.transact(write).inspect_err(|error| self.health.note_failure(error))
    }

    fn transact<T>(&self, write: impl FnOnce(&mut dyn Sql) -> Result<T>) -> Result<T> {
        let (mut connection, ()) = self.connected(|sql| sql.batch(self.engine.begin()))?;
        self.engine.check_progress(&mut *connection)?;
        // After any other error the connection is dropped, which rolls back too.
        let value = match write(&mut *connection) {
            Err(StoreError::Conflict) if connection.batch("ROLLBACK").is_ok() => {
                self.release(connection);
                return Err(StoreError::Conflict);
            }
            result => result?,
        };
        connection.execute("COMMIT", &[])?;
        self.engine.check_progress(&mut *connection)?;
        self.release(connection);
        Ok(value)
    }

    fn release(&self, connection: Box<dyn Sql>) {
        let mut idle = lock(&self.idle);
        if idle.len() < MAX_IDLE_CONNECTIONS {
            idle.push(connection);
        }
    }
}

/// No lock in this crate guards anything that a panic could leave half changed.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Milliseconds since the Unix epoch.
pub fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as u64)
}

/// A time from [`now`], as a snapshot's `now`.
pub fn instant(millis: u64) -> rollgate::Timestamp {
    rollgate::Timestamp::from_seconds(millis / 1000)
}

/// A time from [`now`], as RFC 3339.
pub fn timestamp(millis: u64) -> String {
    /// The end of the year 9999. A later time, from a damaged row, could not be written.
    const LATEST: u64 = 253_402_300_799_999;
    let since_epoch = std::time::Duration::from_millis(millis.min(LATEST));
    humantime::format_rfc3339_millis(SystemTime::UNIX_EPOCH + since_epoch).to_string()
}
