//! Stops and starts an apply that holds a failed task like any other.

use revert_gate::contract::{Decision, Invalid, Phase, Snapshot, State};

revert_gate::plugin!(decide);

fn decide(mut snapshot: Snapshot) -> Result<Decision, Invalid> {
    if snapshot.engine != Some(Phase::Completed) {
        snapshot.tasks.retain(|task| *task != State::Failed);
    }
    revert_gate::decide(snapshot)
}
