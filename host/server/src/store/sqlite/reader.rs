//! Reading a file without writing to it or beside it.
//!
//! Even a read-only connection makes a write-ahead log if there is none. That fails in a read-only folder, and
//! elsewhere leaves files that the store's owner may not write. So a file with no log is read as it lies.

use super::connection::{self, beside};
use crate::store::sql::{Param, Row, Sql};
use crate::store::{Result, StoreError};
use rusqlite::{Connection, OpenFlags};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub fn connect(path: &Path) -> Result<Box<dyn Sql>> {
    let (log, modified) = (beside(path, "-wal")?, path.metadata()?.modified()?);
    if beside(path, "-journal")?.exists() {
        // The store is being created, or that was cut short. Only a connection that may write can undo the half.
        return Ok(Box::new(connection::prepared(Connection::open(path)?)?));
    }
    if log.exists() {
        return Ok(Box::new(connection::prepared(Connection::open_with_flags(
            path,
            OpenFlags::SQLITE_OPEN_READ_ONLY,
        )?)?));
    }
    Ok(Box::new(AtRest { connection: connection::immutable(path)?, path: path.into(), log, modified }))
}

/// A file that no writer has open. The connection counts as closed once one has come, so the store opens another.
struct AtRest {
    connection: Connection,
    path: PathBuf,
    log: PathBuf,
    modified: SystemTime,
}

impl Sql for AtRest {
    fn query(&mut self, query: &'static str, params: &[Param]) -> Result<Vec<Row>> {
        let rows = Sql::query(&mut self.connection, query, params);
        if self.is_closed() { Err(StoreError::Failed("the file changed while it was read".into())) } else { rows }
    }

    fn execute(&mut self, statement: &'static str, params: &[Param]) -> Result<u64> {
        Sql::execute(&mut self.connection, statement, params)
    }

    fn batch(&mut self, statements: &str) -> Result<()> {
        self.connection.batch(statements)
    }

    fn is_closed(&self) -> bool {
        self.log.exists() || self.path.metadata().and_then(|file| file.modified()).ok() != Some(self.modified)
    }
}
