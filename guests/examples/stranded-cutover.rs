//! The window of maintenance-window, with a mistake: one that ends at midnight exactly never opens. The default
//! window works, so only a check with other values of `opens_at` and `hours` finds that.

use revert_gate::contract::{Action, Decision, Invalid, Snapshot};

revert_gate::plugin!(decide);

fn decide(snapshot: Snapshot) -> Result<Decision, Invalid> {
    let opens_at: u64 = rollgate_sdk::tunable(&snapshot.settings.custom, "opens_at", "an hour")?.unwrap_or(22);
    let hours: u64 = rollgate_sdk::tunable(&snapshot.settings.custom, "hours", "a number of hours")?.unwrap_or(6);
    let closes_at = (opens_at + hours) % 24;
    // The mistake: this should be `>=`.
    let passes_midnight = opens_at + hours > 24;
    let is_open = snapshot.now.map(|now| now / 3600 % 24).is_some_and(|hour| {
        if passes_midnight { hour >= opens_at || hour < closes_at } else { hour >= opens_at && hour < closes_at }
    });

    let mut decision = revert_gate::decide(snapshot)?;
    if decision.command == Some(Action::Cutover) && !is_open {
        decision.command = None;
        decision.reason = "outside_window".into();
        decision.message = format!("The cutover waits for the maintenance window, which opens at {opens_at}:00 UTC.");
    }
    Ok(decision)
}
