//! What makes two versions the same, and how a command names one.

use super::digest::{DigestError, parse_prefix};
use crate::json::{AnyPlugin, AnyRules, Component};
use crate::{Plugin, Policy, Rules, Tunable};
use std::fmt;
use std::str::FromStr;

/// A version: the bytes of a plugin or of rules, together with its tunables.
pub trait Versioned {
    /// Of the component's bytes.
    fn digest(&self) -> &str;

    /// In any order.
    fn tunables(&self) -> &[Tunable];

    /// Whether both have the same bytes and the same tunables, and so decide alike.
    fn is_same_version(&self, other: &impl Versioned) -> bool {
        self.digest() == other.digest() && same_tunables(self.tunables(), other.tunables())
    }
}

fn same_tunables(ours: &[Tunable], theirs: &[Tunable]) -> bool {
    ours.len() == theirs.len()
        && ours.iter().all(|tunable| theirs.contains(tunable))
        && theirs.iter().all(|tunable| ours.contains(tunable))
}

impl<P: Policy> Versioned for Plugin<P> {
    fn digest(&self) -> &str {
        Plugin::digest(self)
    }

    fn tunables(&self) -> &[Tunable] {
        Plugin::tunables(self)
    }
}

impl Versioned for AnyPlugin {
    fn digest(&self) -> &str {
        AnyPlugin::digest(self)
    }

    fn tunables(&self) -> &[Tunable] {
        AnyPlugin::tunables(self)
    }
}

impl<P: Policy> Versioned for Rules<P> {
    fn digest(&self) -> &str {
        Rules::digest(self)
    }

    fn tunables(&self) -> &[Tunable] {
        Rules::tunables(self)
    }
}

impl Versioned for AnyRules {
    fn digest(&self) -> &str {
        AnyRules::digest(self)
    }

    fn tunables(&self) -> &[Tunable] {
        AnyRules::tunables(self)
    }
}

impl Versioned for Component {
    fn digest(&self) -> &str {
        match self {
            Self::Plugin(plugin) => plugin.digest(),
            Self::Rules(rules) => rules.digest(),
        }
    }

    fn tunables(&self) -> &[Tunable] {
        match self {
            Self::Plugin(plugin) => plugin.tunables(),
            Self::Rules(rules) => rules.tunables(),
        }
    }
}

/// How a [`Command`](super::Command) names a version.
///
/// It parses from the word `builtin` or, as suits rules, `none`, or from at least the first 8 digits of a digest.
/// A digest names those bytes with any tunables.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selector(Name);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Name {
    Builtin,
    DigestPrefix(String),
    Exactly { digest: String, tunables: Vec<Tunable> },
}

impl Selector {
    /// The plugin beneath all versions: the built-in one, or the one that a [`Slot`](super::Slot) began with.
    pub const BUILTIN: Self = Self(Name::Builtin);

    /// Exactly this version, tunables included.
    pub fn of(version: &impl Versioned) -> Self {
        Self(Name::Exactly { digest: version.digest().into(), tunables: version.tunables().into() })
    }

    /// Whether this names `version`.
    pub fn matches(&self, version: &impl Versioned) -> bool {
        match &self.0 {
            Name::Builtin => false,
            Name::DigestPrefix(prefix) => version.digest().starts_with(prefix),
            Name::Exactly { digest, tunables } => {
                version.digest() == digest && same_tunables(version.tunables(), tunables)
            }
        }
    }

    pub(super) fn matches_builtin(&self, builtin_digest: &str) -> bool {
        match &self.0 {
            Name::Builtin => true,
            Name::DigestPrefix(prefix) => builtin_digest.starts_with(prefix),
            Name::Exactly { digest, .. } => builtin_digest == digest,
        }
    }
}

impl FromStr for Selector {
    type Err = DigestError;

    fn from_str(text: &str) -> Result<Self, DigestError> {
        match text {
            "builtin" | "built-in" | "none" => Ok(Self::BUILTIN),
            digest => Ok(Self(Name::DigestPrefix(parse_prefix(digest)?))),
        }
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match &self.0 {
            Name::Builtin => formatter.write_str("the built-in plugin"),
            Name::DigestPrefix(digest) | Name::Exactly { digest, .. } => formatter.write_str(digest),
        }
    }
}
