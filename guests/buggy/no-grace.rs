//! Gives the place of a running node to another as soon as it goes missing.

use rebaseline::contract::{Decision, Invalid, Snapshot};

rebaseline::plugin!(decide);

fn decide(mut snapshot: Snapshot) -> Result<Decision, Invalid> {
    snapshot.members.retain(|member| !member.missing);
    rebaseline::decide(snapshot)
}
