//! The settings of the servers that use this store, so that commands and other replicas can respect them.
//!
//! A server that starts replaces all rows with its own, and every server that still runs then puts its own back.
//! So the rows of servers that were killed go at the next start, with no clock and no heartbeat. The row of the last
//! server to stop stays, because it will most likely start again as it was.

use super::sql::Param::Text;
use super::{Result, Store};
use crate::source::Keys;
use rollgate::Limits;
use rollgate::swap::AutomaticRollback;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::collections::BTreeSet;
use std::time::Duration;

const INSERT: &str = "INSERT INTO rollgate_servers VALUES ($1) ON CONFLICT (settings) DO NOTHING";

/// What a server demands of plugins, or the strictest demands of several.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ServerSettings {
    /// `--fuel`.
    pub fuel: u64,
    /// `--deadline`.
    pub deadline_millis: u64,
    /// `--max-memory`.
    pub memory_bytes: usize,
    /// `--max-result`.
    pub result_bytes: usize,
    /// The policies of `--require`.
    pub required: BTreeSet<String>,
    /// False with `--no-auto-rollback`.
    pub auto_rollback: bool,
    /// The keys of `--key`, one of which must have signed each plugin. Null if no signature is demanded.
    pub keys: Option<Keys>,
}

impl ServerSettings {
    pub(crate) fn new(limits: &Limits, required: BTreeSet<String>, auto_rollback: bool) -> Self {
        Self {
            fuel: limits.fuel,
            deadline_millis: limits.deadline.as_millis().try_into().unwrap_or(u64::MAX),
            memory_bytes: limits.memory_bytes,
            result_bytes: limits.result_bytes,
            required,
            auto_rollback,
            keys: None,
        }
    }

    /// Overwrites those of `limits` that a server sets.
    pub fn impose_on(&self, limits: &mut Limits) {
        limits.fuel = self.fuel;
        limits.deadline = Duration::from_millis(self.deadline_millis);
        limits.memory_bytes = self.memory_bytes;
        limits.result_bytes = self.result_bytes;
    }

    /// Whether the built-in plugin must never decide `policy`.
    pub fn requires(&self, policy: &str) -> bool {
        self.required.contains(policy)
    }

    /// What the third strike may do to a version of `policy`.
    pub(crate) fn automatic_rollback(&self, policy: &str) -> AutomaticRollback {
        if !self.auto_rollback {
            AutomaticRollback::Off
        } else if self.requires(policy) {
            AutomaticRollback::NotToBuiltin
        } else {
            AutomaticRollback::On
        }
    }

    pub(crate) fn strictest(self, other: Self) -> Self {
        Self {
            fuel: self.fuel.min(other.fuel),
            deadline_millis: self.deadline_millis.min(other.deadline_millis),
            memory_bytes: self.memory_bytes.min(other.memory_bytes),
            result_bytes: self.result_bytes.min(other.result_bytes),
            required: &self.required | &other.required,
            auto_rollback: self.auto_rollback && other.auto_rollback,
            keys: Keys::strictest(self.keys, other.keys),
        }
    }

    fn to_json(&self) -> String {
        json!(self).to_string()
    }
}

impl Store {
    /// The strictest settings of the servers that run, or else those of the last that ran. None if none ever has.
    ///
    /// # Errors
    /// If the store fails, or a row is damaged.
    pub fn server_settings(&self) -> Result<Option<ServerSettings>> {
        let rows = self.read(|sql| sql.query("SELECT settings FROM rollgate_servers", &[]))?;
        let each: Vec<ServerSettings> = rows.into_iter().map(|mut row| row.json()).collect::<Result<_>>()?;
        Ok(each.into_iter().reduce(ServerSettings::strictest))
    }

    pub(crate) fn server_started(&self, settings: &ServerSettings) -> Result<()> {
        let settings = settings.to_json();
        self.write(|sql| {
            sql.execute("DELETE FROM rollgate_servers WHERE settings <> $1", &[Text(&settings)])?;
            sql.execute(INSERT, &[Text(&settings)])?;
            Ok(())
        })
    }

    /// Writes only if the row is missing.
    pub(crate) fn server_still_runs(&self, settings: &ServerSettings) -> Result<()> {
        let settings = settings.to_json();
        let query = "SELECT count(*) FROM rollgate_servers WHERE settings = $1";
        if self.read(|sql| sql.number(query, &[Text(&settings)]))? == 0 {
            self.write(|sql| sql.execute(INSERT, &[Text(&settings)]))?;
        }
        Ok(())
    }

    pub(crate) fn server_stopped(&self, settings: &ServerSettings, keep_if_last: bool) -> Result<()> {
        let delete = if keep_if_last {
            "DELETE FROM rollgate_servers WHERE settings = $1 AND EXISTS (SELECT 1 FROM rollgate_servers WHERE settings <> $1)"
        } else {
            "DELETE FROM rollgate_servers WHERE settings = $1"
        };
        self.write(|sql| sql.execute(delete, &[Text(&settings.to_json())]))?;
        Ok(())
    }
}
