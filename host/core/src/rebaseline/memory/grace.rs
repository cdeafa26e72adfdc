//! The departure grace. A node that goes missing while it is at work or down is put back among the members for a
//! while. To the plugin and the guard it is then still there, so neither needs a rule for it.

use super::compartment::Compartment;
use super::missing::{Absence, Missing};
use super::nodes::Nodes;
use crate::rebaseline::types::{Member, Snapshot, Status};
use foldhash::HashSet;
use std::collections::BTreeMap;

pub fn keep_places(
    compartments: &BTreeMap<String, Compartment>,
    nodes: &Nodes,
    missing: &Missing,
    snapshots: &mut [(&str, &mut Snapshot)],
) {
    if snapshots.iter().all(|(_, snapshot)| grace(snapshot) == 0) {
        return;
    }
    // A node that has moved to another compartment is not missing.
    let members = snapshots.iter().flat_map(|(_, snapshot)| &snapshot.members);
    let mut placed: HashSet<&str> = members.map(|member| member.name.as_str()).collect();

    let mut places = Vec::new();
    for (index, (name, snapshot)) in snapshots.iter().enumerate() {
        let Some(compartment) = compartments.get(*name) else { continue };
        for (node, mark) in compartment.watched() {
            let absence = match nodes.get(node) {
                Some(record) => Absence::of(mark, record),
                None => missing.get(node),
            };
            if let Some(absence) = absence.filter(|absence| absence.age_seconds(snapshot.now) < grace(snapshot))
                && placed.insert(node)
            {
                places.push((index, stand_in(node, &absence, snapshot)));
            }
        }
    }
    drop(placed);
    for (index, member) in places {
        snapshots[index].1.members.push(member);
    }
}

fn grace(snapshot: &Snapshot) -> u32 {
    snapshot.settings.departure_grace_seconds.unwrap_or(0)
}

fn stand_in(node: &str, absence: &Absence, snapshot: &Snapshot) -> Member {
    // Even a node that was only dispatched may have started.
    let status = match absence.previous {
        _ if absence.was_at_work => Status::InProgress,
        finished if finished.is_finished() => finished,
        _ => Status::Blocked,
    };
    Member {
        previous: Some(status),
        age_seconds: Some(absence.age_seconds(snapshot.now)),
        unavailable: Some(true),
        missing: true,
        ..Member::new(node, status)
    }
}
