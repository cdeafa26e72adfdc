//! Scores a rollout's batches by node identity.

mod effects;
mod guard;
pub(crate) mod ledger;
mod memory;
mod missing;
mod types;

pub use effects::{Effect, Observed};
pub use memory::{Compartment, Memory};
pub use types::*;

use crate::policy::{Ask, Keeper, Signal};
use crate::{Correction, Invalid, Policy, Tunable, Violation};

/// The policy. A subject is a rollout.
#[derive(Clone, Copy, Debug)]
pub struct Rebaseline;

impl Policy for Rebaseline {
    const NAME: &'static str = "rebaseline";
    const INTERFACE: &'static str = "rollgate:policy/rebaseline@1.0.0";
    const BUILTIN: &'static [u8] = include_bytes!("../builtin/rebaseline.wasm");
    const CASES: &'static [u8] = include_bytes!("../builtin/rebaseline.json");
    const REMEMBERED: &'static [(&'static str, &'static str)] = &[("Snapshot", "state"), ("Member", "previous")];
    const COMPARTMENTS: bool = true;
    const SIGNALS: &'static [Signal<Self>] = &[Signal::new(
        "rollout_stopped",
        "Decisions on a compartment that is stopped until an operator resets it",
        |_, decision: &Decision| decision.state.stopped,
    )];

    type Snapshot = Snapshot;
    type Decision = Decision;
    type Effect = Effect;
    type Memory = Memory;

    fn validate(snapshot: &Snapshot) -> Result<(), Invalid> {
        ledger::Ledger::new(snapshot).map(drop)
    }

    fn guard(snapshot: &Snapshot, decision: &Decision) -> Result<Vec<Violation>, Invalid> {
        guard::check(snapshot, decision)
    }

    fn correct(snapshot: &Snapshot, decision: &mut Decision, _: Ask<Self>) -> Vec<Correction> {
        crate::corrections::rebaseline::correct(snapshot, decision)
    }

    fn effects(snapshot: &Snapshot, decision: &Decision, keeper: Keeper) -> Vec<Effect> {
        effects::of(snapshot, decision, keeper)
    }

    fn summary(decision: &Decision) -> (&str, &str) {
        (&decision.reason, &decision.message)
    }

    fn elements(snapshot: &Snapshot) -> usize {
        let batch = snapshot.state.as_ref().map_or(0, |state| state.batch.len());
        snapshot.members.len() + batch + snapshot.settings.custom.len()
    }

    fn custom(snapshot: &Snapshot) -> &[Tunable] {
        &snapshot.settings.custom
    }

    fn custom_mut(snapshot: &mut Snapshot) -> &mut Vec<Tunable> {
        &mut snapshot.settings.custom
    }

    fn recall(memory: &Memory, compartment: &str, snapshot: &mut Snapshot) {
        memory.recall(compartment, snapshot);
    }

    fn validate_together(snapshots: &[(&str, &Snapshot)]) -> Result<(), (usize, Invalid)> {
        memory::each_node_in_one_compartment(snapshots)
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
        // The reset refuses a name that is unknown.
        memory.reset(Some(compartment))?;
        memory.compartments.remove(compartment);
        Ok(())
    }
}
