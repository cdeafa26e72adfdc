//! The nodes, what the controller has stored, and what the checker has seen.

use crate::memories::MemoryId;
use rollgate::v2::rebaseline::Status;
use serde::{Deserialize, Serialize};
use std::hash::{Hash, Hasher};

/// A search has at most three. The rest are for scenarios.
pub const MAX_NODES: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct State {
    /// Those without a name stay outside, and complete.
    pub nodes: [Node; MAX_NODES],
    pub paused: bool,
    /// No call has told the policy of it yet.
    pub generation_rose: bool,
    pub memory: MemoryId,
    /// Of compartments A and B.
    pub scorecards: [Scorecard; 2],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Node {
    pub place: Place,
    pub status: Status,
    /// The latest call told it to start, and it has not yet.
    pub dispatched: bool,
    /// It is out of service, though it is idle or blocked.
    pub cordoned: bool,
    /// The rollout started it, and it has not completed since. Kept only under `max_unavailable`.
    pub taken_down: bool,
    pub seen: Seen,
    pub grace: Grace,
    /// Its failure is accounted for, and it has been paused or idle in every call since a pause.
    pub resumed: bool,
    /// It went missing while it was unfinished in a batch, and no call has seen its status since.
    pub awaited: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Place {
    A,
    B,
    #[serde(rename = "outside")]
    Outside,
}

/// How the last unpaused call saw a node.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Seen {
    /// Or it has gone missing since, and is not awaited.
    Never,
    Unfinished,
    Complete,
    Erroring,
    /// Running again after a failure, and watched by every call since in this one compartment.
    RetryingInA,
    RetryingInB,
    /// Idle after a failure and a pause, and admitted as new work.
    Readmitted,
}

/// How a node stands toward the departure grace.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Grace {
    None,
    /// The last call saw it at work, so it gets one if it goes missing.
    Entitled,
    /// It is missing, and still holds its place.
    Running,
}

/// The checker's own account of one compartment. Its results come from what the nodes did, never from a
/// plugin's marks or the guard's ledger.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Scorecard {
    /// Results that a call could see, and that no outcome has scored yet.
    pub succeeded: NodeSet,
    pub failed: NodeSet,
    /// Who is in the open batch, as of the latest decision.
    pub batch: NodeSet,
    /// Batches in a row that really had a failure.
    pub failed_batches: u8,
    pub stopped: bool,
}

/// Nodes by their indexes, one bit each.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct NodeSet(u8);

impl State {
    pub const EMPTY: Self = Self {
        nodes: [Node::new(Place::Outside, Status::Complete); MAX_NODES],
        paused: false,
        generation_rose: false,
        memory: MemoryId::NEW,
        scorecards: [Scorecard::EMPTY; 2],
    };

    pub fn with(mut self, index: usize, node: Node) -> Self {
        self.nodes[index] = node;
        self
    }

    pub fn members(&self, compartment: Place) -> impl Iterator<Item = &Node> {
        self.nodes.iter().filter(move |node| node.place == compartment)
    }

    pub fn count(&self, compartment: Place, status: Status) -> usize {
        self.members(compartment).filter(|node| node.status == status).count()
    }

    /// The nodes of a compartment that meet a condition.
    pub fn select(&self, compartment: Place, is_wanted: impl Fn(&Node) -> bool) -> NodeSet {
        (0..MAX_NODES)
            .filter(|&index| self.nodes[index].place == compartment && is_wanted(&self.nodes[index]))
            .collect()
    }

    /// The missing nodes that still hold a place in a compartment's batch.
    pub fn in_grace(&self, compartment: Place) -> NodeSet {
        let missing = self.select(Place::Outside, |node| node.grace == Grace::Running);
        missing.within(self.scorecards[compartment as usize].batch)
    }

    pub fn has_no_member(&self) -> bool {
        self.nodes.iter().all(|node| node.place == Place::Outside)
    }
}

impl Node {
    pub const fn new(place: Place, status: Status) -> Self {
        Self {
            place,
            status,
            dispatched: false,
            cordoned: false,
            taken_down: false,
            seen: Seen::Never,
            grace: Grace::None,
            resumed: false,
            awaited: false,
        }
    }

    /// Whether it is out of service.
    pub fn is_down(&self) -> bool {
        self.cordoned || matches!(self.status, Status::InProgress | Status::Erroring)
    }

    /// Whether it has not returned from a reboot.
    pub fn hangs(&self) -> bool {
        self.cordoned && self.status == Status::Blocked
    }

    pub fn is_finished(&self) -> bool {
        matches!(self.status, Status::Complete | Status::Erroring)
    }
}

impl Seen {
    pub fn retrying_in(compartment: Place) -> Self {
        if compartment == Place::A { Self::RetryingInA } else { Self::RetryingInB }
    }

    /// Whether the node's next result counts.
    pub fn owes_result(self) -> bool {
        matches!(self, Self::Unfinished | Self::Readmitted)
    }
}

impl Hash for Node {
    /// As one word. The search hashes every state that it reaches, and a derived hash takes a word for each field.
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let flags = [self.dispatched, self.cordoned, self.taken_down, self.resumed, self.awaited];
        let flags = flags.into_iter().fold(self.grace as u8, |bits, flag| bits << 1 | u8::from(flag));
        hasher.write_u32(u32::from_le_bytes([self.place as u8, self.status as u8, self.seen as u8, flags]));
    }
}

impl Scorecard {
    pub const EMPTY: Self = Self {
        succeeded: NodeSet::EMPTY,
        failed: NodeSet::EMPTY,
        batch: NodeSet::EMPTY,
        failed_batches: 0,
        stopped: false,
    };

    pub fn has_result_of(&self, index: usize) -> bool {
        self.succeeded.contains(index) || self.failed.contains(index)
    }
}

impl NodeSet {
    pub const EMPTY: Self = Self(0);

    pub fn contains(self, index: usize) -> bool {
        self.0 & 1 << index != 0
    }

    pub fn set(&mut self, index: usize, is_in: bool) {
        self.0 = self.0 & !(1 << index) | u8::from(is_in) << index;
    }

    pub fn within(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn len(self) -> u32 {
        self.0.count_ones()
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn indexes(self) -> impl Iterator<Item = usize> {
        (0..MAX_NODES).filter(move |&index| self.contains(index))
    }
}

impl FromIterator<usize> for NodeSet {
    fn from_iter<I: IntoIterator<Item = usize>>(indexes: I) -> Self {
        Self(indexes.into_iter().fold(0, |bits, index| bits | 1 << index))
    }
}
