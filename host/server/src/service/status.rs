//! What `status` and `/v1/status` say.

use super::declaration::Declared;
use super::served::{Decider, ServedPolicy};
use super::sidecar::Sidecar;
use super::{Host, sentences};
use crate::store::{
    RecordedChange, RefusedFile, Role, ServerSettings, Store, StoreError, StoredVersions, Track, Version,
};
use rollgate::contract::ContractInfo;
use rollgate::json::{AnyPolicy, Catalog};
use rollgate::swap::Digest;
use schemars::JsonSchema;
use serde::Serialize;
use std::time::SystemTime;

/// Which plugins decide, and why.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Status {
    /// One for each policy.
    pub policies: Vec<PolicyStatus>,
    /// What the folder of `serve --plugins` declares, beside what runs.
    pub declared: Vec<Declared>,
    /// Files of `serve --plugins` whose present content the gate refused.
    pub refused_files: Vec<RefusedFile>,
    /// Files in this server's folder that do not hold an active version. Only a server knows them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inactive_files: Option<Vec<String>>,
    /// The strictest settings of the store's servers, by which `swap` judges. Null if none has run.
    pub servers: Option<ServerSettings>,
    /// The bytes that recorded calls take.
    pub journal_bytes: u64,
    /// The bytes that they may take.
    pub journal_limit: u64,
    /// Set when a server cannot reach the store. Only `policies` and `declared` are then known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub store_error: Option<String>,
}

/// One policy's versions.
#[derive(Debug, Serialize, JsonSchema)]
pub struct PolicyStatus {
    /// Its name.
    pub policy: &'static str,
    /// The digest of the plugin that decides. Null if none does.
    pub active: Option<String>,
    /// Why that plugin decides, or why none does.
    pub why_active: String,
    /// The contract that the deciding plugin speaks, and what it therefore cannot honour.
    pub contract: Option<ContractInfo>,
    /// Whether a server keeps the built-in plugin from deciding.
    pub required: bool,
    /// The plugin's versions.
    #[serde(flatten)]
    pub versions: VersionsStatus,
    /// The contract that the shadow speaks.
    pub shadow_contract: Option<ContractInfo>,
    /// The team's rules. Null if none were ever swapped in.
    pub rules: Option<RulesStatus>,
    /// Why this server cannot run the store's active plugin or rules.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub load_error: Option<String>,
}

/// One policy's rules.
#[derive(Debug, Serialize, JsonSchema)]
pub struct RulesStatus {
    /// The digest of the rules that apply. Null if none do.
    pub active: Option<String>,
    /// Why those rules apply, or why none do.
    pub why_active: String,
    /// Their versions.
    #[serde(flatten)]
    pub versions: VersionsStatus,
}

/// What the store keeps of a plugin, or of rules.
#[derive(Debug, Serialize, JsonSchema)]
pub struct VersionsStatus {
    /// How the store's active version was admitted. Null for the built-in plugin, or for no rules.
    pub version: Option<Version>,
    /// Failures that count toward an automatic rollback. Null once probation is over.
    pub strikes: Option<u32>,
    /// Why the third strike rolled nothing back, if that is because the plugin would then have failed the rules.
    pub rollback_refusal: Option<String>,
    /// The version that watches live snapshots.
    pub shadow: Option<Version>,
    /// The shadow's first failure on a live snapshot. For rules, that includes a decision that they would forbid.
    pub shadow_failure: Option<String>,
    /// What successive rollbacks return to, before the built-in plugin or no rules.
    pub history: Vec<Version>,
    /// The versions that were rolled back, the latest first. `rollback --to` returns to one.
    pub rolled_back: Vec<Version>,
    /// The latest change, which may be one of the shadow.
    pub last_change: Option<RecordedChange>,
}

impl VersionsStatus {
    fn of(track: &Track) -> Self {
        let versions = &track.versions;
        Self {
            version: versions.active().cloned(),
            strikes: versions.strikes(SystemTime::now()),
            rollback_refusal: track.rollback_refusal.clone(),
            shadow: versions.shadow().cloned(),
            shadow_failure: track.shadow_failure.clone(),
            history: versions.history().cloned().collect(),
            rolled_back: versions.rolled_back().cloned().collect(),
            last_change: track.last_change.clone(),
        }
    }
}

impl RulesStatus {
    fn of(track: &Track) -> Self {
        Self {
            active: track.versions.active().map(|version| version.digest.to_string()),
            why_active: sentences::why_active(Role::Rules, track),
            versions: VersionsStatus::of(track),
        }
    }
}

/// Of a version, or of the built-in plugin for `None`, without compiling it. None if this build lacks that contract.
fn contract_of(policy: AnyPolicy, version: Option<&Version>) -> Option<ContractInfo> {
    let mut newest_first = policy.contracts().into_iter();
    let Some(version) = version else { return newest_first.next() };
    match &version.interface {
        Some(interface) => newest_first.find(|contract| contract.interface == interface),
        None => newest_first.last(),
    }
}

impl PolicyStatus {
    fn of_store(policy: AnyPolicy, stored: &StoredVersions, required: bool) -> Self {
        let versions = &stored.plugin.versions;
        let mut why_active = sentences::why_active(Role::Plugin, &stored.plugin);
        let active = match versions.active() {
            Some(version) => Some(version.digest.to_string()),
            None if required => {
                why_active = format!("{}: {why_active}", sentences::required_but_missing(policy.name));
                None
            }
            None => Some(Digest::of(policy.builtin).to_string()),
        };
        Self {
            policy: policy.name,
            contract: active.as_ref().and_then(|_| contract_of(policy, versions.active())),
            active,
            why_active,
            required,
            versions: VersionsStatus::of(&stored.plugin),
            shadow_contract: versions.shadow().and_then(|shadow| contract_of(policy, Some(shadow))),
            rules: (!stored.rules.is_unused()).then(|| RulesStatus::of(&stored.rules)),
            load_error: None,
        }
    }

    pub(super) fn of_server(host: &Host, served: &ServedPolicy) -> Self {
        let state = served.state();
        let mut status = Self::of_store(served.policy, &state.stored, served.required);
        status.active = state.digest(host, served.policy).map(String::from);
        if let Some(rules) = &mut status.rules {
            rules.active = state.rules().map(|rules| rules.digest().into());
        }
        match &state.decider {
            Decider::Plugin(plugin) => status.contract = Some(plugin.contract()),
            Decider::Starting | Decider::Missing(_) => status.contract = None,
            Decider::UnusedBuiltin => {}
        }
        status.load_error = state.load_error.clone().or_else(|| state.trial_error.clone());
        if state.is_starting() {
            status.why_active = "the server is starting".into();
        } else if state.load_error.is_some() {
            status.why_active =
                "the store's active plugin does not load on this server, which keeps what it had".into();
        }
        status
    }
}

impl Status {
    /// The plugins that the store's servers should run.
    ///
    /// # Errors
    /// If the store fails.
    pub fn of_store(catalog: &Catalog, store: &Store) -> Result<Self, StoreError> {
        let mut status = Self::without_policies(store)?;
        for &policy in catalog.policies() {
            let required = status.servers.as_ref().is_some_and(|servers| servers.requires(policy.name));
            status.policies.push(PolicyStatus::of_store(policy, &store.versions(policy.name)?, required));
        }
        status.declared = Declared::beside(store.declared()?, &status.policies);
        Ok(status)
    }

    /// The plugins that this server runs now.
    pub(crate) fn of_server(sidecar: &Sidecar) -> Self {
        let mut status = Self::without_policies(&sidecar.host.store)
            .unwrap_or_else(|error| Self { store_error: Some(error.to_string()), ..Self::default() });
        status.store_error =
            status.store_error.or(sidecar.host.store.check_writable().err().map(|error| error.to_string()));
        status.policies =
            sidecar.policies.iter().map(|served| PolicyStatus::of_server(&sidecar.host, served)).collect();
        status.declared = sidecar.declared();
        status.inactive_files = Some(sidecar.inactive_files());
        status
    }

    fn without_policies(store: &Store) -> Result<Self, StoreError> {
        let (journal_bytes, journal_limit) = store.journal_size()?;
        let (refused_files, servers) = (store.refused_files()?, store.server_settings()?);
        Ok(Self { refused_files, servers, journal_bytes, journal_limit, ..Self::default() })
    }
}
