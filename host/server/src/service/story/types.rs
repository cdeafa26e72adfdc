//! A story, as `show` prints it and its route gives it. Times are in RFC 3339.

use crate::service::lifecycle::Listed;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::fmt;

/// Where one subject stands, and how it came there.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Story {
    /// As in the list of subjects.
    #[serde(flatten)]
    pub subject: Listed,
    /// What holds the subject up. Empty if nothing does.
    pub problems: Vec<Problem>,
    /// The time of the last decision that the journal has.
    pub last_call: Option<String>,
    /// The plugin that made that decision.
    pub plugin: Option<Plugin>,
    /// Those that the last call named, and those that are stopped.
    pub compartments: Vec<Compartment>,
    /// The members, instances or requests of those compartments.
    pub nodes: Vec<Node>,
    /// Oldest first.
    pub history: Vec<Event>,
    /// Whether the journal has earlier turning points, which were left out.
    pub history_is_cut: bool,
}

/// One thing that holds a subject up.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    /// Null if the subject has no compartments, or the problem is the whole subject's.
    pub compartment: Option<String>,
    /// What is wrong.
    pub cause: String,
    /// The nodes, instances or requests at fault.
    pub nodes: Vec<String>,
    /// What to do.
    pub remedy: String,
    /// The part of the remedy that Rollgate can carry out.
    pub action: Option<Action>,
    /// The action as a line of shell. Only `show` gives it, since it knows how the subject was reached.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
}

/// What an operator can have Rollgate do about a problem.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Action {
    /// Reset the problem's compartment.
    Reset,
    /// Roll the policy's plugin back.
    Rollback {
        /// The digest of the plugin that fails.
        from: String,
    },
    /// Roll the team's rules back.
    RollbackRules {
        /// The digest of the rules that fault.
        from: String,
    },
}

/// A plugin that decided.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Plugin {
    /// Of its bytes.
    pub digest: String,
    /// Where it came from, or `built-in`.
    pub name: String,
}

impl fmt::Display for Plugin {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} ({:.19})", self.name, self.digest)
    }
}

/// How one compartment stands. A subject without compartments has one with no name.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Compartment {
    /// As the controller gave it.
    pub name: Option<String>,
    /// The time of its latest snapshot in the journal, which its nodes are from.
    pub seen_at: String,
    /// How far it has come.
    pub summary: String,
    /// Only a rollout has them.
    pub counts: Option<Counts>,
}

/// The members of a rollout's compartment.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Counts {
    /// All of them.
    pub members: u64,
    /// Those that are `complete`.
    pub complete: u64,
    /// Those that are `erroring`.
    pub failed: u64,
    /// The unfinished nodes of the open batch.
    pub at_work: u64,
}

/// A rollout's node, a pool's instance, or a request to a schema change.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Node {
    /// A request's name is its action.
    pub name: String,
    /// Null if the subject has no compartments.
    pub compartment: Option<String>,
    /// An instance's is its phase.
    pub status: String,
    /// When it came into that status.
    pub since: Option<String>,
    /// What it waits for, or what became of it.
    pub why: String,
}

/// One thing that happened to a subject.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Event {
    /// When.
    pub at: String,
    /// The id of its entry in the journal, for `log --export`.
    pub entry: u64,
    /// Null if the subject has no compartments, or the event is the whole subject's.
    pub compartment: Option<String>,
    /// What sort of thing it was.
    pub kind: EventKind,
    /// What happened.
    pub text: String,
    /// The nodes that a batch started or that failed in it, or the instances or requests that were acted on.
    pub nodes: Vec<String>,
    /// The compartment afterwards. Only a rollout has them.
    pub counts: Option<Counts>,
}

/// The sorts of [`Event`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EventKind {
    /// A batch started.
    Started,
    /// A batch passed.
    Passed,
    /// A batch, an instance or a request failed.
    Failed,
    /// The subject stopped.
    Stopped,
    /// The subject got stuck.
    Stuck,
    /// Any other decision that brought something new.
    Decision,
    /// A call got no decision.
    Error,
    /// Another plugin took over.
    Plugin,
    /// A reset, an import or a deletion.
    Operator,
}

impl EventKind {
    /// Whether such an event is bad news.
    pub fn is_bad(self) -> bool {
        matches!(self, Self::Failed | Self::Stopped | Self::Stuck | Self::Error)
    }
}
