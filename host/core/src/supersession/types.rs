//! What a controller sends and gets. wit/v2/supersession.wit is the same, as a plugin sees it.

use crate::values::{Labels, Timestamp, Tunable, is_default, or_default};

wit_enums! {
    /// The durable phase of an instance. The first five are candidates.
    Phase {
        Pending = "pending",
        Creating = "creating",
        Preparing = "preparing",
        Validating = "validating",
        FailedPreparing = "failed-preparing",
        Admitted = "admitted",
        Serving = "serving",
        Leaving = "leaving",
        Retired = "retired",
    }

    /// The Gateway's record of the instance, read this tick after `fence` was confirmed.
    Member {
        Unknown = "unknown",
        NotFound = "not-found",
        Preparing = "preparing",
        Active = "active",
        Retiring = "retiring",
        Retired = "retired",
    }

    /// The instance's cluster objects and pods, found by its identity this tick.
    Resources { Unknown = "unknown", Absent = "absent", Unready = "unready", Ready = "ready" }

    /// What is to happen to a candidate.
    Action {
        Wait = "wait",
        Create = "create",
        Register = "register",
        Adopt = "adopt",
        Validate = "validate",
        Admit = "admit",
        Fail = "fail",
        ClaimRetirement = "claim-retirement",
        Delete = "delete",
        FreeSlot = "free-slot",
    }
}

json_type! {
    /// When a pool gives up on a registration or a candidate.
    #[derive(Default)]
    #[non_exhaustive]
    pub struct Settings {
        /// Ticks on an open attempt before the term ends; 0 never ends it. Default 12.
        pub max_blocked_ticks: Option<u32>,
        /// Gateway error codes that prove a registration did not commit. A list replaces the default.
        pub definitive_refusals: Option<Vec<String>>,
        /// For a team's own plugin.
        pub custom: Vec<Tunable>,
        /// A `pending`, `creating` or `preparing` candidate this old in its phase, frozen time left out, is unfit.
        /// Default: none, so nothing is deleted for being slow.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub progress_deadline_seconds: Option<u32>,
    }

    /// One instance of the pool, with what the Gateway and the cluster say of it.
    #[non_exhaustive]
    pub struct Instance {
        /// Never reused.
        pub id: String,
        /// As stored.
        pub phase: Phase,
        /// Fixed when the instance is recorded.
        pub spec: Spec,
        /// Whether a member was ever adopted.
        pub registered: bool,
        /// What the Gateway says.
        pub member: Member,
        /// What the cluster says.
        pub resources: Resources,
        /// Its registration calls, in no particular order.
        pub attempts: Vec<Attempt>,
        /// From this instance's previous verdict, or zero.
        pub blocked_ticks: u32,
        /// For a team's own plugin.
        #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Labels::is_empty")]
        pub labels: Labels,
        /// Time in its present phase. `apply` works it out if it is left out.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub age_seconds: Option<u32>,
        /// How much of that time the pool was frozen.
        #[serde(default, deserialize_with = "or_default", skip_serializing_if = "is_default")]
        pub frozen_seconds: u32,
        /// The controller's reason code for giving the candidate up, such as `node_drift`.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub unfit: Option<String>,
    }

    /// One pool, as the controller observed it.
    #[non_exhaustive]
    pub struct Snapshot {
        /// When the pool gives up on a registration or a candidate.
        pub settings: Settings,
        /// What new instances are to run.
        pub desired: Spec,
        /// The pool holds its last good state.
        pub frozen: bool,
        /// The most instances that the pool may hold at once.
        pub capacity: u32,
        /// This controller's authority term, from 1.
        pub term: u64,
        /// The highest term that the Gateway is known to enforce, or zero.
        pub fence: u64,
        /// In any phase.
        pub instances: Vec<Instance>,
        /// When it was observed. Without it, `apply` derives no ages.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub now: Option<Timestamp>,
        /// For a team's own plugin.
        #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Labels::is_empty")]
        pub labels: Labels,
    }
}

wit_records! {
    /// What an instance runs. A field is empty when it is missing or unreadable.
    #[derive(Default)]
    pub struct Spec {
        /// The version of the software.
        pub release: String,
        /// Of the whole blueprint, configuration included.
        pub digest: String,
    }

    /// An HTTP reply to a registration call.
    pub struct Reply {
        /// The HTTP status.
        pub status: u16,
        /// The Gateway's own error code, or empty.
        pub code: String,
    }

    /// One registration call, recorded before it is made.
    pub struct Attempt {
        /// The term in which it was made.
        pub term: u64,
        /// None after a timeout, a broken connection or a crash.
        pub reply: Option<Reply>,
    }

    /// What is decided for one candidate.
    pub struct Verdict {
        /// The instance's id.
        pub id: String,
        /// What is to happen to it.
        pub action: Action,
        /// A stable snake_case code.
        pub reason: String,
        /// Ticks for which it has been held back. It comes back in the next snapshot.
        #[component(name = "blocked-ticks")]
        pub blocked_ticks: u32,
    }

    /// What a plugin makes of one pool.
    #[derive(Default)]
    #[non_exhaustive]
    pub struct Decision {
        /// One for each candidate.
        pub verdicts: Vec<Verdict>,
        /// The planner may record one new candidate this tick.
        #[component(name = "may-create")]
        pub may_create: bool,
        /// Give up this term once the verdicts are applied.
        #[component(name = "end-term")]
        pub end_term: bool,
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

impl Phase {
    /// Whether an instance in this phase gets a verdict.
    pub fn is_candidate(self) -> bool {
        matches!(self, Self::Pending | Self::Creating | Self::Preparing | Self::Validating | Self::FailedPreparing)
    }
}

impl Instance {
    /// With no attempt and no labels. Its `member` and `resources` are unknown until they are set.
    pub fn new(id: impl Into<String>, phase: Phase, spec: Spec) -> Self {
        Self {
            id: id.into(),
            phase,
            spec,
            registered: false,
            member: Member::Unknown,
            resources: Resources::Unknown,
            attempts: Vec::new(),
            blocked_ticks: 0,
            labels: Labels::default(),
            age_seconds: None,
            frozen_seconds: 0,
            unfit: None,
        }
    }

    /// Go writes the absence of a reason as an empty one.
    pub(super) fn unfit_reason(&self) -> Option<&str> {
        self.unfit.as_deref().filter(|reason| !reason.is_empty())
    }
}

impl Snapshot {
    /// A pool that is not frozen, with default settings. Until `fence` is set to `term`, nothing may be done in it.
    pub fn new(desired: Spec, capacity: u32, term: u64, instances: Vec<Instance>) -> Self {
        Self {
            settings: Settings::default(),
            desired,
            frozen: false,
            capacity,
            term,
            fence: 0,
            instances,
            now: None,
            labels: Labels::default(),
        }
    }
}
