//! The custom resource of crd.yaml.

use kube::CustomResource;
use rollgate::rebaseline::Memory;
use serde::{Deserialize, Serialize};

pub const CRD: &str = include_str!("../crd.yaml");

#[derive(Clone, Debug, CustomResource, Serialize, Deserialize)]
#[kube(group = "example.com", version = "v1", kind = "NodeRollout", status = "RolloutStatus", schema = "disabled")]
#[serde(rename_all = "camelCase")]
pub struct RolloutSpec {
    pub selector: String,
    pub budget: u32,
    pub failure_threshold: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RolloutStatus {
    pub reason: String,
    pub message: String,
    pub memory: Memory,
}
