//! What `status` and `/v1/status` say.

use super::digest_of;
use super::sidecar::Sidecar;
use crate::store::{Change, Roster, Store, StoreError, Version};
use rollgate::json::{AnyPolicy, Catalog};
use schemars::JsonSchema;
use serde::Serialize;
use std::time::SystemTime;

#[derive(Default, Serialize, JsonSchema)]
pub struct Status {
    pub policies: Vec<PolicyStatus>,
    /// Files of `serve --plugins` whose present content the gate refused.
    pub refused_files: Vec<RefusedFile>,
    pub journal_bytes: u64,
    pub journal_limit: u64,
    /// Set when a server cannot reach the store. Only `policies` is then known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub store_error: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct PolicyStatus {
    pub policy: &'static str,
    /// The digest of the plugin that decides. Null on a server that could load none.
    pub active: Option<String>,
    /// How the store's active plugin was admitted. Null for the built-in one.
    pub version: Option<Version>,
    /// Failures that count toward an automatic rollback. Null once probation is over.
    pub strikes: Option<u32>,
    pub shadow: Option<Version>,
    /// What successive rollbacks return to, before the built-in plugin.
    pub history: Vec<Version>,
    pub last_change: Option<Change>,
    /// Why this server is not running the store's active plugin.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub load_error: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct RefusedFile {
    pub name: String,
    pub refusal: String,
}

impl PolicyStatus {
    fn new(policy: AnyPolicy, Roster { lineup, last_change, .. }: &Roster) -> Self {
        Self {
            policy: policy.name,
            active: Some(digest_of(policy, lineup.active())),
            version: lineup.active().cloned(),
            strikes: lineup.strikes(SystemTime::now()),
            shadow: lineup.shadow().cloned(),
            history: lineup.history().cloned().collect(),
            last_change: last_change.clone(),
            load_error: None,
        }
    }
}

impl Status {
    pub fn of_store(catalog: &Catalog, store: &Store) -> Result<Self, StoreError> {
        let policies =
            catalog.policies().iter().map(|&policy| Ok(PolicyStatus::new(policy, &store.roster(policy.name)?)));
        Ok(Self { policies: policies.collect::<Result<_, StoreError>>()?, ..Self::without_policies(store)? })
    }

    /// The plugins are those that this server runs now.
    pub fn of_server(sidecar: &Sidecar) -> Self {
        let stored = Self::without_policies(&sidecar.host.store);
        let stored = stored.unwrap_or_else(|error| Self { store_error: Some(error.to_string()), ..Self::default() });
        let policies = sidecar.followers.iter().map(|follower| {
            let live = follower.live();
            let active = live.plugin.as_ref().ok().map(|plugin| plugin.digest().into());
            PolicyStatus {
                active,
                load_error: live.load_error.clone(),
                ..PolicyStatus::new(follower.policy, &live.roster)
            }
        });
        Self { policies: policies.collect(), ..stored }
    }

    fn without_policies(store: &Store) -> Result<Self, StoreError> {
        let refused = store.files()?.into_iter().filter(|file| !file.refusal.is_empty());
        let refused_files = refused.map(|file| RefusedFile { name: file.name, refusal: file.refusal }).collect();
        let (journal_bytes, journal_limit) = store.journal_size()?;
        Ok(Self { refused_files, journal_bytes, journal_limit, ..Self::default() })
    }
}
