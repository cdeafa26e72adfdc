//! Answers an operator's requests without ever abandoning a revert window.

mod effects;
mod guard;
mod types;

pub use effects::{Effect, ReplyTo, TaskChange};
pub use types::*;

use crate::policy::{Ask, Ending, Keeper};
use crate::{Correction, Invalid, Policy, Tunable, Violation};
use std::collections::VecDeque;

/// The policy. A subject is an apply. Nothing is remembered: the controller's storage is the truth.
#[derive(Clone, Copy, Debug)]
pub struct RevertGate;

impl Policy for RevertGate {
    const NAME: &'static str = "revert-gate";
    const INTERFACE: &'static str = "rollgate:policy/revert-gate@1.0.0";
    const BUILTIN: &'static [u8] = include_bytes!("../builtin/revert-gate.wasm");
    const CASES: &'static [u8] = include_bytes!("../builtin/revert-gate.json");

    type Snapshot = Snapshot;
    type Decision = Decision;
    type Effect = Effect;
    type Memory = ();

    fn validate(snapshot: &Snapshot) -> Result<(), Invalid> {
        guard::validate(snapshot)
    }

    fn guard(snapshot: &Snapshot, decision: &Decision) -> Result<Vec<Violation>, Invalid> {
        guard::check(snapshot, decision)
    }

    fn correct(snapshot: &Snapshot, decision: &mut Decision, _: Ask<Self>) -> Vec<Correction> {
        crate::corrections::revert_gate::correct(snapshot, decision)
    }

    fn effects(snapshot: &Snapshot, decision: &Decision, _: Keeper) -> Vec<Effect> {
        effects::of(snapshot, decision)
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
        snapshot.tasks.len() + snapshot.requests.len() + snapshot.settings.custom.len()
    }

    fn custom(snapshot: &Snapshot) -> &[Tunable] {
        &snapshot.settings.custom
    }

    fn custom_mut(snapshot: &mut Snapshot) -> &mut Vec<Tunable> {
        &mut snapshot.settings.custom
    }
}
