//! Scores a rollout's batches by node identity.

mod census;
mod effects;
mod guard;
mod ledger;
mod memory;
mod types;
#[doc(hidden)]
pub mod v1;
mod v2;
mod validate;

pub use effects::{Effect, Observed};
pub use memory::{Compartment, Memory};
pub use types::*;

use crate::contract::{Contract, RulesContract};
use crate::policy::{Conflict, Keeper, Policy, Progress, Signal, SubjectState, Violation};
use crate::values::{Invalid, Timestamp, Tunable};

/// The policy. A subject is a rollout.
#[derive(Clone, Copy, Debug)]
pub struct Rebaseline;

/// Whether the team's rules have a say.
fn acts(decision: &Decision) -> bool {
    !decision.dispatch.is_empty()
}

impl Policy for Rebaseline {
    const NAME: &'static str = "rebaseline";
    const INTERFACE: &'static str = v2::INTERFACE;
    const BUILTIN: &'static [u8] = include_bytes!("../builtin/rebaseline.wasm");
    const CASES: &'static [u8] = include_bytes!("../builtin/rebaseline.json");
    const REMEMBERED: &'static [(&'static str, &'static str)] =
        &[("Snapshot", "state"), ("Member", "previous"), ("Member", "resumed"), ("Member", "missing")];
    const COMPARTMENTS: bool = true;
    const TIMED: bool = true;
    const SIGNALS: &'static [Signal<Self>] = &[
        Signal::new(
            "rollout_stopped",
            "Decisions on a compartment that is stopped until an operator resets it",
            |_, decision: &Decision| decision.state.stopped,
        ),
        Signal::new(
            "generation_reset",
            "Decisions on a compartment that starts afresh because its generation rose",
            |snapshot: &Snapshot, _| snapshot.history.starts_afresh,
        ),
        Signal::new(
            "unbounded_failure",
            "First failed batches of rollouts that have neither max_unavailable nor failure_threshold",
            |snapshot: &Snapshot, decision: &Decision| {
                !snapshot.history.was_warned
                    && decision.state.consecutive_failures == 1
                    && snapshot.fails_without_bound(decision)
            },
        ),
    ];

    type Snapshot = Snapshot;
    type Decision = Decision;
    type Effect = Effect;
    type Memory = Memory;

    fn contracts() -> Vec<Contract<Snapshot, Decision>> {
        vec![Contract::newest(Self::INTERFACE), Contract::earlier::<v1::Version1>()]
    }

    fn rules_contract() -> Option<RulesContract<Snapshot, Decision>> {
        Some(RulesContract::new(v2::RULES_INTERFACE, acts))
    }

    fn validate(snapshot: &Snapshot) -> Result<(), Invalid> {
        ledger::Ledger::new(snapshot).map(drop)
    }

    fn guard(snapshot: &Snapshot, decision: &Decision) -> Result<Vec<Violation>, Invalid> {
        guard::check(snapshot, decision)
    }

    fn effects(snapshot: &Snapshot, decision: &Decision, keeper: Keeper) -> Vec<Effect> {
        effects::of(snapshot, decision, keeper)
    }

    fn summary(decision: &Decision) -> (&str, &str) {
        (&decision.reason, &decision.message)
    }

    fn subject_state(snapshot: &Snapshot, decision: &Decision) -> SubjectState {
        census::subject_state(snapshot, decision)
    }

    fn progress(snapshot: &Snapshot, decision: &Decision) -> Option<Progress> {
        Some(census::progress(snapshot, decision))
    }

    fn elements(snapshot: &Snapshot) -> usize {
        snapshot.members.len() + snapshot.batch().len() + snapshot.settings.custom.len()
    }

    fn custom(snapshot: &Snapshot) -> &[Tunable] {
        &snapshot.settings.custom
    }

    fn custom_mut(snapshot: &mut Snapshot) -> &mut Vec<Tunable> {
        &mut snapshot.settings.custom
    }

    fn now_mut(snapshot: &mut Snapshot) -> Option<&mut Option<Timestamp>> {
        Some(&mut snapshot.now)
    }

    fn generation_mut(snapshot: &mut Snapshot) -> Option<&mut Option<u64>> {
        Some(&mut snapshot.generation)
    }

    fn recall(memory: &Memory, compartment: &str, snapshot: &mut Snapshot) {
        memory.recall(compartment, snapshot);
    }

    fn recall_together(memory: &Memory, snapshots: &mut [(&str, &mut Snapshot)]) -> Result<(), Conflict> {
        memory.recall_together(snapshots)
    }

    fn validate_together(snapshots: &[(&str, &Snapshot)]) -> Result<(), (usize, Invalid)> {
        validate::compartments(snapshots)
    }

    fn hold(memory: &Memory, snapshots: &[(&str, &Snapshot)]) -> Option<Vec<Decision>> {
        memory.hold(snapshots)
    }

    fn remember(memory: &mut Memory, decided: &[(&str, &Snapshot, &Decision)]) {
        memory.remember(decided);
    }

    fn reset(memory: &mut Memory, compartment: Option<&str>) -> Result<(), Invalid> {
        memory.reset(compartment)
    }

    fn forget(memory: &mut Memory, compartment: &str) -> Result<(), Invalid> {
        memory.forget(compartment)
    }
}
