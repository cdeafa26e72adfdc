//! How the controller and a node's agent talk: one annotation on the Node for each rollout.

use k8s_openapi::api::core::v1::Node;
use kube::api::{Patch, PatchParams};
use kube::{Api, ResourceExt};
use rollgate::rebaseline::{Member, Status};
use serde_json::json;

/// The controller writes this, and the agent replaces it with one of the other two.
pub const REQUESTED: &str = "requested";
pub const SUCCEEDED: &str = "succeeded";
pub const FAILED: &str = "failed";

/// A replacement machine often takes over a Node's name, but never its UID, so it inherits no result.
pub fn identity(node: &Node) -> String {
    format!("{}/{}", node.name_any(), node.uid().unwrap_or_default())
}

pub fn member(node: &Node, rollout: &str) -> Member {
    let cordoned = node.spec.as_ref().and_then(|spec| spec.unschedulable) == Some(true);
    let status = match node.annotations().get(&key(rollout)).map(String::as_str) {
        None if cordoned => Status::Blocked,
        None => Status::Waiting,
        Some(REQUESTED) => Status::InProgress,
        Some(SUCCEEDED) => Status::Complete,
        // A word that we do not know must not pass for progress.
        Some(_) => Status::Erroring,
    };
    Member::new(identity(node), status)
}

/// Fails if the node has changed since it was read, so a late request cannot overwrite a result.
pub async fn mark(nodes: &Api<Node>, node: &Node, rollout: &str, word: &str) -> kube::Result<()> {
    let patch = json!({"metadata": {"resourceVersion": node.resource_version(), "annotations": {key(rollout): word}}});
    nodes.patch(&node.name_any(), &PatchParams::default(), &Patch::Merge(patch)).await.map(drop)
}

pub fn key(rollout: &str) -> String {
    format!("rollouts.example.com/{rollout}")
}
