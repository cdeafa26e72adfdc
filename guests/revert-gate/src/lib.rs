//! Answers an operator's requests without ever abandoning a revert window.
//! Table numbers are those of the policy's manual page.

mod advice;
mod position;
mod timing;

pub use rollgate_sdk::revert_gate::{self as contract, plugin};

use contract::{Action, Claim, Decision, Invalid, Mode, Next, Phase, Request, Scope, Snapshot, State, Status, Verdict};

/// The built-in rules.
pub fn decide(snapshot: Snapshot) -> Result<Decision, Invalid> {
    let position = position::position(&snapshot);
    let verdicts: Vec<Verdict> = (0..snapshot.requests.len()).map(|i| verdict(&snapshot, position, i)).collect();
    let (reason, step, message) = drive(&snapshot, position, &verdicts);

    let new_state = match position {
        _ if step == Step::Abort => None,
        Some(State::Stopped) if matches!(reason, "send_start" | "awaiting_start") => Some(State::Resuming),
        None if snapshot.state == State::Resuming => snapshot.engine.filter(|e| e.is_live()).and_then(Phase::as_state),
        position => position,
    };
    let (command, next) = match step {
        Step::Send(command) => (Some(command), Next::KeepDriving),
        Step::Watch => (None, Next::KeepDriving),
        Step::StandDown => (None, Next::StandDown),
        Step::Abort => (None, Next::Abort),
    };
    let new_state = new_state.filter(|new| *new != snapshot.state);
    let recheck_after_seconds = timing::until_next_is_due(&snapshot, &verdicts).filter(|_| next == Next::KeepDriving);
    Ok(Decision {
        verdicts,
        new_state,
        command,
        next,
        reason: reason.into(),
        message: message.into(),
        recheck_after_seconds,
    })
}

/// Table 2: the verdict on one request.
fn verdict(snapshot: &Snapshot, position: Option<State>, index: usize) -> Verdict {
    use Action::*;
    use State::{Cancelled, Completed, RevertWindow, Reverted, Reverting, SkippingRevert, Stopped};

    let request = &snapshot.requests[index];
    let is_stop = |other: &Request| other.action == Stop;
    let open_stop_before = snapshot.requests[..index].iter().any(|other| is_stop(other) && !other.is_refused());
    let stop_after = snapshot.requests[index + 1..].iter().any(is_stop);

    // Outcomes count; acceptance does not.
    let took_effect = match (request.action, position) {
        (Stop, Some(Stopped)) | (Cancel, Some(Cancelled)) => true,
        (Revert, Some(Reverted)) | (SkipRevert, Some(Completed)) => true,
        (Cutover | Start, Some(state)) => state.is_revert_phase() || matches!(state, Completed | Reverted),
        (Start, None) => snapshot.engine.is_some_and(Phase::is_under_way) && !open_stop_before,
        _ => false,
    };
    let (status, reason) = match (request.action, position) {
        _ if took_effect => (Status::Completed, "took_effect"),
        (Stop, Some(state)) if state.is_final() => (Status::Completed, "moot"),
        (_, Some(state)) if state.is_final() => (Status::Failed, "outrun"),
        (Start, _) if snapshot.tasks.contains(&State::Failed) => (Status::Failed, "task_failed"),
        (Stop | Cancel, Some(RevertWindow)) => (Status::Failed, "revert_window"),
        (Stop | Cancel, Some(Reverting)) => (Status::Failed, "reverting"),
        (Stop | Cancel, Some(SkippingRevert)) => (Status::Failed, "skipping_revert"),
        (_, Some(Reverting | SkippingRevert)) => (Status::Pending, "waiting"),
        (Cutover | Revert | SkipRevert, Some(Stopped)) => (Status::Failed, "superseded"),
        (Start, Some(Stopped)) if stop_after => (Status::Failed, "superseded"),
        _ if request.is_refused() => (Status::Failed, "engine_refused"),
        _ => (Status::Pending, "waiting"),
    };
    // Requests that are shared among operations are for the apply's owner to resolve.
    let status = if snapshot.drive.scope == Scope::OperationOnly { Status::Pending } else { status };
    Verdict { action: request.action, status, took_effect, reason: reason.into(), message: advice::on(request, reason) }
}

#[derive(PartialEq)]
enum Step {
    Send(Action),
    Watch,
    StandDown,
    Abort,
}

/// Table 3: what the drive does, between its reason and its message.
fn drive(snapshot: &Snapshot, position: Option<State>, verdicts: &[Verdict]) -> (&'static str, Step, &'static str) {
    use Action::*;
    use Step::*;

    let Snapshot { state, engine, drive, .. } = *snapshot;
    let waits = |action| verdicts.iter().any(|verdict| verdict.action == action && verdict.is_waiting());
    let is_due = |request: &Request| timing::until_due(&snapshot.settings, request.reply.as_ref()) == Some(0);
    let ready = |action| waits(action) && snapshot.request(action).is_some_and(is_due);
    let revert_phase = position.is_some_and(State::is_revert_phase);
    let in_window = position == Some(State::RevertWindow) && engine == Some(Phase::RevertWindow);
    let may_skip = in_window && !waits(Revert);
    let stopped = position == Some(State::Stopped);
    let start_behind_stop = stopped && waits(Start) && snapshot.request(Stop).is_some();
    let startable = stopped || state == State::Resuming || engine == Some(Phase::WaitingForDeploy);

    if position.is_some_and(State::is_final) {
        ("ended", StandDown, "The apply has ended.")
    } else if revert_phase && drive.mode == Mode::Sequential && drive.claim == Claim::Resumed {
        ("sequential_resume_refused", Abort, "A resumed sequential drive cannot reattach to a revert phase.")
    } else if revert_phase && engine == Some(Phase::Idle) {
        ("revert_phase_lost", Abort, "Storage shows a revert phase, but the engine holds no work.")
    } else if in_window && ready(Revert) {
        ("send_revert", Send(Revert), "Asking the engine to undo the change.")
    } else if may_skip && ready(SkipRevert) {
        ("send_skip_revert", Send(SkipRevert), "Asking the engine to close the revert window.")
    } else if may_skip && snapshot.request(SkipRevert).is_none() && timing::until_window_is_due(snapshot) == Some(0) {
        ("window_expired", Send(SkipRevert), "The revert window has run out, so it is being closed.")
    } else if revert_phase {
        ("watching_revert_phase", Watch, "The change is live. The drive stays until it is kept or undone.")
    } else if ready(Cancel) {
        ("send_cancel", Send(Cancel), "Asking the engine to cancel.")
    } else if ready(Stop) {
        ("send_stop", Send(Stop), "Asking the engine to stop.")
    } else if waits(Cancel) || waits(Stop) {
        ("awaiting_halt", Watch, "Waiting for the engine to halt.")
    } else if start_behind_stop && drive.scope == Scope::OperationOnly {
        ("start_deferred", StandDown, "The start waits until the apply's owner has resolved the stop.")
    } else if start_behind_stop {
        ("start_queued", Watch, "The stop is resolved first, and the start follows.")
    } else if startable && ready(Start) {
        ("send_start", Send(Start), "Asking the engine to start.")
    } else if startable && waits(Start) {
        ("awaiting_start", Watch, "Waiting for the engine to start.")
    } else if stopped {
        ("stopped", StandDown, "The work is stopped.")
    } else if position == Some(State::FailedRetryable) {
        ("awaiting_retry", StandDown, "Nothing runs, so the apply is left for the drive that retries it.")
    } else if ready(Cutover) && engine == Some(Phase::WaitingForCutover) && state != State::Recovering {
        ("send_cutover", Send(Cutover), "Asking the engine to cut over.")
    } else {
        ("driving", Watch, "The drive goes on.")
    }
}
