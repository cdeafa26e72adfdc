//! What a controller sends and gets. wit/v2/rebaseline.wit is the same, as a plugin sees it.

use crate::values::{Labels, Name, Timestamp, Tunable, is_default, or_default};

/// The reason of a decision that `max_unavailable` keeps from starting a batch.
pub(super) const UNAVAILABLE_LIMIT: &str = "unavailable_limit";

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
    /// A number of nodes.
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

json_type! {
    /// A node of the compartment.
    #[non_exhaustive]
    pub struct Member {
        /// The node's identity. A replacement machine must not reuse it.
        pub name: Name,
        /// What the controller sees now.
        pub status: Status,
        /// The status recorded with the last applied decision, in whichever compartment.
        pub previous: Option<Status>,
        /// For a team's own plugin, such as the node's zone and rack.
        #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Labels::is_empty")]
        pub labels: Labels,
        /// Time in its present status. `apply` works it out if it is left out.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub age_seconds: Option<u32>,
        /// Out of service, such as cordoned or rebooting. Default: true for `in_progress` and `erroring`,
        /// and the last value for `paused` and `disabled`.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub unavailable: Option<bool>,
        /// Its last status was `paused` or `disabled`, so `waiting` is no retry.
        #[serde(default, deserialize_with = "or_default", skip_serializing_if = "is_default")]
        pub resumed: bool,
        /// The controller did not list it. It was at work, and is kept for `departure_grace_seconds`.
        #[serde(default, deserialize_with = "or_default", skip_serializing_if = "is_default")]
        pub missing: bool,
    }

    /// How a rollout grows and when it stops.
    #[derive(Default)]
    #[non_exhaustive]
    pub struct Settings {
        /// Default: none, so every batch fills the budget.
        pub strategy: Option<Strategy>,
        /// Size of the first batch, and of every `fixed` one. Default 1.
        pub initial_batch: Option<u32>,
        /// Step of `linear`. Default 1.
        pub delta: Option<u32>,
        /// Factor of `exponential`. Default 2.
        pub growth_factor: Option<u32>,
        /// Percentage of scored nodes that must succeed. Default 100.
        pub batch_threshold: Option<u32>,
        /// Failed batches in a row that stop the compartment. Default: never stop.
        pub failure_threshold: Option<u32>,
        /// Progress percentage from which failures neither stop nor slow, unless more members are
        /// erroring than complete. Default 50.
        pub safety_limit: Option<u32>,
        /// For a team's own plugin.
        pub custom: Vec<Tunable>,
        /// The most nodes that may be out of service or at work. The guard enforces it. Default: no limit.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub max_unavailable: Option<Budget>,
        /// For how long `apply` keeps the place of a running node that goes missing. Default 0.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub departure_grace_seconds: Option<u32>,
    }

    /// One compartment, as the controller observed it.
    #[non_exhaustive]
    pub struct Snapshot {
        /// Every current member, in the order in which they are to be admitted.
        pub members: Vec<Member>,
        /// The most nodes that may be worked on at once.
        pub budget: Budget,
        /// From the last applied decision. None starts afresh.
        pub state: Option<State>,
        /// How the rollout grows and when it stops.
        pub settings: Settings,
        /// When it was observed. Without it, `apply` derives no ages.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub now: Option<Timestamp>,
        /// For a team's own plugin.
        #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Labels::is_empty")]
        pub labels: Labels,
        /// For `apply`: when it rises the rollout starts afresh, and a lower one is a conflict.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub generation: Option<u64>,
        #[serde(skip)]
        pub(super) history: History,
    }
}

/// What `apply` knows of the rollout as a whole. It raises signals, and no plugin sees it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct History {
    pub starts_afresh: bool,
    /// A batch has failed before with nothing to bound the damage.
    pub was_warned: bool,
}

wit_records! {
    /// A node of the open batch.
    pub struct Entry {
        /// The node's name.
        pub name: String,
        /// How it stands.
        pub mark: Mark,
    }

    /// A census of the compartment, without the finished nodes of the open batch.
    #[derive(Copy, Default)]
    pub struct Baseline {
        /// All members.
        pub members: u32,
        /// Those that are `complete`.
        pub completed: u32,
        /// Those that are `erroring`.
        pub failed: u32,
    }

    /// What one call hands to the next.
    #[derive(Default)]
    pub struct State {
        /// The open batch. Empty between batches.
        pub batch: Vec<Entry>,
        /// The census of the last call.
        pub baseline: Baseline,
        /// Batches scored so far.
        pub batches: u32,
        /// Nodes scored in the latest scored batch.
        #[component(name = "last-size")]
        pub last_size: u32,
        /// Failed batches since the last one that passed.
        #[component(name = "consecutive-failures")]
        pub consecutive_failures: u32,
        /// Only a reset clears it.
        pub stopped: bool,
    }

    /// The score of a batch that has ended.
    #[derive(Copy)]
    pub struct Outcome {
        /// Nodes that completed.
        pub succeeded: u32,
        /// Nodes that failed.
        pub failed: u32,
        /// Whether that meets `batch_threshold`.
        pub passed: bool,
    }

    /// What a plugin makes of one compartment.
    #[derive(Default)]
    #[non_exhaustive]
    pub struct Decision {
        /// For the next snapshot.
        pub state: State,
        /// Present only in the call that scores a batch.
        pub outcome: Option<Outcome>,
        /// Idle nodes to start or continue now.
        pub dispatch: Vec<String>,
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

impl Status {
    /// Whether this hides the node's real status.
    pub(super) fn is_placeholder(self) -> bool {
        matches!(self, Self::Paused | Self::Disabled)
    }

    pub(super) fn is_idle(self) -> bool {
        matches!(self, Self::Waiting | Self::Unknown)
    }

    pub(super) fn is_finished(self) -> bool {
        matches!(self, Self::Complete | Self::Erroring)
    }

    pub(super) fn implies_unavailable(self) -> bool {
        matches!(self, Self::InProgress | Self::Erroring)
    }
}

impl Budget {
    /// As a number of nodes, in a compartment of this many members.
    pub(super) fn of(self, members: usize) -> u64 {
        match self {
            Self::Count(count) => count.into(),
            Self::Percent(percent) => (members as u64 * u64::from(percent) / 100).max(1),
        }
    }
}

impl Member {
    /// With no labels, and without what `apply` fills in.
    pub fn new(name: impl Into<Name>, status: Status) -> Self {
        Self {
            name: name.into(),
            status,
            previous: None,
            labels: Labels::default(),
            age_seconds: None,
            unavailable: None,
            resumed: false,
            missing: false,
        }
    }

    /// Whether it is out of service: as `unavailable` says, or else as its status implies.
    pub fn is_unavailable(&self) -> bool {
        let real_status = if self.status.is_placeholder() { self.previous } else { Some(self.status) };
        self.unavailable.unwrap_or(real_status.is_some_and(Status::implies_unavailable))
    }

    /// As in a reboot.
    pub(super) fn is_blocked_and_down(&self) -> bool {
        self.status == Status::Blocked && self.is_unavailable()
    }

    /// Whether it is idle only because a pause has ended.
    pub(super) fn is_idle_after_pause(&self) -> bool {
        self.resumed && self.status.is_idle()
    }

    /// Whether a pause has turned a failure that is accounted for into `waiting`.
    pub(super) fn resumes_failure(&self) -> bool {
        self.is_idle_after_pause() && self.previous == Some(Status::Erroring)
    }

    /// What `previous` is next time. A status that hides the real one overwrites nothing.
    pub(super) fn next_previous(&self) -> Option<Status> {
        if self.status.is_placeholder() || self.resumes_failure() { self.previous } else { Some(self.status) }
    }
}

impl Snapshot {
    /// With default settings, and without what `apply` fills in.
    pub fn new(members: Vec<Member>, budget: Budget) -> Self {
        Self {
            members,
            budget,
            state: None,
            settings: Settings::default(),
            now: None,
            labels: Labels::default(),
            generation: None,
            history: History::default(),
        }
    }

    /// The incoming open batch.
    pub(super) fn batch(&self) -> &[Entry] {
        self.state.as_ref().map_or(&[], |state| &state.batch)
    }

    pub(super) fn was_stopped(&self) -> bool {
        self.state.as_ref().is_some_and(|state| state.stopped)
    }

    pub(super) fn consecutive_failures(&self) -> u32 {
        self.state.as_ref().map_or(0, |state| state.consecutive_failures)
    }

    /// Whether this decision fails the batch that brings the compartment to its `failure_threshold`.
    pub(super) fn reaches_threshold(&self, decision: &Decision) -> bool {
        let failures = self.consecutive_failures().saturating_add(1);
        decision.fails_batch() && self.settings.failure_threshold.is_some_and(|threshold| failures >= threshold)
    }

    /// Whether a batch fails while nothing keeps the whole fleet from following it.
    pub(super) fn fails_without_bound(&self, decision: &Decision) -> bool {
        decision.fails_batch() && self.settings.failure_threshold.is_none() && self.settings.max_unavailable.is_none()
    }
}

impl Decision {
    fn fails_batch(&self) -> bool {
        self.outcome.is_some_and(|outcome| !outcome.passed)
    }
}
