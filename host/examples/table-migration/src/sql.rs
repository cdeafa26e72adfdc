//! How this example talks to SQLite.

use rusqlite::types::Type;
use rusqlite::{Connection, Row, TransactionBehavior};
use serde::de::DeserializeOwned;
use std::path::Path;

/// A connection that can share the file with the application, the operator and other drives.
pub fn open(path: &Path) -> rusqlite::Result<Connection> {
    let mut db = Connection::open(path)?;
    db.pragma_update(None, "journal_mode", "wal")?;
    // A transaction that reads and then writes must hold the lock from its start.
    db.set_transaction_behavior(TransactionBehavior::Immediate);
    Ok(db)
}

/// Reads one of the policy's enums, which are stored as they are displayed.
pub fn named<T: DeserializeOwned>(row: &Row, column: usize) -> rusqlite::Result<T> {
    serde_json::from_value(row.get::<_, String>(column)?.into())
        .map_err(|error| rusqlite::Error::FromSqlConversionFailure(column, Type::Text, error.into()))
}
