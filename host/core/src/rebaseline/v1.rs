//! Contract 1: wit/rebaseline.wit. The `rollgate` crate also presents its records as Rust types.

#![allow(missing_docs, reason = "the WIT describes each field")]

mod corrections;

use super::types::{self as current, Budget, Mark, Outcome, State, Status, Strategy};
use crate::contract::{Ask, ContractInfo, Correction, Earlier};
use crate::values::Tunable;
use foldhash::{HashMap, HashSet};

pub const INTERFACE: &str = "rollgate:policy/rebaseline@1.0.0";

wit_records! {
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

wire_records! {
    pub(super) struct WireSnapshot<'a> {
        members: Vec<WireMember<'a>>,
        budget: Budget,
        state: Option<State>,
        settings: Settings,
    }

    pub(super) struct WireMember<'a> {
        name: &'a str,
        status: Status,
        previous: Option<Status>,
    }
}

pub(super) struct Version1;

impl Earlier<current::Snapshot, current::Decision> for Version1 {
    const INFO: ContractInfo = ContractInfo {
        interface: INTERFACE,
        enforced_by_host: &["max_unavailable", "departure_grace_seconds"],
        not_honoured: &["labels", "now", "age_seconds"],
    };

    type Snapshot<'a> = WireSnapshot<'a>;
    type Decision = Decision;

    /// Two kinds of entry hold a batch open that contract 1 would drop. Each is shown as one that it keeps.
    fn lower(snapshot: &current::Snapshot) -> WireSnapshot<'_> {
        let mut state = snapshot.state.clone();
        let mut members = Vec::with_capacity(snapshot.members.len());
        let mut positions: Option<HashMap<&str, usize>> = None;
        for member in &snapshot.members {
            let mut status = member.status;
            let is_down = member.is_blocked_and_down();
            if is_down || member.is_idle_after_pause() {
                let names = snapshot.batch().iter().map(|entry| entry.name.as_str());
                let position = positions.get_or_insert_with(|| names.zip(0..).collect()).get(member.name.as_str());
                match state.as_mut().zip(position).map(|(state, &position)| &mut state.batch[position]) {
                    Some(_) if is_down => status = Status::Paused,
                    Some(entry) if entry.mark == Mark::Retrying => entry.mark = Mark::Pending,
                    _ => {}
                }
            }
            members.push(WireMember { name: &member.name, status, previous: member.previous });
        }
        WireSnapshot { members, budget: snapshot.budget, state, settings: (&snapshot.settings).into() }
    }

    /// A failed node that a pause made idle is `retrying`, so that its failure is not scored again.
    fn lift(decision: Decision, snapshot: &current::Snapshot) -> current::Decision {
        let mut decision = current::Decision::from(decision);
        let mut resumed = snapshot.members.iter().filter(|member| member.is_idle_after_pause()).peekable();
        if resumed.peek().is_none() {
            return decision;
        }
        let marks: HashMap<&str, Mark> = snapshot.batch().iter().map(|entry| (&*entry.name, entry.mark)).collect();
        let retrying = resumed.filter(|member| match marks.get(member.name.as_str()) {
            Some(mark) => *mark == Mark::Retrying,
            None => member.resumes_failure(),
        });
        let retrying: HashSet<&str> = retrying.map(|member| member.name.as_str()).collect();
        for entry in &mut decision.state.batch {
            if entry.mark == Mark::Pending && retrying.contains(entry.name.as_str()) {
                entry.mark = Mark::Retrying;
            }
        }
        decision
    }

    fn correct(
        snapshot: &current::Snapshot,
        decision: &mut current::Decision,
        ask: Ask<current::Snapshot, current::Decision>,
    ) -> Vec<Correction> {
        let trimmed = corrections::trim_dispatch(snapshot, decision, ask);
        match corrections::set_missed_stop(snapshot, decision) {
            Some(stop) => vec![stop],
            None => Vec::from_iter(trimmed),
        }
    }
}

impl From<&current::Settings> for Settings {
    fn from(settings: &current::Settings) -> Self {
        Self {
            strategy: settings.strategy,
            initial_batch: settings.initial_batch,
            delta: settings.delta,
            growth_factor: settings.growth_factor,
            batch_threshold: settings.batch_threshold,
            failure_threshold: settings.failure_threshold,
            safety_limit: settings.safety_limit,
            custom: settings.custom.clone(),
        }
    }
}

impl From<&Settings> for current::Settings {
    fn from(settings: &Settings) -> Self {
        Self {
            strategy: settings.strategy,
            initial_batch: settings.initial_batch,
            delta: settings.delta,
            growth_factor: settings.growth_factor,
            batch_threshold: settings.batch_threshold,
            failure_threshold: settings.failure_threshold,
            safety_limit: settings.safety_limit,
            custom: settings.custom.clone(),
            ..Self::default()
        }
    }
}

impl From<Decision> for current::Decision {
    fn from(Decision { state, outcome, dispatch, reason, message }: Decision) -> Self {
        Self { state, outcome, dispatch, reason, message, recheck_after_seconds: None }
    }
}
