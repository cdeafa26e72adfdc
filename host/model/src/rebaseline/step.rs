//! What can happen in a rollout, and what a scenario calls it.

use super::config::{Events, Rollout};
use super::state::{Node, Place};
use rollgate::v2::rebaseline::Status::{Blocked, Complete, Erroring, InProgress, Waiting};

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
    NewGeneration,
    TimePasses,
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
    /// It does not return from a reboot, and is reported as blocked and unavailable.
    Hang,
    Return,
    Move(Place),
}

impl Change {
    /// None if it cannot happen to the node now.
    pub fn applied_to(self, node: Node, world: &Rollout) -> Option<Node> {
        let is_limited = world.max_unavailable.is_some();
        Some(match (self, node.status) {
            (Self::Move(place), _) if place != node.place => Node { place, ..node },
            (Self::Start, Waiting) if node.dispatched => {
                let taken_down = node.taken_down || is_limited && !node.cordoned;
                Node { status: InProgress, dispatched: false, cordoned: false, taken_down, ..node }
            }
            (Self::Complete, InProgress) => Node { status: Complete, taken_down: false, ..node },
            (Self::Fail, InProgress) => Node { status: Erroring, ..node },
            (Self::Retry, Erroring) => Node { status: InProgress, ..node },
            (Self::Idle, InProgress) => Node { status: Waiting, cordoned: is_limited, ..node },
            (Self::Block, Waiting) if !node.cordoned => Node { status: Blocked, ..node },
            (Self::Unblock, Blocked) if !node.cordoned => Node { status: Waiting, ..node },
            (Self::Hang, InProgress) => Node { status: Blocked, cordoned: true, ..node },
            (Self::Return, Blocked) if node.cordoned => Node { status: InProgress, cordoned: false, ..node },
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
            Self::Hang => "stays down",
            Self::Return => "comes back",
            Self::Move(Place::A) => "joins A",
            Self::Move(Place::B) => "joins B",
            Self::Move(Place::Outside) => "leaves",
        }
    }
}

pub fn all(world: &Rollout) -> Vec<Step> {
    let mut steps = vec![Step::Call];
    let mut changes = vec![Change::Start, Change::Complete, Change::Fail];
    if world.events >= Events::Churn {
        changes.push(Change::Move(Place::Outside));
        changes.extend(world.compartments.iter().map(|&place| Change::Move(place)));
    }
    if world.events >= Events::Retries {
        changes.push(Change::Retry);
    }
    if world.events == Events::All {
        changes.extend([Change::Idle, Change::Block, Change::Unblock]);
        steps.extend([Step::Crash, Step::Pause, Step::Resume]);
    }
    if world.max_unavailable.is_some() && world.events == Events::Work {
        changes.push(Change::Idle);
    }
    if world.has_hangs {
        changes.extend([Change::Hang, Change::Return]);
    }
    let indexes = 0..world.names.len() as u8;
    for change in changes {
        steps.extend(indexes.clone().map(|index| Step::Node(index, change)));
    }
    steps.extend(world.has_generations.then_some(Step::NewGeneration));
    steps.extend(world.is_timed.then_some(Step::TimePasses));
    if world.events >= Events::Churn {
        steps.extend(indexes.map(Step::CallOmitting));
        steps.push(Step::CallListingNobody);
    }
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
        Step::NewGeneration => "new generation".into(),
        Step::TimePasses => "time passes".into(),
        Step::Node(index, change) => format!("{} {}", name(index), change.word()),
    }
}
