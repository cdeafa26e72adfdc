//! Tells from the value of `--store` which database it names.

use super::{Result, StoreError};

/// Options that make text a list of `name=value` pairs for PostgreSQL, and no file's name.
const TELLING_OPTIONS: &[&str] = &["host", "hostaddr", "port", "dbname", "user", "password", "sslmode", "service"];

/// The address of a store that lasts as long as the process.
const MEMORY: &str = "memory:";

/// Whether an address may hold a password, and so must never be printed.
pub fn may_hold_password(address: &str) -> bool {
    !matches!(Database::of(address), Ok(Database::Memory | Database::Sqlite))
}

#[derive(Clone, Copy, PartialEq)]
pub enum Database {
    Memory,
    Sqlite,
    Postgres,
}

impl Database {
    /// Refuses what was meant as a connection but is none, since it would become a file named after a password.
    pub fn of(address: &str) -> Result<Self> {
        let names = || address.split('=').rev().skip(1).filter_map(|before| before.split_whitespace().last());
        let is_url = ["postgres://", "postgresql://"].iter().any(|scheme| address.starts_with(scheme));
        if is_url || names().any(|name| TELLING_OPTIONS.contains(&name)) {
            return Ok(Self::Postgres);
        }
        let lower_case = address.to_lowercase();
        let mistyped = ["://", "password="].iter().any(|sign| lower_case.contains(sign))
            || ["postgres:", "postgresql:", "host=", "server="].iter().any(|sign| lower_case.starts_with(sign));
        if address.is_empty() || mistyped {
            return Err(StoreError::Address("expected a file's path, a postgres:// URL or host=NAME pairs".into()));
        }
        Ok(if address == MEMORY { Self::Memory } else { Self::Sqlite })
    }
}
