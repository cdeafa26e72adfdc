//! zone-by-zone with a mistake. It also lets a whole zone soak before the next one begins, and a zone with a failed
//! node soaks for ever. Without labels there is only one zone, so only a check with a setup finds that.

use rebaseline::contract::{Decision, Invalid, Member, Snapshot, Status};
use std::collections::BTreeSet;

rebaseline::plugin!(decide);

fn decide(snapshot: Snapshot) -> Result<Decision, Invalid> {
    let soak: u32 = rollgate_sdk::tunable(&snapshot.settings.custom, "soak_seconds", "a whole number")?.unwrap_or(600);
    let idle = snapshot.members.iter().filter(|member| member.is_idle());
    let first_zone = idle.map(|member| snapshot.label_of(member, "zone")).min();

    let seconds_soaked = |member: &Member| {
        let is_in_earlier_zone = Some(snapshot.label_of(member, "zone")) < first_zone;
        // The mistake: a node that has failed never begins to soak.
        if is_in_earlier_zone && member.status != Status::Complete { Some(0) } else { member.age_seconds }
    };
    let finished = snapshot.members.iter().filter(|member| member.is_finished());
    let soak_left = finished.filter_map(seconds_soaked).min().map_or(0, |age| soak.saturating_sub(age));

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
