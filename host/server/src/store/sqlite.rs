//! The store in a SQLite file, or in this process's memory.

mod connection;
mod reader;
mod space;
mod watch;

use super::sql::{Engine, Space, Sql};
use super::{Result, StoreError};
use rusqlite::{Connection, ErrorCode};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};
use watch::Watch;

/// "RGat", in the file's header.
const APPLICATION_ID: u64 = 0x5247_6174;

pub struct Sqlite {
    /// As the user gave it.
    name: String,
    place: Place,
}

enum Place {
    File {
        path: PathBuf,
        /// Set once the file is known to be a store.
        watch: OnceLock<Box<Watch>>,
    },
    ReadOnlyFile(PathBuf),
    Memory {
        uri: String,
        /// The database lasts as long as one connection to it.
        _anchor: Mutex<Connection>,
    },
}

impl Sqlite {
    /// A file to read and write. The first connection creates it if it is missing.
    pub fn file(name: &str) -> Result<Self> {
        Ok(Self { name: name.into(), place: Place::File { path: checked_path(name)?, watch: OnceLock::new() } })
    }

    /// A file that is only read. Nothing is written to it or beside it.
    pub fn read_only_file(name: &str) -> Result<Self> {
        Ok(Self { name: name.into(), place: Place::ReadOnlyFile(checked_path(name)?) })
    }

    /// An empty database that no other engine shares.
    pub fn memory() -> Result<Self> {
        static MADE: AtomicU64 = AtomicU64::new(0);
        let uri = format!("file:/rollgate-{}?vfs=memdb", MADE.fetch_add(1, Ordering::Relaxed));
        let anchor = Mutex::new(Connection::open(&uri)?);
        Ok(Self { name: "memory".into(), place: Place::Memory { uri, _anchor: anchor } })
    }

    fn watch(&self) -> Option<&Watch> {
        match &self.place {
            Place::File { watch, .. } => watch.get().map(Box::as_ref),
            Place::ReadOnlyFile(_) | Place::Memory { .. } => None,
        }
    }

    fn open(&self) -> Result<Box<dyn Sql>> {
        match &self.place {
            Place::File { path, .. } => {
                // A file that has been deleted must not be created again.
                self.check_files()?;
                let connection = connection::prepared(Connection::open(path)?)?;
                let log_bytes = space::log_bytes(path)?;
                let page_bytes: u32 = connection.pragma_query_value(None, "page_size", |row| row.get(0))?;
                connection.execute_batch(&format!(
                    "PRAGMA synchronous = FULL; PRAGMA journal_size_limit = {}; PRAGMA wal_autocheckpoint = {}",
                    // A log passes its threshold before it is emptied, and is not to be cut back for that.
                    log_bytes + log_bytes / 8,
                    log_bytes.div_ceil(page_bytes.into())
                ))?;
                Ok(Box::new(connection))
            }
            Place::ReadOnlyFile(path) => reader::connect(path),
            Place::Memory { uri, .. } => Ok(Box::new(connection::prepared(Connection::open(uri)?)?)),
        }
    }

    /// Calls a file that is no database by its name.
    fn explain(&self, error: StoreError) -> StoreError {
        if has_code(&error, ErrorCode::NotADatabase) { StoreError::Foreign(self.name.clone()) } else { error }
    }
}

fn checked_path(name: &str) -> Result<PathBuf> {
    match std::fs::metadata(name) {
        // SQLite would take a one-byte file for an empty database, and overwrite it.
        Ok(file) if !file.is_file() || (1..512).contains(&file.len()) => Err(StoreError::Foreign(name.into())),
        // With `./` in front, SQLite does not read `:memory:` or `file:` as anything but a name.
        _ => Ok(Path::new(".").join(name)),
    }
}

fn has_code(error: &StoreError, code: ErrorCode) -> bool {
    matches!(error, StoreError::Sqlite(error) if error.sqlite_error_code() == Some(code))
}

impl Engine for Sqlite {
    fn connect(&self) -> Result<Box<dyn Sql>> {
        self.open().map_err(|error| self.explain(error))
    }

    fn begin(&self) -> &'static str {
        "BEGIN IMMEDIATE"
    }

    fn dialect(&self, ddl: &str) -> String {
        ddl.replace("{bytes}", "BLOB").replace("{no_bytes}", "x''").replace("{serial}", "INTEGER PRIMARY KEY")
    }

    fn format(&self, sql: &mut dyn Sql) -> Result<i64> {
        let query = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
                     FROM pragma_application_id, pragma_user_version";
        let mut header = sql.only_row(query, &[]).map_err(|error| self.explain(error))?;
        match (header.number()?, header.number()?, header.number()?) {
            (APPLICATION_ID, format @ 1.., _) => Ok(format as i64),
            (0, 0, 0) => Ok(0),
            _ => Err(StoreError::Foreign(self.name.clone())),
        }
    }

    fn begin_migration(&self, sql: &mut dyn Sql) -> Result<()> {
        sql.batch(self.begin())
    }

    fn set_format(&self, sql: &mut dyn Sql, format: usize) -> Result<()> {
        sql.batch(&format!("PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {format}"))
    }

    fn adopt(&self, sql: &mut dyn Sql) -> Result<()> {
        let Place::File { path, watch } = &self.place else { return Ok(()) };
        // This one statement does not wait for a lock by itself.
        let began = Instant::now();
        while let Err(error) = sql.batch("PRAGMA journal_mode = WAL") {
            if !has_code(&error, ErrorCode::DatabaseBusy) || began.elapsed() > connection::BUSY_TIMEOUT {
                return Err(error);
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        let started = Watch::start(&self.name, path)?;
        watch.get_or_init(|| Box::new(started));
        Ok(())
    }

    fn check_files(&self) -> Result<()> {
        self.watch().map_or(Ok(()), Watch::check_files)
    }

    fn check_progress(&self, sql: &mut dyn Sql) -> Result<()> {
        self.watch().map_or(Ok(()), |watch| watch.check_progress(sql))
    }

    fn settle(&self, sql: &mut dyn Sql) -> Result<()> {
        sql.batch("PRAGMA wal_checkpoint(PASSIVE)")
    }

    fn space(&self, sql: &mut dyn Sql) -> Result<Option<Space>> {
        match &self.place {
            Place::File { path, .. } => space::measure(path, sql).map(Some),
            Place::ReadOnlyFile(_) | Place::Memory { .. } => Ok(None),
        }
    }
}
