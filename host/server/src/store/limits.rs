//! The limits that the store keeps for all its writers.

use super::sql::Param::Number;
use super::sql::Sql;
use super::{Result, Store};
use std::time::Duration;

/// What bounds the store's size. docs/store.md has the formula.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limits {
    /// For turning points and routine calls together, after compression.
    pub journal_bytes: u64,
    /// How long a settled subject is kept after its last call. None is for ever.
    pub settled_lifetime: Option<Duration>,
}

impl Limits {
    /// For the entries on changes of plugin.
    pub const CHANGE_BYTES: u64 = 1 << 20;

    /// The part of the journal that routine calls can count on, and the most that one write may add.
    /// Turning points can count on the rest. Each may use what the other leaves.
    pub fn call_bytes(&self) -> u64 {
        self.journal_bytes / 4
    }

    /// For idempotency keys and their answers.
    pub fn key_bytes(&self) -> u64 {
        self.journal_bytes.max(4 << 20)
    }

    /// For the swap gate's sample.
    pub fn sample_bytes(&self) -> u64 {
        (self.journal_bytes / 8).max(1 << 20)
    }

    pub(super) fn read(sql: &mut dyn Sql) -> Result<Self> {
        let mut row = sql.only_row("SELECT journal_bytes, settled_lifetime FROM rollgate_limits", &[])?;
        let (journal_bytes, lifetime) = (row.number()?, row.number()?);
        Ok(Self { journal_bytes, settled_lifetime: (lifetime > 0).then(|| Duration::from_millis(lifetime)) })
    }
}

impl Store {
    /// The limits as this process last read them. A server reads them every few seconds.
    pub fn limits(&self) -> Limits {
        self.upkeep.limits()
    }

    /// Holds for every writer of this store until it is set again.
    ///
    /// # Errors
    /// If the store fails.
    pub fn set_journal_limit(&self, bytes: u64) -> Result<()> {
        if bytes == self.limits().journal_bytes {
            return Ok(());
        }
        self.set_limit("UPDATE rollgate_limits SET journal_bytes = $1", bytes)
    }

    /// Holds for every server of this store until it is set again. None keeps settled subjects for ever.
    ///
    /// # Errors
    /// If the store fails.
    pub fn set_settled_lifetime(&self, lifetime: Option<Duration>) -> Result<()> {
        if lifetime == self.limits().settled_lifetime {
            return Ok(());
        }
        let millis = lifetime.map_or(0, |lifetime| lifetime.as_millis().try_into().unwrap_or(u64::MAX));
        self.set_limit("UPDATE rollgate_limits SET settled_lifetime = $1", millis)
    }

    fn set_limit(&self, update: &'static str, value: u64) -> Result<()> {
        let limits = self.write(|sql| sql.execute(update, &[Number(value)]).and_then(|_| Limits::read(sql)))?;
        self.upkeep.restart(limits);
        Ok(())
    }
}
