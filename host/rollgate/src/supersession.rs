//! Retires a pool's obsolete candidates without orphaning a Gateway member.

mod effects;
pub(crate) mod guard;
mod types;

pub use effects::{Effect, Target};
pub use types::*;

use crate::policy::{Ask, Ending, Keeper, Signal};
use crate::{Correction, Invalid, Policy, Tunable, Violation};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, VecDeque};

/// The policy. A subject is a pool.
#[derive(Clone, Copy, Debug)]
pub struct Supersession;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Memory {
    /// By instance id. Zeroes are left out.
    pub blocked_ticks: BTreeMap<String, u32>,
}

impl Policy for Supersession {
    const NAME: &'static str = "supersession";
    const INTERFACE: &'static str = "rollgate:policy/supersession@1.0.0";
    const BUILTIN: &'static [u8] = include_bytes!("../builtin/supersession.wasm");
    const CASES: &'static [u8] = include_bytes!("../builtin/supersession.json");
    const REMEMBERED: &'static [(&'static str, &'static str)] = &[("Instance", "blocked_ticks")];
    // Read from the decision, not from its reason: the guard allows no other cause for ending a current term.
    const SIGNALS: &'static [Signal<Self>] = &[Signal::new(
        "registration_stuck",
        "Decisions that end a term because a registration stays unanswered",
        |snapshot: &Snapshot, decision: &Decision| decision.end_term && snapshot.fence == snapshot.term,
    )];

    type Snapshot = Snapshot;
    type Decision = Decision;
    type Effect = Effect;
    type Memory = Memory;

    fn validate(snapshot: &Snapshot) -> Result<(), Invalid> {
        guard::validate(snapshot)
    }

    fn guard(snapshot: &Snapshot, decision: &Decision) -> Result<Vec<Violation>, Invalid> {
        guard::check(snapshot, decision)
    }

    fn correct(snapshot: &Snapshot, decision: &mut Decision, ask: Ask<Self>) -> Vec<Correction> {
        crate::corrections::supersession::correct(snapshot, decision, ask)
    }

    fn effects(snapshot: &Snapshot, decision: &Decision, keeper: Keeper) -> Vec<Effect> {
        effects::of(snapshot, decision, keeper)
    }

    fn proceed(performed: &Effect, ending: Ending, remaining: &mut VecDeque<Effect>) {
        effects::proceed(performed, ending, remaining);
    }

    fn summary(decision: &Decision) -> (&str, &str) {
        (&decision.reason, &decision.message)
    }

    fn inner_reasons(decision: &Decision) -> impl Iterator<Item = &str> {
        decision.verdicts.iter().map(|verdict| verdict.reason.as_str())
    }

    fn elements(snapshot: &Snapshot) -> usize {
        let Settings { definitive_refusals, custom, .. } = &snapshot.settings;
        let instances: usize = snapshot.instances.iter().map(|instance| 1 + instance.attempts.len()).sum();
        instances + definitive_refusals.as_ref().map_or(0, Vec::len) + custom.len()
    }

    fn custom(snapshot: &Snapshot) -> &[Tunable] {
        &snapshot.settings.custom
    }

    fn custom_mut(snapshot: &mut Snapshot) -> &mut Vec<Tunable> {
        &mut snapshot.settings.custom
    }

    fn recall(memory: &Memory, _: &str, snapshot: &mut Snapshot) {
        for instance in &mut snapshot.instances {
            instance.blocked_ticks = memory.blocked_ticks.get(&instance.id).copied().unwrap_or(0);
        }
    }

    fn remember(memory: &mut Memory, decided: &[(&str, &Snapshot, &Decision)]) {
        let verdicts = decided.iter().flat_map(|(_, _, decision)| &decision.verdicts);
        let blocked = verdicts.filter(|verdict| verdict.blocked_ticks > 0);
        memory.blocked_ticks = blocked.map(|verdict| (verdict.id.clone(), verdict.blocked_ticks)).collect();
    }
}
