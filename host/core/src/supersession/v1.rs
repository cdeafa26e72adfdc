//! Contract 1: wit/supersession.wit. The `rollgate` crate also presents its records as Rust types.

#![allow(missing_docs, reason = "the WIT describes each field")]

mod corrections;

use super::types::{self as current, Attempt, Member, Phase, Resources, Spec, Verdict};
use crate::contract::{Ask, ContractInfo, Correction, Earlier};
use crate::values::Tunable;

pub const INTERFACE: &str = "rollgate:policy/supersession@1.0.0";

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

pub(super) struct Version1;

impl Earlier<current::Snapshot, current::Decision> for Version1 {
    const INFO: ContractInfo = ContractInfo {
        interface: INTERFACE,
        enforced_by_host: &[],
        not_honoured: &["progress_deadline_seconds", "unfit", "labels", "now", "age_seconds"],
    };

    type Snapshot<'a> = Snapshot;
    type Decision = Decision;

    fn lower(snapshot: &current::Snapshot) -> Snapshot {
        let instances = snapshot.instances.iter().map(|instance| Instance {
            id: instance.id.clone(),
            phase: instance.phase,
            spec: instance.spec.clone(),
            registered: instance.registered,
            member: instance.member,
            resources: instance.resources,
            attempts: instance.attempts.clone(),
            blocked_ticks: instance.blocked_ticks,
        });
        Snapshot {
            settings: Settings {
                max_blocked_ticks: snapshot.settings.max_blocked_ticks,
                definitive_refusals: snapshot.settings.definitive_refusals.clone(),
                custom: snapshot.settings.custom.clone(),
            },
            desired: snapshot.desired.clone(),
            frozen: snapshot.frozen,
            capacity: snapshot.capacity,
            term: snapshot.term,
            fence: snapshot.fence,
            instances: instances.collect(),
        }
    }

    fn lift(decision: Decision, _: &current::Snapshot) -> current::Decision {
        decision.into()
    }

    fn correct(
        snapshot: &current::Snapshot,
        decision: &mut current::Decision,
        ask: Ask<current::Snapshot, current::Decision>,
    ) -> Vec<Correction> {
        Vec::from_iter(corrections::hide_unknown_refusals(snapshot, decision, ask))
    }
}

impl From<Decision> for current::Decision {
    fn from(Decision { verdicts, may_create, end_term, reason, message }: Decision) -> Self {
        Self { verdicts, may_create, end_term, reason, message, recheck_after_seconds: None }
    }
}
