//! A soak between batches, with two mistakes that its author must be able to find from the output alone.

use rollgate_sdk::debug;
use rollgate_sdk::rebaseline::{Decision, Invalid, Snapshot, plugin};

plugin!(decide);

fn decide(snapshot: Snapshot) -> Result<Decision, Invalid> {
    let finished = snapshot.members.iter().filter(|member| member.is_finished());
    // The first mistake: this is the oldest.
    let youngest = finished.filter_map(|member| member.age_seconds).max();
    debug!("the youngest finished member is {youngest:?} seconds old");

    Ok(rebaseline::decide_admitting(&snapshot, |member| {
        // The second: a member need not have the label.
        let zone = snapshot.label_of(member, "zone").expect("every member has a zone");
        zone != "closed" && youngest.is_none_or(|age| age >= 600)
    }))
}
