//! What a world requires of every plugin, and the ways in which a plugin can fall short.

use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::fmt;

/// A property as a [`World`](crate::World) declares it.
#[derive(Clone, Copy, Debug)]
pub struct PropertyDef {
    pub(crate) name: &'static str,
    pub(crate) meaning: &'static str,
}

impl PropertyDef {
    /// `name` is a stable snake_case id, and `meaning` says in a few words what is true while it holds.
    pub const fn new(name: &'static str, meaning: &'static str) -> Self {
        Self { name, meaning }
    }
}

/// The kind of a finding. The gravest sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Kind {
    /// Harm is done.
    Safety,
    /// A call yields no decision: the guard refuses it, or the plugin faults or calls the snapshot invalid.
    Refusal,
    /// A call yields no decision because of the team's rules: they forbid it, or they fault.
    Rules,
    /// The work never settles, even once faults stop.
    Liveness,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

/// A broken property or rule. With the trace that leads to it, it becomes a finding.
#[derive(Clone, Debug)]
pub struct Breach {
    pub kind: Kind,
    pub property: Cow<'static, str>,
    pub description: String,
}

impl Breach {
    /// The kind counts too, because a team may give a rule the name of a world's property.
    pub fn has_same_property(&self, other: &Self) -> bool {
        self.kind == other.kind && self.property == other.property
    }

    pub fn is_harm(&self) -> bool {
        self.kind == Kind::Safety
    }
}
