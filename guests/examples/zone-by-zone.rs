//! One zone at a time, never two nodes of a rack down, and a soak between batches: `--set soak_seconds=N`,
//! default 600. It reads each member's labels `zone` and `rack`.

use rebaseline::contract::{Decision, Invalid, Snapshot};
use std::collections::BTreeSet;

rebaseline::plugin!(decide);

fn decide(snapshot: Snapshot) -> Result<Decision, Invalid> {
    let soak: u32 = rollgate_sdk::tunable(&snapshot.settings.custom, "soak_seconds", "a whole number")?.unwrap_or(600);
    let finished = snapshot.members.iter().filter(|member| member.is_finished());
    let soak_left = finished.filter_map(|member| member.age_seconds).min().map_or(0, |age| soak.saturating_sub(age));

    let idle = snapshot.members.iter().filter(|member| member.is_idle());
    let first_zone = idle.map(|member| snapshot.label_of(member, "zone")).min();
    let down = snapshot.members.iter().filter(|member| member.unavailable);
    let mut racks: BTreeSet<_> = down.filter_map(|member| snapshot.label_of(member, "rack")).collect();
    let mut decision = rebaseline::decide_admitting(&snapshot, |member| {
        if soak_left > 0 {
            return false;
        }
        // A node that is down already goes on in any zone. It may hold the last place under `max_unavailable`.
        member.unavailable
            || Some(snapshot.label_of(member, "zone")) == first_zone
                && snapshot.label_of(member, "rack").is_none_or(|rack| racks.insert(rack))
    });

    if decision.reason == "nothing_ready" && soak_left > 0 {
        decision.reason = "soaking".into();
        decision.message = format!("The last batch soaks for {soak} seconds before the next one starts.");
        decision.recheck_after_seconds = Some(soak_left);
    }
    Ok(decision)
}
