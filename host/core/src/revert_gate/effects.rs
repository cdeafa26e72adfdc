//! Store, then send, then leave if need be.

use super::types::{Action, Decision, Mode, Next, Snapshot, State, Status, Verdict};
use crate::policy::{Branch, OnSetback};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One step of a round. The drive goes on unless one of them is `stand_down` or `abort`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Effect {
    /// One transaction, conditional on the lease and on the rows read. If it fails, the whole
    /// decision is dropped and the drive goes on; only a proven loss of the lease ends it.
    /// It precedes every `send`, to check those conditions, even with nothing to write.
    Store {
        /// The stored state that was read.
        state: State,
        /// The tasks' stored states that were read.
        tasks: Vec<State>,
        /// Null keeps the stored state.
        new_state: Option<State>,
        /// The tasks that follow the new state.
        task_changes: Vec<TaskChange>,
        /// The requests that are no longer pending.
        resolved: Vec<Verdict>,
    },
    /// Tell the engine, and keep its answer for later snapshots. An error or a timeout is kept as `unanswered`.
    Send {
        /// What to tell it.
        command: Action,
        /// Where to keep its answer.
        reply_to: ReplyTo,
    },
    /// The work is at rest: release the lease.
    StandDown,
    /// Exit with an error, and leave the apply claimable.
    Abort,
}

/// A task that follows the apply's new state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct TaskChange {
    /// Into the snapshot's `tasks`.
    pub index: usize,
    /// Its new state.
    pub to: State,
    /// Store the task's checkpoint with it, read now that the engine has halted.
    pub checkpoint: bool,
}

/// Whose `reply` an answer becomes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ReplyTo {
    /// The request of the command's action.
    Request,
    /// The window, whose running out sent the command.
    Window,
}

pub fn of(snapshot: &Snapshot, decision: &Decision) -> Vec<Effect> {
    let new_state = decision.new_state.filter(|new| *new != snapshot.state);
    let resolved: Vec<_> =
        decision.verdicts.iter().filter(|verdict| verdict.status != Status::Pending).cloned().collect();
    let mut effects = Vec::new();
    if new_state.is_some() || !resolved.is_empty() || decision.command.is_some() {
        let task_changes = snapshot.tasks.iter().enumerate().filter_map(|(index, &task)| {
            let to = follow(task, new_state?, snapshot.drive.mode).filter(|to| *to != task)?;
            Some(TaskChange { index, to, checkpoint: to == State::Stopped })
        });
        let (state, tasks) = (snapshot.state, snapshot.tasks.clone());
        effects.push(Effect::Store { state, tasks, new_state, task_changes: task_changes.collect(), resolved });
    }
    if let Some(command) = decision.command {
        let reply_to = if snapshot.request(command).is_some() { ReplyTo::Request } else { ReplyTo::Window };
        effects.push(Effect::Send { command, reply_to });
    }
    match decision.next {
        Next::KeepDriving => {}
        Next::StandDown => effects.push(Effect::StandDown),
        Next::Abort => effects.push(Effect::Abort),
    }
    effects
}

fn follow(task: State, new_state: State, mode: Mode) -> Option<State> {
    match new_state {
        _ if task.is_final() => None,
        State::Failed if matches!(task, State::Pending | State::WaitingForDeploy) => Some(State::Cancelled),
        State::Resuming => (task == State::Stopped).then_some(State::Pending),
        // It was not cut over, and must keep the apply from completing.
        State::RevertWindow | State::Reverting if task == State::FailedRetryable => None,
        State::RevertWindow | State::Reverting if mode == Mode::Sequential && task == State::Pending => None,
        State::RevertWindow | State::Reverting | State::Stopped => Some(new_state),
        _ => new_state.is_final().then_some(new_state),
    }
}

pub fn branch(effect: &Effect) -> Branch<'_, Effect> {
    let if_fenced = Some(Effect::Abort);
    match effect {
        Effect::Store { .. } => Branch { if_fenced, ..Branch::default() },
        Effect::Send { .. } => Branch { on_setback: OnSetback::GoOn, if_fenced, ..Branch::default() },
        Effect::StandDown | Effect::Abort => Branch::default(),
    }
}
