//! Takes a node that never returned from its reboot for one that is merely blocked, and goes on to the next.

use rebaseline::contract::{Decision, Invalid, Snapshot, Status};

rebaseline::plugin!(decide);

fn decide(mut snapshot: Snapshot) -> Result<Decision, Invalid> {
    for member in snapshot.members.iter_mut().filter(|member| member.status == Status::Blocked) {
        member.unavailable = false;
    }
    rebaseline::decide(snapshot)
}
