use super::{AnyPlugin, AnyPolicy};
use crate::rebaseline::Rebaseline;
use crate::revert_gate::RevertGate;
use crate::sandbox::Compiled;
use crate::supersession::Supersession;
use crate::{Cause, Fault, Policy, Sandbox};

/// The policies that a host knows. The default has the three built-in ones.
#[derive(Clone)]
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

    pub fn policies(&self) -> &[AnyPolicy] {
        &self.0
    }

    pub fn find(&self, name: &str) -> Option<AnyPolicy> {
        self.0.iter().find(|policy| crate::input::same_name(policy.name, name)).copied()
    }

    /// Loads a plugin of whichever policy it exports.
    pub fn load(&self, sandbox: &Sandbox, wasm: &[u8]) -> Result<AnyPlugin, Fault> {
        let compiled = Compiled::new(sandbox, wasm)?;
        let exported: Vec<_> = self.0.iter().filter(|policy| compiled.entry(policy.interface).is_some()).collect();
        match exported[..] {
            [policy] => policy.typed.load(compiled),
            [] => Err(compiled.wrong_exports(&self.0.iter().map(|it| it.interface).collect::<Vec<_>>().join(" or "))),
            _ => Err(Fault::new(Cause::Load, "the plugin would not load: it exports more than one policy")),
        }
    }
}
