//! What the commands and the sidecar do with plugins and the store.

pub mod admission;
mod backlog;
pub mod changes;
pub mod folder;
mod follower;
mod metrics;
pub mod precondition;
mod recorder;
mod reviews;
pub mod sidecar;
pub mod status;
pub mod subjects;
mod verdicts;

use crate::store::{Store, Version, lock};
use rollgate::json::{AnyPlugin, AnyPolicy, Catalog, Failure};
use rollgate::{Fault, Sandbox};
use std::collections::{HashMap, VecDeque};
use std::sync::Mutex;
use std::time::{Duration, Instant};

/// Compiled plugins kept for each policy, so that a rollback need not compile. Each holds a file descriptor.
const COMPILED_PER_POLICY: usize = 4;
/// Before a plugin that would not load is compiled again. Every poll and every shadow review asks for it.
const RELOAD_PAUSE: Duration = Duration::from_secs(5);

/// A store, and the means to run the plugins in it.
pub struct Host {
    pub catalog: Catalog,
    pub sandbox: Sandbox,
    pub store: Store,
    /// By policy. Hashing a plugin takes longer than calling it.
    builtin_digests: HashMap<&'static str, String>,
    /// Most recently used first.
    compiled: Mutex<VecDeque<AnyPlugin>>,
    /// By digest.
    unloadable: Mutex<HashMap<String, (Instant, Fault)>>,
}

impl Host {
    pub fn new(catalog: Catalog, sandbox: Sandbox, store: Store) -> Self {
        let builtin_digests = catalog.policies().iter().map(|&it| (it.name, digest_of(it, None))).collect();
        Self { catalog, sandbox, store, builtin_digests, compiled: Mutex::default(), unloadable: Mutex::default() }
    }

    /// A stored version, or the built-in plugin for `None`.
    pub fn plugin(&self, policy: AnyPolicy, version: Option<&Version>) -> Result<AnyPlugin, Failure> {
        let digest = version.map_or(&self.builtin_digests[policy.name], |version| &version.digest);
        let is_it = |plugin: &AnyPlugin| plugin.digest() == digest && plugin.policy().name == policy.name;
        let known = lock(&self.compiled).iter().find(|plugin| is_it(plugin)).cloned();
        let plugin = match (known, version) {
            (Some(plugin), _) => plugin,
            (None, Some(_)) => self.load_stored(policy, digest)?,
            (None, None) => policy.load(&self.sandbox, policy.builtin)?,
        };
        let mut compiled = lock(&self.compiled);
        compiled.retain(|plugin| !is_it(plugin));
        compiled.push_front(plugin.clone());
        let mut kept = 0;
        compiled.retain(|other| {
            kept += usize::from(other.policy().name == policy.name);
            other.policy().name != policy.name || kept <= COMPILED_PER_POLICY
        });
        Ok(plugin.with_tunables(version.map(|version| version.tunables.clone()).unwrap_or_default()))
    }

    fn load_stored(&self, policy: AnyPolicy, digest: &str) -> Result<AnyPlugin, Failure> {
        let mut unloadable = lock(&self.unloadable);
        unloadable.retain(|_, (when, _)| when.elapsed() < RELOAD_PAUSE);
        if let Some((_, fault)) = unloadable.get(digest) {
            return Err(fault.clone().into());
        }
        drop(unloadable);
        policy.load(&self.sandbox, &self.store.wasm(policy.name, digest)?).map_err(|fault| {
            lock(&self.unloadable).insert(digest.into(), (Instant::now(), fault.clone()));
            fault.into()
        })
    }
}

pub fn digest_of(policy: AnyPolicy, version: Option<&Version>) -> String {
    version.map_or_else(|| rollgate::digest(policy.builtin), |version| version.digest.clone())
}
