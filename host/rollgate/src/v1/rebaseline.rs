//! Rebaseline with the types of contract 1. New code uses [`v2::rebaseline`](crate::v2::rebaseline).

pub use current::v1::{Decision, Settings};
pub use current::{
    Baseline, Budget, Compartment, Effect, Entry, Mark, Memory, Observed, Outcome, State, Status, Strategy,
};

use rollgate_core::policy::Signal;
use rollgate_core::rebaseline::{self as current, Rebaseline as Current};
use rollgate_core::wasmtime::component::{ComponentType, Lift, Lower};
use rollgate_core::{Invalid, Policy, wasmtime};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::convert::identity as downgrade_effect;

/// The policy. A subject is a rollout.
#[derive(Clone, Copy, Debug)]
pub struct Rebaseline;

/// A node of the compartment.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, ComponentType, Lift, Lower)]
#[component(record)]
#[serde(deny_unknown_fields)]
pub struct Member {
    /// The node's identity. A replacement machine must not reuse it.
    pub name: String,
    /// What the controller sees now.
    pub status: Status,
    /// The status recorded with the last applied decision, in whichever compartment.
    pub previous: Option<Status>,
}

/// One compartment, as the controller observed it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, ComponentType, Lift, Lower)]
#[component(record)]
#[serde(deny_unknown_fields)]
pub struct Snapshot {
    /// Every current member, in the order in which they are to be admitted.
    pub members: Vec<Member>,
    /// The most nodes that may be worked on at once.
    pub budget: Budget,
    /// From the last applied decision. None starts afresh.
    pub state: Option<State>,
    /// How the rollout grows and when it stops.
    pub settings: Settings,
}

impl Member {
    /// Without `previous`, which `apply` fills in.
    pub fn new(name: impl Into<String>, status: Status) -> Self {
        Self { name: name.into(), status, previous: None }
    }
}

impl Snapshot {
    /// With default settings and without `state`, which `apply` fills in.
    pub fn new(members: Vec<Member>, budget: Budget) -> Self {
        Self { members, budget, state: None, settings: Settings::default() }
    }
}

fn upgrade(snapshot: &Snapshot) -> current::Snapshot {
    let members = snapshot.members.iter().map(|member| {
        let mut upgraded = current::Member::new(member.name.as_str(), member.status);
        upgraded.previous = member.previous;
        upgraded
    });
    let mut upgraded = current::Snapshot::new(members.collect(), snapshot.budget);
    upgraded.state = snapshot.state.clone();
    upgraded.settings = (&snapshot.settings).into();
    upgraded
}

fn downgrade(decision: current::Decision) -> Decision {
    let current::Decision { state, outcome, dispatch, reason, message, .. } = decision;
    Decision { state, outcome, dispatch, reason, message }
}

/// Lends the upgraded compartments of one call to `work`.
fn with_upgraded<T>(snapshots: &[(&str, &Snapshot)], work: impl FnOnce(&[(&str, &current::Snapshot)]) -> T) -> T {
    let upgraded: Vec<_> = snapshots.iter().map(|(_, snapshot)| upgrade(snapshot)).collect();
    let named: Vec<_> = snapshots.iter().map(|(name, _)| *name).zip(&upgraded).collect();
    work(&named)
}

impl Policy for Rebaseline {
    delegate_to_current!();

    const REMEMBERED: &'static [(&'static str, &'static str)] = &[("Snapshot", "state"), ("Member", "previous")];
    const SIGNALS: &'static [Signal<Self>] =
        &[Signal::new(Current::SIGNALS[0].name, Current::SIGNALS[0].help, |_, decision: &Decision| {
            decision.state.stopped
        })];

    type Memory = Memory;

    fn elements(snapshot: &Snapshot) -> usize {
        let batch = snapshot.state.as_ref().map_or(0, |state| state.batch.len());
        snapshot.members.len() + batch + snapshot.settings.custom.len()
    }

    fn recall(memory: &Memory, compartment: &str, snapshot: &mut Snapshot) {
        snapshot.state = memory.compartments.get(compartment).map(|compartment| compartment.state.clone());
        for member in &mut snapshot.members {
            member.previous = memory.previous(&member.name);
        }
    }

    fn validate_together(snapshots: &[(&str, &Snapshot)]) -> Result<(), (usize, Invalid)> {
        with_upgraded(snapshots, Current::validate_together)
    }

    fn hold(memory: &Memory, snapshots: &[(&str, &Snapshot)]) -> Option<Vec<Decision>> {
        let decisions = with_upgraded(snapshots, |upgraded| Current::hold(memory, upgraded))?;
        Some(decisions.into_iter().map(downgrade).collect())
    }

    fn remember(memory: &mut Memory, decided: &[(&str, &Snapshot, &Decision)]) {
        let upgraded =
            decided.iter().map(|&(name, snapshot, decision)| (name, upgrade(snapshot), decision.clone().into()));
        let upgraded: Vec<_> = upgraded.collect();
        let lent: Vec<_> = upgraded.iter().map(|(name, snapshot, decision)| (*name, snapshot, decision)).collect();
        Current::remember(memory, &lent);
    }

    fn reset(memory: &mut Memory, compartment: Option<&str>) -> Result<(), Invalid> {
        Current::reset(memory, compartment)
    }
}
