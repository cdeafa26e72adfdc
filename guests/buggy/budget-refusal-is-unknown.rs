//! Takes the Gateway's refusals over a budget, an identity or a missing pool for timeouts.

use supersession::contract::{Decision, Invalid, Snapshot};

supersession::plugin!(decide);

fn decide(mut snapshot: Snapshot) -> Result<Decision, Invalid> {
    let known = ["POOL_VALIDATION", "POOL_APIMODE", "TENANT_IDENTITY_UNVERIFIED"];
    snapshot.settings.definitive_refusals.get_or_insert_with(|| known.map(String::from).into());
    supersession::decide(snapshot)
}
