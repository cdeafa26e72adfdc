//! The custom resource of crd.yaml.

use kube::CustomResource;
use rollgate_core::rebaseline::{Budget, Member, Memory, Snapshot};
use rollgate_core::{Timestamp, Tunable};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

pub const CRD: &str = include_str!("../crd.yaml");

#[derive(Clone, Debug, CustomResource, Serialize, Deserialize)]
#[kube(group = "example.com", version = "v1", kind = "NodeRollout", status = "RolloutStatus", schema = "disabled")]
#[serde(rename_all = "camelCase")]
pub struct RolloutSpec {
    pub selector: String,
    pub budget: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_unavailable: Option<u32>,
    pub failure_threshold: u32,
    pub departure_grace_seconds: u32,
    /// Not `metadata.generation`, which rises with any edit: a change of budget must not clear a stop.
    pub generation: u64,
    #[serde(default)]
    pub custom: BTreeMap<String, String>,
}

impl RolloutSpec {
    /// What the policy is asked about these members.
    pub fn snapshot(&self, members: Vec<Member>, now: Timestamp) -> Snapshot {
        let mut snapshot = Snapshot::new(members, Budget::Count(self.budget));
        snapshot.now = Some(now);
        snapshot.generation = Some(self.generation);

        let settings = &mut snapshot.settings;
        settings.max_unavailable = Some(Budget::Count(self.max_unavailable.unwrap_or(self.budget)));
        settings.failure_threshold = Some(self.failure_threshold);
        // By default, failures no longer stop a rollout that is half done.
        settings.safety_limit = Some(100);
        settings.departure_grace_seconds = Some(self.departure_grace_seconds);
        settings.custom = self.custom.iter().map(|(name, value)| Tunable::new(name, value)).collect();
        snapshot
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RolloutStatus {
    pub reason: String,
    pub message: String,
    pub memory: Memory,
}
