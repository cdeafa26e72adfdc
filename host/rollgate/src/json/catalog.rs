//! The policies that a host knows, by name.

use super::any::{AnyPlugin, AnyPolicy};
use super::rules::Component;
use rollgate_core::rebaseline::Rebaseline;
use rollgate_core::revert_gate::RevertGate;
use rollgate_core::supersession::Supersession;
use rollgate_core::{Compiled, Fault, Policy, Sandbox};

/// The policies that a host knows. The default has the three built-in ones.
#[derive(Clone, Debug)]
pub struct Catalog(Vec<AnyPolicy>);

impl Default for Catalog {
    fn default() -> Self {
        Self(vec![AnyPolicy::of::<Supersession>(), AnyPolicy::of::<Rebaseline>(), AnyPolicy::of::<RevertGate>()])
    }
}

impl Catalog {
    /// Adds a policy, in place of any of the same name.
    pub fn with<P: Policy>(mut self) -> Self {
        self.0.retain(|policy| policy.name != P::NAME);
        self.0.push(AnyPolicy::of::<P>());
        self
    }

    /// In the order in which they were added.
    pub fn policies(&self) -> &[AnyPolicy] {
        &self.0
    }

    /// The policy of this name, in any letter case and with `_`, `-` or neither.
    pub fn find(&self, name: &str) -> Option<AnyPolicy> {
        self.0.iter().find(|policy| crate::input::same_name(policy.name, name)).copied()
    }

    /// Loads a plugin of whichever policy it exports.
    ///
    /// # Errors
    /// Unless the bytes are a plugin of exactly one of these policies, within the sandbox's limits.
    pub fn load(&self, sandbox: &Sandbox, wasm: &[u8]) -> Result<AnyPlugin, Fault> {
        match self.load_any(sandbox, wasm)? {
            Component::Plugin(plugin) => Ok(plugin),
            Component::Rules(_) => {
                Err(Fault::of_load("it is a rules component, which checks decisions and makes none"))
            }
        }
    }

    /// Loads a plugin or rules, whichever the component exports.
    ///
    /// # Errors
    /// Unless the bytes are exactly one of the two, for exactly one of these policies, within the sandbox's limits.
    pub fn load_any(&self, sandbox: &Sandbox, wasm: &[u8]) -> Result<Component, Fault> {
        let compiled = Compiled::new(sandbox, wasm)?;
        let is_exported =
            |policy: &&AnyPolicy| policy.contracts().iter().any(|contract| compiled.exports(contract.interface));
        let as_plugin: Vec<_> = self.0.iter().filter(is_exported).collect();
        let as_rules: Vec<_> = self.0.iter().filter(|policy| policy.typed.is_rules(&compiled)).collect();
        match (&as_plugin[..], &as_rules[..]) {
            ([policy], []) => policy.typed.load(compiled).map(Component::Plugin),
            ([], [policy]) => policy.typed.load_rules(compiled).map(Component::Rules),
            ([_], [_]) => Err(Fault::of_load("it exports both a plugin and rules, which must be two components")),
            ([], []) => {
                let interfaces: Vec<_> =
                    self.0.iter().flat_map(AnyPolicy::contracts).map(|contract| contract.interface).collect();
                Err(compiled.wrong_exports(&interfaces))
            }
            _ => Err(Fault::of_load("it exports more than one policy")),
        }
    }
}
