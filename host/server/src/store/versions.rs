//! Each policy's versions, and their bytes.

use super::blob::pack;
use super::entry::Entry;
use super::journal;
use super::sql::Param::{Bytes, Number, Text};
use super::sql::Sql;
use super::{Result, Store, StoreError, folder};
use rollgate::swap::{Digest, Versioned, Versions};
use rollgate::{Setup, Tunable};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

/// A plugin as it was admitted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Version {
    /// Of the plugin's bytes.
    pub digest: Digest,
    /// From `--set`.
    pub tunables: Vec<Tunable>,
    /// The interface that it exports. Null if it was admitted when the policy had only its first contract.
    pub interface: Option<String>,
    /// The name of the file that it came from.
    pub source: String,
    /// In RFC 3339.
    pub admitted_at: String,
    /// The liveness properties that it breaks, admitted with `--allow-stall`.
    pub allowed_stalls: Vec<String>,
    /// What it was checked with, for later checks. Left out if it had none.
    #[serde(default, skip_serializing_if = "Setup::is_empty")]
    pub setup: Setup,
}

impl Versioned for Version {
    fn digest(&self) -> &str {
        self.digest.as_str()
    }

    fn tunables(&self) -> &[Tunable] {
        &self.tunables
    }
}

/// One name for a plugin's bytes and its tunables, which must be sorted.
pub(crate) fn fingerprint(digest: &str, tunables: &[Tunable]) -> Digest {
    Digest::of(json!([digest, tunables]).to_string().as_bytes())
}

/// A change to a policy's versions, as its entry in the journal tells it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RecordedChange {
    /// The kind of the entry.
    pub kind: String,
    /// In RFC 3339.
    pub at: String,
    /// What happened, for people.
    pub message: String,
}

/// One policy's row.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StoredVersions {
    /// Grows with each write, and is 0 before the first.
    #[serde(skip)]
    pub generation: u64,
    /// The state machine.
    pub versions: Versions<Version>,
    /// The latest change, which may be one of the shadow.
    pub last_change: Option<RecordedChange>,
    /// The change that made the active version active. Format 1 did not keep it.
    pub activation: Option<RecordedChange>,
    /// The present shadow's first failure on a live snapshot.
    pub shadow_failure: Option<String>,
    /// The built-in plugin when it last decided. An upgrade of Rollgate can bring another.
    #[serde(skip)]
    pub builtin: Option<Digest>,
}

impl StoredVersions {
    /// The active version, those before it, and those that were rolled back.
    pub(crate) fn have_decided(&self) -> impl Iterator<Item = &Version> {
        self.versions.active().into_iter().chain(self.versions.history()).chain(self.versions.rolled_back())
    }
}

/// What is stored together with a policy's row, or not at all.
#[derive(Default)]
pub(crate) struct Attachments<'a> {
    /// The bytes of a new version.
    pub wasm: Option<&'a [u8]>,
    /// The fingerprint of that version, if it came from a plugin folder.
    pub from_folder: Option<&'a Digest>,
    pub entry: Option<Entry>,
}

impl Store {
    /// One policy's row, or the default if it has none yet.
    ///
    /// # Errors
    /// If the store fails, or the row is damaged.
    pub fn versions(&self, policy: &str) -> Result<StoredVersions> {
        let query = "SELECT state, generation, builtin FROM rollgate_versions WHERE policy = $1";
        let Some(mut row) = self.read(|sql| sql.row(query, &[Text(policy)]))? else {
            return Ok(StoredVersions::default());
        };
        let state: StoredVersions = row.json()?;
        Ok(StoredVersions { generation: row.number()?, builtin: row.text()?.parse().ok(), ..state })
    }

    /// Stores a row, and deletes the bytes that it no longer names. It is a conflict if the row has changed since
    /// it was read.
    pub(crate) fn set_versions(&self, policy: &str, stored: &StoredVersions, attachments: Attachments) -> Result<()> {
        let state = json!(stored).to_string();
        let builtin = stored.builtin.as_ref().map_or("", Digest::as_str);
        let wasm = attachments.wasm.map(|wasm| (Digest::of(wasm), pack(wasm)));
        self.write(|sql| {
            sql.execute_or_conflict(
                "INSERT INTO rollgate_versions VALUES ($1, $2 + 1, $3, $4) ON CONFLICT (policy)
                 DO UPDATE SET generation = $2 + 1, state = $3, builtin = $4 WHERE rollgate_versions.generation = $2",
                &[Text(policy), Number(stored.generation), Text(&state), Text(builtin)],
            )?;
            if let Some((digest, packed)) = &wasm {
                // Overwriting lets a second swap of the same file repair damaged bytes.
                let insert = "INSERT INTO rollgate_plugins VALUES ($1, $2, $3)
                              ON CONFLICT (policy, digest) DO UPDATE SET wasm = $3";
                sql.execute(insert, &[Text(policy), Text(digest.as_str()), Bytes(packed)])?;
            }
            delete_unnamed_bytes(sql, policy, stored)?;
            if let Some(fingerprint) = attachments.from_folder {
                folder::record_admission(sql, fingerprint)?;
            }
            journal::append(sql, &journal::pack_all(attachments.entry.as_slice()))
        })
    }

    /// The bytes of a version. It is a conflict if they are gone, since a change has then come after its row was read.
    pub(crate) fn wasm(&self, policy: &str, digest: &Digest) -> Result<Vec<u8>> {
        let query = "SELECT wasm FROM rollgate_plugins WHERE policy = $1 AND digest = $2";
        let row = self.read(|sql| sql.row(query, &[Text(policy), Text(digest.as_str())]))?;
        let wasm = row.ok_or(StoreError::Conflict)?.unpacked()?;
        if Digest::of(&wasm) != *digest {
            return Err(StoreError::Damaged(format!("the bytes of {digest} do not match it")));
        }
        Ok(wasm)
    }
}

fn delete_unnamed_bytes(sql: &mut dyn Sql, policy: &str, stored: &StoredVersions) -> Result<()> {
    for mut row in sql.query("SELECT digest FROM rollgate_plugins WHERE policy = $1", &[Text(policy)])? {
        let digest = row.text()?;
        if !stored.have_decided().chain(stored.versions.shadow()).any(|version| version.digest.as_str() == digest) {
            let delete = "DELETE FROM rollgate_plugins WHERE policy = $1 AND digest = $2";
            sql.execute(delete, &[Text(policy), Text(&digest)])?;
        }
    }
    Ok(())
}
