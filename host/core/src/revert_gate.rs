//! Answers an operator's requests without ever abandoning a revert window.

mod effects;
mod guard;
mod memory;
mod types;
#[doc(hidden)]
pub mod v1;
mod v2;

pub use effects::{Effect, ReplyTo, TaskChange};
pub use memory::Memory;
pub use types::*;

use crate::contract::{Contract, RulesContract};
use crate::policy::{Branch, Keeper, Policy, Signal, SubjectState, Violation};
use crate::values::{Invalid, Timestamp, Tunable};

/// Longer than an engine's restart, and short enough for an operator who is waiting.
const UNANSWERED_SECONDS: u32 = 180;

/// The policy. A subject is an apply. The controller's storage is the truth: only the requests' ages are remembered.
#[derive(Clone, Copy, Debug)]
pub struct RevertGate;

fn has_long_unanswered_request(snapshot: &Snapshot, decision: &Decision) -> bool {
    snapshot.requests.iter().zip(&decision.verdicts).any(|(request, verdict)| {
        let is_open = verdict.status == Status::Pending && !verdict.took_effect;
        let unanswered = request.reply.as_ref().filter(|reply| reply.answer == Answer::Unanswered);
        let age = unanswered.map_or(0, |reply| reply.age_seconds.max(request.age_seconds.unwrap_or(0)));
        is_open && age >= UNANSWERED_SECONDS
    })
}

/// Whether the team's rules have a say.
fn acts(decision: &Decision) -> bool {
    decision.command.is_some_and(|command| command != Action::Stop)
}

impl Policy for RevertGate {
    const NAME: &'static str = "revert-gate";
    const INTERFACE: &'static str = v2::INTERFACE;
    const BUILTIN: &'static [u8] = include_bytes!("../builtin/revert-gate.wasm");
    const CASES: &'static [u8] = include_bytes!("../builtin/revert-gate.json");
    const TIMED: bool = true;
    const SIGNALS: &'static [Signal<Self>] = &[Signal::new(
        "request_unanswered",
        "Decisions on a request that is three minutes old, and that the engine does not answer",
        has_long_unanswered_request,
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
        guard::validate(snapshot)
    }

    fn guard(snapshot: &Snapshot, decision: &Decision) -> Result<Vec<Violation>, Invalid> {
        guard::check(snapshot, decision)
    }

    fn effects(snapshot: &Snapshot, decision: &Decision, _: Keeper) -> Vec<Effect> {
        effects::of(snapshot, decision)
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

    fn inner_messages(decision: &Decision) -> impl Iterator<Item = &str> {
        decision.verdicts.iter().filter_map(|verdict| verdict.message.as_deref())
    }

    fn subject_state(snapshot: &Snapshot, decision: &Decision) -> SubjectState {
        let state = decision.new_state.unwrap_or(snapshot.state);
        if state.is_final() {
            SubjectState::Settled
        } else if decision.next == Next::Abort || has_long_unanswered_request(snapshot, decision) {
            SubjectState::Stuck
        } else if state == State::Stopped {
            SubjectState::Stopped
        } else {
            SubjectState::Working
        }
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
