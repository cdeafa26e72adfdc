//! Starts a new generation as if no node of the old one were still running.

use rebaseline::contract::{Decision, Invalid, Snapshot, Status};

rebaseline::plugin!(decide);

fn decide(mut snapshot: Snapshot) -> Result<Decision, Invalid> {
    if snapshot.state.is_none() {
        snapshot.members.retain(|member| member.status != Status::InProgress);
    }
    rebaseline::decide(snapshot)
}
