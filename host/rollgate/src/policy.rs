//! What differs between decisions. Implement [`Policy`] to add one of your own.

use crate::Correction;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::collections::VecDeque;
use std::fmt;
use wasmtime::component::{Lift, Lower};

/// One kind of decision: its contract, its guard, its effects and what it remembers.
///
/// Every function is pure. Give the types no serde attribute but `rename_all` and
/// `deny_unknown_fields`: [`input`](crate::input) decides what may be left out or spelled otherwise.
pub trait Policy: Sized + Send + Sync + 'static {
    /// As in commands and routes, such as `revert-gate`.
    const NAME: &'static str;
    /// The exported interface that holds `decide: func(snapshot) -> result<decision, invalid>`.
    const INTERFACE: &'static str;
    /// The component that decides until another is swapped in.
    const BUILTIN: &'static [u8];
    /// A case file. The swap gate tries its snapshots on every candidate.
    const CASES: &'static [u8] = b"[]";
    /// The fields that [`recall`](Self::recall) fills in, as (type name, field name).
    const REMEMBERED: &'static [(&'static str, &'static str)] = &[];
    /// Whether one subject has several named compartments, each with a snapshot of its own.
    const COMPARTMENTS: bool = false;
    /// Conditions that an operator should be alerted to.
    const SIGNALS: &'static [Signal<Self>] = &[];

    type Snapshot: Lower + Clone + Serialize + DeserializeOwned + JsonSchema + Send + Sync;
    type Decision: Lift + Clone + fmt::Debug + Serialize + DeserializeOwned + JsonSchema + Send + Sync;
    /// Serializes as an object with a `kind`.
    type Effect: Clone + fmt::Debug + Serialize + JsonSchema + Send + Sync;
    /// What is kept between calls for one subject. Its JSON is stored, so it must stay readable.
    type Memory: Default + Serialize + DeserializeOwned;

    /// The first reason why the snapshot cannot be judged.
    fn validate(snapshot: &Self::Snapshot) -> Result<(), Invalid>;

    /// The rules that the decision breaks. It must fail wherever [`validate`](Self::validate) does.
    fn guard(snapshot: &Self::Snapshot, decision: &Self::Decision) -> Result<Vec<Violation>, Invalid>;

    /// Mends an answer that was right when its plugin was released. The guard judges the result.
    #[doc(hidden)]
    fn correct(_snapshot: &Self::Snapshot, _decision: &mut Self::Decision, _ask: Ask<Self>) -> Vec<Correction> {
        Vec::new()
    }

    /// What the controller must do, in order.
    fn effects(snapshot: &Self::Snapshot, decision: &Self::Decision, keeper: Keeper) -> Vec<Self::Effect>;

    /// Takes the branch that follows an effect, by changing the effects that remain.
    /// By default a setback abandons them all.
    fn proceed(_performed: &Self::Effect, ending: Ending, remaining: &mut VecDeque<Self::Effect>) {
        if ending != Ending::Done {
            remaining.clear();
        }
    }

    /// The decision's reason code and its message.
    fn summary(decision: &Self::Decision) -> (&str, &str);

    /// Any further reason codes, whose form the host checks too.
    fn inner_reasons(_decision: &Self::Decision) -> impl Iterator<Item = &str> {
        std::iter::empty()
    }

    /// The number of list elements in the snapshot. A plugin's allowances grow with it.
    fn elements(snapshot: &Self::Snapshot) -> usize;

    /// The snapshot's `settings.custom`.
    fn custom(snapshot: &Self::Snapshot) -> &[Tunable];
    fn custom_mut(snapshot: &mut Self::Snapshot) -> &mut Vec<Tunable>;

    /// Fills in the remembered fields of one compartment's snapshot.
    fn recall(_memory: &Self::Memory, _compartment: &str, _snapshot: &mut Self::Snapshot) {}

    /// Checks the compartments of one call against each other. An error has the index of the one at fault.
    fn validate_together(_snapshots: &[(&str, &Self::Snapshot)]) -> Result<(), (usize, Invalid)> {
        Ok(())
    }

    /// Answers a call whose observation cannot be trusted, with a decision for each compartment that changes
    /// nothing. No plugin is asked then, and the memory stays as it is.
    fn hold(_memory: &Self::Memory, _snapshots: &[(&str, &Self::Snapshot)]) -> Option<Vec<Self::Decision>> {
        None
    }

    /// Takes in the decisions of one call, each with its compartment and snapshot.
    fn remember(_memory: &mut Self::Memory, _decided: &[(&str, &Self::Snapshot, &Self::Decision)]) {}

    /// An operator's reset of one compartment, or of all.
    fn reset(_memory: &mut Self::Memory, _compartment: Option<&str>) -> Result<(), Invalid> {
        Err(Invalid::new("policy", format!("{} has nothing to reset", Self::NAME)))
    }

    /// Deletes all that is remembered of one compartment, at an operator's wish.
    ///
    /// # Errors
    /// If there is no such compartment.
    fn forget(_memory: &mut Self::Memory, _compartment: &str) -> Result<(), Invalid> {
        Err(Invalid::new("compartment", format!("{} has no compartments", Self::NAME)))
    }
}

/// Asks the same plugin about another snapshot.
#[doc(hidden)]
pub type Ask<'a, P> = &'a dyn Fn(&<P as Policy>::Snapshot) -> Option<<P as Policy>::Decision>;

/// Who keeps what must be remembered between calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keeper {
    /// The controller's own records, so the first effects store it.
    Controller,
    /// A [`Policy::Memory`], which is committed before any effect runs.
    Memory,
}

/// How an effect ended. [`Setback`](crate::Setback) explains the last three.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Ending {
    Done,
    Failed,
    Rejected,
    Fenced,
}

/// A condition worth an alert. The sidecar counts it as `rollgate_NAME_total`.
#[non_exhaustive]
pub struct Signal<P: Policy> {
    pub name: &'static str,
    pub help: &'static str,
    pub raised: fn(&P::Snapshot, &P::Decision) -> bool,
}

impl<P: Policy> Signal<P> {
    pub const fn new(name: &'static str, help: &'static str, raised: fn(&P::Snapshot, &P::Decision) -> bool) -> Self {
        Self { name, help, raised }
    }
}

wit_records! {
    /// Why a snapshot cannot be judged.
    #[derive(thiserror::Error)]
    #[error("{field}: {problem}")]
    pub struct Invalid {
        /// Path of the field at fault, such as `instances[2].id`.
        pub field: String,
        pub problem: String,
    }

    /// A setting that only a team's own plugin understands.
    pub struct Tunable {
        pub name: String,
        pub value: String,
    }
}

impl Invalid {
    pub fn new(field: impl Into<String>, problem: impl Into<String>) -> Self {
        Self { field: field.into(), problem: problem.into() }
    }
}

impl Tunable {
    pub fn new(name: impl Into<String>, value: impl Into<String>) -> Self {
        Self { name: name.into(), value: value.into() }
    }
}

/// A guard rule that a decision breaks.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Violation {
    /// A stable id, such as `rebaseline.no_lost_failure`.
    pub rule: &'static str,
    /// What the rule demands, in the operator's words.
    pub demand: &'static str,
}

impl Violation {
    pub const fn new(rule: &'static str, demand: &'static str) -> Self {
        Self { rule, demand }
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} ({})", self.rule, self.demand)
    }
}
