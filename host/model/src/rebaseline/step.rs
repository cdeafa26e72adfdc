//! What can happen in a rollout, and what a scenario calls it.

use super::config::{Events, Rollout};
use super::state::{Node, Place};
use rollgate::rebaseline::Status::{Blocked, Complete, Erroring, InProgress, Waiting};

pub const OPERATOR: &str = "operator";
pub const NODES: &str = "nodes";
pub const CONTROLLER: &str = "controller";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Call,
    /// A call whose list lacks the node of this index, as a stale cache does.
    CallOmitting(u8),
    /// A call whose list failed.
    CallListingNobody,
    /// A call that is committed, and whose dispatch is lost.
    Crash,
    Pause,
    Resume,
    /// A change to the node of this index.
    Node(u8, Change),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Change {
    Start,
    Complete,
    Fail,
    Idle,
    Retry,
    Block,
    Unblock,
    Move(Place),
}

impl Change {
    /// None if it cannot happen to the node now.
    pub fn applied_to(self, node: Node) -> Option<Node> {
        Some(match (self, node.status) {
            (Self::Move(place), _) if place != node.place => Node { place, ..node },
            (Self::Start, Waiting) if node.dispatched => Node { status: InProgress, dispatched: false, ..node },
            (Self::Complete, InProgress) => Node { status: Complete, ..node },
            (Self::Fail, InProgress) => Node { status: Erroring, ..node },
            (Self::Retry, Erroring) => Node { status: InProgress, ..node },
            (Self::Block, Waiting) => Node { status: Blocked, ..node },
            (Self::Idle, InProgress) | (Self::Unblock, Blocked) => Node { status: Waiting, ..node },
            _ => return None,
        })
    }

    fn word(self) -> &'static str {
        match self {
            Self::Start => "starts",
            Self::Complete => "completes",
            Self::Fail => "fails",
            Self::Idle => "goes idle",
            Self::Retry => "retries",
            Self::Block => "is blocked",
            Self::Unblock => "is unblocked",
            Self::Move(Place::A) => "joins A",
            Self::Move(Place::B) => "joins B",
            Self::Move(Place::Outside) => "leaves",
        }
    }
}

pub fn all(world: &Rollout) -> Vec<Step> {
    let mut steps = vec![Step::Call];
    let mut changes = vec![Change::Start, Change::Complete, Change::Fail, Change::Move(Place::Outside)];
    changes.extend(world.compartments.iter().map(|&place| Change::Move(place)));
    if world.events >= Events::Retries {
        changes.push(Change::Retry);
    }
    if world.events == Events::All {
        changes.extend([Change::Idle, Change::Block, Change::Unblock]);
        steps.extend([Step::Crash, Step::Pause, Step::Resume]);
    }
    let indexes = 0..world.names.len() as u8;
    for change in changes {
        steps.extend(indexes.clone().map(|index| Step::Node(index, change)));
    }
    steps.extend(indexes.map(Step::CallOmitting));
    steps.push(Step::CallListingNobody);
    steps
}

pub fn word(world: &Rollout, step: Step) -> String {
    let name = |index: u8| &world.names[usize::from(index)];
    match step {
        Step::Call => "call".into(),
        Step::CallOmitting(index) => format!("call omits {}", name(index)),
        Step::CallListingNobody => "call lists nobody".into(),
        Step::Crash => "crash".into(),
        Step::Pause => "pause".into(),
        Step::Resume => "resume".into(),
        Step::Node(index, change) => format!("{} {}", name(index), change.word()),
    }
}
