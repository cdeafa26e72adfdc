//! Contract 2: wit/v2/revert-gate.wit.

use super::types::{Action, Drive, Phase, Reply, Settings, Snapshot, State, Window};
use crate::contract::ToWire;
use crate::values::{Timestamp, WireLabel};

pub const INTERFACE: &str = "rollgate:revert-gate/policy@2.0.0";
pub const RULES_INTERFACE: &str = "rollgate:revert-gate/rules@2.0.0";

wire_records! {
    pub struct WireSnapshot<'a> {
        now: Option<u64>,
        labels: Vec<WireLabel<'a>>,
        state: State,
        tasks: &'a [State],
        drive: Drive,
        engine: Option<Phase>,
        window: Option<&'a Window>,
        requests: Vec<WireRequest<'a>>,
        settings: &'a Settings,
    }

    pub struct WireRequest<'a> {
        action: Action,
        reply: Option<&'a Reply>,
        #[component(name = "age-seconds")]
        age_seconds: Option<u32>,
        labels: Vec<WireLabel<'a>>,
    }
}

impl ToWire for Snapshot {
    type Wire<'a> = WireSnapshot<'a>;

    fn to_wire(&self) -> WireSnapshot<'_> {
        let requests = self.requests.iter().map(|request| WireRequest {
            action: request.action,
            reply: request.reply.as_ref(),
            age_seconds: request.age_seconds,
            labels: request.labels.to_wire(),
        });
        WireSnapshot {
            now: self.now.map(Timestamp::seconds),
            labels: self.labels.to_wire(),
            state: self.state,
            tasks: &self.tasks,
            drive: self.drive,
            engine: self.engine,
            window: self.window.as_ref(),
            requests: requests.collect(),
            settings: &self.settings,
        }
    }
}
