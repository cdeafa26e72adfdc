//! Revert-gate with the types of contract 1. New code uses [`v2::revert_gate`](crate::v2::revert_gate).

pub use current::v1::{Decision, Reply, Request, Snapshot, Verdict, Window};
pub use current::{
    Action, Answer, Claim, Drive, Mode, Next, Phase, ReplyTo, Scope, Settings, State, Status, TaskChange,
};

use rollgate_core::policy::Branch;
use rollgate_core::revert_gate::{self as current, RevertGate as Current};
use rollgate_core::{Invalid, Policy};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The policy. A subject is an apply. Nothing is remembered: the controller's storage is the truth.
#[derive(Clone, Copy, Debug)]
pub struct RevertGate;

/// One step of a round. [`v2::revert_gate::Effect`](current::Effect) describes each.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Effect {
    Store {
        state: State,
        tasks: Vec<State>,
        new_state: Option<State>,
        task_changes: Vec<TaskChange>,
        resolved: Vec<Verdict>,
    },
    Send {
        command: Action,
        reply_to: ReplyTo,
    },
    StandDown,
    Abort,
}

fn upgrade(snapshot: &Snapshot) -> current::Snapshot {
    let reply = |reply: Option<Reply>| reply.map(|reply| current::Reply::new(reply.answer, reply.age_seconds));
    let mut upgraded = current::Snapshot::new(snapshot.state, snapshot.drive);
    upgraded.tasks = snapshot.tasks.clone();
    upgraded.engine = snapshot.engine;
    upgraded.window =
        snapshot.window.map(|window| current::Window { age_seconds: window.age_seconds, reply: reply(window.reply) });
    upgraded.settings = snapshot.settings.clone();
    for request in &snapshot.requests {
        let mut upgraded_request = current::Request::new(request.action);
        upgraded_request.reply = reply(request.reply);
        upgraded.requests.push(upgraded_request);
    }
    upgraded
}

fn downgrade_verdicts(verdicts: Vec<current::Verdict>) -> Vec<Verdict> {
    let downgrade =
        |current::Verdict { action, status, took_effect, reason, .. }| Verdict { action, status, took_effect, reason };
    verdicts.into_iter().map(downgrade).collect()
}

fn downgrade(decision: current::Decision) -> Decision {
    let current::Decision { verdicts, new_state, command, next, reason, message, .. } = decision;
    Decision { verdicts: downgrade_verdicts(verdicts), new_state, command, next, reason, message }
}

fn downgrade_effect(effect: current::Effect) -> Effect {
    match effect {
        current::Effect::Store { state, tasks, new_state, task_changes, resolved } => {
            Effect::Store { state, tasks, new_state, task_changes, resolved: downgrade_verdicts(resolved) }
        }
        current::Effect::Send { command, reply_to } => Effect::Send { command, reply_to },
        current::Effect::StandDown => Effect::StandDown,
        current::Effect::Abort => Effect::Abort,
    }
}

fn upgrade_effect(effect: Effect) -> current::Effect {
    match effect {
        Effect::Store { state, tasks, new_state, task_changes, resolved } => {
            let resolved = resolved.into_iter().map(Into::into).collect();
            current::Effect::Store { state, tasks, new_state, task_changes, resolved }
        }
        Effect::Send { command, reply_to } => current::Effect::Send { command, reply_to },
        Effect::StandDown => current::Effect::StandDown,
        Effect::Abort => current::Effect::Abort,
    }
}

impl Policy for RevertGate {
    delegate_to_current!();

    type Memory = ();

    fn branch(effect: &Effect) -> Branch<'_, Effect> {
        Current::branch(&upgrade_effect(effect.clone())).convert("", downgrade_effect)
    }

    fn inner_reasons(decision: &Decision) -> impl Iterator<Item = &str> {
        decision.verdicts.iter().map(|verdict| verdict.reason.as_str())
    }

    fn elements(snapshot: &Snapshot) -> usize {
        snapshot.tasks.len() + snapshot.requests.len() + snapshot.settings.custom.len()
    }
}
