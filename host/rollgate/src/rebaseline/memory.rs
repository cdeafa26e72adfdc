//! What a rollout remembers. Stored apart, a result could be counted twice or not at all.

use super::missing::Missing;
use super::types::{Decision, Member, Outcome, Snapshot, State, Status};
use crate::Invalid;
use crate::input::quote;
use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Memory {
    pub compartments: BTreeMap<String, Compartment>,
    /// One record for the whole rollout, so that it follows a node between compartments.
    #[schemars(with = "BTreeMap<String, Status>")]
    previous: IndexMap<String, Status, RandomState>,
    /// The record of the nodes that went missing while they were unfinished in an open batch.
    #[serde(default, skip_serializing_if = "Missing::is_empty")]
    missing: Missing,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Compartment {
    pub state: State,
    /// The score of the latest batch that ended. A decision returns it only once.
    pub last_outcome: Option<Outcome>,
}

impl Memory {
    /// A node's status as of the last applied decision, or as it is kept while the node is [missing](Self::missing).
    pub fn previous(&self, node: &str) -> Option<Status> {
        self.previous.get(node).copied().or_else(|| self.missing.previous(node))
    }

    /// The nodes that went missing while they were unfinished in an open batch.
    /// Their results are scored if they return within 1,000 calls. At most 50,000 are kept.
    pub fn missing(&self) -> impl Iterator<Item = &str> {
        self.missing.names()
    }

    /// Zeroes the counters and clears the stop, in one compartment or all. An open batch is kept.
    pub fn reset(&mut self, compartment: Option<&str>) -> Result<(), Invalid> {
        if let Some(unknown) = compartment.filter(|name| !self.compartments.contains_key(*name)) {
            let known: Vec<_> = self.compartments.keys().take(20).collect();
            return Err(Invalid::new("compartment", format!("there is no {unknown:?}; the rollout has {known:?}")));
        }
        for (name, Compartment { state, .. }) in &mut self.compartments {
            if compartment.is_none_or(|wanted| wanted == name) {
                *state =
                    State { batch: std::mem::take(&mut state.batch), baseline: state.baseline, ..State::default() };
            }
        }
        Ok(())
    }

    pub(super) fn recall(&self, compartment: &str, snapshot: &mut Snapshot) {
        snapshot.state = self.compartments.get(compartment).map(|compartment| compartment.state.clone());
        // Most calls list the nodes in the order of the last, which needs no hash.
        let mut next = 0;
        for member in &mut snapshot.members {
            let in_order = self.previous.get_index(next).is_some_and(|(name, _)| *name == member.name);
            let index = if in_order { Some(next) } else { self.previous.get_index_of(&member.name) };
            member.previous = index.map(|index| self.previous[index]).or_else(|| self.missing.previous(&member.name));
            next = index.map_or(next, |index| index + 1);
        }
    }

    /// A list with no member at all is far more likely to have failed than to be true.
    pub(super) fn hold(&self, snapshots: &[(&str, &Snapshot)]) -> Option<Vec<Decision>> {
        let sees_nobody = snapshots.iter().all(|(_, snapshot)| snapshot.members.is_empty());
        let has_members = !self.previous.is_empty()
            || self.compartments.values().any(|compartment| compartment.state.baseline.members > 0);
        let unchanged = |(_, snapshot): &(&str, &Snapshot)| Decision {
            state: snapshot.state.clone().unwrap_or_default(),
            outcome: None,
            dispatch: Vec::new(),
            reason: "no_members".into(),
            message: "The call lists no member, but the rollout has some. It is taken for a failed list, \
                      and changes nothing."
                .into(),
        };
        (sees_nobody && has_members).then(|| snapshots.iter().map(unchanged).collect())
    }

    pub(super) fn remember(&mut self, decided: &[(&str, &Snapshot, &Decision)]) {
        let open_entries = self.compartments.values().flat_map(|compartment| &compartment.state.batch);
        let members = decided.iter().flat_map(|(_, snapshot, _)| &snapshot.members);
        self.missing.update(open_entries, |name| self.previous.get(name).copied(), members);

        for &(name, _, decision) in decided {
            let compartment = self.compartments.entry(name.into()).or_default();
            compartment.state = decision.state.clone();
            compartment.last_outcome = decision.outcome.or(compartment.last_outcome);
        }
        let members = decided.iter().flat_map(|(_, snapshot, _)| &snapshot.members);
        let record = members.filter_map(|member| Some((&member.name, member.recorded()?)));
        // Most calls list the same nodes in the same order, which needs neither a new name nor a hash.
        let mut length = 0;
        for (name, status) in record {
            match self.previous.get_index_mut(length) {
                Some((known, previous)) if known == name => *previous = status,
                _ => {
                    self.previous.truncate(length);
                    self.previous.insert(name.clone(), status);
                }
            }
            length += 1;
        }
        self.previous.truncate(length);
    }
}

/// A node in two compartments would be dispatched and scored in both.
pub fn each_node_in_one_compartment(snapshots: &[(&str, &Snapshot)]) -> Result<(), (usize, Invalid)> {
    let mut homes = HashMap::default();
    for (i, (compartment, snapshot)) in snapshots.iter().enumerate() {
        for Member { name, .. } in &snapshot.members {
            if let Some(other) = homes.insert(name, compartment) {
                return Err((
                    i,
                    Invalid::new("members", format!("{} is also in compartment {}", quote(name), quote(other))),
                ));
            }
        }
    }
    Ok(())
}
