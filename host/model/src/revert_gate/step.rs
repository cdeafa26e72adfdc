//! What can happen to an apply, and what a scenario calls it.

use super::config::SchemaChange;
use rollgate::v2::revert_gate::{Action, State as Stored};
use std::fmt;

pub const OPERATOR: &str = "operator";
pub const DRIVE: &str = "drive";
pub const ENGINE: &str = "engine";

/// In the order in which their requests take a setup's labels.
pub const ACTIONS: [Action; 6] =
    [Action::Stop, Action::Cancel, Action::Start, Action::Cutover, Action::Revert, Action::SkipRevert];
pub const HOURS_OF_A_WEEK: u8 = 7 * 24;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Proceed,
    /// The drive decides this many hours later, when every request is old.
    DecidesLate(u8),
    Request(Action),
    OwnerResolves,
    OwnerRefusesCancel,
    EngineAdvances,
    EngineHalts,
    EngineFails,
    EngineLosesWork,
    /// The controller marks work that the engine lost as `failed_retryable`.
    LossIsRecorded,
    /// The controller stores how the first of two tasks ended, and the engine goes on with the second.
    FirstTaskEnds(Stored),
    /// A start or a revert that it could have taken.
    EngineRefuses,
    /// A poll that stores `revert_window` on the task alone.
    PollMarksTask,
    RepliesAge,
    WindowExpires,
    PollFails,
    WriteFails,
    CommandLost,
    ReplyLost,
    Crash,
}

impl Step {
    pub fn all(world: &SchemaChange) -> Vec<Self> {
        use Step::*;
        let mut steps = vec![EngineHalts, EngineAdvances, EngineFails];
        steps.extend([Stored::Completed, Stored::Failed, Stored::FailedRetryable].map(FirstTaskEnds));
        steps.extend(ACTIONS.map(Request));
        steps.extend([Proceed, OwnerResolves, RepliesAge, WindowExpires, EngineRefuses, PollMarksTask]);
        steps.extend([EngineLosesWork, LossIsRecorded, PollFails, WriteFails, CommandLost, ReplyLost, Crash]);
        steps.extend(world.may_be_late.then_some(DecidesLate(HOURS_OF_A_WEEK)));
        if world.is_widened {
            steps.push(OwnerRefusesCancel);
            steps.extend((1..HOURS_OF_A_WEEK).filter(|_| world.defers_cutover).map(DecidesLate));
        }
        steps
    }

    /// Whether it counts toward a configuration's faults.
    pub fn is_fault(self) -> bool {
        matches!(self, Self::PollFails | Self::WriteFails | Self::CommandLost | Self::ReplyLost | Self::Crash)
    }

    /// Whether it is the drive's next step, or takes the place of that.
    pub fn is_of_drive(self) -> bool {
        self.is_fault()
            || matches!(self, Self::Proceed | Self::DecidesLate(_) | Self::EngineRefuses | Self::PollMarksTask)
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Request(action) => return write!(f, "request {action}"),
            Self::DecidesLate(HOURS_OF_A_WEEK) => "a week later",
            Self::DecidesLate(hours) => return write!(f, "{hours} hours later"),
            Self::Proceed => "step",
            Self::OwnerRefusesCancel => "owner refuses the cancel",
            Self::OwnerResolves => "owner resolves",
            Self::EngineAdvances => "engine advances",
            Self::EngineHalts => "engine halts",
            Self::EngineFails => "engine fails",
            Self::EngineLosesWork => "engine loses its work",
            Self::LossIsRecorded => "loss is recorded",
            Self::FirstTaskEnds(Stored::Completed) => "first task completes",
            Self::FirstTaskEnds(Stored::Failed) => "first task fails",
            Self::FirstTaskEnds(_) => "first task awaits a retry",
            Self::EngineRefuses => "engine refuses",
            Self::PollMarksTask => "poll marks the task",
            Self::RepliesAge => "replies age",
            Self::WindowExpires => "window expires",
            Self::PollFails => "poll fails",
            Self::WriteFails => "write fails",
            Self::CommandLost => "command is lost",
            Self::ReplyLost => "reply is lost",
            Self::Crash => "crash",
        })
    }
}
