//! What the servers' plugin folders declare, and what they have declared before.

use super::sql::Param::Text;
use super::{Result, Store};
use rollgate::Tunable;
use rollgate::swap::Digest;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

/// An entry of a declaration, or a whole file that cannot be followed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DeclaredEntry {
    /// The file's name in the folder.
    pub file: String,
    /// Empty if the file cannot be followed, as are `role` and `source`.
    pub policy: String,
    /// `active`, `shadow` or `rules`.
    pub role: String,
    /// Where it comes from.
    pub source: String,
    /// Null while only the registry knows it.
    pub digest: Option<Digest>,
    /// From `custom`.
    pub tunables: Vec<Tunable>,
    /// What keeps it from running.
    pub problem: Option<String>,
}

/// An entry that a server has followed.
#[derive(Debug)]
pub(crate) struct FollowedEntry {
    pub fingerprint: String,
    /// What its source gave.
    pub digest: Option<Digest>,
}

impl Store {
    pub(crate) fn declared(&self) -> Result<Vec<DeclaredEntry>> {
        self.read(|sql| sql.only_row("SELECT entries FROM rollgate_declared", &[]))?.json()
    }

    pub(crate) fn set_declared(&self, entries: &[DeclaredEntry]) -> Result<()> {
        if self.declared()? != entries {
            let json = json!(entries).to_string();
            self.write(|sql| sql.execute("UPDATE rollgate_declared SET entries = $1", &[Text(&json)]))?;
        }
        Ok(())
    }

    /// The latest first.
    pub(crate) fn followed_entries(&self, place: &str) -> Result<Vec<FollowedEntry>> {
        let query = "SELECT fingerprint, digest FROM rollgate_followed_entries WHERE place = $1 ORDER BY number DESC";
        let rows = self.read(|sql| sql.query(query, &[Text(place)]))?.into_iter();
        rows.map(|mut row| Ok(FollowedEntry { fingerprint: row.text()?, digest: row.text()?.parse().ok() })).collect()
    }

    /// Makes an entry the latest of its place, which keeps 64.
    pub(crate) fn record_followed(&self, place: &str, entry: &FollowedEntry) -> Result<()> {
        let digest = entry.digest.as_ref().map_or("", Digest::as_str);
        self.write(|sql| {
            sql.execute(
                "INSERT INTO rollgate_followed_entries
                 VALUES ($1, $2, (SELECT coalesce(max(number), 0) + 1 FROM rollgate_followed_entries WHERE place = $1), $3)
                 ON CONFLICT (place, fingerprint) DO UPDATE SET number = excluded.number, digest = $3",
                &[Text(place), Text(&entry.fingerprint), Text(digest)],
            )?;
            sql.execute(
                "DELETE FROM rollgate_followed_entries WHERE place = $1
                 AND number <= (SELECT max(number) FROM rollgate_followed_entries WHERE place = $1) - 64",
                &[Text(place)],
            )
        })?;
        Ok(())
    }
}
