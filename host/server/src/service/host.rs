//! A store, and the means to run the plugins in it.

use super::signatures::OwnKeys;
use crate::store::{Role, Store, StoredVersions, Version, lock};
use rollgate::json::{AnyPlugin, AnyPolicy, AnyRules, Catalog, Component, Failure, Kind};
use rollgate::swap::{Digest, Versioned};
use rollgate::{Fault, Sandbox};
use rollgate_model::Worlds;
use std::collections::{HashMap, VecDeque};
use std::fmt;
use std::sync::Mutex;
use std::time::{Duration, Instant};

/// Compiled plugins kept for each policy, and as many rules, so that a rollback need not compile. Each holds a file descriptor.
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
    /// A server sets these.
    pub(crate) keys: OwnKeys,
    /// By policy. Hashing a plugin takes longer than calling it.
    builtin_digests: HashMap<&'static str, Digest>,
    /// Most recently used first.
    compiled: Mutex<VecDeque<Component>>,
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
            keys: OwnKeys::default(),
            builtin_digests,
            compiled: Mutex::default(),
            load_failures: Mutex::default(),
        }
    }

    /// Of a version, or of the built-in plugin for `None`.
    pub(crate) fn digest<'a>(&'a self, policy: AnyPolicy, version: Option<&'a Version>) -> &'a Digest {
        version.map_or(&self.builtin_digests[policy.name], |version| &version.digest)
    }

    /// A stored version without any rules, or the built-in plugin for `None`. This compiles it unless it was used lately.
    pub(crate) fn plugin(&self, policy: AnyPolicy, version: Option<&Version>) -> Result<AnyPlugin, Failure> {
        let load = |wasm: &[u8]| policy.load(&self.sandbox, wasm).map(Component::Plugin);
        let component = match version {
            Some(version) => self.stored(policy, version, load)?,
            None => self.compile_once(Some(policy), self.digest(policy, None), || load(policy.builtin))?,
        };
        match component {
            Component::Plugin(plugin) if version.is_none() => Ok(plugin),
            Component::Plugin(plugin) => Ok(plugin.owning_tunables()),
            Component::Rules(_) => Err(Failure::new(Kind::Fault, "the stored plugin is a rules component")),
        }
    }

    /// A stored version of the team's rules.
    pub(crate) fn rules(&self, policy: AnyPolicy, version: &Version) -> Result<AnyRules, Failure> {
        match self.stored(policy, version, |wasm| policy.load_rules(&self.sandbox, wasm).map(Component::Rules))? {
            Component::Rules(rules) => Ok(rules),
            Component::Plugin(_) => Err(Failure::new(Kind::Fault, "the stored rules are a plugin")),
        }
    }

    /// As [`plugin`](Self::plugin), under a stored version of the rules or under none.
    pub(crate) fn plugin_under(
        &self,
        policy: AnyPolicy,
        version: Option<&Version>,
        rules: Option<&Version>,
    ) -> Result<AnyPlugin, Failure> {
        version.into_iter().chain(rules).try_for_each(|version| self.keys.check(&self.store, version))?;
        let rules = rules.map(|rules| self.rules(policy, rules)).transpose()?;
        Ok(self.plugin(policy, version)?.with_rules(rules.as_ref())?)
    }

    /// A row's active plugin, under its active rules.
    pub(crate) fn active(&self, policy: AnyPolicy, stored: &StoredVersions) -> Result<AnyPlugin, Failure> {
        self.plugin_under(policy, stored.plugin.versions.active(), stored.rules.versions.active())
    }

    /// As [`active`](Self::active), with `version` in place of the active plugin or of the active rules.
    pub(crate) fn replacing(
        &self,
        policy: AnyPolicy,
        stored: &StoredVersions,
        role: Role,
        version: Option<&Version>,
    ) -> Result<AnyPlugin, Failure> {
        match role {
            Role::Plugin => self.plugin_under(policy, version, stored.rules.versions.active()),
            Role::Rules => self.plugin_under(policy, stored.plugin.versions.active(), version),
        }
    }

    /// What would decide if `component` were swapped in: it, with the other half as the store has it now.
    ///
    /// # Errors
    /// If the store fails, or the other half does not load.
    pub fn active_with(&self, component: &Component) -> Result<AnyPlugin, Failure> {
        let policy = component.policy();
        let stored = self.store.versions(policy.name)?;
        let (plugin, rules) = match component.clone() {
            Component::Plugin(plugin) => {
                (plugin, stored.rules.versions.active().map(|rules| self.rules(policy, rules)).transpose()?)
            }
            Component::Rules(rules) => (self.plugin(policy, stored.plugin.versions.active())?, Some(rules)),
        };
        Ok(plugin.with_rules(rules.as_ref())?)
    }

    /// A plugin or rules, of whichever policy it exports.
    pub(crate) fn load(&self, wasm: &[u8]) -> Result<Component, Fault> {
        self.compile_once(None, &Digest::of(wasm), || self.catalog.load_any(&self.sandbox, wasm))
    }

    fn stored(
        &self,
        policy: AnyPolicy,
        version: &Version,
        load: impl FnOnce(&[u8]) -> Result<Component, Fault>,
    ) -> Result<Component, Failure> {
        let component = match self.find_compiled(Some(policy), &version.digest) {
            Some(component) => component,
            None => {
                let wasm = self.store.wasm(policy.name, &version.digest)?;
                self.compile_once(Some(policy), &version.digest, || load(&wasm))?
            }
        };
        Ok(component.with_tunables(version.tunables.clone()))
    }

    fn find_compiled(&self, policy: Option<AnyPolicy>, digest: &Digest) -> Option<Component> {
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
        compile: impl FnOnce() -> Result<Component, Fault>,
    ) -> Result<Component, Fault> {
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

    fn keep_compiled(&self, plugin: Component) {
        let kind_of = |component: &Component| (component.policy().name, std::mem::discriminant(component));
        let kind = kind_of(&plugin);
        let mut compiled = lock(&self.compiled);
        compiled.push_front(plugin);
        let of_policy = compiled.iter().enumerate().filter(|(_, other)| kind_of(other) == kind);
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
