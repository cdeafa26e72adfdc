//! Counts the time of a freeze toward a candidate's deadline.

use supersession::contract::{Decision, Invalid, Snapshot};

supersession::plugin!(decide);

fn decide(mut snapshot: Snapshot) -> Result<Decision, Invalid> {
    for instance in &mut snapshot.instances {
        instance.frozen_seconds = 0;
    }
    supersession::decide(snapshot)
}
