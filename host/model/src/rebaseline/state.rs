//! The nodes, what the controller has stored, and what the checker has seen.

use super::book::{Book, Seen};
use super::records::Stored;
use rollgate::rebaseline::Status;
use serde::{Deserialize, Serialize};

/// A search has two or three. The rest are for scenarios.
pub const MAX_NODES: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct State {
    /// Those without a name stay outside, and complete.
    pub nodes: [Node; MAX_NODES],
    pub paused: bool,
    pub stored: Stored,
    /// By compartment.
    pub books: [Book; 2],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Node {
    pub place: Place,
    pub status: Status,
    /// The latest call told it to start, and it has not yet.
    pub dispatched: bool,
    pub seen: Seen,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Place {
    A,
    B,
    #[serde(rename = "outside")]
    Outside,
}

impl Node {
    pub const fn new(place: Place, status: Status) -> Self {
        Self { place, status, dispatched: false, seen: Seen::Never }
    }

    pub fn is_finished(&self) -> bool {
        matches!(self.status, Status::Complete | Status::Erroring)
    }
}

impl State {
    pub const EMPTY: Self = Self {
        nodes: [Node::new(Place::Outside, Status::Complete); MAX_NODES],
        paused: false,
        stored: Stored::NOTHING,
        books: [Book::EMPTY; 2],
    };

    pub fn with(mut self, index: usize, node: Node) -> Self {
        self.nodes[index] = node;
        self
    }

    pub fn members(&self, compartment: Place) -> impl Iterator<Item = &Node> {
        self.nodes.iter().filter(move |node| node.place == compartment)
    }
}

impl std::hash::Hash for State {
    /// The search spends most of its time here, and a derived hash takes every field as a word of its own.
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        let byte = |it: &Node| it.place as u64 | (it.status as u64) << 2 | (it.seen as u64) << 5;
        let nodes = self.nodes.iter().fold(0, |word, it| word << 9 | byte(it) << 1 | u64::from(it.dispatched));
        (nodes << 1 | u64::from(self.paused), self.stored, self.books).hash(hasher);
    }
}
