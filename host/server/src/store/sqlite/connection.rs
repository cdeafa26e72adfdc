//! One connection to SQLite, as [`Sql`].

use crate::store::sql::{Cell, Param, Row, Sql, signed};
use crate::store::{Result, StoreError};
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::types::{Assign, ValueRef};
use rusqlite::{CachedStatement, Connection, ErrorCode, OpenFlags, ToSql, params_from_iter};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// With a call's time in the server's queue, this stays within the ten seconds that a client waits.
pub const BUSY_TIMEOUT: Duration = Duration::from_secs(4);

/// Gives a new connection the settings that all have.
pub fn prepared(connection: Connection) -> Result<Connection> {
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.set_prepared_statement_cache_capacity(96);
    Ok(connection)
}

/// Reads the file as it lies on disk: without its log, without locks, and without making a file.
pub fn immutable(path: &Path) -> Result<Connection> {
    let uri = format!("file:{}?immutable=1", percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC));
    prepared(Connection::open_with_flags(uri, OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI)?)
}

/// A file that SQLite keeps beside a database, such as its `-wal`. Like SQLite, this follows symbolic links.
pub fn beside(path: &Path, suffix: &str) -> Result<PathBuf> {
    let mut name = path.canonicalize()?.into_os_string();
    name.push(suffix);
    Ok(name.into())
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt) => Self::Damaged(error.to_string()),
            Some(ErrorCode::SystemIoFailure) => Self::Failed(format!("{error}; is the disk full?")),
            _ => Self::Sqlite(error),
        }
    }
}

impl ToSql for Param<'_> {
    fn to_sql(&self, assign: Assign) -> rusqlite::Result<()> {
        match *self {
            Self::Number(number) => signed(number).to_sql(assign),
            Self::Text(text) => text.to_sql(assign),
            Self::Bytes(bytes) => bytes.to_sql(assign),
        }
    }
}

/// SQLite numbers `$N` by first use, and `?N` by N.
fn prepare<'a>(connection: &'a Connection, statement: &str) -> rusqlite::Result<CachedStatement<'a>> {
    connection.prepare_cached(&statement.replace('$', "?"))
}

/// A value that does not belong in its column fails when that row is read, and spoils no other row.
fn cell(value: ValueRef) -> Cell {
    match value {
        ValueRef::Integer(number) => Cell::Number(number),
        ValueRef::Text(text) => {
            String::from_utf8(text.into()).map_or_else(|error| Cell::Bytes(error.into_bytes()), Cell::Text)
        }
        ValueRef::Blob(bytes) => Cell::Bytes(bytes.into()),
        ValueRef::Null | ValueRef::Real(_) => Cell::Bytes(Vec::new()),
    }
}

impl Sql for Connection {
    fn query(&mut self, query: &'static str, params: &[Param]) -> Result<Vec<Row>> {
        let mut statement = prepare(self, query)?;
        let columns = statement.column_count();
        let rows = statement.query_map(params_from_iter(params), |row| {
            let cells = (0..columns).map(|column| row.get_ref(column).map(cell));
            Ok(Row(cells.collect::<rusqlite::Result<Vec<_>>>()?.into_iter()))
        })?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    }

    fn execute(&mut self, statement: &'static str, params: &[Param]) -> Result<u64> {
        Ok(prepare(self, statement)?.execute(params_from_iter(params))? as u64)
    }

    fn batch(&mut self, statements: &str) -> Result<()> {
        Ok(self.execute_batch(statements)?)
    }

    fn is_closed(&self) -> bool {
        false
    }
}
