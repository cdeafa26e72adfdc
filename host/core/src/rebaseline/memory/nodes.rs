//! What is remembered of each node that the last call listed.
//!
//! Its JSON holds instants and no ages, so time alone changes nothing that is stored. Each name is written once,
//! so that a large fleet fits in the status of a Kubernetes object.

use crate::rebaseline::types::{Decision, Mark, Member, Snapshot, Status};
use crate::values::{Name, Timestamp};
use foldhash::fast::RandomState;
use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::borrow::Cow;
use std::collections::BTreeMap;

/// Sorted by name. Some stores sort an object's keys, so no other order would survive them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Nodes(IndexMap<Name, Record, RandomState>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Record {
    /// The next `previous`.
    pub previous: Option<Status>,
    pub details: Details,
    /// When it entered the status that it was last seen in.
    since: Option<Timestamp>,
}

/// How a node was last seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Details {
    /// Placeholders included.
    pub status: Status,
    unavailable: bool,
    /// The next `resumed`.
    resumed: bool,
}

impl Details {
    fn implied_by(status: Status) -> Self {
        Self { status, unavailable: status.implies_unavailable(), resumed: false }
    }
}

/// So many nodes in a row entered their status at this time.
#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
pub struct Run(usize, Option<Timestamp>);

impl Record {
    /// `is_retrying` says whether the node has that mark in the new batch.
    fn of(member: &Member, before: Option<&Record>, now: Option<Timestamp>, is_retrying: impl Fn() -> bool) -> Self {
        // A failed node that a pause made idle stays `resumed` until it runs, or it would pass for a retry.
        let awaits_retry = member.is_idle_after_pause() && (member.resumes_failure() || is_retrying());
        let unchanged_since = before.and_then(|before| before.since_in(member.status));
        Self {
            previous: member.next_previous(),
            details: Details {
                status: member.status,
                unavailable: member.is_unavailable(),
                resumed: member.status.is_placeholder() || awaits_retry,
            },
            since: unchanged_since.or(now.map(|now| now.start_of(member.age_seconds))),
        }
    }

    fn since_in(&self, status: Status) -> Option<Timestamp> {
        self.since.filter(|_| self.details.status == status)
    }
}

impl Nodes {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, name: &str) -> Option<&Record> {
        self.0.get(name)
    }

    pub fn previous(&self, name: &str) -> Option<Status> {
        self.get(name)?.previous
    }

    /// Most lists are sorted, or nearly, so `next` is tried before the hash. It is left after the node found.
    fn position(&self, name: &Name, next: &mut usize) -> Option<usize> {
        let is_next = self.0.get_index(*next).is_some_and(|(known, _)| known == name);
        let position = if is_next { *next } else { self.0.get_index_of(name)? };
        *next = position + 1;
        Some(position)
    }

    pub fn recall(&self, members: &mut [Member], now: Option<Timestamp>) {
        let mut next = 0;
        for member in members {
            let record = self.position(&member.name, &mut next).map(|position| &self.0[position]);
            member.previous = record.and_then(|record| record.previous);
            member.resumed = record.is_some_and(|record| record.details.resumed);
            if member.status.is_placeholder() {
                member.unavailable = member.unavailable.or(record.map(|record| record.details.unavailable));
            }
            let since = record.and_then(|record| record.since_in(member.status));
            member.age_seconds = member.age_seconds.or(now.map(|now| now.seconds_since(since.unwrap_or(now))));
        }
    }

    /// Takes in one call, and returns the records of the nodes that it no longer lists.
    pub fn update(&mut self, decided: &[(&str, &Snapshot, &Decision)]) -> HashMap<Name, Record> {
        let mut is_listed = vec![false; self.0.len()];
        let mut arrivals = Vec::new();
        let mut next = 0;
        for (_, snapshot, decision) in decided {
            let retrying = decision.state.batch.iter().filter(|entry| entry.mark == Mark::Retrying);
            let retrying: HashSet<&str> = retrying.map(|entry| entry.name.as_str()).collect();
            for member in snapshot.members.iter().filter(|member| !member.missing) {
                let position = self.position(&member.name, &mut next);
                let before = position.map(|position| &self.0[position]);
                let record = Record::of(member, before, snapshot.now, || retrying.contains(member.name.as_str()));
                if let Some(position) = position {
                    self.0[position] = record;
                    is_listed[position] = true;
                } else {
                    arrivals.push((member.name.clone(), record));
                }
            }
        }

        let mut is_listed = is_listed.into_iter();
        let mut departed = HashMap::default();
        self.0.retain(|name, record| {
            let stays = is_listed.next() == Some(true);
            if !stays {
                departed.insert(name.clone(), *record);
            }
            stays
        });
        if !arrivals.is_empty() {
            self.0.extend(arrivals);
            self.0.sort_keys();
        }
        departed
    }

    pub fn statuses(&self) -> Statuses<'_> {
        Statuses(Cow::Borrowed(self))
    }

    pub fn details(&self) -> BTreeMap<Name, Details> {
        let unusual =
            self.0.iter().filter(|(_, record)| record.previous.map(Details::implied_by) != Some(record.details));
        unusual.map(|(name, record)| (name.clone(), record.details)).collect()
    }

    /// Empty if no call has had a time.
    pub fn runs(&self) -> Vec<Run> {
        let mut runs: Vec<Run> = Vec::new();
        for record in self.0.values() {
            match runs.last_mut() {
                Some(Run(nodes, since)) if *since == record.since => *nodes += 1,
                _ => runs.push(Run(1, record.since)),
            }
        }
        runs.pop_if(|Run(_, since)| since.is_none());
        runs
    }

    pub fn from_stored(statuses: Statuses, details: BTreeMap<Name, Details>, runs: &[Run]) -> Self {
        let Self(mut nodes) = statuses.0.into_owned();
        for (name, details) in details {
            nodes.entry(name).or_insert(Record { previous: None, details, since: None }).details = details;
        }
        if !nodes.keys().is_sorted() {
            nodes.sort_keys();
        }
        let instants = runs.iter().flat_map(|&Run(count, since)| std::iter::repeat_n(since, count));
        for (record, since) in nodes.values_mut().zip(instants) {
            record.since = since;
        }
        Self(nodes)
    }
}

/// The nodes as a map from name to `previous`.
pub struct Statuses<'a>(Cow<'a, Nodes>);

impl Serialize for Statuses<'_> {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.collect_map(self.0.0.iter().filter_map(|(name, record)| Some((name, record.previous?))))
    }
}

impl<'de> Deserialize<'de> for Statuses<'_> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Ok(Self(Cow::Owned(input.deserialize_map(StatusesVisitor)?)))
    }
}

struct StatusesVisitor;

impl<'de> Visitor<'de> for StatusesVisitor {
    type Value = Nodes;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("a map from name to status")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Nodes, A::Error> {
        // Collected first, so that the index is built once at its full size.
        let mut records = Vec::new();
        while let Some((name, status)) = map.next_entry()? {
            records.push((name, Record { previous: Some(status), details: Details::implied_by(status), since: None }));
        }
        Ok(Nodes(records.into_iter().collect()))
    }
}
