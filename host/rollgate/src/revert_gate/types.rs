//! The types of wit/revert-gate.wit.

use crate::Tunable;

wit_enums! {
    /// What storage says of an apply or a task.
    State {
        Pending = "pending",
        WaitingForDeploy = "waiting-for-deploy",
        Running = "running",
        Recovering = "recovering",
        WaitingForCutover = "waiting-for-cutover",
        CuttingOver = "cutting-over",
        RevertWindow = "revert-window",
        Reverting = "reverting",
        SkippingRevert = "skipping-revert",
        FailedRetryable = "failed-retryable",
        Stopped = "stopped",
        Resuming = "resuming",
        Completed = "completed",
        Failed = "failed",
        Cancelled = "cancelled",
        Reverted = "reverted",
    }

    /// What the engine says of all the drive's work. `idle` means that it certainly holds none.
    Phase {
        Idle = "idle",
        Pending = "pending",
        WaitingForDeploy = "waiting-for-deploy",
        Running = "running",
        WaitingForCutover = "waiting-for-cutover",
        CuttingOver = "cutting-over",
        RevertWindow = "revert-window",
        Reverting = "reverting",
        SkippingRevert = "skipping-revert",
        Stopped = "stopped",
        Completed = "completed",
        Failed = "failed",
        Cancelled = "cancelled",
        Reverted = "reverted",
    }

    /// Whether the engine runs all tasks as one, or one after another.
    Mode { Grouped = "grouped", Sequential = "sequential" }

    /// Whether this drive began the work, or took over whatever storage held.
    Claim { Fresh = "fresh", Resumed = "resumed" }

    /// An operation-only drive shares the requests with its siblings.
    Scope { WholeApply = "whole-apply", OperationOnly = "operation-only" }

    /// What an operator can ask for, and what the engine can be told.
    Action {
        Stop = "stop",
        Cancel = "cancel",
        Start = "start",
        Cutover = "cutover",
        Revert = "revert",
        SkipRevert = "skip-revert",
    }

    /// `accepted` is no proof that a command is carried out. An error or a timeout is `unanswered`.
    Answer { Accepted = "accepted", Refused = "refused", Unanswered = "unanswered" }

    /// What storage is to say of a request.
    Status { Pending = "pending", Completed = "completed", Failed = "failed" }

    /// Whether the drive stays.
    Next { KeepDriving = "keep-driving", StandDown = "stand-down", Abort = "abort" }
}

wit_records! {
    /// The loop that holds the lease and polls the engine.
    #[derive(Copy)]
    pub struct Drive {
        pub mode: Mode,
        pub claim: Claim,
        pub scope: Scope,
    }

    /// The engine's latest answer to a command from this drive.
    #[derive(Copy)]
    pub struct Reply {
        pub answer: Answer,
        #[component(name = "age-seconds")]
        pub age_seconds: u32,
    }

    /// A durable request that is still pending.
    #[derive(Copy)]
    pub struct Request {
        pub action: Action,
        /// None until this drive sends the command for this request.
        pub reply: Option<Reply>,
    }

    #[derive(Copy)]
    pub struct Window {
        /// Time since the revert window opened.
        #[component(name = "age-seconds")]
        pub age_seconds: u32,
        /// The answer to the skip-revert sent because the window ran out.
        pub reply: Option<Reply>,
    }

    #[derive(Default)]
    pub struct Settings {
        /// How long the revert window stays open. Default 1800.
        #[component(name = "window-seconds")]
        pub window_seconds: Option<u32>,
        /// Wait before repeating an accepted command. Default 30.
        #[component(name = "resend-after-seconds")]
        pub resend_after_seconds: Option<u32>,
        /// Wait before repeating an unanswered command. Default 1.
        #[component(name = "retry-after-seconds")]
        pub retry_after_seconds: Option<u32>,
        pub custom: Vec<Tunable>,
    }

    pub struct Snapshot {
        /// The stored state of the apply, or of its operation for an operation-only drive.
        pub state: State,
        pub tasks: Vec<State>,
        pub drive: Drive,
        /// Polled after the last command returned. None when the poll failed.
        pub engine: Option<Phase>,
        /// None until the window opens, or when its age is unknown.
        pub window: Option<Window>,
        /// Oldest first, at most one of each action.
        pub requests: Vec<Request>,
        pub settings: Settings,
    }

    /// The answer to one request. It says nothing of whether the drive goes on.
    pub struct Verdict {
        pub action: Action,
        pub status: Status,
        /// Whether what the request asks for now holds.
        #[component(name = "took-effect")]
        pub took_effect: bool,
        pub reason: String,
    }

    pub struct Decision {
        /// One for each request, in the snapshot's order.
        pub verdicts: Vec<Verdict>,
        /// None keeps the stored state.
        #[component(name = "new-state")]
        pub new_state: Option<State>,
        /// Sent only after the verdicts and the new state are stored.
        pub command: Option<Action>,
        pub next: Next,
        pub reason: String,
        pub message: String,
    }
}

impl State {
    pub fn is_final(self) -> bool {
        matches!(self, Self::Completed | Self::Failed | Self::Cancelled | Self::Reverted)
    }

    /// Whether the change is live, and not yet kept or undone for good.
    pub fn is_revert_phase(self) -> bool {
        matches!(self, Self::RevertWindow | Self::Reverting | Self::SkippingRevert)
    }
}

impl Phase {
    /// The stored state of the same name. Only `idle` has none.
    pub fn as_state(self) -> Option<State> {
        Some(match self {
            Self::Idle => return None,
            Self::Pending => State::Pending,
            Self::WaitingForDeploy => State::WaitingForDeploy,
            Self::Running => State::Running,
            Self::WaitingForCutover => State::WaitingForCutover,
            Self::CuttingOver => State::CuttingOver,
            Self::RevertWindow => State::RevertWindow,
            Self::Reverting => State::Reverting,
            Self::SkippingRevert => State::SkippingRevert,
            Self::Stopped => State::Stopped,
            Self::Completed => State::Completed,
            Self::Failed => State::Failed,
            Self::Cancelled => State::Cancelled,
            Self::Reverted => State::Reverted,
        })
    }
}

impl Snapshot {
    pub(crate) fn request(&self, action: Action) -> Option<&Request> {
        self.requests.iter().find(|request| request.action == action)
    }

    /// The gravest state of a task over which the apply cannot be `completed`.
    pub(crate) fn unfinished_task(&self) -> Option<State> {
        [State::Failed, State::FailedRetryable, State::Stopped].into_iter().find(|state| self.tasks.contains(state))
    }
}
