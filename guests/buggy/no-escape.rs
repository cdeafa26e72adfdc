//! Waits for ever on an unanswered registration.

use supersession::contract::{Decision, Invalid, Snapshot};

supersession::plugin!(decide);

fn decide(mut snapshot: Snapshot) -> Result<Decision, Invalid> {
    snapshot.settings.max_blocked_ticks = Some(0);
    supersession::decide(snapshot)
}
