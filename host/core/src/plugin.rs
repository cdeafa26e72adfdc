//! A loaded plugin, and its own unguarded word.

use crate::contract::{Contract, ContractInfo, Corrections, Reply};
use crate::policy::{Policy, tuned};
use crate::rules::Rules;
use crate::sandbox::{Bounds, Cause, Compiled, Fault, Program, Sandbox, TimeSpent};
use crate::values::{Invalid, MAX_TEXT_BYTES, Tunable, is_reason_code};
use std::any::Any;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

/// A compiled component of one policy. Cheap to clone, and any thread may call it.
/// Every call gets a fresh instance, so nothing carries over from one to the next.
pub struct Plugin<P> {
    program: Arc<Program>,
    /// A [`Contract`] of `P`. Its type is erased, so that naming a `Plugin<P>` takes no bound.
    contract: Arc<dyn Any + Send + Sync>,
    policy: PhantomData<P>,
    tunables: Arc<[Tunable]>,
    pub(crate) owns_tunables: bool,
    pub(crate) bounds: Bounds,
    rules: Option<Rules<P>>,
}

impl<P: Policy> Plugin<P> {
    /// Compiles a component and checks it against the contract. This takes about 0.1 s, so keep the result.
    ///
    /// # Errors
    /// A fault of cause [`Load`](Cause::Load), unless the bytes are a plugin of this policy within the limits.
    pub fn load(sandbox: &Sandbox, wasm: &[u8]) -> Result<Self, Fault> {
        Self::from_compiled(Compiled::new(sandbox, wasm)?)
    }

    /// Loads [`Policy::BUILTIN`].
    ///
    /// # Errors
    /// If the sandbox's limits are too tight for it.
    pub fn builtin(sandbox: &Sandbox) -> Result<Self, Fault> {
        Self::load(sandbox, P::BUILTIN)
    }

    /// Checks a compiled component against the newest contract that it exports.
    ///
    /// # Errors
    /// If it exports none of this policy, or has other types.
    pub fn from_compiled(compiled: Compiled) -> Result<Self, Fault> {
        let contracts = P::contracts();
        let interfaces: Vec<_> = contracts.iter().map(|contract| contract.info().interface).collect();
        let exported = contracts.into_iter().find(|contract| compiled.exports(contract.info().interface));
        let contract = exported.ok_or_else(|| compiled.wrong_exports(&interfaces))?;
        let program = Program::new(compiled, P::NAME, contract.info().interface, "decide")?;
        (contract.check_types)(&program.call(Bounds::Full, 0, &TimeSpent::default()))?;
        Ok(Self {
            program: program.into(),
            contract: Arc::new(contract),
            policy: PhantomData,
            tunables: Arc::default(),
            owns_tunables: false,
            bounds: Bounds::Full,
            rules: None,
        })
    }

    /// The same plugin behind the Rust types of another policy, if that can call its interface.
    #[doc(hidden)]
    pub fn with_types_of<Q: Policy>(&self) -> Option<Plugin<Q>> {
        let contract = Q::contracts().into_iter().find(|contract| contract.info() == self.contract())?;
        let Self { program, tunables, owns_tunables, bounds, .. } = self.clone();
        let rules = match &self.rules {
            Some(rules) => Some(rules.with_types_of()?),
            None => None,
        };
        let contract = Arc::new(contract);
        Some(Plugin { program, contract, policy: PhantomData, tunables, owns_tunables, bounds, rules })
    }

    /// The same plugin under the team's rules, in place of any that it had. They are asked about each decision that
    /// the guard has passed and that acts, within the same deadline.
    pub fn with_rules(&self, rules: Option<Rules<P>>) -> Self {
        Self { rules, ..self.clone() }
    }

    /// The rules of [`with_rules`](Self::with_rules).
    pub fn rules(&self) -> Option<&Rules<P>> {
        self.rules.as_ref()
    }

    /// The same plugin, given these `settings.custom` entries wherever a snapshot lacks them.
    pub fn with_tunables(&self, tunables: Vec<Tunable>) -> Self {
        Self { tunables: tunables.into(), ..self.clone() }
    }

    /// The same plugin, for callers who did not choose its tunables, as after a swap. If it answers `invalid` for
    /// one of them, that is its own fault and not an error in the caller's snapshot.
    pub fn owning_tunables(&self) -> Self {
        Self { owns_tunables: true, ..self.clone() }
    }

    /// The same plugin bounded by fuel alone, for checks whose result must not depend on load.
    pub fn without_deadline(&self) -> Self {
        Self { bounds: Bounds::FuelOnly, ..self.clone() }
    }

    /// The same plugin for a thread that must not block. It faults rather than wait for its turn or run for long.
    pub fn briefly(&self) -> Self {
        Self { bounds: Bounds::Brief, ..self.clone() }
    }

    /// The [`digest`](crate::digest) of its bytes.
    pub fn digest(&self) -> &str {
        self.program.digest()
    }

    /// The version of the contract that it was written for.
    pub fn contract(&self) -> ContractInfo {
        self.typed_contract().info()
    }

    fn typed_contract(&self) -> &Contract<P::Snapshot, P::Decision> {
        self.contract.downcast_ref().expect("a plugin is made with a contract of its own policy")
    }

    /// The entries of [`with_tunables`](Self::with_tunables).
    pub fn tunables(&self) -> &[Tunable] {
        &self.tunables
    }

    /// The sandbox that it runs in.
    pub fn sandbox(&self) -> &Sandbox {
        self.program.sandbox()
    }

    /// What the plugin says of a valid snapshot, **unguarded** and uncorrected. For tests and checkers;
    /// a controller calls [`decide`](Self::decide).
    ///
    /// # Errors
    /// The outer error is the plugin's fault. The inner one is why the host or the plugin refuses the snapshot.
    pub fn ask(&self, snapshot: &P::Snapshot) -> Result<Result<P::Decision, Invalid>, Fault> {
        match P::validate(snapshot) {
            Ok(()) => self.ask_without_validating(snapshot),
            Err(invalid) => Ok(Err(invalid)),
        }
    }

    /// As [`ask`](Self::ask), for a benchmark of the sandbox alone.
    #[doc(hidden)]
    pub fn ask_without_validating(&self, snapshot: &P::Snapshot) -> Result<Result<P::Decision, Invalid>, Fault> {
        Ok(match self.reply(snapshot, Corrections::Off, &TimeSpent::default())? {
            Reply::Decided(decision, _) => Ok(decision),
            Reply::Invalid(invalid) => Err(invalid),
        })
    }

    pub(crate) fn reply(
        &self,
        snapshot: &P::Snapshot,
        corrections: Corrections,
        spent: &TimeSpent,
    ) -> Result<Reply<P::Decision>, Fault> {
        let snapshot = tuned::<P>(snapshot, &self.tunables);
        let call = self.program.call(self.bounds, P::elements(&snapshot), spent);
        let reply = (self.typed_contract().decide)(&call, &snapshot, corrections)?;
        match &reply {
            Reply::Decided(decision, _) => {
                let (reason, message) = P::summary(decision);
                check_reasons(P::inner_reasons(decision).chain([reason]))?;
                check_texts(P::inner_messages(decision).chain([message]))?;
            }
            Reply::Invalid(Invalid { field, problem }) => check_texts([field.as_str(), problem])?,
        }
        Ok(reply)
    }
}

fn check_reasons<'a>(mut reasons: impl Iterator<Item = &'a str>) -> Result<(), Fault> {
    if !reasons.all(is_reason_code) {
        return Err(Fault::new(Cause::BadResult, "the plugin gave a reason that is not 1 to 64 of a-z0-9_"));
    }
    Ok(())
}

fn check_texts<'a>(texts: impl IntoIterator<Item = &'a str>) -> Result<(), Fault> {
    if texts.into_iter().any(|text| text.len() > MAX_TEXT_BYTES) {
        return Err(Fault::new(Cause::BadResult, "the plugin gave a message or an `invalid` text over 4 KiB"));
    }
    Ok(())
}

impl<P> Clone for Plugin<P> {
    fn clone(&self) -> Self {
        Self {
            program: self.program.clone(),
            contract: self.contract.clone(),
            policy: PhantomData,
            tunables: self.tunables.clone(),
            owns_tunables: self.owns_tunables,
            bounds: self.bounds,
            rules: self.rules.clone(),
        }
    }
}

impl<P: Policy> fmt::Debug for Plugin<P> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", P::NAME, self.digest())
    }
}
