//! Which plugins are in force, their bytes, and what is known about them.

use super::blob::pack;
use super::journal::{self, Entry};
use super::sql::Param::{Bytes, Number, Text};
use super::sql::Sql;
use super::{Result, Store, StoreError, now};
use rollgate::Tunable;
use rollgate::swap::Lineup;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

/// A plugin as it was admitted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Version {
    pub digest: String,
    /// From `--set`.
    pub tunables: Vec<Tunable>,
    /// The name of the file that it came from.
    pub source: String,
    pub admitted_at: String,
    /// The liveness properties that it breaks, admitted with `--allow-stall`.
    pub allowed_stalls: Vec<String>,
}

impl Version {
    /// Whether both decide alike, wherever and whenever they came from.
    pub fn is(&self, other: Option<&Self>) -> bool {
        other.is_some_and(|other| other.digest == self.digest && other.tunables == self.tunables)
    }
}

/// The latest change to a policy's plugins.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Change {
    pub kind: String,
    pub at: String,
    pub message: String,
}

/// One policy's plugins.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Roster {
    /// Grows with each write, and is 0 before the first.
    #[serde(skip)]
    pub generation: u64,
    pub lineup: Lineup<Version>,
    pub last_change: Option<Change>,
}

/// A file of the plugin folder.
#[derive(Clone, Debug, PartialEq)]
pub struct FolderFile {
    pub name: String,
    /// Identifies the content that was last swapped in under this name.
    pub admitted: String,
    /// Why the present content was refused, or empty.
    pub refusal: String,
}

/// What to store as [`FolderFile::admitted`]. Storing it clears the file's refusal.
#[derive(Clone, Copy)]
pub struct AdmittedFile<'a> {
    pub name: &'a str,
    pub content: &'a str,
}

impl Store {
    pub fn roster(&self, policy: &str) -> Result<Roster> {
        let query = "SELECT roster, generation FROM rollgate_rosters WHERE policy = $1";
        let Some(mut row) = self.read(|sql| sql.row(query, &[Text(policy)]))? else { return Ok(Roster::default()) };
        let roster: Roster = row.json()?;
        Ok(Roster { generation: row.number()?, ..roster })
    }

    /// Stores a roster unless it has changed since it was read, and with it: the bytes of a new
    /// version, the file that they came from, and the journal's entry. Bytes no longer named are deleted.
    pub fn set_roster(
        &self,
        policy: &str,
        roster: &Roster,
        wasm: Option<&[u8]>,
        file: Option<AdmittedFile>,
        entry: Option<Entry>,
    ) -> Result<()> {
        let (json, lineup) = (json!(roster).to_string(), &roster.lineup);
        let wasm = wasm.map(|wasm| (rollgate::digest(wasm), pack(wasm)));
        self.write(|sql| {
            sql.execute_or_conflict(
                "INSERT INTO rollgate_rosters VALUES ($1, $2 + 1, $3) ON CONFLICT (policy)
                 DO UPDATE SET generation = $2 + 1, roster = $3 WHERE rollgate_rosters.generation = $2",
                &[Text(policy), Number(roster.generation), Text(&json)],
            )?;
            if let Some((digest, wasm)) = &wasm {
                let insert = "INSERT INTO rollgate_plugins VALUES ($1, $2, $3)
                              ON CONFLICT (policy, digest) DO UPDATE SET wasm = $3";
                sql.execute(insert, &[Text(policy), Text(digest), Bytes(wasm)])?;
            }
            for mut row in sql.query("SELECT digest FROM rollgate_plugins WHERE policy = $1", &[Text(policy)])? {
                let digest = row.text()?;
                if !lineup.history().chain(lineup.active()).chain(lineup.shadow()).any(|it| it.digest == digest) {
                    let delete = "DELETE FROM rollgate_plugins WHERE policy = $1 AND digest = $2";
                    sql.execute(delete, &[Text(policy), Text(&digest)])?;
                }
            }
            file.map(|file| put_file(sql, file)).transpose()?;
            journal::append(sql, &journal::pack_all(entry.as_slice()))
        })
    }

    pub fn wasm(&self, policy: &str, digest: &str) -> Result<Vec<u8>> {
        let query = "SELECT wasm FROM rollgate_plugins WHERE policy = $1 AND digest = $2";
        // Gone only if a change has come between the roster and this read.
        let wasm =
            self.read(|sql| sql.row(query, &[Text(policy), Text(digest)]))?.ok_or(StoreError::Conflict)?.unpacked()?;
        if rollgate::digest(&wasm) != digest {
            return Err(StoreError::Damaged(format!("the bytes of {digest} do not match it")));
        }
        Ok(wasm)
    }

    pub fn files(&self) -> Result<Vec<FolderFile>> {
        let rows =
            self.read(|sql| sql.query("SELECT name, admitted, refusal FROM rollgate_files ORDER BY name", &[]))?;
        let file = |mut row: super::sql::Row| {
            Ok(FolderFile { name: row.text()?, admitted: row.text()?, refusal: row.text()? })
        };
        rows.into_iter().map(file).collect()
    }

    pub fn set_file(&self, file: AdmittedFile) -> Result<()> {
        self.write(|sql| put_file(sql, file))
    }

    /// Leaves what was admitted under that name as it is.
    pub fn refuse_file(&self, name: &str, refusal: &str) -> Result<()> {
        let put = "INSERT INTO rollgate_files VALUES ($1, '', $2) ON CONFLICT (name) DO UPDATE SET refusal = $2";
        // A refusal can quote a plugin, and PostgreSQL's text cannot hold a NUL.
        self.write(|sql| sql.execute(put, &[Text(name), Text(&refusal.replace('\0', "\\0"))]).map(drop))
    }

    pub fn verdict<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let row = self.read(|sql| sql.row("SELECT report FROM rollgate_verdicts WHERE name = $1", &[Text(name)]))?;
        // A cache: what cannot be read is found out again.
        Ok(row.and_then(|mut row| row.json().ok()))
    }

    /// The latest 256 are kept.
    pub fn set_verdict(&self, name: &str, report: &impl Serialize) -> Result<()> {
        self.write(|sql| {
            let insert = "INSERT INTO rollgate_verdicts VALUES ($1, $2, $3) ON CONFLICT (name) DO UPDATE SET at = $2, report = $3";
            sql.execute(insert, &[Text(name), Number(now()), Text(&json!(report).to_string())])?;
            let prune = "DELETE FROM rollgate_verdicts
                         WHERE at < (SELECT at FROM rollgate_verdicts ORDER BY at DESC LIMIT 1 OFFSET 255)";
            sql.execute(prune, &[]).map(drop)
        })
    }
}

fn put_file(sql: &mut dyn Sql, AdmittedFile { name, content }: AdmittedFile) -> Result<()> {
    if content.is_empty() {
        return sql.execute("DELETE FROM rollgate_files WHERE name = $1", &[Text(name)]).map(drop);
    }
    let put =
        "INSERT INTO rollgate_files VALUES ($1, $2, '') ON CONFLICT (name) DO UPDATE SET admitted = $2, refusal = ''";
    sql.execute(put, &[Text(name), Text(content)]).map(drop)
}
