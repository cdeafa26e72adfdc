//! Keeps waiting for a candidate that the controller calls unfit.

use supersession::contract::{Decision, Invalid, Snapshot};

supersession::plugin!(decide);

fn decide(mut snapshot: Snapshot) -> Result<Decision, Invalid> {
    for instance in &mut snapshot.instances {
        instance.unfit = None;
    }
    supersession::decide(snapshot)
}
