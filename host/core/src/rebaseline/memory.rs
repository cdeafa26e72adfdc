//! What a rollout remembers. Stored apart, a result could be counted twice or not at all.

mod missing;
mod nodes;

pub(super) use missing::MAX_MISSING_SECONDS;

use super::types::{Decision, History, Mark, Outcome, Snapshot, State, Status};
use crate::policy::Conflict;
use crate::values::{Invalid, Name, is_default, quote};
use foldhash::HashSet;
use missing::Missing;
use nodes::Nodes;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize, Serializer};
use std::borrow::Cow;
use std::collections::BTreeMap;

/// Compartments come and go with node pools. So many of those that went without trouble are kept.
const MAX_DORMANT: usize = 256;

/// All that `apply` remembers of one rollout. Store it as JSON, whole.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "Stored")]
#[non_exhaustive]
pub struct Memory {
    /// By name.
    pub compartments: BTreeMap<String, Compartment>,
    /// One record for the whole rollout, so that it follows a node between compartments.
    nodes: Nodes,
    missing: Missing,
    generation: Option<u64>,
    warned: bool,
}

/// What a rollout remembers.
#[derive(Serialize, Deserialize, JsonSchema)]
struct Stored<'a> {
    compartments: Cow<'a, BTreeMap<String, Compartment>>,
    /// Each node's last real status.
    #[schemars(with = "BTreeMap<String, Status>")]
    previous: nodes::Statuses<'a>,
    /// The nodes of which `previous` does not say all.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    details: BTreeMap<Name, nodes::Details>,
    /// When each node entered its status, as runs of `[nodes, time]` in the order of their names.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    since: Vec<nodes::Run>,
    /// The nodes that went missing while they were unfinished in an open batch.
    #[serde(default, skip_serializing_if = "is_default")]
    missing: Cow<'a, Missing>,
    /// The highest `generation` that a call has given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    generation: Option<u64>,
    /// A batch has failed with nothing to bound the damage, and that was reported.
    #[serde(default, skip_serializing_if = "is_default")]
    warned: bool,
}

impl From<Stored<'_>> for Memory {
    fn from(stored: Stored) -> Self {
        Self {
            compartments: stored.compartments.into_owned(),
            nodes: Nodes::from_stored(stored.previous, stored.details, &stored.since),
            missing: stored.missing.into_owned(),
            generation: stored.generation,
            warned: stored.warned,
        }
    }
}

impl Serialize for Memory {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        let stored = Stored {
            compartments: Cow::Borrowed(&self.compartments),
            previous: self.nodes.statuses(),
            details: self.nodes.details(),
            since: self.nodes.runs(),
            missing: Cow::Borrowed(&self.missing),
            generation: self.generation,
            warned: self.warned,
        };
        stored.serialize(output)
    }
}

impl JsonSchema for Memory {
    fn schema_name() -> Cow<'static, str> {
        "Memory".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        Stored::json_schema(generator)
    }
}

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
    emptied: Option<u64>,
}

impl Compartment {
    fn has_failure(&self) -> bool {
        let State { stopped, consecutive_failures, batch, .. } = &self.state;
        *stopped || *consecutive_failures > 0 || batch.iter().any(|entry| entry.mark == Mark::Failed)
    }

    fn has_nothing_to_remember(&self) -> bool {
        self.last_outcome.is_none() && self.state == State { baseline: self.state.baseline, ..State::default() }
    }
}

impl Memory {
    /// A node's status as of the last applied decision, or as it is kept while the node is [missing](Self::missing).
    pub fn previous(&self, node: &str) -> Option<Status> {
        self.nodes.previous(node).or_else(|| self.missing.previous(node))
    }

    /// The nodes that went missing while they were unfinished in an open batch. Their results are scored if they
    /// return within a day, or within 1,000 calls if the calls have no `now`. At most 50,000 are kept.
    pub fn missing(&self) -> impl Iterator<Item = &str> {
        self.missing.names()
    }

    /// Zeroes the counters and clears the stop, in one compartment or all. An open batch is kept.
    ///
    /// # Errors
    /// If the rollout has no such compartment.
    pub fn reset(&mut self, compartment: Option<&str>) -> Result<(), Invalid> {
        if let Some(name) = compartment {
            self.check_has(name)?;
        }
        for (name, Compartment { state, .. }) in &mut self.compartments {
            if compartment.is_none_or(|wanted| wanted == name) {
                let batch = std::mem::take(&mut state.batch);
                *state = State { batch, baseline: state.baseline, ..State::default() };
            }
        }
        Ok(())
    }

    pub(super) fn forget(&mut self, compartment: &str) -> Result<(), Invalid> {
        self.check_has(compartment)?;
        self.compartments.remove(compartment);
        Ok(())
    }

    fn check_has(&self, compartment: &str) -> Result<(), Invalid> {
        if self.compartments.contains_key(compartment) {
            return Ok(());
        }
        let known: Vec<_> = self.compartments.keys().take(20).map(|name| quote(name)).collect();
        let problem = format!("there is no {}; the rollout has [{}]", quote(compartment), known.join(", "));
        Err(Invalid::new("compartment", problem))
    }

    pub(super) fn recall(&self, compartment: &str, snapshot: &mut Snapshot) {
        let starts_afresh = matches!((snapshot.generation, self.generation), (Some(new), Some(old)) if new > old);
        snapshot.history = History { starts_afresh, was_warned: self.warned && !starts_afresh };
        let stored = self.compartments.get(compartment).filter(|_| !starts_afresh);
        snapshot.state = stored.map(|compartment| compartment.state.clone());

        snapshot.members.retain(|member| !member.missing);
        self.nodes.recall(&mut snapshot.members, snapshot.now);
        for member in &mut snapshot.members {
            if starts_afresh {
                member.previous = None;
            } else if member.previous.is_none() {
                member.previous = self.missing.previous(&member.name);
            }
        }
    }

    pub(super) fn recall_together(&self, snapshots: &mut [(&str, &mut Snapshot)]) -> Result<(), Conflict> {
        for (_, snapshot) in snapshots.iter() {
            if let (Some(given), Some(known)) = (snapshot.generation, self.generation)
                && given < known
            {
                return Err(Conflict::new(format!("the rollout is at generation {known}, not {given}; observe again")));
            }
        }
        self.missing.keep_places(&self.nodes, snapshots);
        Ok(())
    }

    /// A list with no member at all is far more likely to have failed than to be true.
    pub(super) fn hold(&self, snapshots: &[(&str, &Snapshot)]) -> Option<Vec<Decision>> {
        let sees_nobody = snapshots.iter().flat_map(|(_, snapshot)| &snapshot.members).all(|member| member.missing);
        if !sees_nobody || self.nodes.is_empty() {
            return None;
        }
        let unchanged = |compartment: &str| Decision {
            state: self.compartments.get(compartment).map(|stored| stored.state.clone()).unwrap_or_default(),
            reason: "no_members".into(),
            message: "The call lists no member, but the rollout has some. It is taken for a failed list, \
                      and changes nothing."
                .into(),
            ..Decision::default()
        };
        Some(snapshots.iter().map(|(compartment, _)| unchanged(compartment)).collect())
    }

    pub(super) fn remember(&mut self, decided: &[(&str, &Snapshot, &Decision)]) {
        let Some((_, first, _)) = decided.first() else { return };
        if first.history.starts_afresh {
            *self = Self { nodes: std::mem::take(&mut self.nodes), ..Self::default() };
        }
        self.generation = self.generation.max(first.generation);
        self.warned |= decided.iter().any(|(_, snapshot, decision)| snapshot.fails_without_bound(decision));

        let departed = self.nodes.update(decided);
        let open_entries = self.compartments.values().flat_map(|compartment| &compartment.state.batch);
        self.missing.update(open_entries, &departed, &self.nodes, first.now);

        for &(name, _, decision) in decided {
            let compartment = self.compartments.entry(name.into()).or_default();
            compartment.state = decision.state.clone();
            compartment.last_outcome = decision.outcome.or(compartment.last_outcome);
        }
        let populated = decided.iter().filter(|(_, snapshot, _)| !snapshot.members.is_empty());
        self.drop_dormant(&populated.map(|(name, ..)| *name).collect());
    }

    /// Of the compartments with no members, those with nothing to remember go at once, and those with a failure never.
    fn drop_dormant(&mut self, populated: &HashSet<&str>) {
        let next_place = self
            .compartments
            .values()
            .filter_map(|compartment| compartment.emptied)
            .max()
            .map_or(0, |last| last.saturating_add(1));
        self.compartments.retain(|name, compartment| {
            let is_populated = populated.contains(name.as_str());
            compartment.emptied = if is_populated { None } else { compartment.emptied.or(Some(next_place)) };
            is_populated || !compartment.has_nothing_to_remember()
        });

        let untroubled = self.compartments.iter().filter(|(_, compartment)| !compartment.has_failure());
        let mut dormant: Vec<_> =
            untroubled.filter_map(|(name, compartment)| Some((compartment.emptied?, name))).collect();
        dormant.sort_unstable();
        dormant.truncate(dormant.len().saturating_sub(MAX_DORMANT));
        let oldest: Vec<String> = dormant.into_iter().map(|(_, name)| name.clone()).collect();
        for name in oldest {
            self.compartments.remove(&name);
        }
    }
}
