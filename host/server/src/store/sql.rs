//! The seam between the store and a database. Columns are never null.

use super::{Result, StoreError, blob};
use serde::de::DeserializeOwned;

pub trait Engine: Send + Sync {
    fn connect(&self) -> Result<Box<dyn Sql>>;
    /// Starts a transaction that will write.
    fn begin(&self) -> &'static str;
    /// Fills in `{bytes}`, `{no_bytes}` and `{serial}`.
    fn dialect(&self, ddl: &str) -> String;
    /// The store's format, or 0 if the database is yet to become a store. Writes nothing.
    fn format(&self, sql: &mut dyn Sql) -> Result<i64>;
    /// Starts a transaction that no other migration can overlap.
    fn begin_migration(&self, sql: &mut dyn Sql) -> Result<()>;
    fn set_format(&self, sql: &mut dyn Sql, format: usize) -> Result<()>;
    /// Settings that write, and so must wait until the database is known to be a store.
    fn adopt(&self, _sql: &mut dyn Sql) -> Result<()> {
        Ok(())
    }
    /// Fails if the store's files are no longer those that were opened.
    fn check_files(&self) -> Result<()> {
        Ok(())
    }
    /// Fails if the store has lost what it held when this was last asked.
    fn check_progress(&self, _sql: &mut dyn Sql) -> Result<()> {
        Ok(())
    }
    /// Leaves the store as compact as it can be left at once, for a process that is about to end.
    fn settle(&self, _sql: &mut dyn Sql) -> Result<()> {
        Ok(())
    }
    /// None if the engine cannot see its volume.
    fn space(&self, _sql: &mut dyn Sql) -> Result<Option<Space>> {
        Ok(None)
    }
}

/// How much more a store can hold, in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Space {
    /// What it leaves free, so that it can always delete, and a rollback always works.
    pub reserve: u64,
    /// What fits without touching the reserve.
    pub room: u64,
    /// What fits if calls may take half of the reserve.
    pub utmost: u64,
}

/// One connection. Parameters are `$1`, `$2` and so on.
pub trait Sql: Send {
    fn query(&mut self, query: &'static str, params: &[Param]) -> Result<Vec<Row>>;
    /// Returns the number of rows changed.
    fn execute(&mut self, statement: &'static str, params: &[Param]) -> Result<u64>;
    fn batch(&mut self, statements: &str) -> Result<()>;
    fn is_closed(&self) -> bool;

    /// How long to wait for each statement of a database that runs elsewhere.
    #[cfg(feature = "postgres")]
    fn set_timeout(&mut self, _timeout: std::time::Duration) {}

    fn row(&mut self, query: &'static str, params: &[Param]) -> Result<Option<Row>> {
        Ok(self.query(query, params)?.pop())
    }

    /// For a query that always has one row.
    fn only_row(&mut self, query: &'static str, params: &[Param]) -> Result<Row> {
        self.row(query, params)?.ok_or_else(|| StoreError::Damaged("a row is missing".into()))
    }

    /// The first column of a query that always has one row.
    fn number(&mut self, query: &'static str, params: &[Param]) -> Result<u64> {
        self.only_row(query, params)?.number()
    }

    /// A write whose condition must match exactly one row.
    fn execute_or_conflict(&mut self, statement: &'static str, params: &[Param]) -> Result<()> {
        if self.execute(statement, params)? == 1 { Ok(()) } else { Err(StoreError::Conflict) }
    }
}

#[derive(Clone, Copy)]
pub enum Param<'a> {
    Number(u64),
    Text(&'a str),
    Bytes(&'a [u8]),
}

pub fn signed(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

pub enum Cell {
    Number(i64),
    Text(String),
    Bytes(Vec<u8>),
}

impl Cell {
    pub fn as_param(&self) -> Param<'_> {
        match self {
            Self::Number(number) => Param::Number(*number as u64),
            Self::Text(text) => Param::Text(text),
            Self::Bytes(bytes) => Param::Bytes(bytes),
        }
    }
}

/// Read from left to right.
pub struct Row(pub std::vec::IntoIter<Cell>);

fn wrong_type() -> StoreError {
    StoreError::Damaged("a column has the wrong type".into())
}

impl Row {
    pub fn number(&mut self) -> Result<u64> {
        if let Some(Cell::Number(number)) = self.0.next() { Ok(number as u64) } else { Err(wrong_type()) }
    }

    pub fn text(&mut self) -> Result<String> {
        if let Some(Cell::Text(text)) = self.0.next() { Ok(text) } else { Err(wrong_type()) }
    }

    pub fn json<T: DeserializeOwned>(&mut self) -> Result<T> {
        serde_json::from_str(&self.text()?).map_err(|error| StoreError::Damaged(error.to_string()))
    }

    pub fn bytes(&mut self) -> Result<Vec<u8>> {
        if let Some(Cell::Bytes(bytes)) = self.0.next() { Ok(bytes) } else { Err(wrong_type()) }
    }

    /// A column that was written through [`blob::pack`].
    pub fn unpacked(&mut self) -> Result<Vec<u8>> {
        blob::unpack(&self.bytes()?)
    }
}
