//! What differs between decisions. Implement [`Policy`] to add one of your own.

pub use crate::branch::{Branch, Ending, OnSetback, When};
pub use crate::values::{Invalid, Tunable};
pub use crate::violation::Violation;

use crate::contract::{Contract, RulesContract, ToWire};
use crate::values::Timestamp;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::collections::VecDeque;
use std::fmt;
use wasmtime::component::Lift;

/// One kind of decision: its contract, its guard, its effects and what it remembers.
///
/// Every function is pure. Give the types no serde attribute but `rename_all` and `deny_unknown_fields`:
/// the reader of the `rollgate` crate decides what may be left out or spelled otherwise.
pub trait Policy: Sized + Send + Sync + 'static {
    /// As in commands and routes, such as `revert-gate`.
    const NAME: &'static str;
    /// The exported interface that holds `decide: func(snapshot) -> result<decision, invalid>`.
    const INTERFACE: &'static str;
    /// The component that decides until another is swapped in.
    const BUILTIN: &'static [u8];
    /// A case file. The swap gate tries its snapshots on every candidate.
    const CASES: &'static [u8] = b"[]";
    /// The fields that [`recall`](Self::recall) overwrites, as (type name, field name).
    const REMEMBERED: &'static [(&'static str, &'static str)] = &[];
    /// Whether one subject has several named compartments, each with a snapshot of its own.
    const COMPARTMENTS: bool = false;
    /// Whether the snapshot has a field `now`, which [`now_mut`](Self::now_mut) gives.
    const TIMED: bool = false;
    /// Conditions that an operator should be alerted to.
    const SIGNALS: &'static [Signal<Self>] = &[];

    /// What the controller observed.
    type Snapshot: ToWire + Clone + Serialize + DeserializeOwned + JsonSchema + Send + Sync;
    /// What a plugin makes of it.
    type Decision: Lift + Clone + fmt::Debug + Serialize + DeserializeOwned + JsonSchema + Send + Sync;
    /// One thing that the controller must do. It serializes as an object with a `kind`.
    type Effect: Clone + fmt::Debug + Serialize + JsonSchema + Send + Sync;
    /// What is kept between calls for one subject. Its JSON is stored, so it must stay readable.
    type Memory: Default + Serialize + DeserializeOwned;

    /// The interfaces that a plugin may export, newest first. By default only [`INTERFACE`](Self::INTERFACE).
    fn contracts() -> Vec<Contract<Self::Snapshot, Self::Decision>> {
        vec![Contract::newest(Self::INTERFACE)]
    }

    /// How the team's [`Rules`](crate::Rules) are called. The built-in policies take rules, and by default no other
    /// does: its guard is the team's own already.
    fn rules_contract() -> Option<RulesContract<Self::Snapshot, Self::Decision>> {
        None
    }

    /// Whether the snapshot can be judged.
    ///
    /// # Errors
    /// The first reason why it cannot.
    fn validate(snapshot: &Self::Snapshot) -> Result<(), Invalid>;

    /// The rules that the decision breaks.
    ///
    /// # Errors
    /// It must fail wherever [`validate`](Self::validate) does.
    fn guard(snapshot: &Self::Snapshot, decision: &Self::Decision) -> Result<Vec<Violation>, Invalid>;

    /// What the controller must do, in order.
    fn effects(snapshot: &Self::Snapshot, decision: &Self::Decision, keeper: Keeper) -> Vec<Self::Effect>;

    /// What an effect belongs to and when it runs. By default a setback abandons all that remain.
    fn branch(_effect: &Self::Effect) -> Branch<'_, Self::Effect> {
        Branch::default()
    }

    /// Takes the branch that follows an effect, by changing the effects that remain.
    /// Implement [`branch`](Self::branch) instead: that reaches the sidecar's clients too.
    fn proceed(performed: &Self::Effect, ending: Ending, remaining: &mut VecDeque<Self::Effect>) {
        crate::branch::take(Self::branch, performed, ending, remaining);
    }

    /// The decision's reason code and its message.
    fn summary(decision: &Self::Decision) -> (&str, &str);

    /// Any further reason codes, whose form the host checks too.
    fn inner_reasons(_decision: &Self::Decision) -> impl Iterator<Item = &str> {
        std::iter::empty()
    }

    /// Any further messages, whose length the host checks too.
    fn inner_messages(_decision: &Self::Decision) -> impl Iterator<Item = &str> {
        std::iter::empty()
    }

    /// How the subject stands after this decision.
    fn subject_state(_snapshot: &Self::Snapshot, _decision: &Self::Decision) -> SubjectState {
        SubjectState::Working
    }

    /// How far a policy that works through a set of objects has come.
    fn progress(_snapshot: &Self::Snapshot, _decision: &Self::Decision) -> Option<Progress> {
        None
    }

    /// The number of list elements in the snapshot. A plugin's allowances grow with it.
    fn elements(snapshot: &Self::Snapshot) -> usize;

    /// The snapshot's `settings.custom`.
    fn custom(snapshot: &Self::Snapshot) -> &[Tunable];

    /// The same, for the host to add a plugin's own entries.
    fn custom_mut(snapshot: &mut Self::Snapshot) -> &mut Vec<Tunable>;

    /// The snapshot's `now`, if it has such a field. Commands and the sidecar stamp it.
    fn now_mut(_snapshot: &mut Self::Snapshot) -> Option<&mut Option<Timestamp>> {
        None
    }

    /// The snapshot's `generation`, if it has such a field. A body with compartments gives it once for all.
    fn generation_mut(_snapshot: &mut Self::Snapshot) -> Option<&mut Option<u64>> {
        None
    }

    /// Fills in the remembered fields of one compartment's snapshot.
    fn recall(_memory: &Self::Memory, _compartment: &str, _snapshot: &mut Self::Snapshot) {}

    /// After [`recall`](Self::recall), fills in what depends on all the compartments of one call.
    ///
    /// # Errors
    /// If the call is older than the memory.
    fn recall_together(_memory: &Self::Memory, _snapshots: &mut [(&str, &mut Self::Snapshot)]) -> Result<(), Conflict> {
        Ok(())
    }

    /// Checks the compartments of one call against each other.
    ///
    /// # Errors
    /// The index of the compartment at fault, and its fault.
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
    ///
    /// # Errors
    /// If there is no such compartment, or the policy has nothing to reset.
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

/// The snapshot as a plugin or rules with these `tunables` see it.
#[doc(hidden)]
pub fn tuned<'a, P: Policy>(snapshot: &'a P::Snapshot, tunables: &[Tunable]) -> Cow<'a, P::Snapshot> {
    let mut tuned = Cow::Borrowed(snapshot);
    for tunable in tunables {
        if !P::custom(&tuned).iter().any(|given| given.name == tunable.name) {
            P::custom_mut(tuned.to_mut()).push(tunable.clone());
        }
    }
    tuned
}

/// Who keeps what must be remembered between calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keeper {
    /// The controller's own records, so the first effects store it.
    Controller,
    /// A [`Policy::Memory`], which is committed before any effect runs.
    Memory,
}

/// A call that is older than what is remembered of its subject.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Conflict(String);

impl Conflict {
    /// A conflict with this message for the controller's author.
    pub fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }
}

/// How a subject stands. Of a subject's compartments, the greatest counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SubjectState {
    /// Nothing is left to do.
    Settled,
    /// Work is under way.
    Working,
    /// Work is left, and it is not moving by itself.
    Stuck,
    /// It waits for an operator to reset or start it.
    Stopped,
}

impl SubjectState {
    /// Every state.
    pub const ALL: &[Self] = &[Self::Working, Self::Settled, Self::Stopped, Self::Stuck];

    /// As in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Settled => "settled",
            Self::Working => "working",
            Self::Stuck => "stuck",
            Self::Stopped => "stopped",
        }
    }

    /// The state that has this [`name`](Self::name).
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|state| state.name() == name)
    }
}

/// What an operator needs for its status and its loop. The host derives it, so no plugin can misreport it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Progress {
    /// The budget, as a number of nodes.
    pub ceiling: u64,
    /// The percentage of members that are finished.
    pub progress: u64,
    /// The nodes that a level-triggered controller may work on now: those that run, those that failed and are
    /// out of service, and those just dispatched.
    pub may_drive: Vec<String>,
}

/// A condition worth an alert. The sidecar counts it as `rollgate_NAME_total`.
#[non_exhaustive]
pub struct Signal<P: Policy> {
    /// In snake_case.
    pub name: &'static str,
    /// What the metric counts.
    pub help: &'static str,
    /// Whether a decision raises it.
    pub raised: fn(&P::Snapshot, &P::Decision) -> bool,
}

impl<P: Policy> Signal<P> {
    /// A signal with these fields.
    pub const fn new(name: &'static str, help: &'static str, raised: fn(&P::Snapshot, &P::Decision) -> bool) -> Self {
        Self { name, help, raised }
    }
}

impl<P: Policy> fmt::Debug for Signal<P> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name)
    }
}
