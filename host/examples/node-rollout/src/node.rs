//! How the controller and a node's agent talk: one annotation on the Node for each rollout.

use k8s_openapi::api::core::v1::Node;
use kube::api::{Patch, PatchParams};
use kube::{Api, ResourceExt};
use rollgate_core::rebaseline::{Member, Status};
use rollgate_core::{Invalid, Labels};
use serde_json::json;

/// The controller writes this, and the agent replaces it with one of the other two.
pub const REQUESTED: &str = "requested";
pub const SUCCEEDED: &str = "succeeded";
pub const FAILED: &str = "failed";

pub const ZONE: &str = "topology.kubernetes.io/zone";
pub const RACK: &str = "example.com/rack";

/// A replacement machine often takes over a Node's name, but never its UID, so it inherits no result.
pub fn identity(node: &Node) -> String {
    format!("{}/{}", node.name_any(), node.uid().unwrap_or_default())
}

pub fn member(node: &Node, rollout: &str) -> Result<Member, Invalid> {
    let mut member = Member::new(identity(node), status(node, rollout));
    // Otherwise the default holds: a node is unavailable while it is at work, and once it has failed.
    member.unavailable = is_out_of_service(node).then_some(true);
    // Only what a plugin needs. A label that differs on every node, such as its host name, makes each call dearer.
    let labels = [("zone", ZONE), ("rack", RACK)].into_iter();
    member.labels = Labels::new(labels.filter_map(|(name, key)| Some((name, node.labels().get(key)?))))?;
    Ok(member)
}

pub fn status(node: &Node, rollout: &str) -> Status {
    match node.annotations().get(&key(rollout)).map(String::as_str) {
        None if is_out_of_service(node) => Status::Blocked,
        None => Status::Waiting,
        Some(REQUESTED) => Status::InProgress,
        Some(SUCCEEDED) => Status::Complete,
        // A word that we do not know must not pass for progress.
        Some(_) => Status::Erroring,
    }
}

/// Whether it is cordoned, or reported as not ready.
fn is_out_of_service(node: &Node) -> bool {
    let is_cordoned = node.spec.as_ref().and_then(|spec| spec.unschedulable) == Some(true);
    let mut conditions = node.status.iter().flat_map(|status| status.conditions.iter().flatten());
    is_cordoned || conditions.any(|condition| condition.type_ == "Ready" && condition.status != "True")
}

/// Fails if the node has changed since it was read, so a late request cannot overwrite a result.
pub async fn mark(nodes: &Api<Node>, node: &Node, rollout: &str, word: &str) -> kube::Result<()> {
    let patch = json!({"metadata": {"resourceVersion": node.resource_version(), "annotations": {key(rollout): word}}});
    nodes.patch(&node.name_any(), &PatchParams::default(), &Patch::Merge(patch)).await.map(drop)
}

pub fn key(rollout: &str) -> String {
    format!("rollouts.example.com/{rollout}")
}
