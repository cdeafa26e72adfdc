//! Store, then dispatch.

use super::types::{Decision, Outcome, Snapshot, State, Status};
use crate::policy::Keeper;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One step of a call. Any setback abandons the rest.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Effect {
    /// Store all this in one transaction with the rollout's other compartments, conditional on the
    /// revision read before observing, and forget `previous` for nodes in no compartment.
    /// `apply` has done so already, and leaves this effect out.
    StoreState {
        /// For the next snapshot.
        state: State,
        /// The score of the batch that has just ended, if one has.
        outcome: Option<Outcome>,
        /// The members whose `previous` changes.
        previous: Vec<Observed>,
    },
    /// Start or continue these nodes. Each is listed again while it is idle, so starting must be idempotent.
    Dispatch {
        /// By name.
        nodes: Vec<String>,
    },
}

/// A node's `previous` for the next snapshot.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Observed {
    /// The node's name.
    pub name: String,
    /// Its status in this snapshot.
    pub status: Status,
}

pub fn of(snapshot: &Snapshot, decision: &Decision, keeper: Keeper) -> Vec<Effect> {
    let mut effects = Vec::new();
    if keeper == Keeper::Controller {
        let changed = snapshot.members.iter().filter(|member| member.next_previous() != member.previous);
        let previous =
            changed.map(|member| Observed { name: member.name.as_str().into(), status: member.status }).collect();
        effects.push(Effect::StoreState { state: decision.state.clone(), outcome: decision.outcome, previous });
    }
    if !decision.dispatch.is_empty() {
        effects.push(Effect::Dispatch { nodes: decision.dispatch.clone() });
    }
    effects
}
