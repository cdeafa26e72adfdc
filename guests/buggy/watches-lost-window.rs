//! Goes on watching a revert phase that the engine has lost.

use revert_gate::contract::{Decision, Invalid, Phase, Snapshot};

revert_gate::plugin!(decide);

fn decide(mut snapshot: Snapshot) -> Result<Decision, Invalid> {
    if snapshot.state.is_revert_phase() {
        snapshot.engine.take_if(|phase| *phase == Phase::Idle);
    }
    revert_gate::decide(snapshot)
}
