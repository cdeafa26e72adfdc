//! What a controller sends and gets. wit/v2/revert-gate.wit is the same, as a plugin sees it.

use crate::values::{Labels, Timestamp, Tunable, or_default};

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

json_type! {
    /// A durable request that is still pending.
    #[non_exhaustive]
    pub struct Request {
        /// What the operator asks for.
        pub action: Action,
        /// None until this drive sends the command for this request.
        pub reply: Option<Reply>,
        /// For a team's own plugin, such as who approved it.
        #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Labels::is_empty")]
        pub labels: Labels,
        /// Time for which it has been pending. `apply` works it out if it is left out.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub age_seconds: Option<u32>,
    }

    /// One round of a drive, as the controller observed it.
    #[non_exhaustive]
    pub struct Snapshot {
        /// The stored state of the apply, or of its operation for an operation-only drive.
        pub state: State,
        /// The stored states of the drive's tasks.
        pub tasks: Vec<State>,
        /// What kind of drive this is.
        pub drive: Drive,
        /// Polled after the last command returned. None when the poll failed.
        pub engine: Option<Phase>,
        /// None until the window opens, or when its age is unknown.
        pub window: Option<Window>,
        /// Oldest first, at most one of each action.
        pub requests: Vec<Request>,
        /// How long the drive waits.
        pub settings: Settings,
        /// When it was observed. Without it, `apply` derives no ages.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub now: Option<Timestamp>,
        /// For a team's own plugin.
        #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Labels::is_empty")]
        pub labels: Labels,
    }
}

wit_records! {
    /// The loop that holds the lease and polls the engine.
    #[derive(Copy)]
    pub struct Drive {
        /// How the engine runs the tasks.
        pub mode: Mode,
        /// How the drive came by the work.
        pub claim: Claim,
        /// How much of the apply is the drive's.
        pub scope: Scope,
    }

    /// The engine's latest answer to a command from this drive.
    #[non_exhaustive]
    pub struct Reply {
        /// What the engine said.
        pub answer: Answer,
        /// Time since then.
        #[component(name = "age-seconds")]
        pub age_seconds: u32,
        /// The engine's own words, or the error.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub message: Option<String>,
    }

    /// The time after cutover in which the change can be undone.
    pub struct Window {
        /// Time since the revert window opened.
        #[component(name = "age-seconds")]
        pub age_seconds: u32,
        /// The answer to the skip-revert sent because the window ran out.
        pub reply: Option<Reply>,
    }

    /// How long the drive waits.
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
        /// For a team's own plugin.
        pub custom: Vec<Tunable>,
    }

    /// The answer to one request. It says nothing of whether the drive goes on.
    #[non_exhaustive]
    pub struct Verdict {
        /// The request's action.
        pub action: Action,
        /// What storage is to say of the request.
        pub status: Status,
        /// Whether what the request asks for now holds.
        #[component(name = "took-effect")]
        pub took_effect: bool,
        /// A stable snake_case code.
        pub reason: String,
        /// For the operator who asked: why it was refused or waits, and what can be done instead.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub message: Option<String>,
    }

    /// What a plugin makes of one round.
    #[non_exhaustive]
    pub struct Decision {
        /// One for each request, in the snapshot's order.
        pub verdicts: Vec<Verdict>,
        /// None keeps the stored state.
        #[component(name = "new-state")]
        pub new_state: Option<State>,
        /// Sent only after the verdicts and the new state are stored.
        pub command: Option<Action>,
        /// Whether the drive stays.
        pub next: Next,
        /// A stable snake_case code.
        pub reason: String,
        /// A sentence for an operator.
        pub message: String,
        /// When time alone would change the answer: a controller's requeue.
        #[component(name = "recheck-after-seconds")]
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub recheck_after_seconds: Option<u32>,
    }
}

impl State {
    /// Whether the apply or task has ended for good.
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

impl Reply {
    /// Without the engine's words.
    pub fn new(answer: Answer, age_seconds: u32) -> Self {
        Self { answer, age_seconds, message: None }
    }
}

impl Request {
    /// A request with no labels, whose command has not been sent.
    pub fn new(action: Action) -> Self {
        Self { action, reply: None, labels: Labels::default(), age_seconds: None }
    }
}

impl Verdict {
    /// Without a message.
    pub fn new(action: Action, status: Status, took_effect: bool, reason: impl Into<String>) -> Self {
        Self { action, status, took_effect, reason: reason.into(), message: None }
    }
}

impl Snapshot {
    /// With no task, window or request, default settings, and a poll that failed.
    pub fn new(state: State, drive: Drive) -> Self {
        Self {
            state,
            tasks: Vec::new(),
            drive,
            engine: None,
            window: None,
            requests: Vec::new(),
            settings: Settings::default(),
            now: None,
            labels: Labels::default(),
        }
    }

    pub(super) fn request(&self, action: Action) -> Option<&Request> {
        self.requests.iter().find(|request| request.action == action)
    }

    /// The gravest state of a task over which the apply cannot be `completed`.
    pub(super) fn unfinished_task(&self) -> Option<State> {
        [State::Failed, State::FailedRetryable, State::Stopped].into_iter().find(|state| self.tasks.contains(state))
    }
}

impl Default for Decision {
    /// Changes nothing, and keeps driving.
    fn default() -> Self {
        Self {
            verdicts: Vec::new(),
            new_state: None,
            command: None,
            next: Next::KeepDriving,
            reason: String::new(),
            message: String::new(),
            recheck_after_seconds: None,
        }
    }
}
