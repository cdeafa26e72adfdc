//! Limits the work by the budget alone, however many nodes are out of service.

use rebaseline::contract::{Decision, Invalid, Snapshot};

rebaseline::plugin!(decide);

fn decide(mut snapshot: Snapshot) -> Result<Decision, Invalid> {
    snapshot.settings.max_unavailable = None;
    rebaseline::decide(snapshot)
}
