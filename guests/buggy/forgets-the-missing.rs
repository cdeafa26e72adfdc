//! Takes a node that a call left out for a stranger, so the result that it returns with is never scored.

use rebaseline::contract::{Decision, Invalid, Snapshot, Status};

rebaseline::plugin!(decide);

fn decide(mut snapshot: Snapshot) -> Result<Decision, Invalid> {
    // The built-in reads a finished member's `previous` only if the batch no longer names it.
    for member in &mut snapshot.members {
        if matches!(member.status, Status::Complete | Status::Erroring) {
            member.previous = None;
        }
    }
    rebaseline::decide(snapshot)
}
