//! The team's rules for rebaseline: never two nodes of a rack. It reads each member's label `rack`.

use rollgate_sdk::rebaseline::{Decision, Invalid, Mark, Member, Snapshot, Status, Violation, rules};
use std::collections::{BTreeMap, BTreeSet};

rules!(check);

fn check(snapshot: Snapshot, decision: Decision) -> Result<Vec<Violation>, Invalid> {
    let dispatched: BTreeSet<&String> = decision.dispatch.iter().collect();
    // A node that was dispatched earlier may go down at any moment, although it still looks idle.
    let unfinished = decision.state.batch.iter().filter(|entry| matches!(entry.mark, Mark::Pending | Mark::Retrying));
    let at_work: BTreeSet<&String> = unfinished.map(|entry| &entry.name).chain(&decision.dispatch).collect();
    let is_down = |member: &Member| member.unavailable || member.status == Status::InProgress;

    let mut racks: BTreeMap<&str, Vec<&Member>> = BTreeMap::new();
    for member in snapshot.members.iter().filter(|member| is_down(member) || at_work.contains(&member.name)) {
        if let Some(rack) = snapshot.label_of(member, "rack") {
            racks.entry(rack).or_default().push(member);
        }
    }

    // Only a dispatch that takes one more node down is at fault, so a rack that is already in trouble can recover.
    racks.retain(|_, nodes| {
        nodes.len() > 1 && nodes.iter().any(|node| !is_down(node) && dispatched.contains(&node.name))
    });
    let violations = racks.into_iter().map(|(rack, nodes)| {
        Violation::new("one_node_per_rack", format!("at most one node of rack {rack} may be down"))
            .by(nodes.iter().map(|node| &node.name))
    });
    Ok(violations.collect())
}
