//! A policy and a plugin whose types are erased.

use super::answer::{Answer, Applied, to_json};
use super::calls;
use super::failure::{Failure, Kind};
use super::rules::AnyRules;
use super::schema::Schemas;
use crate::cases::{self, Case, Finding, Record};
use crate::input::Document;
use crate::v1;
use rollgate_core::contract::ContractInfo;
use rollgate_core::policy::tuned;
use rollgate_core::rebaseline::Rebaseline;
use rollgate_core::revert_gate::RevertGate;
use rollgate_core::supersession::Supersession;
use rollgate_core::{Compiled, Fault, Plugin, Policy, Rules, Sandbox, Timestamp, Tunable};
use serde_json::Value;
use std::any::{Any, TypeId};
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

/// Some [`Policy`].
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct AnyPolicy {
    /// As in commands and routes.
    pub name: &'static str,
    /// The interface of its newest contract.
    pub interface: &'static str,
    /// The built-in component.
    pub builtin: &'static [u8],
    /// The built-in case file.
    pub cases: &'static [u8],
    is_timed: bool,
    pub(super) typed: &'static dyn TypedPolicy,
}

impl AnyPolicy {
    /// A built-in policy speaks the JSON of its newest contract, whichever Rust types name it here.
    pub fn of<P: Policy>() -> Self {
        if is::<P, v1::rebaseline::Rebaseline>() {
            Self::exactly::<Rebaseline>()
        } else if is::<P, v1::supersession::Supersession>() {
            Self::exactly::<Supersession>()
        } else if is::<P, v1::revert_gate::RevertGate>() {
            Self::exactly::<RevertGate>()
        } else {
            Self::exactly::<P>()
        }
    }

    fn exactly<P: Policy>() -> Self {
        Self {
            name: P::NAME,
            interface: P::INTERFACE,
            builtin: P::BUILTIN,
            cases: P::CASES,
            is_timed: P::TIMED,
            typed: &PhantomData::<P>,
        }
    }

    /// As [`Plugin::load`].
    ///
    /// # Errors
    /// Unless the bytes are a plugin of this policy within the sandbox's limits.
    pub fn load(&self, sandbox: &Sandbox, wasm: &[u8]) -> Result<AnyPlugin, Fault> {
        self.typed.load(Compiled::new(sandbox, wasm)?)
    }

    /// As [`Rules::load`].
    ///
    /// # Errors
    /// Unless the bytes are rules of this policy within the sandbox's limits.
    pub fn load_rules(&self, sandbox: &Sandbox, wasm: &[u8]) -> Result<AnyRules, Fault> {
        self.typed.load_rules(Compiled::new(sandbox, wasm).map_err(Fault::of_rules)?)
    }

    /// The versions of its contract that a plugin may speak, newest first.
    pub fn contracts(&self) -> Vec<ContractInfo> {
        self.typed.contracts()
    }

    /// The name and the meaning of each of [`Policy::SIGNALS`].
    pub fn signals(&self) -> Vec<(&'static str, &'static str)> {
        self.typed.signals()
    }

    /// A subject's stored memory after an operator's reset.
    ///
    /// # Errors
    /// `invalid` if there is no such compartment, or nothing to reset.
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
    ///
    /// # Errors
    /// `malformed` if it is no snapshot of this policy.
    pub fn normalize(&self, snapshot: &Document, tunables: &[Tunable]) -> Result<Vec<u8>, Failure> {
        self.typed.normalize(snapshot, tunables)
    }

    /// The JSON of a snapshot with the stamp that [`AnyPlugin::at`] gives it, so that a replay repeats.
    /// None if it needs no stamp. The snapshot must be JSON that has been read without an error.
    #[doc(hidden)]
    pub fn stamped(&self, snapshot: &Document, now: Timestamp) -> Option<Vec<u8>> {
        self.is_timed.then(|| snapshot.with_default("now", now.seconds()))?
    }

    /// A subject's records as cases, each without its `policy`. For `rollgate log`.
    #[doc(hidden)]
    pub fn cases_of(&self, records: &mut dyn Iterator<Item = Record>) -> Result<Vec<Value>, Failure> {
        self.typed.cases_of(records)
    }

    /// The JSON Schemas of its bodies, answers and cases.
    pub fn schemas(&self) -> Schemas {
        self.typed.schemas()
    }
}

impl fmt::Debug for AnyPolicy {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name)
    }
}

fn is<A: 'static, B: 'static>() -> bool {
    TypeId::of::<A>() == TypeId::of::<B>()
}

/// Some [`Plugin`].
#[derive(Clone)]
pub struct AnyPlugin {
    typed: Arc<dyn TypedPlugin>,
    /// A built-in policy's plugin with the Rust types of contract 1, for [`downcast`](Self::downcast).
    with_v1_types: Option<Arc<dyn Any + Send + Sync>>,
    now: Option<Timestamp>,
}

impl<P: Policy> From<Plugin<P>> for AnyPlugin {
    fn from(plugin: Plugin<P>) -> Self {
        Self::with_both_types::<P, Rebaseline, v1::rebaseline::Rebaseline>(&plugin)
            .or_else(|| Self::with_both_types::<P, Supersession, v1::supersession::Supersession>(&plugin))
            .or_else(|| Self::with_both_types::<P, RevertGate, v1::revert_gate::RevertGate>(&plugin))
            .unwrap_or_else(|| Self { typed: Arc::new(plugin), with_v1_types: None, now: None })
    }
}

impl AnyPlugin {
    /// None unless `P` is one of these two views of a built-in policy.
    fn with_both_types<P: Policy, Current: Policy, V1: Policy>(plugin: &Plugin<P>) -> Option<Self> {
        if !is::<P, Current>() && !is::<P, V1>() {
            return None;
        }
        Some(Self {
            typed: Arc::new(plugin.with_types_of::<Current>()?),
            with_v1_types: Some(Arc::new(plugin.with_types_of::<V1>()?)),
            now: None,
        })
    }

    /// The policy that it is a plugin of.
    pub fn policy(&self) -> AnyPolicy {
        self.typed.policy()
    }

    /// As [`Plugin::digest`].
    pub fn digest(&self) -> &str {
        self.typed.digest()
    }

    /// As [`Plugin::contract`].
    pub fn contract(&self) -> ContractInfo {
        self.typed.contract()
    }

    /// As [`Plugin::tunables`].
    pub fn tunables(&self) -> &[Tunable] {
        self.typed.tunables()
    }

    pub(crate) fn sandbox(&self) -> &Sandbox {
        self.typed.sandbox()
    }

    /// As [`Plugin::with_tunables`].
    pub fn with_tunables(&self, tunables: Vec<Tunable>) -> Self {
        Self { now: self.now, ..self.typed.with_tunables(tunables) }
    }

    /// As [`Plugin::owning_tunables`].
    pub fn owning_tunables(&self) -> Self {
        Self { now: self.now, ..self.typed.owning_tunables() }
    }

    /// As [`Plugin::with_rules`].
    ///
    /// # Errors
    /// If they are rules of another policy.
    pub fn with_rules(&self, rules: Option<&AnyRules>) -> Result<Self, Fault> {
        Ok(Self { now: self.now, ..self.typed.with_rules(rules)? })
    }

    /// As [`Plugin::rules`].
    pub fn rules(&self) -> Option<AnyRules> {
        self.typed.rules()
    }

    /// The same plugin, which stamps each snapshot that has no `now` with this time.
    pub fn at(&self, now: Timestamp) -> Self {
        Self { now: Some(now), ..self.clone() }
    }

    /// The typed plugin, if it is one of `P`.
    pub fn downcast<P: Policy>(&self) -> Option<&Plugin<P>> {
        (&*self.typed as &dyn Any).downcast_ref().or_else(|| self.with_v1_types.as_ref()?.downcast_ref())
    }

    /// As [`Plugin::decide`].
    ///
    /// # Errors
    /// If the snapshot is malformed or invalid, the plugin or its rules fault, or the guard or the rules refuse.
    pub fn decide(&self, snapshot: &Document) -> Result<Answer, Failure> {
        self.typed.decide(snapshot, self.now)
    }

    /// As [`decide`](Self::decide), for a thread that must not block. `None` means that the sandbox was
    /// busy or the plugin did not answer promptly: call `decide` on another thread.
    pub fn decide_briefly(&self, snapshot: &Document) -> Option<Result<Answer, Failure>> {
        match self.typed.decide_briefly(snapshot, self.now) {
            Err(failure) if failure.kind == Kind::Fault => None,
            result => Some(result),
        }
    }

    /// As [`Plugin::apply_all`]. `body` is a snapshot or `{"compartments": …}`, `memory` is what the
    /// last call returned, and `revision` is the one that the answer will be stored as.
    ///
    /// # Errors
    /// As [`decide`](Self::decide), and `conflict` for a body of an earlier generation.
    pub fn apply(&self, body: &Document, memory: Option<&[u8]>, revision: u64) -> Result<Applied, Failure> {
        self.typed.apply(body, memory, Some(revision), self.now)
    }

    /// As [`apply`](Self::apply), for a caller that numbers no revisions.
    ///
    /// # Errors
    /// As [`apply`](Self::apply).
    pub fn step(&self, body: &Document, memory: Option<&[u8]>) -> Result<Applied, Failure> {
        self.typed.apply(body, memory, None, self.now)
    }

    /// Runs a case of this plugin's policy.
    ///
    /// # Errors
    /// Why the case does not pass.
    pub fn test(&self, case: &Case) -> Result<(), Finding> {
        self.typed.test(case, &mut |_| {}, &|| true)
    }

    /// As [`test`](Self::test), telling `observer` each decision's reason and message in a line for people.
    ///
    /// # Errors
    /// Why the case does not pass.
    pub fn test_observed(&self, case: &Case, observer: &mut dyn FnMut(&str)) -> Result<(), Finding> {
        self.typed.test(case, observer, &|| true)
    }

    /// As [`test`](Self::test), but the ticks that remain are left out once there is no time left.
    pub(crate) fn test_while(&self, case: &Case, has_time_left: &dyn Fn() -> bool) -> Result<(), Finding> {
        self.typed.test(case, &mut |_| {}, has_time_left)
    }
}

impl fmt::Debug for AnyPlugin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.policy().name, self.digest())
    }
}

pub(super) trait TypedPolicy: Send + Sync {
    fn contracts(&self) -> Vec<ContractInfo>;
    fn load(&self, compiled: Compiled) -> Result<AnyPlugin, Fault>;
    fn is_rules(&self, compiled: &Compiled) -> bool;
    fn load_rules(&self, compiled: Compiled) -> Result<AnyRules, Fault>;
    fn signals(&self) -> Vec<(&'static str, &'static str)>;
    fn reset(&self, memory: &[u8], compartment: Option<&str>) -> Result<Vec<u8>, Failure>;
    fn forget(&self, memory: &[u8], compartment: &str) -> Result<Vec<u8>, Failure>;
    fn import(&self, memory: &[u8]) -> Result<Vec<u8>, Failure>;
    fn normalize(&self, snapshot: &Document, tunables: &[Tunable]) -> Result<Vec<u8>, Failure>;
    fn cases_of(&self, records: &mut dyn Iterator<Item = Record>) -> Result<Vec<Value>, Failure>;
    fn schemas(&self) -> Schemas;
}

impl<P: Policy> TypedPolicy for PhantomData<P> {
    fn contracts(&self) -> Vec<ContractInfo> {
        P::contracts().iter().map(|contract| contract.info()).collect()
    }

    fn load(&self, compiled: Compiled) -> Result<AnyPlugin, Fault> {
        Ok(Plugin::<P>::from_compiled(compiled)?.into())
    }

    fn is_rules(&self, compiled: &Compiled) -> bool {
        Rules::<P>::are_exported_by(compiled)
    }

    fn load_rules(&self, compiled: Compiled) -> Result<AnyRules, Fault> {
        Ok(AnyRules::new(Rules::<P>::from_compiled(compiled)?))
    }

    fn signals(&self) -> Vec<(&'static str, &'static str)> {
        P::SIGNALS.iter().map(|signal| (signal.name, signal.help)).collect()
    }

    fn reset(&self, memory: &[u8], compartment: Option<&str>) -> Result<Vec<u8>, Failure> {
        let mut memory = calls::read_memory::<P>(Some(memory))?;
        P::reset(&mut memory, compartment)?;
        Ok(to_json(&memory))
    }

    fn forget(&self, memory: &[u8], compartment: &str) -> Result<Vec<u8>, Failure> {
        let mut memory = calls::read_memory::<P>(Some(memory))?;
        P::forget(&mut memory, compartment)?;
        Ok(to_json(&memory))
    }

    fn import(&self, memory: &[u8]) -> Result<Vec<u8>, Failure> {
        let malformed = |error| Failure::new(Kind::Malformed, format!("memory: {error}")).at("memory");
        Ok(to_json(&serde_json::from_slice::<P::Memory>(memory).map_err(malformed)?))
    }

    fn normalize(&self, snapshot: &Document, tunables: &[Tunable]) -> Result<Vec<u8>, Failure> {
        Ok(to_json(&tuned::<P>(&snapshot.parse()?, tunables)))
    }

    fn cases_of(&self, records: &mut dyn Iterator<Item = Record>) -> Result<Vec<Value>, Failure> {
        cases::cases_of::<P>(records)
    }

    fn schemas(&self) -> Schemas {
        Schemas::of::<P>()
    }
}

trait TypedPlugin: Any + Send + Sync {
    fn policy(&self) -> AnyPolicy;
    fn digest(&self) -> &str;
    fn contract(&self) -> ContractInfo;
    fn tunables(&self) -> &[Tunable];
    fn sandbox(&self) -> &Sandbox;
    fn with_tunables(&self, tunables: Vec<Tunable>) -> AnyPlugin;
    fn owning_tunables(&self) -> AnyPlugin;
    fn with_rules(&self, rules: Option<&AnyRules>) -> Result<AnyPlugin, Fault>;
    fn rules(&self) -> Option<AnyRules>;
    fn decide(&self, snapshot: &Document, now: Option<Timestamp>) -> Result<Answer, Failure>;
    fn decide_briefly(&self, snapshot: &Document, now: Option<Timestamp>) -> Result<Answer, Failure>;
    fn apply(
        &self,
        body: &Document,
        memory: Option<&[u8]>,
        revision: Option<u64>,
        now: Option<Timestamp>,
    ) -> Result<Applied, Failure>;
    fn test(
        &self,
        case: &Case,
        observer: &mut dyn FnMut(&str),
        has_time_left: &dyn Fn() -> bool,
    ) -> Result<(), Finding>;
}

impl<P: Policy> TypedPlugin for Plugin<P> {
    fn policy(&self) -> AnyPolicy {
        AnyPolicy::exactly::<P>()
    }

    fn digest(&self) -> &str {
        Plugin::digest(self)
    }

    fn contract(&self) -> ContractInfo {
        Plugin::contract(self)
    }

    fn tunables(&self) -> &[Tunable] {
        Plugin::tunables(self)
    }

    fn sandbox(&self) -> &Sandbox {
        Plugin::sandbox(self)
    }

    fn with_tunables(&self, tunables: Vec<Tunable>) -> AnyPlugin {
        Plugin::with_tunables(self, tunables).into()
    }

    fn owning_tunables(&self) -> AnyPlugin {
        Plugin::owning_tunables(self).into()
    }

    fn with_rules(&self, rules: Option<&AnyRules>) -> Result<AnyPlugin, Fault> {
        let typed = |rules: &AnyRules| {
            let problem = || format!("it is for {}, and the plugin for {}", rules.policy().name, P::NAME);
            rules.downcast::<P>().cloned().ok_or_else(|| Fault::of_load(problem()).of_rules())
        };
        Ok(Plugin::with_rules(self, rules.map(typed).transpose()?).into())
    }

    fn rules(&self) -> Option<AnyRules> {
        Plugin::rules(self).cloned().map(AnyRules::new)
    }

    fn decide(&self, snapshot: &Document, now: Option<Timestamp>) -> Result<Answer, Failure> {
        calls::decide(self, snapshot, now)
    }

    fn decide_briefly(&self, snapshot: &Document, now: Option<Timestamp>) -> Result<Answer, Failure> {
        calls::decide(&self.briefly(), snapshot, now)
    }

    fn apply(
        &self,
        body: &Document,
        memory: Option<&[u8]>,
        revision: Option<u64>,
        now: Option<Timestamp>,
    ) -> Result<Applied, Failure> {
        calls::apply(self, body, memory, revision, now)
    }

    fn test(
        &self,
        case: &Case,
        observer: &mut dyn FnMut(&str),
        has_time_left: &dyn Fn() -> bool,
    ) -> Result<(), Finding> {
        cases::run(self, case, observer, has_time_left)
    }
}
