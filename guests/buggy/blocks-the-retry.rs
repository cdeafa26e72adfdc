//! Goes on polling an idle engine under `failed_retryable`, so no other drive can take the apply up.

use revert_gate::contract::{Decision, Invalid, Phase, Snapshot, State};

revert_gate::plugin!(decide);

fn decide(mut snapshot: Snapshot) -> Result<Decision, Invalid> {
    if snapshot.state == State::FailedRetryable {
        snapshot.engine.take_if(|phase| *phase == Phase::Idle);
    }
    revert_gate::decide(snapshot)
}
