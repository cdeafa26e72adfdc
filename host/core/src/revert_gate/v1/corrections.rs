//! The answers of a contract 1 plugin that would now do harm, or wait for ever.

use crate::contract::{Ask, Correction};
use crate::revert_gate::types::{Action, Decision, Next, Phase, Scope, Snapshot, State, Status, Verdict};

const COMPLETED_OVER_UNFINISHED_TASK: Correction = Correction {
    id: "revert-gate.completed_over_unfinished_task",
    message: "The plugin completed an apply whose task failed, awaits a retry or is stopped. \
              The host gave the apply that task's state.",
};
const START_OVER_FAILED_TASK: Correction = Correction {
    id: "revert-gate.start_over_failed_task",
    message: "The plugin started an apply that holds a failed task. The host failed the start.",
};
const POLLED_IDLE_ENGINE: Correction = Correction {
    id: "revert-gate.polled_idle_engine",
    message: "The plugin went on polling an engine that holds no work. The host ended the drive.",
};

pub fn correct(snapshot: &Snapshot, decision: &mut Decision, ask: Ask<Snapshot, Decision>) -> Vec<Correction> {
    if snapshot.state.is_final() {
        return Vec::new();
    }
    let corrections = [
        keep_unfinished_task(snapshot, decision, ask),
        fail_start(snapshot, decision),
        leave_idle_engine(snapshot, decision),
    ];
    corrections.into_iter().flatten().collect()
}

fn keep_unfinished_task(
    snapshot: &Snapshot,
    decision: &mut Decision,
    ask: Ask<Snapshot, Decision>,
) -> Option<Correction> {
    if snapshot.engine != Some(Phase::Completed) || decision.new_state != Some(State::Completed) {
        return None;
    }
    let state = snapshot.unfinished_task()?;
    let is_stored_as_stopped = (snapshot.state, state) == (State::Stopped, State::Stopped);
    if is_stored_as_stopped && !snapshot.tasks.iter().any(|task| task.is_revert_phase()) {
        // A start or a cancel must still get through, and the plugin knows how to serve them on stopped work.
        *decision = ask(&Snapshot { engine: Some(Phase::Stopped), ..snapshot.clone() })?;
    } else {
        end_as(state, snapshot, decision);
    }
    Some(COMPLETED_OVER_UNFINISHED_TASK)
}

fn fail_start(snapshot: &Snapshot, decision: &mut Decision) -> Option<Correction> {
    let resumes = decision.new_state == Some(State::Resuming) && snapshot.state != State::Resuming;
    let starts = resumes || decision.command == Some(Action::Start);
    if !starts || snapshot.request(Action::Start).is_none() || !snapshot.tasks.contains(&State::Failed) {
        return None;
    }
    decision.command.take_if(|command| *command == Action::Start);
    decision.new_state.take_if(|state| *state == State::Resuming);
    for verdict in decision.verdicts.iter_mut().filter(|verdict| verdict.action == Action::Start) {
        resolve(verdict, snapshot, Status::Failed, "task_failed");
    }
    if matches!(snapshot.engine, Some(Phase::Idle | Phase::Stopped)) {
        end_as(State::Failed, snapshot, decision);
    } else {
        explain(decision, "task_failed", "An apply that holds a failed task is not started.");
    }
    Some(START_OVER_FAILED_TASK)
}

fn leave_idle_engine(snapshot: &Snapshot, decision: &mut Decision) -> Option<Correction> {
    if snapshot.engine != Some(Phase::Idle) || decision.next != Next::KeepDriving || decision.command.is_some() {
        return None;
    }
    let stays = decision.new_state.is_none_or(|state| state == snapshot.state);
    if snapshot.state.is_revert_phase() || snapshot.tasks.iter().any(|task| task.is_revert_phase()) {
        decision.new_state.take_if(|state| state.is_revert_phase());
        decision.next = Next::Abort;
        explain(decision, "revert_phase_lost", "Storage shows a revert phase, but the engine holds no work.");
    } else if stays && snapshot.tasks.contains(&State::Failed) {
        end_as(State::Failed, snapshot, decision);
    } else if stays && snapshot.state == State::FailedRetryable {
        decision.next = Next::StandDown;
        explain(decision, "awaiting_retry", "Nothing runs, so the apply is left for the drive that retries it.");
    } else {
        return None;
    }
    Some(POLLED_IDLE_ENGINE)
}

/// Stores `state` and stands down. Every request is resolved, since the plugin would only answer it wrongly again.
fn end_as(state: State, snapshot: &Snapshot, decision: &mut Decision) {
    for verdict in &mut decision.verdicts {
        match (verdict.action, state) {
            (Action::Stop, State::Failed) => resolve(verdict, snapshot, Status::Completed, "moot"),
            (Action::Stop, State::Stopped) => {
                resolve(verdict, snapshot, Status::Completed, "took_effect");
                verdict.took_effect = true;
            }
            _ => resolve(verdict, snapshot, Status::Failed, "outrun"),
        }
    }
    decision.new_state = Some(state).filter(|state| *state != snapshot.state);
    decision.command = None;
    decision.next = Next::StandDown;
    match state {
        State::Stopped => explain(decision, "stopped", "The work is stopped."),
        State::FailedRetryable => explain(decision, "awaiting_retry", "A task awaits its retry."),
        _ => explain(decision, "ended", "The apply has ended."),
    }
}

fn resolve(verdict: &mut Verdict, snapshot: &Snapshot, status: Status, reason: &str) {
    verdict.status = if snapshot.drive.scope == Scope::OperationOnly { Status::Pending } else { status };
    verdict.took_effect = false;
    verdict.reason = reason.into();
}

fn explain(decision: &mut Decision, reason: &str, message: &str) {
    decision.reason = reason.into();
    decision.message = message.into();
}
