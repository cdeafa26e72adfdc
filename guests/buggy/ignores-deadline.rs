//! Keeps waiting for a candidate that is past its deadline.

use supersession::contract::{Decision, Invalid, Snapshot};

supersession::plugin!(decide);

fn decide(mut snapshot: Snapshot) -> Result<Decision, Invalid> {
    snapshot.settings.progress_deadline_seconds = None;
    supersession::decide(snapshot)
}
