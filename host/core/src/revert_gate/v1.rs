//! Contract 1: wit/revert-gate.wit. The `rollgate` crate also presents its records as Rust types.

#![allow(missing_docs, reason = "the WIT describes each field")]

mod corrections;

use super::types::{self as current, Action, Answer, Drive, Next, Phase, Settings, State, Status};
use crate::contract::{Ask, ContractInfo, Correction, Earlier};

pub const INTERFACE: &str = "rollgate:policy/revert-gate@1.0.0";

wit_records! {
    /// The engine's latest answer to a command from this drive.
    #[derive(Copy)]
    pub struct Reply {
        pub answer: Answer,
        #[component(name = "age-seconds")]
        pub age_seconds: u32,
    }

    /// A durable request that is still pending.
    #[derive(Copy)]
    pub struct Request {
        pub action: Action,
        /// None until this drive sends the command for this request.
        pub reply: Option<Reply>,
    }

    #[derive(Copy)]
    pub struct Window {
        /// Time since the revert window opened.
        #[component(name = "age-seconds")]
        pub age_seconds: u32,
        /// The answer to the skip-revert sent because the window ran out.
        pub reply: Option<Reply>,
    }

    pub struct Snapshot {
        /// The stored state of the apply, or of its operation for an operation-only drive.
        pub state: State,
        pub tasks: Vec<State>,
        pub drive: Drive,
        /// Polled after the last command returned. None when the poll failed.
        pub engine: Option<Phase>,
        /// None until the window opens, or when its age is unknown.
        pub window: Option<Window>,
        /// Oldest first, at most one of each action.
        pub requests: Vec<Request>,
        pub settings: Settings,
    }

    /// The answer to one request. It says nothing of whether the drive goes on.
    pub struct Verdict {
        pub action: Action,
        pub status: Status,
        /// Whether what the request asks for now holds.
        #[component(name = "took-effect")]
        pub took_effect: bool,
        pub reason: String,
    }

    pub struct Decision {
        /// One for each request, in the snapshot's order.
        pub verdicts: Vec<Verdict>,
        /// None keeps the stored state.
        #[component(name = "new-state")]
        pub new_state: Option<State>,
        /// Sent only after the verdicts and the new state are stored.
        pub command: Option<Action>,
        pub next: Next,
        pub reason: String,
        pub message: String,
    }
}

pub(super) struct Version1;

impl Earlier<current::Snapshot, current::Decision> for Version1 {
    const INFO: ContractInfo = ContractInfo {
        interface: INTERFACE,
        enforced_by_host: &[],
        not_honoured: &["labels", "now", "age_seconds", "message"],
    };

    type Snapshot<'a> = Snapshot;
    type Decision = Decision;

    fn lower(snapshot: &current::Snapshot) -> Snapshot {
        let reply = |reply: &Option<current::Reply>| {
            reply.as_ref().map(|reply| Reply { answer: reply.answer, age_seconds: reply.age_seconds })
        };
        let request = |request: &current::Request| Request { action: request.action, reply: reply(&request.reply) };
        let window = |window: &current::Window| Window { age_seconds: window.age_seconds, reply: reply(&window.reply) };
        Snapshot {
            state: snapshot.state,
            tasks: snapshot.tasks.clone(),
            drive: snapshot.drive,
            engine: snapshot.engine,
            window: snapshot.window.as_ref().map(window),
            requests: snapshot.requests.iter().map(request).collect(),
            settings: snapshot.settings.clone(),
        }
    }

    fn lift(decision: Decision, _: &current::Snapshot) -> current::Decision {
        decision.into()
    }

    fn correct(
        snapshot: &current::Snapshot,
        decision: &mut current::Decision,
        ask: Ask<current::Snapshot, current::Decision>,
    ) -> Vec<Correction> {
        corrections::correct(snapshot, decision, ask)
    }
}

impl From<Verdict> for current::Verdict {
    fn from(Verdict { action, status, took_effect, reason }: Verdict) -> Self {
        Self::new(action, status, took_effect, reason)
    }
}

impl From<Decision> for current::Decision {
    fn from(Decision { verdicts, new_state, command, next, reason, message }: Decision) -> Self {
        let verdicts = verdicts.into_iter().map(Into::into).collect();
        Self { verdicts, new_state, command, next, reason, message, recheck_after_seconds: None }
    }
}
