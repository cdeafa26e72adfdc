//! The controller against a real kube-apiserver and etcd.

mod fleet;

use anyhow::{Context, Result};
use fleet::{Fleet, ROLLOUT};
use kube::api::{DeleteParams, PostParams};
use node_rollout::controller::{is_conflict, reconcile};
use node_rollout::node::{self, FAILED, REQUESTED, SUCCEEDED};
use node_rollout::rollout::{NodeRollout, RolloutStatus};
use rollgate::rebaseline::{Budget, Entry, Mark, Member, Memory, Outcome, Rebaseline, Snapshot, Status};
use rollgate::{Limits, Plugin, Sandbox};
use std::process::Command;

const CONTROLLER: &str = env!("CARGO_BIN_EXE_node-rollout");

fn builtin() -> Result<Plugin<Rebaseline>> {
    Ok(Plugin::builtin(&Sandbox::new(Limits::default())?)?.without_deadline())
}

#[tokio::test]
#[ignore = "needs etcd and kube-apiserver; run ./dev test"]
async fn a_failure_is_counted_once_through_churn_and_crashes_and_stops_the_rollout() -> Result<()> {
    let fleet = Fleet::start(&["a", "b", "c", "d", "e", "f", "g"], 3).await?;
    let controller = fleet.controller(CONTROLLER)?;
    for name in ["a", "b", "c"] {
        fleet.finish(name, SUCCEEDED).await?;
    }
    let failed = Entry { name: fleet.finish("d", FAILED).await?, mark: Mark::Failed };
    let before = fleet.stored("the failure", |it| it.state.batch.contains(&failed)).await?;
    assert_eq!(before.last_outcome, Some(Outcome { succeeded: 3, failed: 0, passed: true }));

    // With the controller dead, a machine that already has the change takes the failed node's name.
    // Told apart by name, d would seem to have recovered; by counts, nothing would have failed.
    drop(controller);
    fleet.leave("d").await?;
    fleet.join("d", Some(SUCCEEDED)).await?;
    fleet.leave("e").await?;
    fleet.join("h", None).await?;
    let controller = fleet.controller(CONTROLLER)?;
    fleet.finish("f", SUCCEEDED).await?;
    let stopped = fleet.stored("the second batch to end", |it| it.state.batches > 1).await?;
    assert_eq!(stopped.last_outcome, Some(Outcome { succeeded: 1, failed: 1, passed: false }));
    assert!(stopped.state.stopped);

    // The new node shows when the restarted controller has decided again.
    drop(controller);
    fleet.join("i", None).await?;
    let _controller = fleet.controller(CONTROLLER)?;
    let after = fleet.stored("the new node", |it| it.state.baseline.members > stopped.state.baseline.members).await?;
    assert_eq!((after.state.batches, after.state.consecutive_failures, after.state.stopped), (2, 1, true));
    assert_eq!(after.last_outcome, stopped.last_outcome);
    assert_eq!(fleet.with_status(Status::Waiting).await?, ["g", "h", "i"]);

    // An operator goes on by making the rollout anew. Finished nodes are not done again.
    let spec = fleet.rollouts.get(ROLLOUT).await?.spec;
    fleet.rollouts.delete(ROLLOUT, &DeleteParams::default()).await?;
    fleet.rollouts.create(&PostParams::default(), &NodeRollout::new(ROLLOUT, spec)).await?;
    for name in ["g", "h", "i"] {
        fleet.finish(name, SUCCEEDED).await?;
    }
    let done = fleet.stored("the last batch", |it| it.state.batches == 1).await?;
    assert_eq!(done.last_outcome, Some(Outcome { succeeded: 3, failed: 0, passed: true }));
    Ok(())
}

#[tokio::test]
#[ignore = "needs etcd and kube-apiserver; run ./dev test"]
async fn a_controller_that_is_behind_stores_and_starts_nothing() -> Result<()> {
    let (fleet, plugin) = (Fleet::start(&["a", "b"], 1).await?, builtin()?);
    let client = &fleet.cluster.client;
    let (old_rollout, old_node) = (fleet.rollouts.get(ROLLOUT).await?, fleet.nodes.get("a").await?);
    reconcile(client, &plugin, &old_rollout).await?;
    fleet.finish("a", FAILED).await?;

    // Without the memory of the open batch, it takes a for an old failure and wants to start b.
    let error = reconcile(client, &plugin, &old_rollout).await.err().context("a stale revision was stored")?;
    assert!(is_conflict(&error), "{error:#}");
    let late = node::mark(&fleet.nodes, &old_node, ROLLOUT, REQUESTED).await;
    assert!(is_conflict(&late.err().context("a late request overwrote a result")?.into()));

    reconcile(client, &plugin, &fleet.rollouts.get(ROLLOUT).await?).await?;
    assert!(fleet.stored("the batch to end", |it| it.state.batches == 1).await?.state.stopped);
    assert_eq!(fleet.with_status(Status::Waiting).await?, ["b"]);
    Ok(())
}

/// Finds the README's figure. `--nocapture` shows it.
#[tokio::test]
#[ignore = "needs etcd and kube-apiserver; run ./dev test"]
async fn one_object_holds_the_memory_of_a_bounded_fleet() -> Result<()> {
    let (fleet, plugin) = (Fleet::start(&[], 1).await?, builtin()?);
    let (mut fits, mut too_many) = (0, 25_600);
    let mut refusal = None;
    while too_many - fits > 100 {
        let size = (fits + too_many) / 2;
        // A name of 40 characters and a UID of 36, with the last tenth of the fleet in the open batch.
        let status = |i| if i < size - size / 10 { Status::Complete } else { Status::InProgress };
        let members = (0..size).map(|i| Member::new(format!("{i:040}/{i:036}"), status(i))).collect();
        let mut memory = Memory::default();
        let approved = plugin.apply(&mut memory, &mut Snapshot::new(members, Budget::Percent(10)))?;
        let (reason, message) = (approved.decision().reason.clone(), approved.decision().message.clone());

        let mut rollout = fleet.rollouts.get(ROLLOUT).await?;
        rollout.status = Some(RolloutStatus { reason, message, memory });
        match fleet.rollouts.replace_status(ROLLOUT, &PostParams::default(), &rollout).await {
            Ok(_) => fits = size,
            Err(error) => (too_many, refusal) = (size, Some(error.to_string())),
        }
    }
    let refusal = refusal.context("every size fits")?;
    println!("{fits} nodes fit and {too_many} do not: {refusal}");
    assert!(refusal.contains("large"), "{refusal}");
    assert!((15_000..16_000).contains(&fits), "{fits} nodes fit; update the README");
    Ok(())
}

#[test]
fn without_a_kubeconfig_argument_the_controller_looks_for_no_cluster() -> Result<()> {
    let output = Command::new(CONTROLLER).env_clear().output()?;
    assert!(!output.status.success());
    assert!(String::from_utf8(output.stderr)?.contains("usage: node-rollout KUBECONFIG"));
    Ok(())
}
