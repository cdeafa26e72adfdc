//! Notices a file that is deleted, replaced or restored while it is open.
//!
//! SQLite itself would go on with the file that it has, or lay its log over the new one. Answers would be given that
//! no restart remembers. Once noticed, the store refuses everything until the process is started again.

use super::connection::{self, beside};
use crate::store::sql::Sql;
use crate::store::{Result, StoreError, lock};
use rusqlite::Connection;
use rusqlite::config::DbConfig;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, OnceLock};
use std::time::SystemTime;

pub struct Watch {
    name: String,
    file: Known,
    log: Known,
    /// Stays open, so the log lasts as long as the store is in use.
    connection: Mutex<Connection>,
    on_disk: Mutex<OnDisk>,
    /// The journal's newest entry is never deleted, so its id only grows.
    newest_entry: AtomicU64,
    noticed: OnceLock<&'static str>,
}

/// A path, and the file that was there.
struct Known {
    path: PathBuf,
    device: u64,
    inode: u64,
}

impl Known {
    fn at(path: PathBuf) -> Result<Self> {
        let file = path.metadata()?;
        Ok(Self { path, device: file.dev(), inode: file.ino() })
    }

    /// None if the path no longer leads to that file.
    fn metadata(&self) -> Result<Option<Metadata>> {
        match self.path.metadata() {
            Ok(file) => Ok((file.dev() == self.device && file.ino() == self.inode).then_some(file)),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error.into()),
        }
    }
}

/// The file without its log. Emptying the log into it only moves these forward; copying a backup over it does not.
/// Each number lies on one page, so none can be read half written.
struct OnDisk {
    modified: SystemTime,
    length: u64,
    schema_version: Option<u64>,
    calls_counted: Option<u64>,
}

const SCHEMA_VERSION: &str = "SELECT schema_version FROM pragma_schema_version";

impl OnDisk {
    fn read(path: &Path, file: &Metadata) -> Result<Self> {
        let mut connection = connection::immutable(path)?;
        // While the log is being emptied into it, the file alone may not be readable.
        let schema_version = connection.number(SCHEMA_VERSION, &[]).ok();
        let calls_counted = connection.number("SELECT counted_to FROM rollgate_queues WHERE name = 'calls'", &[]).ok();
        Ok(Self { modified: file.modified()?, length: file.len(), schema_version, calls_counted })
    }
}

impl Watch {
    pub fn start(name: &str, path: &Path) -> Result<Self> {
        let mut connection = connection::prepared(Connection::open(path)?)?;
        // The first read opens the log.
        connection.number(SCHEMA_VERSION, &[])?;
        Ok(Self {
            name: name.into(),
            file: Known::at(path.into())?,
            log: Known::at(beside(path, "-wal")?)?,
            connection: Mutex::new(connection),
            on_disk: Mutex::new(OnDisk::read(path, &path.metadata()?)?),
            newest_entry: AtomicU64::new(0),
            noticed: OnceLock::new(),
        })
    }

    pub fn check_files(&self) -> Result<()> {
        if self.noticed.get().is_none() {
            match (self.file.metadata()?, self.log.metadata()?) {
                (Some(file), _) if self.was_overwritten(&file)? => self.notice("overwritten", Self::set_log_aside),
                (Some(_), Some(_)) => {}
                (Some(_), None) => self.notice("parted from its -wal file", Self::empty_log),
                (None, _) => self.notice("deleted or replaced", Self::empty_log),
            }
        }
        self.verdict()
    }

    /// Notices a restore that went through SQLite, which leaves the files in good order.
    pub fn check_progress(&self, sql: &mut dyn Sql) -> Result<()> {
        let seen_before = self.newest_entry.load(Ordering::SeqCst);
        let newest = sql.number("SELECT coalesce(max(id), 0) FROM rollgate_journal", &[])?;
        if newest < seen_before {
            self.notice("restored to an earlier state", |_| Ok(()));
        }
        self.newest_entry.fetch_max(newest, Ordering::SeqCst);
        self.verdict()
    }

    fn verdict(&self) -> Result<()> {
        self.noticed.get().map_or(Ok(()), |how| Err(StoreError::Replaced { name: self.name.clone(), how }))
    }

    fn was_overwritten(&self, file: &Metadata) -> Result<bool> {
        let mut before = lock(&self.on_disk);
        if file.modified()? == before.modified && file.len() == before.length {
            return Ok(false);
        }
        // Another thread may have seen a later state than `file` while this one waited.
        let Some(file) = self.file.metadata()? else { return Ok(false) };
        let now = OnDisk::read(&self.file.path, &file)?;
        let went_back =
            |now: Option<u64>, before: Option<u64>| now.zip(before).is_some_and(|(now, before)| now < before);
        let overwritten = went_back(now.schema_version, before.schema_version)
            || went_back(now.calls_counted, before.calls_counted)
            || now.length < before.length && !self.was_vacuumed_to(now.length);
        *before = OnDisk {
            schema_version: now.schema_version.or(before.schema_version),
            calls_counted: now.calls_counted.or(before.calls_counted),
            ..now
        };
        Ok(overwritten)
    }

    /// Whether the file holds all the pages that the store has, as it does when `VACUUM` has shortened it.
    fn was_vacuumed_to(&self, length: u64) -> bool {
        let query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
        lock(&self.connection).number(query, &[]).is_ok_and(|size| size > 0 && size <= length)
    }

    /// `secure` runs once, and keeps this process's log from damaging whatever file is there now.
    fn notice(&self, how: &'static str, secure: impl FnOnce(&Self) -> Result<()>) {
        if self.noticed.set(how).is_ok()
            && let Err(error) = secure(self)
        {
            tracing::warn!(%error, "cannot put away the old store's -wal file; delete it before the next start");
        }
    }

    /// Into the file that is open, which stays whole if it was only renamed.
    fn empty_log(&self) -> Result<()> {
        lock(&self.connection).batch("PRAGMA wal_checkpoint(TRUNCATE)")
    }

    fn set_log_aside(&self) -> Result<()> {
        lock(&self.connection).set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        if self.log.metadata()?.is_some() {
            std::fs::rename(&self.log.path, beside(&self.file.path, "-wal.stale")?)?;
            std::fs::remove_file(beside(&self.file.path, "-shm")?)?;
        }
        Ok(())
    }
}
