//! The controller against a real kube-apiserver and etcd.

mod fleet;

use anyhow::{Context, Result};
use fleet::{Fleet, ROLLOUT, spec};
use kube::api::{Patch, PatchParams, PostParams};
use kube::runtime::controller::Action;
use node_rollout::controller::{is_conflict, reconcile};
use node_rollout::node::{self, FAILED, RACK, REQUESTED, SUCCEEDED, ZONE};
use node_rollout::rollout::{RolloutSpec, RolloutStatus};
use rollgate_core::rebaseline::{Entry, Mark, Member, Memory, Outcome, Rebaseline, Status};
use rollgate_core::{Limits, Plugin, Sandbox, Timestamp};
use serde_json::{Value, json};
use std::process::Command;
use std::time::Duration;

const ZONE_BY_ZONE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../target/plugins/zone-by-zone.wasm");
const CONTROLLER: &str = env!("CARGO_BIN_EXE_node-rollout");

fn builtin() -> Result<Plugin<Rebaseline>> {
    Ok(Plugin::builtin(&Sandbox::new(Limits::default())?)?.without_deadline())
}

/// The time so many seconds into a test.
fn at(seconds: u64) -> Timestamp {
    Timestamp::from_seconds(1_800_000_000 + seconds)
}

impl Fleet {
    async fn reconcile(&self, plugin: &Plugin<Rebaseline>, now: Timestamp) -> Result<Action> {
        reconcile(&self.cluster.client, plugin, &self.rollouts.get(ROLLOUT).await?, now).await
    }

    async fn reason(&self) -> Result<String> {
        Ok(self.rollouts.get(ROLLOUT).await?.status.context("the rollout has no status")?.reason)
    }

    async fn edit_spec(&self, spec: Value) -> kube::Result<()> {
        self.rollouts.patch(ROLLOUT, &PatchParams::default(), &Patch::Merge(json!({"spec": spec}))).await.map(drop)
    }

    async fn edit_node(&self, name: &str, patch: Value) -> kube::Result<()> {
        self.nodes.patch(name, &PatchParams::default(), &Patch::Merge(patch)).await.map(drop)
    }

    /// Plays a package that leaves each node failed and cordoned, until the controller starts no more.
    async fn play_bad_package(&self, plugin: &Plugin<Rebaseline>) -> Result<()> {
        loop {
            self.reconcile(plugin, at(0)).await?;
            let started = self.with_status(Status::InProgress).await?;
            if started.is_empty() {
                return Ok(());
            }
            for name in started {
                self.edit_node(&name, json!({"spec": {"unschedulable": true}})).await?;
                self.finish(&name, FAILED).await?;
            }
        }
    }
}

#[tokio::test]
#[ignore = "needs etcd and kube-apiserver; run ./dev test"]
async fn a_bad_package_takes_one_node_of_ten() -> Result<()> {
    let never_stops = RolloutSpec { max_unavailable: Some(1), failure_threshold: 100, ..spec(3) };
    let fleet = Fleet::start(&["a", "b", "c", "d", "e", "f", "g", "h", "i", "j"], never_stops).await?;
    let plugin = builtin()?;
    fleet.play_bad_package(&plugin).await?;
    assert_eq!(fleet.with_status(Status::Erroring).await?, ["a"]);
    assert_eq!(fleet.reason().await?, "unavailable_limit");

    // A node that claims success counts too, while it is cordoned or not ready.
    node::mark(&fleet.nodes, &fleet.nodes.get("a").await?, ROLLOUT, SUCCEEDED).await?;
    fleet.reconcile(&plugin, at(0)).await?;
    assert_eq!(fleet.reason().await?, "unavailable_limit");
    let not_ready = Patch::Merge(json!({"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}}));
    fleet.nodes.patch_status("a", &PatchParams::default(), &not_ready).await?;
    fleet.edit_node("a", json!({"spec": {"unschedulable": false}})).await?;
    fleet.reconcile(&plugin, at(0)).await?;
    assert_eq!(fleet.reason().await?, "unavailable_limit");

    // Nothing but the limit has held it.
    fleet.edit_spec(json!({"maxUnavailable": 10})).await?;
    fleet.play_bad_package(&plugin).await?;
    assert_eq!(fleet.with_status(Status::Erroring).await?.len(), 9);
    Ok(())
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and target/plugins; run ./dev test"]
async fn a_plugin_sees_labels_and_ages_and_its_waits_become_requeues() -> Result<()> {
    let custom = [("soak_seconds".into(), "900".into())].into();
    let fleet =
        Fleet::start(&["a", "b", "c", "d"], RolloutSpec { departure_grace_seconds: 300, custom, ..spec(4) }).await?;
    for (name, zone, rack) in [("a", "east", "1"), ("b", "east", "1"), ("c", "east", "2"), ("d", "west", "3")] {
        fleet.edit_node(name, json!({"metadata": {"labels": {ZONE: zone, RACK: rack}}})).await?;
    }
    let plugin = Plugin::load(&Sandbox::new(Limits::default())?, &std::fs::read(ZONE_BY_ZONE)?)?.without_deadline();
    let requeue = |seconds| Action::requeue(Duration::from_secs(seconds));

    assert_eq!(fleet.reconcile(&plugin, at(0)).await?, Action::await_change());
    assert_eq!(fleet.with_status(Status::InProgress).await?, ["a", "c"]);
    fleet.reconcile(&plugin, at(1)).await?;

    // c is deleted while at work, and holds its batch open for the grace.
    fleet.finish("a", SUCCEEDED).await?;
    fleet.leave("c").await?;
    assert_eq!(fleet.reconcile(&plugin, at(100)).await?, requeue(300));
    assert_eq!(fleet.reason().await?, "batch_open");

    // The soak counts from when a was first seen complete.
    assert_eq!(fleet.reconcile(&plugin, at(400)).await?, requeue(600));
    assert_eq!(fleet.reason().await?, "soaking");
    fleet.reconcile(&plugin, at(1000)).await?;
    assert_eq!(fleet.with_status(Status::InProgress).await?, ["b"]);
    Ok(())
}

#[tokio::test]
#[ignore = "needs etcd and kube-apiserver; run ./dev test"]
async fn a_failure_is_counted_once_through_churn_and_crashes_and_stops_the_rollout() -> Result<()> {
    let fleet = Fleet::start(&["a", "b", "c", "d", "e", "f", "g"], spec(3)).await?;
    let controller = fleet.controller(CONTROLLER)?;
    for name in ["a", "b", "c"] {
        fleet.finish(name, SUCCEEDED).await?;
    }
    let failed = Entry { name: fleet.finish("d", FAILED).await?, mark: Mark::Failed };
    let before = fleet.stored("the failure", |stored| stored.state.batch.contains(&failed)).await?;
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
    let stopped = fleet.stored("the second batch to end", |stored| stored.state.batches > 1).await?;
    assert_eq!(stopped.last_outcome, Some(Outcome { succeeded: 1, failed: 1, passed: false }));
    assert!(stopped.state.stopped);

    // The new node shows when the restarted controller has decided again.
    drop(controller);
    fleet.join("i", None).await?;
    let _controller = fleet.controller(CONTROLLER)?;
    let after =
        fleet.stored("the new node", |stored| stored.state.baseline.members > stopped.state.baseline.members).await?;
    assert_eq!((after.state.batches, after.state.consecutive_failures, after.state.stopped), (2, 1, true));
    assert_eq!(after.last_outcome, stopped.last_outcome);
    assert_eq!(fleet.with_status(Status::Waiting).await?, ["g", "h", "i"]);

    // An operator goes on by raising the generation. Finished nodes are not done again.
    fleet.edit_spec(json!({"generation": 2})).await?;
    let lowered = fleet.edit_spec(json!({"generation": 1})).await.err().context("the generation was lowered")?;
    assert!(lowered.to_string().contains("it can only rise"), "{lowered}");
    for name in ["g", "h", "i"] {
        fleet.finish(name, SUCCEEDED).await?;
    }
    let done = fleet.stored("the last batch", |stored| stored.state.batches == 1).await?;
    assert_eq!(done.last_outcome, Some(Outcome { succeeded: 3, failed: 0, passed: true }));
    Ok(())
}

#[tokio::test]
#[ignore = "needs etcd and kube-apiserver; run ./dev test"]
async fn a_controller_that_is_behind_stores_and_starts_nothing() -> Result<()> {
    let (fleet, plugin) = (Fleet::start(&["a", "b"], spec(1)).await?, builtin()?);
    let client = &fleet.cluster.client;
    let (old_rollout, old_node) = (fleet.rollouts.get(ROLLOUT).await?, fleet.nodes.get("a").await?);
    reconcile(client, &plugin, &old_rollout, at(0)).await?;
    fleet.finish("a", FAILED).await?;

    // Without the memory of the open batch, it takes a for an old failure and wants to start b.
    let error = reconcile(client, &plugin, &old_rollout, at(0)).await.err().context("a stale revision was stored")?;
    assert!(is_conflict(&error), "{error:#}");
    let late = node::mark(&fleet.nodes, &old_node, ROLLOUT, REQUESTED).await;
    assert!(is_conflict(&late.err().context("a late request overwrote a result")?.into()));

    fleet.reconcile(&plugin, at(0)).await?;
    assert!(fleet.stored("the batch to end", |stored| stored.state.batches == 1).await?.state.stopped);
    assert_eq!(fleet.with_status(Status::Waiting).await?, ["b"]);
    Ok(())
}

/// Finds the README's figure. `--nocapture` shows it.
#[tokio::test]
#[ignore = "needs etcd and kube-apiserver; run ./dev test"]
async fn one_object_holds_the_memory_of_a_bounded_fleet() -> Result<()> {
    let (fleet, plugin) = (Fleet::start(&[], spec(1)).await?, builtin()?);
    let (mut fits, mut too_many) = (0, 25_600);
    let mut refusal = None;
    while too_many - fits > 100 {
        let size = (fits + too_many) / 2;
        // A name of 40 characters and a UID of 36, with the last tenth of the fleet in the open batch.
        // No two nodes entered their status in the same second, which is the most that there is to remember.
        let status = |i| if i < size - size / 10 { Status::Complete } else { Status::InProgress };
        let members = (0..size).map(|i| {
            let mut member = Member::new(format!("{i:040}/{i:036}"), status(i));
            member.age_seconds = Some(i);
            member
        });
        let mut memory = Memory::default();
        let approved = plugin.apply(&mut memory, &mut spec(size / 10).snapshot(members.collect(), at(0)))?;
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
    assert!((13_000..14_000).contains(&fits), "{fits} nodes fit; update the README");
    Ok(())
}

#[test]
fn without_a_kubeconfig_argument_the_controller_looks_for_no_cluster() -> Result<()> {
    let output = Command::new(CONTROLLER).env_clear().output()?;
    assert!(!output.status.success());
    assert!(String::from_utf8(output.stderr)?.contains("usage: node-rollout KUBECONFIG"));
    Ok(())
}
