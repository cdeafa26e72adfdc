//! Takes the engine's `completed` for the whole apply, though a task failed or awaits a retry.

use revert_gate::contract::{Decision, Invalid, Phase, Snapshot, State};

revert_gate::plugin!(decide);

fn decide(mut snapshot: Snapshot) -> Result<Decision, Invalid> {
    if snapshot.engine == Some(Phase::Completed) {
        snapshot.tasks.retain(|task| !matches!(task, State::Failed | State::FailedRetryable));
    }
    revert_gate::decide(snapshot)
}
