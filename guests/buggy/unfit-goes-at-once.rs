//! Gives an unfit candidate up while its registration may still commit.

use supersession::contract::{Decision, Invalid, Snapshot};

supersession::plugin!(decide);

fn decide(mut snapshot: Snapshot) -> Result<Decision, Invalid> {
    for instance in snapshot.instances.iter_mut().filter(|instance| instance.unfit.is_some()) {
        instance.attempts.clear();
    }
    supersession::decide(snapshot)
}
