//! Table 1: where the apply stands, when storage, its tasks and the engine may disagree.

use crate::contract::{Action, Answer, Phase, Snapshot, State};

/// None while the apply is active.
pub fn position(snapshot: &Snapshot) -> Option<State> {
    let Snapshot { state, engine, .. } = *snapshot;
    let idle = engine == Some(Phase::Idle);
    let asked = |action| snapshot.request(action).is_some();
    let halted = matches!(engine, Some(Phase::Idle | Phase::Stopped | Phase::Cancelled));

    if state.is_final() {
        Some(state)
    } else if engine == Some(Phase::Completed) {
        // The engine speaks only for the work that it was given.
        let unfinished = [State::Failed, State::FailedRetryable, State::Stopped];
        Some(unfinished.into_iter().find(|task| snapshot.tasks.contains(task)).unwrap_or(State::Completed))
    } else if let Some(outcome @ (Phase::Failed | Phase::Reverted)) = engine {
        outcome.as_state()
    } else if let Some(revert_phase) = witnessed(snapshot) {
        Some(revert_phase)
    } else if halted && snapshot.tasks.contains(&State::Failed) {
        Some(State::Failed)
    } else if engine == Some(Phase::Cancelled) {
        Some(State::Cancelled)
    } else if let Some(outcome) = task_outcome(snapshot) {
        Some(outcome)
    } else if idle && asked(Action::Cancel) {
        Some(State::Cancelled)
    } else if state == State::Stopped
        || engine == Some(Phase::Stopped)
        || idle && (asked(Action::Stop) || state == State::Resuming)
    {
        Some(State::Stopped)
    } else if idle && state == State::FailedRetryable {
        Some(State::FailedRetryable)
    } else {
        None
    }
}

/// The furthest revert phase that storage, a task or the engine shows.
fn witnessed(snapshot: &Snapshot) -> Option<State> {
    let engine = snapshot.engine.and_then(Phase::as_state);
    let shown = |state: &State| snapshot.state == *state || engine == Some(*state) || snapshot.tasks.contains(state);
    let furthest = [State::Reverting, State::SkippingRevert, State::RevertWindow].into_iter().find(shown)?;

    // Engines go on reporting the window while they skip it.
    let skips = [
        snapshot.request(Action::SkipRevert).and_then(|request| request.reply.as_ref()),
        snapshot.window.as_ref().and_then(|window| window.reply.as_ref()),
    ];
    let skipping = skips.iter().flatten().any(|reply| reply.answer == Answer::Accepted);
    Some(if furthest == State::RevertWindow && skipping { State::SkippingRevert } else { furthest })
}

fn task_outcome(snapshot: &Snapshot) -> Option<State> {
    if snapshot.engine != Some(Phase::Idle) || !snapshot.tasks.iter().all(|task| task.is_final()) {
        return None;
    }
    let worst_first = [State::Cancelled, State::Reverted, State::Completed];
    worst_first.into_iter().find(|outcome| snapshot.tasks.contains(outcome))
}
