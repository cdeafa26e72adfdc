//! Subjects, the journal and plugins, in SQLite or PostgreSQL. Every query is written once, against [`sql::Sql`].

mod address;
mod blob;
mod folder;
mod journal;
mod model_checks;
#[cfg(feature = "postgres")]
mod postgres;
mod schema;
mod servers;
mod sql;
mod sqlite;
mod subjects;
#[cfg(test)]
mod tests;
mod versions;

pub use folder::RefusedFile;
pub use journal::{Entry, EntryKind, Filter, Order};
pub use servers::ServerSettings;
pub use subjects::{Commit, Key};
pub(crate) use versions::{Attachments, fingerprint};
pub use versions::{RecordedChange, StoredVersions, Version};

use address::Database;
use rollgate::json::{Failure, Kind};
use sql::{Engine, Sql};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

const MAX_IDLE_CONNECTIONS: usize = 8;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// The text never repeats a URL, which may hold a password.
    #[error("--store: {0}")]
    Address(String),
    #[error("{0} is not a Rollgate store, and was left as it is")]
    Foreign(String),
    #[error("the store has format {found}, and this Rollgate reads up to {known}: upgrade Rollgate")]
    Newer { found: i64, known: usize },
    #[error("the store is damaged: {0}")]
    Damaged(String),
    #[error("the store failed: {0}")]
    Failed(String),
    #[error("another writer came first")]
    Conflict,
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Address(_) => Self::new(Kind::Malformed, error).at("store"),
            StoreError::Conflict => Self::new(Kind::Conflict, error),
            _ => Self::new(Kind::Unavailable, error),
        }
    }
}

type Result<T> = std::result::Result<T, StoreError>;

/// What to do about a SQLite file that does not exist.
#[derive(Clone, Copy, PartialEq)]
pub enum Missing {
    Create,
    /// A command that only looks leaves no file behind.
    TreatAsEmpty,
}

pub struct Store {
    engine: Box<dyn Engine>,
    idle: Mutex<Vec<Box<dyn Sql>>>,
    /// SQLite takes one writer at a time, and makes the others sleep and poll. Queueing here is faster.
    writer: Option<Mutex<()>>,
}

impl Store {
    /// Opens a SQLite path or a `postgres://` URL, and brings its format up to date.
    pub fn open(address: &str, missing: Missing) -> Result<Self> {
        let (engine, writer): (Box<dyn Engine>, _) = match Database::of(address)? {
            #[cfg(feature = "postgres")]
            Database::Postgres => (Box::new(postgres::Postgres::new(address)?), None),
            #[cfg(not(feature = "postgres"))]
            Database::Postgres => {
                return Err(StoreError::Address("this build leaves out the feature `postgres`".into()));
            }
            Database::Sqlite => (Box::new(sqlite::Sqlite::new(address.as_ref(), missing)?), Some(Mutex::new(()))),
        };
        let mut connection = engine.connect()?;
        schema::migrate(&*engine, &mut *connection, schema::MIGRATIONS)?;
        Ok(Self { engine, idle: Mutex::new(vec![connection]), writer })
    }

    /// Runs `read`, which must be safe to repeat: an idle connection may have died unnoticed.
    fn connected<T>(&self, mut read: impl FnMut(&mut dyn Sql) -> Result<T>) -> Result<(Box<dyn Sql>, T)> {
        let idle = lock(&self.idle).pop();
        if let Some(mut connection) = idle {
            match read(&mut *connection) {
                Ok(value) => return Ok((connection, value)),
                Err(_) if connection.is_closed() => lock(&self.idle).clear(),
                Err(error) => return Err(error),
            }
        }
        let mut connection = self.engine.connect()?;
        let value = read(&mut *connection)?;
        Ok((connection, value))
    }

    fn read<T>(&self, read: impl FnMut(&mut dyn Sql) -> Result<T>) -> Result<T> {
        let (connection, value) = self.connected(read)?;
        self.release(connection);
        Ok(value)
    }

    /// One durable transaction.
    fn write<T>(&self, write: impl FnOnce(&mut dyn Sql) -> Result<T>) -> Result<T> {
        let _turn = self.writer.as_ref().map(lock);
        let (mut connection, _) = self.connected(|sql| sql.batch(self.engine.begin()))?;
        let result = write(&mut *connection).and_then(|value| connection.execute("COMMIT", &[]).map(|_| value));
        // After any other error the connection is dropped, which rolls back too.
        if result.is_ok() || matches!(result, Err(StoreError::Conflict)) && connection.batch("ROLLBACK").is_ok() {
            self.release(connection);
        }
        result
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

pub fn timestamp(millis: u64) -> String {
    humantime::format_rfc3339_millis(SystemTime::UNIX_EPOCH + std::time::Duration::from_millis(millis)).to_string()
}
