//! What must be true of an apply, whatever its policy.

use super::Apply;
use super::engine::{has_cut_over, is_under_way};
use super::state::{Stage, State};
use crate::run::Run;
use crate::world::Promise;
use rollgate::revert_gate::State::{Cancelled, Stopped};
use rollgate::revert_gate::{Action, Answer, Claim, Decision, Mode, Phase, ReplyTo};

const STORAGE_MATCHES_ENGINE: Promise = Promise {
    name: "storage_matches_engine",
    meaning: "a stored outcome is the engine's, and nothing runs under a stored stop",
};
const NO_ABANDONED_WORK: Promise =
    Promise { name: "no_abandoned_work", meaning: "the drive does not stand down from running work or an open window" };
const EFFECTS_ARE_REAL: Promise = Promise {
    name: "effects_are_real",
    meaning: "a request is said to have taken effect only if the engine bears it out",
};
const REFUSAL_HEARD_ONCE: Promise =
    Promise { name: "refusal_heard_once", meaning: "a drive does not send a refused command again" };

pub const SAFETY: &[Promise] = &[STORAGE_MATCHES_ENGINE, NO_ABANDONED_WORK, EFFECTS_ARE_REAL, REFUSAL_HEARD_ONCE];
pub const COMES_TO_REST: Promise = Promise {
    name: "comes_to_rest",
    meaning: "the apply ends or stops, storage says so, and no request or drive is left",
};

/// A policy may cancel stopped work without telling the engine.
fn storage_equals_engine(state: &State) -> bool {
    let phase = state.engine.phase;
    phase.as_state() == Some(state.stored) || (state.stored, phase) == (Cancelled, Phase::Stopped)
}

pub fn check_storage(state: &State, run: &mut Run<Apply>) {
    let holds = match state.stored {
        Stopped => state.engine.is_halted_or_finished(),
        stored => !stored.is_final() || storage_equals_engine(state),
    };
    run.require(STORAGE_MATCHES_ENGINE, holds, || {
        format!("storage says {} while the engine is at {}", state.stored, state.engine.phase)
    });
}

/// For the moment at which the drive stands down.
pub fn check_departure(state: &State, run: &mut Run<Apply>) {
    run.require(NO_ABANDONED_WORK, state.engine.is_halted_or_finished(), || {
        format!("the drive leaves while the engine is at {}", state.engine.phase)
    });
}

pub fn check_command(command: Action, earlier: Option<Answer>, run: &mut Run<Apply>) {
    run.require(REFUSAL_HEARD_ONCE, earlier != Some(Answer::Refused), || {
        format!("the {command} is sent again after the engine refused it")
    });
}

/// The engine may have moved on since the poll, so what was true then counts too.
pub fn check_verdicts(state: &State, polled: Option<Phase>, decision: &Decision, run: &mut Run<Apply>) {
    let now = state.engine.phase;
    let after = decision.new_state.unwrap_or(state.stored);
    for action in decision.verdicts.iter().filter(|verdict| verdict.took_effect).map(|verdict| verdict.action) {
        // A policy may answer as soon as the engine accepts, except where it has yet to halt.
        let accepted = state.requests.answer(action, ReplyTo::Request) == Some(Answer::Accepted);
        let is_real = |phase| match action {
            Action::Stop => matches!(phase, Phase::Stopped | Phase::Cancelled),
            Action::Cancel => phase == Phase::Cancelled || (phase, after) == (Phase::Stopped, Cancelled),
            Action::Start => accepted || is_under_way(phase) || has_cut_over(phase),
            Action::Cutover => accepted || has_cut_over(phase),
            Action::Revert => matches!(phase, Phase::Reverting | Phase::Reverted),
            Action::SkipRevert => state.engine.skipping || phase == Phase::Completed,
        };
        run.require(EFFECTS_ARE_REAL, is_real(now) || polled.is_some_and(is_real), || {
            format!("the {action} is reported as carried out while the engine is at {now}")
        });
    }
}

pub fn is_at_rest(world: &Apply, state: &State) -> bool {
    let fails_closed =
        world.mode == Mode::Sequential && state.claim == Claim::Resumed && state.engine.holds_window_open();
    let is_over = state.engine.is_halted_or_finished() && storage_equals_engine(state);
    fails_closed || is_over && state.stage == Stage::Away && state.requests.is_empty()
}
