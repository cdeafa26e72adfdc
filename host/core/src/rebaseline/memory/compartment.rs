//! One compartment's part of a rollout's memory.

use crate::rebaseline::types::{Decision, Mark, Outcome, Snapshot, State};
use crate::values::Name;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What is remembered of one compartment.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Compartment {
    /// From its last decision.
    pub state: State,
    /// The score of the latest batch that ended. A decision returns it only once.
    pub last_outcome: Option<Outcome>,
    /// While it has no members: its place in the order in which compartments lost theirs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) emptied: Option<u64>,
    /// Its unavailable members, if they have a departure grace and count toward `max_unavailable`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) down: Vec<Name>,
}

impl Compartment {
    pub(super) fn remember(&mut self, snapshot: &Snapshot, decision: &Decision) {
        self.state = decision.state.clone();
        self.last_outcome = decision.outcome.or(self.last_outcome);
        self.down.clear();
        if snapshot.settings.max_unavailable.is_some() && snapshot.settings.departure_grace_seconds > Some(0) {
            let unavailable = snapshot.members.iter().filter(|member| member.is_unavailable());
            self.down.extend(unavailable.map(|member| member.name.clone()));
            self.down.sort_unstable();
        }
    }

    /// The nodes whose absence would matter, each with its mark if it is in the open batch. One may come twice.
    pub(super) fn watched(&self) -> impl Iterator<Item = (&str, Option<Mark>)> {
        let in_batch = self.state.batch.iter().map(|entry| (entry.name.as_str(), Some(entry.mark)));
        in_batch.chain(self.down.iter().map(|name| (name.as_str(), None)))
    }

    pub(super) fn has_failure(&self) -> bool {
        let State { stopped, consecutive_failures, batch, .. } = &self.state;
        *stopped || *consecutive_failures > 0 || batch.iter().any(|entry| entry.mark == Mark::Failed)
    }

    pub(super) fn has_nothing_to_remember(&self) -> bool {
        self.last_outcome.is_none() && self.state == State { baseline: self.state.baseline, ..State::default() }
    }
}
