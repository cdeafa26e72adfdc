//! Reads an accepted stop as an engine that has stopped.

use revert_gate::contract::{Action, Answer, Decision, Invalid, Phase, Snapshot};

revert_gate::plugin!(decide);

fn decide(mut snapshot: Snapshot) -> Result<Decision, Invalid> {
    let reply = snapshot.request(Action::Stop).and_then(|stop| stop.reply.as_ref());
    if reply.is_some_and(|reply| reply.answer == Answer::Accepted) && snapshot.engine.is_none_or(Phase::is_live) {
        snapshot.engine = Some(Phase::Stopped);
    }
    revert_gate::decide(snapshot)
}
