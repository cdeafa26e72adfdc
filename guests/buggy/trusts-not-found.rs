//! Believes "not found" while a registration may still commit.

use supersession::contract::{Decision, Invalid, Snapshot};

supersession::plugin!(decide);

fn decide(mut snapshot: Snapshot) -> Result<Decision, Invalid> {
    for instance in &mut snapshot.instances {
        // Only what makes the snapshot invalid is left.
        instance.attempts.truncate(instance.attempts.iter().rposition(|a| a.term == 0).map_or(0, |last| last + 1));
    }
    supersession::decide(snapshot)
}
