//! Retires a pool's obsolete candidates without orphaning a Gateway member.

mod effects;
mod guard;
mod memory;
mod refusals;
mod types;
#[doc(hidden)]
pub mod v1;
mod v2;
mod validate;

pub use effects::{Effect, EndCause, Target};
pub use memory::Memory;
pub use types::*;

use crate::contract::{Contract, RulesContract};
use crate::policy::{Branch, Keeper, Policy, Signal, SubjectState, Violation};
use crate::values::{Invalid, Timestamp, Tunable};

/// The policy. A subject is a pool.
#[derive(Clone, Copy, Debug)]
pub struct Supersession;

/// Read from the decision, not from its reason: the guard allows no other cause for ending a current term.
fn registration_is_stuck(snapshot: &Snapshot, decision: &Decision) -> bool {
    decision.end_term && snapshot.fence == snapshot.term
}

/// Whether the team's rules have a say.
fn acts(decision: &Decision) -> bool {
    use Action::*;
    let mut actions = decision.verdicts.iter().map(|verdict| verdict.action);
    decision.may_create
        || actions.any(|action| matches!(action, Create | Admit | Fail | ClaimRetirement | Delete | FreeSlot))
}

impl Policy for Supersession {
    const NAME: &'static str = "supersession";
    const INTERFACE: &'static str = v2::INTERFACE;
    const BUILTIN: &'static [u8] = include_bytes!("../builtin/supersession.wasm");
    const CASES: &'static [u8] = include_bytes!("../builtin/supersession.json");
    const REMEMBERED: &'static [(&'static str, &'static str)] =
        &[("Instance", "blocked_ticks"), ("Instance", "frozen_seconds")];
    const TIMED: bool = true;
    const SIGNALS: &'static [Signal<Self>] = &[Signal::new(
        "registration_stuck",
        "Decisions that end a term because a registration stays unanswered",
        registration_is_stuck,
    )];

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
        validate::snapshot(snapshot)
    }

    fn guard(snapshot: &Snapshot, decision: &Decision) -> Result<Vec<Violation>, Invalid> {
        validate::snapshot(snapshot)?;
        Ok(guard::check(snapshot, decision))
    }

    fn effects(snapshot: &Snapshot, decision: &Decision, keeper: Keeper) -> Vec<Effect> {
        effects::of(snapshot, decision, keeper)
    }

    fn branch(effect: &Effect) -> Branch<'_, Effect> {
        effects::branch(effect)
    }

    fn summary(decision: &Decision) -> (&str, &str) {
        (&decision.reason, &decision.message)
    }

    fn inner_reasons(decision: &Decision) -> impl Iterator<Item = &str> {
        decision.verdicts.iter().map(|verdict| verdict.reason.as_str())
    }

    fn subject_state(snapshot: &Snapshot, decision: &Decision) -> SubjectState {
        if registration_is_stuck(snapshot, decision) {
            SubjectState::Stuck
        } else if decision.verdicts.is_empty() {
            SubjectState::Settled
        } else {
            SubjectState::Working
        }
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

    fn now_mut(snapshot: &mut Snapshot) -> Option<&mut Option<Timestamp>> {
        Some(&mut snapshot.now)
    }

    fn recall(memory: &Memory, _: &str, snapshot: &mut Snapshot) {
        memory.recall(snapshot);
    }

    fn remember(memory: &mut Memory, decided: &[(&str, &Snapshot, &Decision)]) {
        for (_, snapshot, decision) in decided {
            memory.remember(snapshot, decision);
        }
    }
}
