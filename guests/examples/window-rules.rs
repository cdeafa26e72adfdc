//! The team's rules for revert-gate: no cutover outside the daily window. It opens at an hour of UTC and lasts some
//! hours: `opens_at=22` and `hours=6`, which are the defaults.

use rollgate_sdk::revert_gate::{Action, Decision, Invalid, Snapshot, Violation, rules};

rules!(check);

fn check(snapshot: Snapshot, decision: Decision) -> Result<Vec<Violation>, Invalid> {
    let opens_at: u8 = rollgate_sdk::tunable(&snapshot.settings.custom, "opens_at", "an hour")?.unwrap_or(22);
    let hours: u8 = rollgate_sdk::tunable(&snapshot.settings.custom, "hours", "a number of hours")?.unwrap_or(6);
    // Without the time, the window may be shut.
    let is_open = snapshot.now.is_some_and(|now| (now / 3600 + 24 - u64::from(opens_at % 24)) % 24 < hours.into());

    if decision.command == Some(Action::Cutover) && !is_open {
        let message = format!("a cutover may be sent only in the {hours} hours from {opens_at}:00 UTC");
        return Ok(vec![Violation::new("cutover_in_window", message).by(["cutover"])]);
    }
    Ok(Vec::new())
}
