//! The types of wit/rebaseline.wit.

use crate::Tunable;

wit_enums! {
    /// What the controller reports about a node. `paused` and `disabled` hide the real status.
    Status {
        Waiting = "waiting",
        Unknown = "unknown",
        InProgress = "in-progress",
        Complete = "complete",
        Erroring = "erroring",
        Blocked = "blocked",
        Paused = "paused",
        Disabled = "disabled",
    }

    /// How batches grow and shrink.
    Strategy { Fixed = "fixed", Linear = "linear", Exponential = "exponential" }

    /// How a node stands in the open batch.
    Mark { Pending = "pending", Succeeded = "succeeded", Failed = "failed", Retrying = "retrying" }
}

wit_type! { variant
    /// The most nodes that may be worked on at once.
    #[derive(Copy)]
    pub enum Budget {
        /// At least 1.
        #[component(name = "count")]
        Count(u32),
        /// Of the members, 1 to 100. Rounds down, but never below one node.
        #[component(name = "percent")]
        Percent(u32),
    }
}

wit_records! {
    pub struct Member {
        /// The node's identity. A replacement machine must not reuse it.
        pub name: String,
        pub status: Status,
        /// The status recorded with the last applied decision, in whichever compartment.
        pub previous: Option<Status>,
    }

    #[derive(Default)]
    pub struct Settings {
        /// Default: none, so every batch fills the budget.
        pub strategy: Option<Strategy>,
        /// Size of the first batch, and of every `fixed` one. Default 1.
        #[component(name = "initial-batch")]
        pub initial_batch: Option<u32>,
        /// Step of `linear`. Default 1.
        pub delta: Option<u32>,
        /// Factor of `exponential`. Default 2.
        #[component(name = "growth-factor")]
        pub growth_factor: Option<u32>,
        /// Percentage of scored nodes that must succeed. Default 100.
        #[component(name = "batch-threshold")]
        pub batch_threshold: Option<u32>,
        /// Failed batches in a row that stop the compartment. Default: never stop.
        #[component(name = "failure-threshold")]
        pub failure_threshold: Option<u32>,
        /// Progress percentage from which failures neither stop nor slow, unless more members are
        /// erroring than complete. Default 50.
        #[component(name = "safety-limit")]
        pub safety_limit: Option<u32>,
        pub custom: Vec<Tunable>,
    }

    pub struct Entry {
        pub name: String,
        pub mark: Mark,
    }

    /// A census of the compartment, without the finished nodes of the open batch.
    #[derive(Copy, Default)]
    pub struct Baseline {
        pub members: u32,
        pub completed: u32,
        pub failed: u32,
    }

    /// What one call hands to the next.
    #[derive(Default)]
    pub struct State {
        /// The open batch. Empty between batches.
        pub batch: Vec<Entry>,
        pub baseline: Baseline,
        /// Batches scored so far.
        pub batches: u32,
        /// Nodes scored in the latest scored batch.
        #[component(name = "last-size")]
        pub last_size: u32,
        #[component(name = "consecutive-failures")]
        pub consecutive_failures: u32,
        /// Only a reset clears it.
        pub stopped: bool,
    }

    pub struct Snapshot {
        /// Every current member, in the order in which they are to be admitted.
        pub members: Vec<Member>,
        pub budget: Budget,
        /// From the last applied decision. None starts afresh.
        pub state: Option<State>,
        pub settings: Settings,
    }

    /// The score of a batch that has ended.
    #[derive(Copy)]
    pub struct Outcome {
        pub succeeded: u32,
        pub failed: u32,
        pub passed: bool,
    }

    pub struct Decision {
        pub state: State,
        /// Present only in the call that scores a batch.
        pub outcome: Option<Outcome>,
        /// Idle nodes to start or continue now.
        pub dispatch: Vec<String>,
        pub reason: String,
        pub message: String,
    }
}

impl Status {
    /// Whether this hides the node's real status.
    pub(super) fn is_placeholder(self) -> bool {
        matches!(self, Self::Paused | Self::Disabled)
    }
}

impl Member {
    /// Without `previous`, which `apply` fills in.
    pub fn new(name: impl Into<String>, status: Status) -> Self {
        Self { name: name.into(), status, previous: None }
    }

    /// What `previous` is next time: a placeholder overwrites nothing.
    pub(super) fn recorded(&self) -> Option<Status> {
        if self.status.is_placeholder() { self.previous } else { Some(self.status) }
    }
}

impl Snapshot {
    /// With default settings and without `state`, which `apply` fills in.
    pub fn new(members: Vec<Member>, budget: Budget) -> Self {
        Self { members, budget, state: None, settings: Settings::default() }
    }
}
