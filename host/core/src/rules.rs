//! The team's rules: a second component, which sees a decision after the guard and can only forbid it.

use crate::contract::RulesContract;
use crate::policy::{Policy, tuned};
use crate::sandbox::{Bounds, Cause, Compiled, Fault, Program, Sandbox, TimeSpent};
use crate::step_error::StepError;
use crate::values::{Invalid, MAX_TEXT_BYTES, Tunable, is_reason_code, quote};
use crate::violation::{RuleViolation, first_names};
use std::any::Any;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

const FUNCTION: &str = "check";
/// Enough to see a pattern, even when every rack of a fleet is at fault.
const MAX_VIOLATIONS: usize = 10;

/// A compiled rules component of one policy. [`Plugin::with_rules`](crate::Plugin::with_rules) applies it.
/// Cheap to clone, and every call gets a fresh instance.
pub struct Rules<P> {
    program: Arc<Program>,
    /// A [`RulesContract`] of `P`. Its type is erased, so that naming a `Rules<P>` takes no bound.
    contract: Arc<dyn Any + Send + Sync>,
    policy: PhantomData<P>,
    tunables: Arc<[Tunable]>,
}

impl<P: Policy> Rules<P> {
    /// Compiles a component and checks it against the contract. Keep the result.
    ///
    /// # Errors
    /// A fault of cause [`Load`](Cause::Load), unless the bytes are rules of this policy within the limits.
    pub fn load(sandbox: &Sandbox, wasm: &[u8]) -> Result<Self, Fault> {
        Self::from_compiled(Compiled::new(sandbox, wasm).map_err(Fault::of_rules)?)
    }

    /// Checks a compiled component against the contract.
    ///
    /// # Errors
    /// If the policy takes no rules, or the component does not export them with the right types.
    pub fn from_compiled(compiled: Compiled) -> Result<Self, Fault> {
        let load = || {
            let contract = P::rules_contract().ok_or_else(|| Fault::of_load(format!("{} takes no rules", P::NAME)))?;
            let program = Program::new(compiled, P::NAME, contract.interface, FUNCTION)?;
            (contract.check_types)(&program.call(Bounds::Full, 0, &TimeSpent::default()))?;
            let (program, contract) = (program.into(), Arc::new(contract));
            Ok(Self { program, contract, policy: PhantomData, tunables: Arc::default() })
        };
        load().map_err(Fault::of_rules)
    }

    /// Whether the component is meant as rules of this policy.
    #[doc(hidden)]
    pub fn are_exported_by(compiled: &Compiled) -> bool {
        P::rules_contract().is_some_and(|contract| compiled.entry(contract.interface, FUNCTION).is_some())
    }

    /// The same rules behind the Rust types of another policy, if that can call their interface.
    pub(crate) fn with_types_of<Q: Policy>(&self) -> Option<Rules<Q>> {
        let contract = Q::rules_contract().filter(|contract| contract.interface == self.interface())?;
        let Self { program, tunables, .. } = self.clone();
        Some(Rules { program, contract: Arc::new(contract), policy: PhantomData, tunables })
    }

    /// The same rules, given these `settings.custom` entries wherever a snapshot lacks them. The rules and the
    /// plugin never see each other's entries, so no setting of a plugin can loosen a rule.
    pub fn with_tunables(&self, tunables: Vec<Tunable>) -> Self {
        Self { tunables: tunables.into(), ..self.clone() }
    }

    /// The [`digest`](crate::digest) of the component's bytes.
    pub fn digest(&self) -> &str {
        self.program.digest()
    }

    /// The entries of [`with_tunables`](Self::with_tunables).
    pub fn tunables(&self) -> &[Tunable] {
        &self.tunables
    }

    /// The interface that the component exports, with its version.
    pub fn interface(&self) -> &'static str {
        self.typed_contract().interface
    }

    fn typed_contract(&self) -> &RulesContract<P::Snapshot, P::Decision> {
        self.contract.downcast_ref().expect("rules are made with the contract of their own policy")
    }

    /// The rules that a decision breaks, for testing the rules themselves. The decision must have passed the guard.
    /// One that does not act breaks none, and the component is not asked.
    ///
    /// # Errors
    /// If the rules fault, or refuse an entry of the snapshot's `settings.custom`.
    pub fn check(&self, snapshot: &P::Snapshot, decision: &P::Decision) -> Result<Vec<RuleViolation>, StepError> {
        self.check_within(Bounds::Full, &TimeSpent::default(), snapshot, decision)
    }

    pub(crate) fn check_within(
        &self,
        bounds: Bounds,
        spent: &TimeSpent,
        snapshot: &P::Snapshot,
        decision: &P::Decision,
    ) -> Result<Vec<RuleViolation>, StepError> {
        let contract = self.typed_contract();
        if !(contract.acts)(decision) {
            return Ok(Vec::new());
        }
        let tuned = tuned::<P>(snapshot, &self.tunables);
        let call = self.program.call(bounds, P::elements(&tuned), spent);
        let result = match (contract.check)(&call, &tuned, decision) {
            Ok(Ok(violations)) => bounded(violations),
            Ok(Err(Invalid { field, problem })) if field.len().max(problem.len()) > MAX_TEXT_BYTES => {
                Err(bad_result("gave an `invalid` text over 4 KiB"))
            }
            Ok(Err(invalid)) if invalid.is_about_sent_entry(P::custom(snapshot).len()) => return Err(invalid.into()),
            Ok(Err(invalid)) => Err(bad_result(format!("called a valid snapshot invalid ({invalid})"))),
            Err(fault) => Err(fault),
        };
        result.map_err(|fault| StepError::RulesFault(fault.of_rules()))
    }
}

fn bounded(mut violations: Vec<RuleViolation>) -> Result<Vec<RuleViolation>, Fault> {
    violations.truncate(MAX_VIOLATIONS);
    for violation in &mut violations {
        if !is_reason_code(&violation.rule) {
            return Err(bad_result(format!("gave the id {}, which is not 1 to 64 of a-z0-9_", quote(&violation.rule))));
        }
        if violation.message.len() > MAX_TEXT_BYTES {
            return Err(bad_result("gave a message over 4 KiB"));
        }
        violation.objects = first_names(&violation.objects);
    }
    Ok(violations)
}

fn bad_result(what: impl fmt::Display) -> Fault {
    Fault::new(Cause::BadResult, format!("the rules component {what}"))
}

impl<P> Clone for Rules<P> {
    fn clone(&self) -> Self {
        Self {
            program: self.program.clone(),
            contract: self.contract.clone(),
            policy: PhantomData,
            tunables: self.tunables.clone(),
        }
    }
}

impl<P: Policy> fmt::Debug for Rules<P> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} rules {}", P::NAME, self.digest())
    }
}
