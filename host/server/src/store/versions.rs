//! Each policy's versions, and their bytes.

use super::blob::pack;
use super::entry::Entry;
use super::journal;
use super::sql::Param::{Bytes, Number, Text};
use super::sql::Sql;
use super::{Result, Store, StoreError, folder};
use rollgate::json::Component;
use rollgate::swap::{Digest, Versioned, Versions};
use rollgate::{Setup, Tunable};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

/// A plugin or a rules component, as it was admitted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Version {
    /// Of its bytes.
    pub digest: Digest,
    /// From `--set`.
    pub tunables: Vec<Tunable>,
    /// The interface that it exports. Null if it was admitted when the policy had only its first contract.
    pub interface: Option<String>,
    /// The name of the file that it came from, or its address in a registry.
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

/// Which of a policy's two components is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// The one that decides.
    Plugin,
    /// The team's rules.
    Rules,
}

impl Role {
    /// Both.
    pub const ALL: [Self; 2] = [Self::Plugin, Self::Rules];

    /// The role that a component is made for.
    pub fn of(component: &Component) -> Self {
        match component {
            Component::Plugin(_) => Self::Plugin,
            Component::Rules(_) => Self::Rules,
        }
    }
}

/// The versions of a policy's plugin, or those of its rules.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Track {
    /// The state machine.
    pub versions: Versions<Version>,
    /// The latest change, which may be one of the shadow.
    pub last_change: Option<RecordedChange>,
    /// The change that made the active version active. Format 1 did not keep it.
    pub activation: Option<RecordedChange>,
    /// The present shadow's first failure on a live snapshot.
    pub shadow_failure: Option<String>,
    /// How the plugin would have failed the rules, had the third strike rolled the active version back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rollback_refusal: Option<String>,
}

impl Track {
    /// The active version, those before it, and those that were rolled back.
    pub(crate) fn have_decided(&self) -> impl Iterator<Item = &Version> {
        self.versions.active().into_iter().chain(self.versions.history()).chain(self.versions.rolled_back())
    }

    /// Whether nothing was ever swapped in.
    pub(crate) fn is_unused(&self) -> bool {
        *self == Self::default()
    }
}

/// One policy's row. It holds the plugin and the rules, so that no reader sees half of a change to both.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StoredVersions {
    /// Grows with each write, and is 0 before the first.
    #[serde(skip)]
    pub generation: u64,
    /// With no version active, the built-in plugin decides.
    #[serde(flatten)]
    pub plugin: Track,
    /// With no version active, there are no rules.
    #[serde(default, skip_serializing_if = "Track::is_unused")]
    pub rules: Track,
    /// The built-in plugin when it last decided. An upgrade of Rollgate can bring another.
    #[serde(skip)]
    pub builtin: Option<Digest>,
}

impl StoredVersions {
    /// The versions of the plugin, or of the rules.
    pub fn of(&self, role: Role) -> &Track {
        match role {
            Role::Plugin => &self.plugin,
            Role::Rules => &self.rules,
        }
    }

    pub(crate) fn of_mut(&mut self, role: Role) -> &mut Track {
        match role {
            Role::Plugin => &mut self.plugin,
            Role::Rules => &mut self.rules,
        }
    }

    pub(crate) fn pairing(&self) -> Pairing {
        Pairing::of(self.plugin.versions.active(), self.rules.versions.active())
    }

    pub(crate) fn has_shadow(&self) -> bool {
        Role::ALL.iter().any(|&role| self.of(role).versions.shadow().is_some())
    }
}

/// Names a plugin together with the rules that it is under.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Pairing([Option<Digest>; 2]);

impl Pairing {
    /// `None` is the built-in plugin, or no rules.
    pub fn of(plugin: Option<&Version>, rules: Option<&Version>) -> Self {
        Self([plugin, rules].map(|version| version.map(|version| fingerprint(version.digest(), &version.tunables))))
    }
}

/// What is stored together with a policy's row, or not at all.
#[derive(Default)]
pub(crate) struct Attachments<'a> {
    /// The bytes of each new version.
    pub wasm: &'a [&'a [u8]],
    /// Their fingerprint, if they came from a plugin folder.
    pub from_folder: Option<&'a Digest>,
    pub entries: Vec<Entry>,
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
        let wasm: Vec<_> = attachments.wasm.iter().map(|wasm| (Digest::of(wasm), pack(wasm))).collect();
        self.write(|sql| {
            sql.execute_or_conflict(
                "INSERT INTO rollgate_versions VALUES ($1, $2 + 1, $3, $4) ON CONFLICT (policy)
                 DO UPDATE SET generation = $2 + 1, state = $3, builtin = $4 WHERE rollgate_versions.generation = $2",
                &[Text(policy), Number(stored.generation), Text(&state), Text(builtin)],
            )?;
            for (digest, packed) in &wasm {
                // Overwriting lets a second swap of the same file repair damaged bytes.
                let insert = "INSERT INTO rollgate_plugins VALUES ($1, $2, $3)
                              ON CONFLICT (policy, digest) DO UPDATE SET wasm = $3";
                sql.execute(insert, &[Text(policy), Text(digest.as_str()), Bytes(packed)])?;
            }
            delete_unnamed_bytes(sql, policy, stored)?;
            if let Some(fingerprint) = attachments.from_folder {
                folder::record_admission(sql, fingerprint)?;
            }
            journal::append(sql, &journal::pack_all(&attachments.entries))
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
        let tracks = [&stored.plugin, &stored.rules].into_iter();
        let mut kept = tracks.flat_map(|track| track.have_decided().chain(track.versions.shadow()));
        if !kept.any(|version| version.digest.as_str() == digest) {
            let delete = "DELETE FROM rollgate_plugins WHERE policy = $1 AND digest = $2";
            sql.execute(delete, &[Text(policy), Text(&digest)])?;
        }
    }
    Ok(())
}
