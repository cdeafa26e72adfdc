//! Starts a local cluster and the controller, and plays the nodes through a rollout that must stop.

#[path = "../tests/rollout/fleet.rs"]
mod fleet;

use anyhow::{Context, Result};
use fleet::{Fleet, ROLLOUT, spec};
use node_rollout::node::{FAILED, SUCCEEDED};
use rollgate_core::rebaseline::{Mark, Status};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let program = std::env::args_os().nth(1).context("usage: node-rollout-demo PATH-TO-NODE-ROLLOUT")?;
    println!("# Starting etcd and kube-apiserver on loopback, with six nodes and a budget of two.");
    let fleet = Fleet::start(&["node-1", "node-2", "node-3", "node-4", "node-5", "node-6"], spec(2)).await?;
    let controller = fleet.controller(&program)?;

    fleet.finish("node-1", SUCCEEDED).await?;
    fleet.finish("node-2", SUCCEEDED).await?;
    fleet.finish("node-3", FAILED).await?;
    fleet.stored("the failure", |stored| stored.state.batch.iter().any(|entry| entry.mark == Mark::Failed)).await?;

    println!("# node-3 has failed. The controller is killed.");
    drop(controller);
    println!("# node-3 is deleted, and a new machine that already has the change joins under its name.");
    fleet.leave("node-3").await?;
    fleet.join("node-3", Some(SUCCEEDED)).await?;
    println!("# No node shows a failure now. The controller restarts, and node-4 succeeds.");
    let _controller = fleet.controller(&program)?;
    fleet.finish("node-4", SUCCEEDED).await?;

    fleet.stored("the rollout to stop", |stored| stored.state.stopped).await?;
    let status = fleet.rollouts.get(ROLLOUT).await?.status.context("the rollout has no status")?;
    println!("# Status: {}. {}", status.reason, status.message);
    println!("# Never started: {}", fleet.with_status(Status::Waiting).await?.join(", "));
    Ok(())
}
