//! The nodes that a call left out while they were at work. Caches and failed lists do that, and without its
//! `previous` a node that returns finished would never be scored.

use super::nodes::{Nodes, Record};
use crate::rebaseline::types::{Entry, Mark, Member, Snapshot, Status};
use crate::values::{Name, Timestamp, is_default};
use foldhash::{HashMap, HashSet};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Outlasts any reboot. It is also the longest departure grace.
pub const MAX_MISSING_SECONDS: u32 = 24 * 60 * 60;
/// For calls without a time. About 80 minutes of five-second ticks.
const MAX_CALLS: u32 = 1000;
/// Room for a whole batch of the largest fleets, and a bound on a rollout whose nodes keep being replaced.
const MAX_NODES: usize = 50_000;

/// By name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Missing(BTreeMap<Name, Absence>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
struct Absence {
    /// The node's `previous` when it returns.
    previous: Status,
    /// The time of the first call that left it out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    since: Option<Timestamp>,
    /// Calls without a time that have left it out.
    #[serde(default, skip_serializing_if = "is_default")]
    calls: u32,
}

impl Absence {
    /// None for a node that was finished. An entry that has a result keeps it, so its node returns as one that is
    /// accounted for.
    fn of(mark: Mark, record: &Record) -> Option<Self> {
        if record.details.status.is_finished() || record.previous?.is_finished() && mark != Mark::Retrying {
            return None;
        }
        let previous = match mark {
            Mark::Pending => record.previous?,
            Mark::Failed | Mark::Retrying => Status::Erroring,
            Mark::Succeeded => Status::Complete,
        };
        Some(Self { previous, since: None, calls: 0 })
    }

    fn age_seconds(&self, now: Option<Timestamp>) -> u32 {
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

    /// Puts each node that is within its departure grace back among the members. Even one that was only dispatched
    /// may have started. To the plugin and the guard it is running, so it keeps its place in the budget and holds its
    /// batch open.
    pub fn keep_places(&self, nodes: &Nodes, snapshots: &mut [(&str, &mut Snapshot)]) {
        let grace = |snapshot: &Snapshot| snapshot.settings.departure_grace_seconds.unwrap_or(0);
        let has_places = |snapshot: &Snapshot| grace(snapshot) > 0 && !snapshot.batch().is_empty();
        if !snapshots.iter().any(|(_, snapshot)| has_places(snapshot)) {
            return;
        }
        let members = snapshots.iter().flat_map(|(_, snapshot)| &snapshot.members);
        let listed: HashSet<&str> = members.map(|member| member.name.as_str()).collect();

        let place_of = |entry: &Entry, snapshot: &Snapshot| {
            let absence = match nodes.get(&entry.name) {
                Some(record) => Absence::of(entry.mark, record)?,
                None => *self.0.get(entry.name.as_str())?,
            };
            let age_seconds = absence.age_seconds(snapshot.now);
            (age_seconds < grace(snapshot)).then(|| Member {
                previous: Some(Status::InProgress),
                age_seconds: Some(age_seconds),
                missing: true,
                ..Member::new(entry.name.as_str(), Status::InProgress)
            })
        };
        let places_in = |snapshot: &Snapshot| -> Vec<Member> {
            let unlisted = snapshot.batch().iter().filter(|entry| !listed.contains(entry.name.as_str()));
            unlisted.filter_map(|entry| place_of(entry, snapshot)).collect()
        };
        let places: Vec<_> = snapshots.iter().map(|(_, snapshot)| places_in(snapshot)).collect();
        drop(listed);
        for ((_, snapshot), places) in snapshots.iter_mut().zip(places) {
            snapshot.members.extend(places);
        }
    }

    /// Takes in one call. `open_entries` are those before it, and `nodes` those that it listed.
    pub fn update<'a>(
        &mut self,
        open_entries: impl Iterator<Item = &'a Entry>,
        departed: &HashMap<Name, Record>,
        nodes: &Nodes,
        now: Option<Timestamp>,
    ) {
        for entry in open_entries {
            if let Some((name, record)) = departed.get_key_value(entry.name.as_str())
                && let Some(absence) = Absence::of(entry.mark, record)
            {
                self.0.insert(name.clone(), absence);
            }
        }
        self.0.retain(|name, absence| {
            absence.since = absence.since.or(now);
            absence.calls = absence.calls.saturating_add(now.is_none().into());
            // One that returns paused may leave again before its real status is seen.
            let is_back = nodes.get(name).is_some_and(|record| !record.details.status.is_placeholder());
            !is_back && absence.calls <= MAX_CALLS && absence.age_seconds(now) <= MAX_MISSING_SECONDS
        });
        if self.0.len() > MAX_NODES {
            let mut latest_first: Vec<_> = std::mem::take(&mut self.0).into_iter().collect();
            latest_first.sort_by_key(|(_, absence)| (absence.age_seconds(now), absence.calls));
            self.0 = latest_first.into_iter().take(MAX_NODES).collect();
        }
    }
}
