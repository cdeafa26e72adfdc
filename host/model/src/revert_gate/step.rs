//! What can happen to an apply, and what a scenario calls it.

use rollgate::revert_gate::Action;
use std::fmt;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Proceed,
    Request(Action),
    OwnerResolves,
    EngineAdvances,
    EngineHalts,
    EngineFails,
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
    /// Of two traces that are equally short, a search reports the one whose steps come first here.
    pub fn all() -> Vec<Self> {
        use {Action::*, Step::*};
        let mut steps = vec![EngineHalts, EngineAdvances, EngineFails];
        steps.extend([Stop, Cancel, Start, Cutover, Revert, SkipRevert].map(Request));
        steps.extend([Proceed, OwnerResolves, RepliesAge, WindowExpires, EngineRefuses, PollMarksTask]);
        steps.extend([PollFails, WriteFails, CommandLost, ReplyLost, Crash]);
        steps
    }

    pub fn is_fault(self) -> bool {
        matches!(self, Self::PollFails | Self::WriteFails | Self::CommandLost | Self::ReplyLost | Self::Crash)
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Request(action) => return write!(f, "request {action}"),
            Self::Proceed => "step",
            Self::OwnerResolves => "owner resolves",
            Self::EngineAdvances => "engine advances",
            Self::EngineHalts => "engine halts",
            Self::EngineFails => "engine fails",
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
