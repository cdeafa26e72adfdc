//! From an address to an open store of the current format.

use super::address::Database;
use super::schema::{self, MIGRATIONS};
use super::sql::{Engine, Sql};
use super::sqlite::Sqlite;
use super::upkeep::Upkeep;
use super::{Limits, Result, Store, format_1, now};
use std::path::Path;
use std::sync::Mutex;

/// What to do about a store that does not exist.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Missing {
    /// Make it.
    Create,
    /// Make nothing, and answer as an empty store would.
    TreatAsEmpty,
}

fn is_missing_file(database: Database, address: &str) -> bool {
    database == Database::Sqlite && matches!(Path::new(address).try_exists(), Ok(false))
}

/// A database with its first connection, in whichever format.
struct Connected {
    connection: Box<dyn Sql>,
    engine: Box<dyn Engine>,
    has_one_writer: bool,
}

impl Connected {
    /// `file` says how a SQLite file is opened.
    fn to(database: Database, address: &str, file: fn(&str) -> Result<Sqlite>) -> Result<Self> {
        let engine: Box<dyn Engine> = match database {
            Database::Memory => Box::new(Sqlite::memory()?),
            Database::Sqlite => Box::new(file(address)?),
            #[cfg(feature = "postgres")]
            Database::Postgres => Box::new(super::postgres::Postgres::new(address)?),
            #[cfg(not(feature = "postgres"))]
            Database::Postgres => {
                return Err(super::StoreError::Address("this build leaves out the feature `postgres`".into()));
            }
        };
        Ok(Self { connection: engine.connect()?, engine, has_one_writer: database != Database::Postgres })
    }

    fn in_memory() -> Result<Self> {
        Self::to(Database::Memory, "", Sqlite::file)
    }

    /// Runs `read` again if the connection closes under it, as one that reads a file at rest does when a writer comes.
    fn read<T>(&mut self, read: impl Fn(&dyn Engine, &mut dyn Sql) -> Result<T>) -> Result<T> {
        match read(&*self.engine, &mut *self.connection) {
            Err(_) if self.connection.is_closed() => {
                self.connection = self.engine.connect()?;
                read(&*self.engine, &mut *self.connection)
            }
            result => result,
        }
    }

    fn format(&mut self) -> Result<usize> {
        self.read(|engine, sql| schema::format(engine, sql, MIGRATIONS))
    }

    fn into_migrated_store(mut self) -> Result<Store> {
        schema::migrate(&*self.engine, &mut *self.connection, MIGRATIONS)?;
        self.engine.adopt(&mut *self.connection)?;
        self.into_store()
    }

    fn into_store(mut self) -> Result<Store> {
        Ok(Store {
            upkeep: Upkeep::new(self.read(|_, sql| Limits::read(sql))?),
            idle: Mutex::new(vec![self.connection]),
            engine: self.engine,
            writer: self.has_one_writer.then(Mutex::default),
            clock: Box::new(now),
            health: Default::default(),
            sampled: Default::default(),
            is_missing: false,
        })
    }
}

impl Store {
    /// Opens a SQLite path, a `postgres://` URL or `memory:`, and brings its format up to date.
    ///
    /// # Errors
    /// If the store cannot be reached, is no store or has a newer format. It is then left as it was.
    pub fn open(address: &str, missing: Missing) -> Result<Self> {
        let database = Database::of(address)?;
        if missing == Missing::TreatAsEmpty && is_missing_file(database, address) {
            return Self::stand_in();
        }
        let mut connected = Connected::to(database, address, Sqlite::file)?;
        if missing == Missing::TreatAsEmpty && connected.format()? == 0 {
            return Self::stand_in();
        }
        connected.into_migrated_store()
    }

    /// Opens a store without writing to it or beside it. One of an earlier format is read through a copy in memory.
    ///
    /// # Errors
    /// As [`open`](Self::open).
    pub fn open_to_read(address: &str) -> Result<Self> {
        let database = Database::of(address)?;
        if is_missing_file(database, address) {
            return Self::stand_in();
        }
        let mut connected = Connected::to(database, address, Sqlite::read_only_file)?;
        match connected.format()? {
            0 => Self::stand_in(),
            1 => connected.read(|_, sql| copy_of_format_1(sql))?.into_migrated_store(),
            _ => connected.into_store(),
        }
    }

    /// Whether there was no store at the address, so that this is an empty one in memory.
    pub fn is_missing(&self) -> bool {
        self.is_missing
    }

    fn stand_in() -> Result<Self> {
        Ok(Self { is_missing: true, ..Connected::in_memory()?.into_migrated_store()? })
    }
}

fn copy_of_format_1(original: &mut dyn Sql) -> Result<Connected> {
    let mut copy = Connected::in_memory()?;
    schema::migrate(&*copy.engine, &mut *copy.connection, &MIGRATIONS[..1])?;
    format_1::copy(original, &mut *copy.connection)?;
    Ok(copy)
}
