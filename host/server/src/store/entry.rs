//! One entry of the journal.

use super::now;
use bytes::Bytes;
use serde::Deserialize;
use serde_json::{Map, Value};
use std::borrow::Cow;

/// What an entry is the record of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EntryKind {
    /// A decision that was committed.
    Apply,
    /// A decision that the controller keeps itself.
    Decide,
    /// A call that the plugin failed.
    Error,
    /// The shadow decided otherwise, or failed.
    Disagreement,
    /// A subject's stops and counters were cleared.
    Reset,
    /// A subject was created with a memory from elsewhere.
    Import,
    /// A subject, or one of its compartments, was deleted.
    Forget,
    /// A plugin became active.
    Swap,
    /// A plugin became the shadow.
    Shadow,
    /// The shadow became active.
    Promote,
    /// An operator returned to an earlier plugin.
    Rollback,
    /// A plugin on probation kept failing, and its predecessor returned.
    AutoRollback,
    /// The shadow was taken away.
    DropShadow,
    /// Another build of Rollgate brought another built-in plugin.
    Upgrade,
}

/// The parts of the journal. Each has room of its own, so that a flood in one erases nothing in another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Section {
    /// Routine calls. The oldest go first.
    Calls,
    /// Turning points, which are kept by subject.
    Turns,
    /// Changes of plugin.
    Changes,
}

impl Section {
    pub fn name(self) -> &'static str {
        match self {
            Self::Calls => "calls",
            Self::Turns => "turns",
            Self::Changes => "changes",
        }
    }
}

impl std::str::FromStr for EntryKind {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let kind = Self::ALL.iter().copied().find(|kind| kind.name() == name);
        kind.ok_or_else(|| format!("no kind of entry is {name:.40?}"))
    }
}

impl EntryKind {
    /// Every kind.
    pub const ALL: &[Self] = &[
        Self::Apply,
        Self::Decide,
        Self::Error,
        Self::Disagreement,
        Self::Reset,
        Self::Import,
        Self::Forget,
        Self::Swap,
        Self::Shadow,
        Self::Promote,
        Self::Rollback,
        Self::AutoRollback,
        Self::DropShadow,
        Self::Upgrade,
    ];

    /// As stored and printed.
    pub fn name(self) -> &'static str {
        match self {
            Self::Apply => "apply",
            Self::Decide => "decide",
            Self::Error => "error",
            Self::Disagreement => "disagreement",
            Self::Reset => "reset",
            Self::Import => "import",
            Self::Forget => "forget",
            Self::Swap => "swap",
            Self::Shadow => "shadow",
            Self::Promote => "promote",
            Self::Rollback => "rollback",
            Self::AutoRollback => "auto_rollback",
            Self::DropShadow => "drop_shadow",
            Self::Upgrade => "upgrade",
        }
    }

    /// Whether the entry is what the active plugin made of a live snapshot.
    pub fn is_call(self) -> bool {
        matches!(self, Self::Apply | Self::Decide | Self::Error)
    }

    /// Whether entries of this kind may be mere routine.
    fn can_be_routine(self) -> bool {
        self.is_call() || self == Self::Disagreement
    }
}

/// What does not apply to an entry is empty or 0.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// 0 until it is stored.
    pub id: u64,
    /// Milliseconds since the Unix epoch.
    pub at: u64,
    /// What happened.
    pub kind: EntryKind,
    /// The policy's name.
    pub policy: Cow<'static, str>,
    /// The subject's name.
    pub subject: String,
    /// The subject's revision afterwards.
    pub revision: u64,
    /// The plugin's digest.
    pub plugin: String,
    /// Whether the entry is kept for long. Routine calls are not.
    pub is_turning_point: bool,
    /// Further fields, which `log` prints beside these.
    pub detail: Map<String, Value>,
    /// What the plugin was given, as JSON. Empty if it is not kept.
    pub snapshot: Bytes,
    /// What the caller was told, as JSON. Empty if it is not kept.
    pub answer: Bytes,
}

/// The little that the store reads of an answer.
#[derive(Default, Deserialize)]
struct Answer<'a> {
    #[serde(borrow)]
    decision: Decision<'a>,
    effects: Vec<Effect<'a>>,
}

#[derive(Default, Deserialize)]
struct Decision<'a> {
    reason: &'a str,
}

#[derive(Deserialize)]
struct Effect<'a> {
    kind: &'a str,
}

impl Entry {
    /// The compartment that it is about. None if it is about a whole subject, or about none.
    pub fn compartment(&self) -> Option<&str> {
        self.detail.get("compartment")?.as_str()
    }

    /// The decision in its answer. Null if it holds none.
    pub fn decision(&self) -> serde_json::Value {
        let mut answer: serde_json::Value = serde_json::from_slice(&self.answer).unwrap_or_default();
        answer.get_mut("decision").map(serde_json::Value::take).unwrap_or_default()
    }

    /// An entry as of now, with no subject and no detail.
    pub fn new(kind: EntryKind, policy: &'static str, plugin: &str) -> Self {
        Self {
            id: 0,
            at: now(),
            kind,
            policy: policy.into(),
            subject: String::new(),
            revision: 0,
            plugin: plugin.into(),
            is_turning_point: !kind.can_be_routine(),
            detail: Map::new(),
            snapshot: Bytes::new(),
            answer: Bytes::new(),
        }
    }

    /// Adds a field to the detail.
    #[must_use]
    pub fn with(mut self, name: &str, detail: impl serde::Serialize) -> Self {
        self.detail.insert(name.into(), serde_json::json!(detail));
        self
    }

    /// Names the compartment, if there is one.
    #[must_use]
    pub fn in_compartment(self, compartment: Option<&str>) -> Self {
        match compartment {
            Some(name) => self.with("compartment", name),
            None => self,
        }
    }

    pub(super) fn section(&self) -> Section {
        if !self.is_turning_point {
            Section::Calls
        } else if self.subject.is_empty() && !self.kind.can_be_routine() && self.kind != EntryKind::Reset {
            // A reset has no subject if its `step` named none, and is still no change of plugin.
            Section::Changes
        } else {
            Section::Turns
        }
    }

    /// What came of the call, without the particulars: the reason and the kinds of effect, or the kind of failure.
    pub(super) fn shape(&self) -> String {
        if let Some(error) = self.detail.get("error") {
            return format!("{} {}", error["kind"], error["rules"]);
        }
        let answer: Answer = serde_json::from_slice(&self.answer).unwrap_or_default();
        let mut words: Vec<&str> = answer.effects.iter().map(|effect| effect.kind).collect();
        words.sort_unstable();
        words.dedup();
        words.push(answer.decision.reason);
        words.join(" ")
    }
}
