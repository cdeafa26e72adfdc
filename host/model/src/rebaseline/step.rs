//! What can happen in a rollout, and what a scenario calls it.

use super::Rollout;
use super::state::{Node, Place};
use rollgate::rebaseline::Status::{Blocked, Complete, Erroring, InProgress, Waiting};
use std::fmt;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Call,
    /// A call that gets no further than its first effect.
    Crash,
    Pause,
    Resume,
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

/// Which steps a configuration has. Each has those of the one before.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Events {
    Churn,
    Retries,
    All,
}

impl fmt::Display for Events {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Churn => "work and churn",
            Self::Retries => "work, churn and retries",
            Self::All => "every step",
        })
    }
}

impl Change {
    pub fn applied_to(self, node: Node) -> Option<Node> {
        let status = match (self, node.status) {
            (Self::Move(place), _) => return (place != node.place).then_some(Node { place, ..node }),
            (Self::Start, Waiting) if node.dispatched => {
                return Some(Node { status: InProgress, dispatched: false, ..node });
            }
            (Self::Complete, InProgress) => Complete,
            (Self::Fail, InProgress) => Erroring,
            (Self::Retry, Erroring) => InProgress,
            (Self::Block, Waiting) => Blocked,
            (Self::Idle, InProgress) | (Self::Unblock, Blocked) => Waiting,
            _ => return None,
        };
        Some(Node { status, ..node })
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
    for change in changes {
        steps.extend((0..world.names.len() as u8).map(|index| Step::Node(index, change)));
    }
    steps
}

pub fn word(world: &Rollout, step: Step) -> String {
    let (index, change) = match step {
        Step::Call => return "call".into(),
        Step::Crash => return "crash".into(),
        Step::Pause => return "pause".into(),
        Step::Resume => return "resume".into(),
        Step::Node(index, change) => (index, change),
    };
    let does = match change {
        Change::Start => "starts",
        Change::Complete => "completes",
        Change::Fail => "fails",
        Change::Idle => "goes idle",
        Change::Retry => "retries",
        Change::Block => "is blocked",
        Change::Unblock => "is unblocked",
        Change::Move(Place::A) => "joins A",
        Change::Move(Place::B) => "joins B",
        Change::Move(Place::Outside) => "leaves",
    };
    format!("{} {does}", world.names[usize::from(index)])
}
