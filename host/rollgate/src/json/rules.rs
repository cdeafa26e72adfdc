//! The team's rules with their type erased, and a component that may be either a plugin or rules.

use super::any::{AnyPlugin, AnyPolicy};
use rollgate_core::{Policy, Rules, Tunable};
use std::any::Any;
use std::fmt;
use std::sync::Arc;

/// Some [`Rules`]. [`AnyPolicy::load_rules`] makes them, and [`AnyPlugin::with_rules`] applies them.
#[derive(Clone)]
pub struct AnyRules(Arc<dyn TypedRules>);

/// What [`Catalog::load_any`](super::Catalog::load_any) finds in a file.
#[derive(Clone, Debug)]
pub enum Component {
    /// It decides.
    Plugin(AnyPlugin),
    /// It forbids.
    Rules(AnyRules),
}

impl AnyRules {
    pub(super) fn new<P: Policy>(rules: Rules<P>) -> Self {
        Self(Arc::new(rules))
    }

    /// The policy that they are rules of.
    pub fn policy(&self) -> AnyPolicy {
        self.0.policy()
    }

    /// As [`Rules::digest`].
    pub fn digest(&self) -> &str {
        self.0.digest()
    }

    /// As [`Rules::interface`].
    pub fn interface(&self) -> &'static str {
        self.0.interface()
    }

    /// As [`Rules::tunables`].
    pub fn tunables(&self) -> &[Tunable] {
        self.0.tunables()
    }

    /// As [`Rules::with_tunables`].
    pub fn with_tunables(&self, tunables: Vec<Tunable>) -> Self {
        self.0.with_tunables(tunables)
    }

    pub(super) fn downcast<P: Policy>(&self) -> Option<&Rules<P>> {
        (&*self.0 as &dyn Any).downcast_ref()
    }
}

impl fmt::Debug for AnyRules {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} rules {}", self.policy().name, self.digest())
    }
}

impl Component {
    /// The policy that it belongs to.
    pub fn policy(&self) -> AnyPolicy {
        match self {
            Self::Plugin(plugin) => plugin.policy(),
            Self::Rules(rules) => rules.policy(),
        }
    }

    /// The same component with these tunables.
    pub fn with_tunables(&self, tunables: Vec<Tunable>) -> Self {
        match self {
            Self::Plugin(plugin) => Self::Plugin(plugin.with_tunables(tunables)),
            Self::Rules(rules) => Self::Rules(rules.with_tunables(tunables)),
        }
    }
}

trait TypedRules: Any + Send + Sync {
    fn policy(&self) -> AnyPolicy;
    fn digest(&self) -> &str;
    fn interface(&self) -> &'static str;
    fn tunables(&self) -> &[Tunable];
    fn with_tunables(&self, tunables: Vec<Tunable>) -> AnyRules;
}

impl<P: Policy> TypedRules for Rules<P> {
    fn policy(&self) -> AnyPolicy {
        AnyPolicy::of::<P>()
    }

    fn digest(&self) -> &str {
        Rules::digest(self)
    }

    fn interface(&self) -> &'static str {
        Rules::interface(self)
    }

    fn tunables(&self) -> &[Tunable] {
        Rules::tunables(self)
    }

    fn with_tunables(&self, tunables: Vec<Tunable>) -> AnyRules {
        AnyRules::new(Rules::with_tunables(self, tunables))
    }
}
