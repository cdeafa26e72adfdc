//! The steps that are not the drive's: the operator, the engine, the rest of the controller, and time.

use super::config::SchemaChange;
use super::engine::Engine;
use super::state::State;
use super::step::{DRIVE, ENGINE, OPERATOR, Step};
use crate::context::Context;
use rollgate::v2::revert_gate::{Action, Phase, ReplyTo, RevertGate, Scope, State as Stored};

/// None if the step is not possible now.
pub fn take(world: &SchemaChange, state: &mut State, step: Step, context: &mut Context<RevertGate>) -> Option<()> {
    let engine = state.engine;
    match step {
        Step::Request(action) => {
            // A deferred cutover has to be asked for, so that request is not counted.
            let is_due = action == Action::Cutover && world.defers_cutover && engine.phase == Phase::WaitingForCutover;
            if !is_due {
                state.issued = state.issued.checked_add(1).filter(|&issued| issued <= world.requests)?;
            }
            state.requests = state.requests.with(action)?;
            context.say(OPERATOR, || format!("requests {action}"));
        }
        Step::OwnerResolves if world.scope == Scope::OperationOnly => {
            state.requests = state.requests.resolved_by_owner(state.stored)?;
            context.say(OPERATOR, || "the apply's owner resolves the shared requests".into());
        }
        Step::OwnerRefusesCancel if world.scope == Scope::OperationOnly && has_unsent_cancel(state) => {
            state.requests.resolve(Action::Cancel);
            context.say(OPERATOR, || "the apply's owner refuses the cancel".into());
        }
        Step::RepliesAge => {
            state.requests = state.requests.aged()?;
            context.say(DRIVE, || "time passes, and the engine's replies grow old".into());
        }
        Step::WindowExpires if engine.phase == Phase::RevertWindow && !state.window_expired => {
            state.window_expired = true;
            context.say(ENGINE, || "time passes, and the revert window expires".into());
        }
        Step::EngineAdvances if !state.is_at_first_of_two_tasks() => {
            move_engine(state, engine.advanced(world)?, context)
        }
        Step::EngineHalts => move_engine(state, engine.halted()?, context),
        Step::EngineFails => move_engine(state, engine.failed()?, context),
        Step::EngineLosesWork if world.may_lose_work && !state.stored.is_final() => {
            state.engine = engine.without_work()?;
            context.say_fault(ENGINE, || "loses its work, and is idle".into());
        }
        // The controller writes between rounds, so the rows that a drive has read stay true for its round.
        Step::FirstTaskEnds(end) if state.is_between_rounds() && is_running_first_task(state) => {
            state.tasks[0] = Some(end);
            state.has_failed_task = end == Stored::Failed;
            context.say(DRIVE, || format!("stores {end} on the first task, and the second goes on"));
        }
        Step::LossIsRecorded if state.is_between_rounds() && has_unrecorded_loss(state) => {
            state.stored = Stored::FailedRetryable;
            *state.current_task()? = Stored::FailedRetryable;
            context.say(DRIVE, || "the controller stores failed_retryable over the lost work".into());
        }
        _ => return None,
    }
    Some(())
}

fn move_engine(state: &mut State, engine: Engine, context: &mut Context<RevertGate>) {
    state.engine = engine;
    context.say(ENGINE, || format!("moves to {}", engine.phase));
}

fn has_unsent_cancel(state: &State) -> bool {
    let is_unanswered = state.requests.answer(Action::Cancel, ReplyTo::Request).is_none();
    state.is_between_rounds() && state.requests.has(Action::Cancel) && is_unanswered
}

fn is_running_first_task(state: &State) -> bool {
    state.engine.phase == Phase::Running && state.is_at_first_of_two_tasks()
}

/// A change that is live cannot be retried.
fn has_unrecorded_loss(state: &State) -> bool {
    let says_at_rest = state.stored.is_final() || matches!(state.stored, Stored::Stopped | Stored::FailedRetryable);
    state.engine.phase == Phase::Idle && !says_at_rest && !state.storage_shows_revert_phase()
}
