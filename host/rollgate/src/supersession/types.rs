//! The types of wit/supersession.wit.

use crate::Tunable;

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

wit_records! {
    #[derive(Default)]
    pub struct Settings {
        /// Ticks on an open attempt before the term ends; 0 never ends it. Default 12.
        #[component(name = "max-blocked-ticks")]
        pub max_blocked_ticks: Option<u32>,
        /// Gateway error codes that prove a registration did not commit. A list replaces the default.
        #[component(name = "definitive-refusals")]
        pub definitive_refusals: Option<Vec<String>>,
        pub custom: Vec<Tunable>,
    }

    /// What an instance runs. A field is empty when it is missing or unreadable.
    #[derive(Default)]
    pub struct Spec {
        pub release: String,
        pub digest: String,
    }

    /// An HTTP reply to a registration call.
    pub struct Reply {
        pub status: u16,
        /// The Gateway's own error code, or empty.
        pub code: String,
    }

    /// One registration call, recorded before it is made.
    pub struct Attempt {
        pub term: u64,
        /// None after a timeout, a broken connection or a crash.
        pub reply: Option<Reply>,
    }

    pub struct Instance {
        /// Never reused.
        pub id: String,
        pub phase: Phase,
        pub spec: Spec,
        /// Whether a member was ever adopted.
        pub registered: bool,
        pub member: Member,
        pub resources: Resources,
        pub attempts: Vec<Attempt>,
        /// From this instance's previous verdict, or zero.
        #[component(name = "blocked-ticks")]
        pub blocked_ticks: u32,
    }

    pub struct Snapshot {
        pub settings: Settings,
        pub desired: Spec,
        /// The pool holds its last good state.
        pub frozen: bool,
        /// The most instances that the pool may hold at once.
        pub capacity: u32,
        /// This controller's authority term, from 1.
        pub term: u64,
        /// The highest term that the Gateway is known to enforce, or zero.
        pub fence: u64,
        pub instances: Vec<Instance>,
    }

    pub struct Verdict {
        pub id: String,
        pub action: Action,
        pub reason: String,
        #[component(name = "blocked-ticks")]
        pub blocked_ticks: u32,
    }

    pub struct Decision {
        /// One for each candidate.
        pub verdicts: Vec<Verdict>,
        /// The planner may record one new candidate this tick.
        #[component(name = "may-create")]
        pub may_create: bool,
        /// Give up this term once the verdicts are applied.
        #[component(name = "end-term")]
        pub end_term: bool,
        pub reason: String,
        pub message: String,
    }
}

impl Phase {
    /// Whether an instance in this phase gets a verdict.
    pub fn is_candidate(self) -> bool {
        matches!(self, Self::Pending | Self::Creating | Self::Preparing | Self::Validating | Self::FailedPreparing)
    }
}
