//! Read the revision, observe, decide, commit on that revision, and only then dispatch.

use crate::node;
use crate::rollout::{NodeRollout, RolloutStatus};
use anyhow::{Context as _, Result, bail};
use futures::StreamExt;
use k8s_openapi::api::core::v1::Node;
use kube::api::{ListParams, PostParams};
use kube::runtime::controller::{Action, Controller};
use kube::runtime::reflector::ObjectRef;
use kube::runtime::watcher;
use kube::{Api, Client, ResourceExt};
use rollgate_core::rebaseline::{Effect, Rebaseline};
use rollgate_core::{Plugin, Setback, Timestamp};
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

const RETRY: Duration = Duration::from_secs(1);

/// Reconciles every rollout whenever it or a node changes, and when the policy asks to be called again.
pub async fn run(client: Client, plugin: Plugin<Rebaseline>) {
    let controller = Controller::new(Api::<NodeRollout>::all(client.clone()), watcher::Config::default());
    let rollouts = controller.store();
    let every_rollout = move |_| rollouts.state().into_iter().map(|rollout| ObjectRef::from_obj(&*rollout));
    let reconciler = |rollout: Arc<NodeRollout>, _| {
        let (client, plugin) = (client.clone(), plugin.clone());
        async move {
            match reconcile(&client, &plugin, &rollout, SystemTime::now().into()).await {
                Ok(action) => return Ok(action),
                // The fence at work: the next try reads the newer revision.
                Err(error) if is_conflict(&error) => {}
                Err(error) => eprintln!("{}: {error:#}", rollout.name_any()),
            }
            Ok::<_, std::convert::Infallible>(Action::requeue(RETRY))
        }
    };
    controller
        .watches(Api::<Node>::all(client.clone()), watcher::Config::default(), every_rollout)
        .shutdown_on_signal()
        .run(reconciler, |_, never, _| match *never {}, Arc::new(()))
        .for_each(async |result| drop(result.inspect_err(|error| eprintln!("{error}"))))
        .await;
}

/// `rollout` may be out of date, as a cache's copy can be. The commit then fails and nothing is dispatched.
pub async fn reconcile(
    client: &Client,
    plugin: &Plugin<Rebaseline>,
    rollout: &NodeRollout,
    now: Timestamp,
) -> Result<Action> {
    let (name, spec) = (rollout.name_any(), &rollout.spec);
    let mut memory = rollout.status.as_ref().map(|status| status.memory.clone()).unwrap_or_default();

    // Not from a cache: nodes seen before the last commit could be started and scored twice.
    let nodes = Api::<Node>::all(client.clone());
    let observed = nodes.list(&ListParams::default().labels(&spec.selector)).await.context("cannot list the nodes")?;
    let members = observed.iter().map(|node| node::member(node, &name)).collect::<Result<_, _>>()?;
    let mut snapshot = spec.snapshot(members, now);

    let plugin = plugin.clone();
    let (approved, memory) = tokio::task::spawn_blocking(move || {
        plugin.apply(&mut memory, &mut snapshot).map(|approved| (approved, memory))
    })
    .await??;

    // A replace carries the resourceVersion that was read. A merge patch would also keep nodes that have left.
    let decision = approved.decision();
    let status = RolloutStatus { reason: decision.reason.clone(), message: decision.message.clone(), memory };
    let next = NodeRollout { metadata: rollout.metadata.clone(), spec: spec.clone(), status: Some(status) };
    let rollouts = Api::<NodeRollout>::all(client.clone());
    rollouts.replace_status(&name, &PostParams::default(), &next).await.context("cannot store the status")?;
    if let Some(outcome) = decision.outcome {
        println!("{name}: batch over, {} succeeded and {} failed", outcome.succeeded, outcome.failed);
    }
    // No event marks the end of a soak or of a departure grace.
    let action = match decision.recheck_after_seconds {
        Some(seconds) => Action::requeue(Duration::from_secs(seconds.into())),
        None => Action::await_change(),
    };

    let observed = observed.iter().map(|node| (node::identity(node), node)).collect();
    let mut execution = approved.into_execution();
    let mut result = Ok(action);
    while let Some(effect) = execution.current() {
        let performed = perform(effect, &nodes, &observed, &name).await.map_err(Setback::Failed);
        execution.report(&performed);
        if let Err(Setback::Failed(error)) = performed {
            result = Err(error);
        }
    }
    result
}

async fn perform(effect: &Effect, nodes: &Api<Node>, observed: &HashMap<String, &Node>, rollout: &str) -> Result<()> {
    let Effect::Dispatch { nodes: identities } = effect else { bail!("`apply` leaves only dispatches") };
    for identity in identities {
        let node = observed.get(identity).context("the guard lets only members be dispatched")?;
        node::mark(nodes, node, rollout, node::REQUESTED).await.with_context(|| format!("cannot start {identity}"))?;
        println!("{rollout}: started {}", node.name_any());
    }
    Ok(())
}

pub fn is_conflict(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(kube::Error::Api(status)) if status.is_conflict())
}
