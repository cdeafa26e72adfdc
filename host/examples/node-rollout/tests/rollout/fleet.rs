//! A local cluster with one rollout, whose machines and agents the caller plays.

use anyhow::Result;
use k8s_openapi::api::core::v1::Node;
use kube::api::{DeleteParams, ListParams, PostParams};
use kube::{Api, ResourceExt};
use local_cluster::{Cluster, Process, eventually};
use node_rollout::node;
use node_rollout::rollout::{CRD, NodeRollout, RolloutSpec};
use rollgate_core::DEFAULT_COMPARTMENT;
use rollgate_core::rebaseline::{Compartment, Status};
use serde_json::json;
use std::ffi::OsStr;
use std::process::Command;

pub const ROLLOUT: &str = "kernel-update";

/// A rollout that stops at its first failed batch, and waits for no node that has left.
pub fn spec(budget: u32) -> RolloutSpec {
    RolloutSpec {
        selector: "pool=workers".into(),
        budget,
        max_unavailable: None,
        failure_threshold: 1,
        departure_grace_seconds: 0,
        generation: 1,
        custom: Default::default(),
    }
}

pub struct Fleet {
    pub cluster: Cluster,
    pub nodes: Api<Node>,
    pub rollouts: Api<NodeRollout>,
}

impl Fleet {
    pub async fn start(nodes: &[&str], spec: RolloutSpec) -> Result<Self> {
        let cluster = Cluster::start().await?;
        cluster.apply(CRD).await?;
        let fleet =
            Self { nodes: Api::all(cluster.client.clone()), rollouts: Api::all(cluster.client.clone()), cluster };
        for name in nodes {
            fleet.join(name, None).await?;
        }
        fleet.cluster.apply(&serde_json::to_string(&NodeRollout::new(ROLLOUT, spec))?).await?;
        Ok(fleet)
    }

    pub fn controller(&self, program: impl AsRef<OsStr>) -> Result<Process> {
        Process::spawn(Command::new(program).arg(self.cluster.kubeconfig()))
    }

    /// A node may arrive with a result, as one does whose image already has the change.
    pub async fn join(&self, name: &str, result: Option<&str>) -> Result<()> {
        let annotations = result.map(|word| json!({node::key(ROLLOUT): word}));
        let node = json!({"metadata": {"name": name, "labels": {"pool": "workers"}, "annotations": annotations}});
        self.nodes.create(&PostParams::default(), &serde_json::from_value(node)?).await?;
        Ok(())
    }

    pub async fn leave(&self, name: &str) -> Result<()> {
        self.nodes.delete(name, &DeleteParams::default()).await?;
        Ok(())
    }

    /// Waits until the node is asked to change, reports the result, and returns the node's identity.
    pub async fn finish(&self, name: &str, result: &str) -> Result<String> {
        let asked = async || Ok(self.with_status(Status::InProgress).await?.contains(&name.into()).then_some(()));
        eventually(&format!("{name} to be started"), asked).await?;
        let node = self.nodes.get(name).await?;
        node::mark(&self.nodes, &node, ROLLOUT, result).await?;
        Ok(node::identity(&node))
    }

    pub async fn with_status(&self, status: Status) -> Result<Vec<String>> {
        let nodes = self.nodes.list(&ListParams::default()).await?;
        Ok(nodes.iter().filter(|node| node::status(node, ROLLOUT) == status).map(Node::name_any).collect())
    }

    /// Waits until the rollout's status holds what `wanted` describes.
    pub async fn stored(&self, what: &str, wanted: impl Fn(&Compartment) -> bool) -> Result<Compartment> {
        eventually(what, async || {
            let status = self.rollouts.get(ROLLOUT).await?.status;
            Ok(status.and_then(|mut status| status.memory.compartments.remove(DEFAULT_COMPARTMENT)).filter(&wanted))
        })
        .await
    }
}
