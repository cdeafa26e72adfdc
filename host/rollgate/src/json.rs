//! Policies and plugins behind JSON, for hosts that serve several policies and never match on one.

mod answer;
mod catalog;
mod failure;
mod schema;
mod typed;

pub use answer::{Answer, Applied, AppliedPart};
pub use catalog::Catalog;
pub use failure::{Failure, Kind};
pub use schema::Schemas;
pub(crate) use typed::snapshot_json;

use crate::cases::{Case, Finding};
use crate::input::Document;
use crate::sandbox::Compiled;
use crate::{Fault, Plugin, Policy, Sandbox, Tunable};
use std::any::Any;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

/// Some [`Policy`].
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct AnyPolicy {
    pub name: &'static str,
    pub interface: &'static str,
    /// The built-in component.
    pub builtin: &'static [u8],
    /// The built-in case file.
    pub cases: &'static [u8],
    typed: &'static dyn typed::TypedPolicy,
}

impl AnyPolicy {
    pub fn of<P: Policy>() -> Self {
        Self { name: P::NAME, interface: P::INTERFACE, builtin: P::BUILTIN, cases: P::CASES, typed: &PhantomData::<P> }
    }

    pub fn load(&self, sandbox: &Sandbox, wasm: &[u8]) -> Result<AnyPlugin, Fault> {
        self.typed.load(Compiled::new(sandbox, wasm)?)
    }

    /// The name and the meaning of each of [`Policy::SIGNALS`].
    pub fn signals(&self) -> Vec<(&'static str, &'static str)> {
        self.typed.signals()
    }

    /// A subject's stored memory after an operator's reset.
    pub fn reset(&self, memory: &[u8], compartment: Option<&str>) -> Result<Vec<u8>, Failure> {
        self.typed.reset(memory, compartment)
    }

    /// A subject's stored memory without one compartment.
    ///
    /// # Errors
    /// `invalid` if there is no such compartment.
    pub fn forget(&self, memory: &[u8], compartment: &str) -> Result<Vec<u8>, Failure> {
        self.typed.forget(memory, compartment)
    }

    /// A memory that was kept elsewhere, in the form in which it is stored.
    ///
    /// # Errors
    /// `malformed` if it is no memory of this policy.
    pub fn import(&self, memory: &[u8]) -> Result<Vec<u8>, Failure> {
        self.typed.import(memory)
    }

    /// A snapshot in the clean form, as a plugin with these tunables sees it.
    pub fn normalize(&self, snapshot: &Document, tunables: &[Tunable]) -> Result<Vec<u8>, Failure> {
        self.typed.normalize(snapshot, tunables)
    }

    pub fn schemas(&self) -> Schemas {
        self.typed.schemas()
    }
}

/// Some [`Plugin`].
#[derive(Clone)]
pub struct AnyPlugin(Arc<dyn typed::TypedPlugin>);

impl<P: Policy> From<Plugin<P>> for AnyPlugin {
    fn from(plugin: Plugin<P>) -> Self {
        Self(Arc::new(plugin))
    }
}

impl AnyPlugin {
    pub fn policy(&self) -> AnyPolicy {
        self.0.policy()
    }

    pub fn digest(&self) -> &str {
        self.0.identity().0
    }

    pub fn tunables(&self) -> &[Tunable] {
        self.0.identity().1
    }

    pub(crate) fn sandbox(&self) -> &Sandbox {
        self.0.identity().2
    }

    pub fn with_tunables(&self, tunables: Vec<Tunable>) -> Self {
        self.0.tuned(tunables)
    }

    /// As [`Plugin::owning_tunables`].
    pub fn owning_tunables(&self) -> Self {
        self.0.owning_tunables()
    }

    pub fn downcast<P: Policy>(&self) -> Option<&Plugin<P>> {
        (&*self.0 as &dyn Any).downcast_ref()
    }

    /// As [`Plugin::decide`].
    pub fn decide(&self, snapshot: &Document) -> Result<Answer, Failure> {
        self.0.decide(snapshot, false)
    }

    /// As [`decide`](Self::decide), for a thread that must not block. `None` means that no slot was
    /// free or the plugin did not answer promptly: call `decide` on another thread.
    pub fn decide_briefly(&self, snapshot: &Document) -> Option<Result<Answer, Failure>> {
        Some(self.0.decide(snapshot, true)).filter(|result| !matches!(result, Err(it) if it.kind == Kind::Fault))
    }

    /// As [`Plugin::apply_all`]. `body` is a snapshot or `{"compartments": …}`, `memory` is what the
    /// last call returned, and `revision` is the one that the answer will be stored as.
    pub fn apply(&self, body: &Document, memory: Option<&[u8]>, revision: u64) -> Result<Applied, Failure> {
        self.0.apply(body, memory, revision)
    }

    /// Runs a case of this plugin's policy.
    pub fn test(&self, case: &Case) -> Result<(), Finding> {
        self.0.test(case)
    }
}

impl fmt::Debug for AnyPlugin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.policy().name, self.digest())
    }
}
