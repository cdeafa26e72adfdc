//! The record of nodes that a call left out while they were at work. Caches and failed lists do that,
//! and without its `previous` a node that returns finished would never be scored.

use super::types::{Entry, Mark, Member, Status};
use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// About 80 minutes of five-second ticks, which outlasts a reboot.
const MAX_CALLS: u32 = 1000;
/// Room for a whole batch of the largest fleets, and a bound on a rollout whose nodes keep being replaced.
const MAX_NODES: usize = 50_000;

/// By name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Missing(#[schemars(with = "BTreeMap<String, Absence>")] IndexMap<String, Absence, RandomState>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
struct Absence {
    /// The node's `previous` when it returns.
    previous: Status,
    /// Calls that have not seen its real status.
    calls: u32,
}

impl Missing {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn previous(&self, node: &str) -> Option<Status> {
        self.0.get(node).map(|absence| absence.previous)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// Takes in one call. `open_entries` and `previous` are as they were before it.
    pub fn update<'a>(
        &mut self,
        open_entries: impl Iterator<Item = &'a Entry>,
        previous: impl Fn(&str) -> Option<Status>,
        members: impl Iterator<Item = &'a Member>,
    ) {
        let mut unseen: HashMap<&str, Status> = open_entries
            .filter_map(|entry| Some((entry.name.as_str(), record_to_keep(entry.mark, previous(&entry.name)?)?)))
            .collect();
        if unseen.is_empty() && self.is_empty() {
            return;
        }
        for member in members {
            unseen.remove(member.name.as_str());
            if !member.status.is_placeholder()
                && let Some(absence) = self.0.get_mut(&member.name)
            {
                // It is back, so its record here expires with this call.
                absence.calls = MAX_CALLS;
            }
        }
        self.0.retain(|_, absence| {
            absence.calls = absence.calls.saturating_add(1);
            absence.calls <= MAX_CALLS
        });

        let mut gone: Vec<_> = unseen.into_iter().collect();
        gone.sort_unstable();
        self.0.extend(gone.into_iter().map(|(name, previous)| (name.into(), Absence { previous, calls: 1 })));
        if self.0.len() > MAX_NODES {
            // Some stores sort an object's keys, so the order that was read proves nothing.
            self.0.sort_by(|_, one, _, other| other.calls.cmp(&one.calls));
            self.0.drain(..self.0.len() - MAX_NODES);
        }
    }
}

/// None for a node that was finished. An entry that has a result keeps it, so its node returns as one
/// that is accounted for.
fn record_to_keep(mark: Mark, previous: Status) -> Option<Status> {
    match (mark, previous) {
        (_, Status::Complete | Status::Erroring) => None,
        (Mark::Pending, _) => Some(previous),
        (Mark::Failed | Mark::Retrying, _) => Some(Status::Erroring),
        (Mark::Succeeded, _) => Some(Status::Complete),
    }
}
