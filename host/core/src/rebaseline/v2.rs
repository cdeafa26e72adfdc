//! Contract 2: wit/v2/rebaseline.wit.

use super::types::{Budget, Snapshot, State, Status, Strategy};
use crate::contract::ToWire;
use crate::values::{Labels, Timestamp, Tunable, WireLabel};
use foldhash::fast::RandomState;
use indexmap::IndexSet;

pub const INTERFACE: &str = "rollgate:rebaseline/policy@2.0.0";
pub const RULES_INTERFACE: &str = "rollgate:rebaseline/rules@2.0.0";

wire_records! {
    pub struct WireSnapshot<'a> {
        now: Option<u64>,
        labels: Vec<WireLabel<'a>>,
        #[component(name = "label-sets")]
        label_sets: Vec<Vec<WireLabel<'a>>>,
        members: Vec<WireMember<'a>>,
        budget: Budget,
        state: Option<&'a State>,
        settings: WireSettings<'a>,
    }

    pub struct WireMember<'a> {
        name: &'a str,
        status: Status,
        previous: Option<Status>,
        unavailable: bool,
        resumed: bool,
        missing: bool,
        #[component(name = "age-seconds")]
        age_seconds: Option<u32>,
        #[component(name = "label-set")]
        label_set: u32,
    }

    pub struct WireSettings<'a> {
        strategy: Option<Strategy>,
        #[component(name = "initial-batch")]
        initial_batch: Option<u32>,
        delta: Option<u32>,
        #[component(name = "growth-factor")]
        growth_factor: Option<u32>,
        #[component(name = "batch-threshold")]
        batch_threshold: Option<u32>,
        #[component(name = "failure-threshold")]
        failure_threshold: Option<u32>,
        #[component(name = "safety-limit")]
        safety_limit: Option<u32>,
        #[component(name = "max-unavailable")]
        max_unavailable: Option<Budget>,
        #[component(name = "departure-grace-seconds")]
        departure_grace_seconds: Option<u32>,
        custom: &'a [Tunable],
    }
}

impl ToWire for Snapshot {
    type Wire<'a> = WireSnapshot<'a>;

    fn to_wire(&self) -> WireSnapshot<'_> {
        // Most nodes share their labels, so each distinct set goes in once. The first is the empty one.
        let mut label_sets = IndexSet::<&Labels, RandomState>::default();
        let members = self.members.iter().map(|member| WireMember {
            name: &member.name,
            status: member.status,
            previous: member.previous,
            unavailable: member.is_unavailable(),
            resumed: member.resumed,
            missing: member.missing,
            age_seconds: member.age_seconds,
            label_set: if member.labels.is_empty() { 0 } else { label_sets.insert_full(&member.labels).0 as u32 + 1 },
        });
        let members = members.collect();
        let settings = WireSettings {
            strategy: self.settings.strategy,
            initial_batch: self.settings.initial_batch,
            delta: self.settings.delta,
            growth_factor: self.settings.growth_factor,
            batch_threshold: self.settings.batch_threshold,
            failure_threshold: self.settings.failure_threshold,
            safety_limit: self.settings.safety_limit,
            max_unavailable: self.settings.max_unavailable,
            departure_grace_seconds: self.settings.departure_grace_seconds,
            custom: &self.settings.custom,
        };
        WireSnapshot {
            now: self.now.map(Timestamp::seconds),
            labels: self.labels.to_wire(),
            label_sets: std::iter::once(Vec::new()).chain(label_sets.into_iter().map(Labels::to_wire)).collect(),
            members,
            budget: self.budget,
            state: self.state.as_ref(),
            settings,
        }
    }
}
