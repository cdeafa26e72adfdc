//! change-freeze with a mistake. It lets no new instance be recorded during the freeze, but one that was recorded
//! just before is still created. The guard sees nothing wrong in that, and freeze-rules do.

mod calendar;

use supersession::contract::{Decision, Invalid, Snapshot};

supersession::plugin!(decide);

fn decide(snapshot: Snapshot) -> Result<Decision, Invalid> {
    let is_frozen = calendar::is_frozen(&snapshot.settings.custom, snapshot.now)?;
    let mut decision = supersession::decide(snapshot)?;
    // The mistake: a verdict of `create` is left as it is.
    if is_frozen && decision.may_create {
        decision.may_create = false;
        decision.reason = "change_freeze".into();
        decision.message = "Nothing is created during the change freeze.".into();
    }
    Ok(decision)
}
