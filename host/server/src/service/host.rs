//! A store, and the means to run the plugins in it.

use crate::store::{Store, Version, lock};
use rollgate::json::{AnyPlugin, AnyPolicy, Catalog, Failure};
use rollgate::swap::Digest;
use rollgate::{Fault, Sandbox};
use rollgate_model::Worlds;
use std::collections::{HashMap, VecDeque};
use std::fmt;
use std::sync::Mutex;
use std::time::{Duration, Instant};

/// Compiled plugins kept for each policy, so that a rollback need not compile. Each holds a file descriptor.
const COMPILED_PER_POLICY: usize = 4;
/// Before a plugin that would not load is compiled again. Every poll and every shadow review asks for it.
const RELOAD_PAUSE: Duration = Duration::from_secs(5);

/// A store, and the means to run the plugins in it.
pub struct Host {
    /// The policies that it knows.
    pub catalog: Catalog,
    /// Where the gate checks their plugins.
    pub worlds: Worlds,
    /// Runs every plugin.
    pub sandbox: Sandbox,
    /// Says which plugins are in force.
    pub store: Store,
    /// By policy. Hashing a plugin takes longer than calling it.
    builtin_digests: HashMap<&'static str, Digest>,
    /// Most recently used first.
    compiled: Mutex<VecDeque<AnyPlugin>>,
    /// Held while a plugin compiles, so that a second caller finds the result and does not compile it again.
    load_failures: Mutex<HashMap<Digest, LoadFailure>>,
}

struct LoadFailure {
    at: Instant,
    fault: Fault,
}

impl Host {
    /// Compiles nothing yet.
    pub fn new(catalog: Catalog, worlds: Worlds, sandbox: Sandbox, store: Store) -> Self {
        let builtin_digests =
            catalog.policies().iter().map(|policy| (policy.name, Digest::of(policy.builtin))).collect();
        Self {
            catalog,
            worlds,
            sandbox,
            store,
            builtin_digests,
            compiled: Mutex::default(),
            load_failures: Mutex::default(),
        }
    }

    /// Of a version, or of the built-in plugin for `None`.
    pub(crate) fn digest<'a>(&'a self, policy: AnyPolicy, version: Option<&'a Version>) -> &'a Digest {
        version.map_or(&self.builtin_digests[policy.name], |version| &version.digest)
    }

    /// A stored version, or the built-in plugin for `None`. This compiles it unless it was used lately.
    pub(crate) fn plugin(&self, policy: AnyPolicy, version: Option<&Version>) -> Result<AnyPlugin, Failure> {
        let digest = self.digest(policy, version);
        let Some(version) = version else {
            return Ok(self.compile_once(Some(policy), digest, || policy.load(&self.sandbox, policy.builtin))?);
        };
        let plugin = match self.find_compiled(Some(policy), digest) {
            Some(plugin) => plugin,
            None => {
                let wasm = self.store.wasm(policy.name, digest)?;
                self.compile_once(Some(policy), digest, || policy.load(&self.sandbox, &wasm))?
            }
        };
        Ok(plugin.with_tunables(version.tunables.clone()).owning_tunables())
    }

    /// A plugin of whichever policy it exports.
    pub(crate) fn load(&self, wasm: &[u8]) -> Result<AnyPlugin, Fault> {
        self.compile_once(None, &Digest::of(wasm), || self.catalog.load(&self.sandbox, wasm))
    }

    fn find_compiled(&self, policy: Option<AnyPolicy>, digest: &Digest) -> Option<AnyPlugin> {
        let mut compiled = lock(&self.compiled);
        let index = compiled.iter().position(|plugin| {
            plugin.digest() == digest.as_str() && policy.is_none_or(|policy| policy.name == plugin.policy().name)
        })?;
        let plugin = compiled.remove(index)?;
        compiled.push_front(plugin.clone());
        Some(plugin)
    }

    fn compile_once(
        &self,
        policy: Option<AnyPolicy>,
        digest: &Digest,
        compile: impl FnOnce() -> Result<AnyPlugin, Fault>,
    ) -> Result<AnyPlugin, Fault> {
        if let Some(plugin) = self.find_compiled(policy, digest) {
            return Ok(plugin);
        }
        let mut failures = lock(&self.load_failures);
        if let Some(plugin) = self.find_compiled(policy, digest) {
            return Ok(plugin);
        }
        failures.retain(|_, failure| failure.at.elapsed() < RELOAD_PAUSE);
        if let Some(failure) = failures.get(digest) {
            return Err(failure.fault.clone());
        }
        let result = compile();
        match &result {
            Ok(plugin) => self.keep_compiled(plugin.clone()),
            Err(fault) => {
                drop(failures.insert(digest.clone(), LoadFailure { at: Instant::now(), fault: fault.clone() }))
            }
        }
        result
    }

    fn keep_compiled(&self, plugin: AnyPlugin) {
        let policy = plugin.policy().name;
        let mut compiled = lock(&self.compiled);
        compiled.push_front(plugin);
        let of_policy = compiled.iter().enumerate().filter(|(_, other)| other.policy().name == policy);
        if let Some(least_recent) = of_policy.map(|(index, _)| index).nth(COMPILED_PER_POLICY) {
            compiled.remove(least_recent);
        }
    }
}

impl fmt::Debug for Host {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Host").field("compiled", &self.compiled).finish_non_exhaustive()
    }
}
