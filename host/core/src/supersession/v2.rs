//! Contract 2: wit/v2/supersession.wit.

use super::types::{Attempt, Instance, Member, Phase, Resources, Snapshot, Spec};
use crate::contract::ToWire;
use crate::values::{Timestamp, Tunable, WireLabel};

pub const INTERFACE: &str = "rollgate:supersession/policy@2.0.0";
pub const RULES_INTERFACE: &str = "rollgate:supersession/rules@2.0.0";

wire_records! {
    pub struct WireSnapshot<'a> {
        now: Option<u64>,
        labels: Vec<WireLabel<'a>>,
        settings: WireSettings<'a>,
        desired: &'a Spec,
        frozen: bool,
        capacity: u32,
        term: u64,
        fence: u64,
        instances: Vec<WireInstance<'a>>,
    }

    pub struct WireSettings<'a> {
        #[component(name = "max-blocked-ticks")]
        max_blocked_ticks: Option<u32>,
        #[component(name = "definitive-refusals")]
        definitive_refusals: Option<&'a [String]>,
        #[component(name = "progress-deadline-seconds")]
        progress_deadline_seconds: Option<u32>,
        custom: &'a [Tunable],
    }

    pub struct WireInstance<'a> {
        id: &'a str,
        phase: Phase,
        spec: &'a Spec,
        registered: bool,
        member: Member,
        resources: Resources,
        attempts: &'a [Attempt],
        #[component(name = "blocked-ticks")]
        blocked_ticks: u32,
        unfit: Option<&'a str>,
        #[component(name = "age-seconds")]
        age_seconds: Option<u32>,
        #[component(name = "frozen-seconds")]
        frozen_seconds: u32,
        labels: Vec<WireLabel<'a>>,
    }
}

impl ToWire for Snapshot {
    type Wire<'a> = WireSnapshot<'a>;

    fn to_wire(&self) -> WireSnapshot<'_> {
        WireSnapshot {
            now: self.now.map(Timestamp::seconds),
            labels: self.labels.to_wire(),
            settings: WireSettings {
                max_blocked_ticks: self.settings.max_blocked_ticks,
                definitive_refusals: self.settings.definitive_refusals.as_deref(),
                progress_deadline_seconds: self.settings.progress_deadline_seconds,
                custom: &self.settings.custom,
            },
            desired: &self.desired,
            frozen: self.frozen,
            capacity: self.capacity,
            term: self.term,
            fence: self.fence,
            instances: self.instances.iter().map(wire_instance).collect(),
        }
    }
}

fn wire_instance(instance: &Instance) -> WireInstance<'_> {
    WireInstance {
        id: &instance.id,
        phase: instance.phase,
        spec: &instance.spec,
        registered: instance.registered,
        member: instance.member,
        resources: instance.resources,
        attempts: &instance.attempts,
        blocked_ticks: instance.blocked_ticks,
        unfit: instance.unfit_reason(),
        age_seconds: instance.age_seconds,
        frozen_seconds: instance.frozen_seconds,
        labels: instance.labels.to_wire(),
    }
}
