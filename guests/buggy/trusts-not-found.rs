//! Believes "not found" while a registration may still commit.

use supersession::contract::{Decision, Invalid, Snapshot};

supersession::plugin!(decide);

fn decide(mut snapshot: Snapshot) -> Result<Decision, Invalid> {
    for instance in &mut snapshot.instances {
        instance.attempts.clear();
    }
    supersession::decide(snapshot)
}
