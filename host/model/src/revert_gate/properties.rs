//! What must be true of an apply, whatever its policy.

use super::config::SchemaChange;
use super::engine::{has_cut_over, is_under_way};
use super::state::{Stage, State};
use crate::context::Context;
use crate::property::PropertyDef;
use rollgate::v2::revert_gate::{
    Action, Answer, Claim, Decision, Mode, Phase, ReplyTo, RevertGate, State as Stored, TaskChange,
};

const STORAGE_MATCHES_ENGINE: PropertyDef = PropertyDef::new(
    "storage_matches_engine",
    "a stored outcome is the engine's or a failed task's, and nothing runs under a stored stop",
);
const TASKS_ARE_RESPECTED: PropertyDef = PropertyDef::new(
    "tasks_are_respected",
    "no apply is completed or started over a task that failed, and no task fails that never began",
);
const NO_ABANDONED_WORK: PropertyDef =
    PropertyDef::new("no_abandoned_work", "the drive does not stand down from running work or a revert phase");
const EFFECTS_ARE_REAL: PropertyDef =
    PropertyDef::new("effects_are_real", "a request is said to have taken effect only if the engine bears it out");
const REFUSAL_HEARD_ONCE: PropertyDef =
    PropertyDef::new("refusal_heard_once", "a drive does not send a refused command again");

pub const SAFETY: &[PropertyDef] =
    &[STORAGE_MATCHES_ENGINE, TASKS_ARE_RESPECTED, NO_ABANDONED_WORK, EFFECTS_ARE_REAL, REFUSAL_HEARD_ONCE];
pub const COMES_TO_REST: PropertyDef = PropertyDef::new(
    "comes_to_rest",
    "the apply ends, stops or is left for a retry, storage says so, and no drive is left",
);

fn storage_agrees_with_engine(state: &State) -> bool {
    match (state.stored, state.engine.phase) {
        // A policy may stop or cancel halted work without telling the engine.
        (Stored::Cancelled, Phase::Stopped | Phase::Idle) | (Stored::Stopped, Phase::Idle) => true,
        (Stored::Failed, _) if state.has_failed_task => state.engine.is_at_rest(),
        (stored, phase) => phase.as_state() == Some(stored),
    }
}

pub fn check_storage(state: &State, context: &mut Context<RevertGate>) {
    let holds = match state.stored {
        Stored::Stopped => state.engine.is_at_rest(),
        stored => !stored.is_final() || storage_agrees_with_engine(state),
    };
    context.require(STORAGE_MATCHES_ENGINE, holds, || {
        format!("storage says {} while the engine is at {}", state.stored, state.engine.phase)
    });
}

/// For the moment before a new state is stored, while the tasks' rows still tell how they fared.
pub fn check_tasks(
    world: &SchemaChange,
    state: &State,
    new_state: Stored,
    changes: &[TaskChange],
    context: &mut Context<RevertGate>,
) {
    if let Some(task) = state.tasks().find(|task| matches!(task, Stored::Failed | Stored::FailedRetryable)) {
        context.require(TASKS_ARE_RESPECTED, new_state != Stored::Completed, || {
            format!("completed is stored over a task that is {task}")
        });
    }
    let second_never_began = world.mode == Mode::Sequential && state.is_at_first_of_two_tasks();
    let second_fails = changes.iter().any(|change| change.index == 1 && change.to == Stored::Failed);
    context.require(TASKS_ARE_RESPECTED, !(second_never_began && second_fails), || {
        "failed is stored on a task that never began".into()
    });
}

/// For the moment at which the drive stands down.
pub fn check_departure(state: &State, context: &mut Context<RevertGate>) {
    // A parked operation stays claimable, so another drive takes it up when it cuts over.
    let is_parked =
        matches!(state.stage, Stage::Perform { parks: true, .. }) && state.stored == Stored::WaitingForCutover;
    context.require(NO_ABANDONED_WORK, is_parked || state.engine.is_at_rest(), || {
        format!("the drive leaves while the engine is at {}", state.engine.phase)
    });
    context.require(NO_ABANDONED_WORK, !has_lost_revert_phase(state), || {
        "the drive leaves a change that is live, and that the engine has lost, as if it were at rest".into()
    });
}

/// For the moment at which a command is sent.
pub fn check_command(state: &State, command: Action, reply_to: ReplyTo, context: &mut Context<RevertGate>) {
    context.require(REFUSAL_HEARD_ONCE, state.requests.answer(command, reply_to) != Some(Answer::Refused), || {
        format!("the {command} is sent again after the engine refused it")
    });
    context.require(TASKS_ARE_RESPECTED, command != Action::Start || !state.has_failed_task, || {
        "an apply that holds a failed task is started".into()
    });
}

/// The engine may have moved on since the poll, so what was true then counts too.
pub fn check_verdicts(state: &State, polled: Option<Phase>, decision: &Decision, context: &mut Context<RevertGate>) {
    let now = state.engine.phase;
    let after = decision.new_state.unwrap_or(state.stored);
    for verdict in decision.verdicts.iter().filter(|verdict| verdict.took_effect) {
        let action = verdict.action;
        // A policy may answer as soon as the engine accepts, except where it has yet to halt.
        let accepted = state.requests.answer(action, ReplyTo::Request) == Some(Answer::Accepted);
        let is_real = |phase| match (action, phase) {
            (Action::Stop, _) => matches!(phase, Phase::Stopped | Phase::Cancelled | Phase::Idle),
            (Action::Cancel, Phase::Stopped | Phase::Idle) => after == Stored::Cancelled,
            (Action::Cancel, _) => phase == Phase::Cancelled,
            // An engine that has lost its work no longer shows what it did, so storage is the only witness.
            (_, Phase::Idle) => accepted || after.is_revert_phase() || state.storage_shows_revert_phase(),
            (Action::Start, _) => accepted || is_under_way(phase) || has_cut_over(phase),
            (Action::Cutover, _) => accepted || has_cut_over(phase),
            (Action::Revert, _) => matches!(phase, Phase::Reverting | Phase::Reverted),
            (Action::SkipRevert, _) => state.engine.skipping || phase == Phase::Completed,
        };
        context.require(EFFECTS_ARE_REAL, is_real(now) || polled.is_some_and(is_real), || {
            format!("the {action} is reported as carried out while the engine is at {now}")
        });
    }
}

fn has_lost_revert_phase(state: &State) -> bool {
    state.engine.phase == Phase::Idle && state.storage_shows_revert_phase()
}

pub fn is_at_rest(world: &SchemaChange, state: &State) -> bool {
    let cannot_reattach =
        world.mode == Mode::Sequential && state.claim == Claim::Resumed && state.engine.holds_window_open();
    let is_over = storage_agrees_with_engine(state) && state.requests.is_empty();
    // Retries and lost work are the controller's affair, and requests wait for what it does about them.
    let is_handed_back = state.stored == Stored::FailedRetryable || has_lost_revert_phase(state);
    cannot_reattach || state.stage == Stage::Away && state.engine.is_at_rest() && (is_over || is_handed_back)
}
