//! Creates nothing on the dates of a change freeze, in UTC: `--set freeze=2026-11-27,2026-12-21..2027-01-03`.
//! Obsolete candidates are still retired.

mod calendar;

use supersession::contract::{Action, Decision, Invalid, Snapshot};

const DAY: u64 = 24 * 60 * 60;

supersession::plugin!(decide);

fn decide(snapshot: Snapshot) -> Result<Decision, Invalid> {
    let now = snapshot.now;
    let is_frozen = calendar::is_frozen(&snapshot.settings.custom, now)?;
    let mut decision = supersession::decide(snapshot)?;
    if !is_frozen {
        return Ok(decision);
    }

    let mut is_held = std::mem::take(&mut decision.may_create);
    for verdict in decision.verdicts.iter_mut().filter(|verdict| verdict.action == Action::Create) {
        verdict.action = Action::Wait;
        verdict.reason = "change_freeze".into();
        is_held = true;
    }
    if is_held {
        decision.reason = "change_freeze".into();
        decision.message = "Nothing is created during the change freeze.".into();
        let until_tomorrow = now.map(|now| (DAY - now % DAY) as u32);
        decision.recheck_after_seconds = decision.recheck_after_seconds.into_iter().chain(until_tomorrow).min();
    }
    Ok(decision)
}
