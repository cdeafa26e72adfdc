//! The nodes that a call left out while they were at work. Caches and failed lists do that, and without its
//! `previous` a node that returns finished would never be scored.

use super::compartment::Compartment;
use super::nodes::{Nodes, Record};
use crate::rebaseline::types::{Mark, Member, Status};
use crate::values::{Name, Timestamp, is_default};
use foldhash::{HashMap, HashSet};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Outlasts any reboot. It is also the longest departure grace.
const MAX_SECONDS: u32 = 24 * 60 * 60;
/// For calls without a time. About 80 minutes of five-second ticks.
const MAX_CALLS: u32 = 1000;
/// Room for a whole batch of the largest fleets, and a bound on a rollout whose nodes keep being replaced.
const MAX_NODES: usize = 50_000;

/// By name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Missing(BTreeMap<Name, Absence>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Absence {
    /// The node's `previous` when it returns.
    pub previous: Status,
    /// Its `resumed` when it returns.
    #[serde(default, skip_serializing_if = "is_default")]
    resumed: bool,
    /// Whether it was unfinished in the open batch. If not, it was only unavailable.
    #[serde(default, skip_serializing_if = "is_default")]
    pub was_at_work: bool,
    /// The time of the first call that left it out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    since: Option<Timestamp>,
    /// Calls without a time that have left it out.
    #[serde(default, skip_serializing_if = "is_default")]
    calls: u32,
}

impl Absence {
    /// Of a node that has this mark in the open batch, or that is watched for being down. An entry that has a
    /// result keeps it, so its node returns as one that is accounted for. None for an entry that was finished.
    pub fn of(mark: Option<Mark>, record: &Record) -> Option<Self> {
        let is_finished =
            record.details.status.is_finished() || record.previous?.is_finished() && mark != Some(Mark::Retrying);
        let previous = match mark {
            None => record.previous?,
            Some(_) if is_finished => return None,
            Some(Mark::Pending) => record.previous?,
            Some(Mark::Failed | Mark::Retrying) => Status::Erroring,
            Some(Mark::Succeeded) => Status::Complete,
        };
        Some(Self { previous, resumed: record.details.resumed, was_at_work: mark.is_some(), since: None, calls: 0 })
    }

    pub fn age_seconds(&self, now: Option<Timestamp>) -> u32 {
        now.zip(self.since).map_or(0, |(now, since)| now.seconds_since(since))
    }
}

impl Missing {
    pub fn previous(&self, node: &str) -> Option<Status> {
        self.0.get(node).map(|absence| absence.previous)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(Name::as_str)
    }

    pub fn get(&self, node: &str) -> Option<Absence> {
        self.0.get(node).copied()
    }

    /// Gives a member that has returned its record back.
    pub fn recall(&self, member: &mut Member) {
        if let Some(absence) = self.0.get(&member.name) {
            member.previous = Some(absence.previous);
            member.resumed |= absence.resumed;
        }
    }

    pub fn keep_only<'a>(&mut self, members: impl Iterator<Item = &'a Member>) {
        let kept: HashSet<&Name> = members.map(|member| &member.name).collect();
        self.0.retain(|name, _| kept.contains(name));
    }

    /// Takes in one call. `compartments` are as they were before it, and `nodes` are those that it listed.
    pub fn update<'a>(
        &mut self,
        compartments: impl Iterator<Item = &'a Compartment>,
        mut departed: HashMap<Name, Record>,
        nodes: &Nodes,
        now: Option<Timestamp>,
    ) {
        for (node, mark) in compartments.flat_map(Compartment::watched) {
            if let Some(absence) = departed.get(node).and_then(|record| Absence::of(mark, record)) {
                departed.remove(node);
                self.0.insert(node.into(), absence);
            }
        }
        self.0.retain(|name, absence| {
            absence.since = absence.since.or(now);
            absence.calls = absence.calls.saturating_add(now.is_none().into());
            // One that returns paused may leave again before its real status is seen.
            let is_back = nodes.get(name).is_some_and(|record| !record.details.status.is_placeholder());
            !is_back && absence.calls <= MAX_CALLS && absence.age_seconds(now) <= MAX_SECONDS
        });
        if self.0.len() > MAX_NODES {
            let mut latest_first: Vec<_> = std::mem::take(&mut self.0).into_iter().collect();
            latest_first.sort_by_key(|(_, absence)| (absence.age_seconds(now), absence.calls));
            self.0 = latest_first.into_iter().take(MAX_NODES).collect();
        }
    }
}
