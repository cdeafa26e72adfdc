//! One order of events, as a file that people write and `verify` saves.

use crate::script::{self, Script, same_words};
use crate::text::printable;
use crate::world::World;
use rollgate::Policy;
use rollgate::input::{Document, Malformed};
use rollgate::json::Catalog;
use serde::de::{Deserializer, Visitor};
use serde::{Deserialize, Serialize};
use std::fmt;

/// Its steps name what happens around the plugin, never a decision, so any plugin of the policy can play it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Scenario {
    pub policy: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    start: serde_json::Value,
    pub steps: Vec<String>,
}

/// A scenario that cannot be read, or is not for this plugin.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", printable(.message))]
pub struct ScenarioError {
    field: String,
    message: String,
}

impl ScenarioError {
    pub(crate) fn new(field: impl Into<String>, problem: impl fmt::Display) -> Self {
        let field = field.into();
        Self { message: format!("{field}: {problem}"), field }
    }

    fn malformed(error: Malformed) -> Self {
        Self { field: error.field().into(), message: error.to_string() }
    }

    /// The path of the field at fault, such as `steps[3]`. Empty for the document as a whole.
    pub fn field(&self) -> &str {
        &self.field
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File<Start> {
    policy: String,
    description: Option<String>,
    start: Option<Start>,
    steps: Vec<String>,
}

impl Scenario {
    pub fn parse(document: &Document) -> Result<Self, ScenarioError> {
        let named = document.parse::<File<Unread>>().map_err(ScenarioError::malformed)?.policy;
        let catalog = Catalog::default();
        let names: Vec<_> = catalog.policies().iter().map(|policy| policy.name).collect();
        let policy = names.iter().find(|name| same_words(name, &named));
        let unknown = || ScenarioError::new("policy", format!("expected one of {}", names.join(", ")));
        in_world_of!(*policy.ok_or_else(unknown)?, W => Self::parse_for::<W>(document)?).ok_or_else(unknown)
    }

    fn parse_for<W: World>(document: &Document) -> Result<Self, ScenarioError> {
        let File { description, start, steps, .. } = document.parse().map_err(ScenarioError::malformed)?;
        let start = start.unwrap_or_default();
        script::read::<W>(&start, &steps)?;
        Ok(Self::new::<W>(description, &start, steps))
    }

    pub(crate) fn new<W: World>(description: Option<String>, start: &W::Start, steps: Vec<String>) -> Self {
        Self { policy: W::Policy::NAME.into(), description, start: serde_json::json!(start), steps }
    }

    pub(crate) fn script<W: World>(&self) -> Result<Script<W>, ScenarioError> {
        let start = W::Start::deserialize(&self.start).map_err(|error| ScenarioError::new("start", error))?;
        script::read(&start, &self.steps)
    }
}

/// A `start` whose type is not known until the policy has been read.
struct Unread;

impl<'de> Deserialize<'de> for Unread {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // A document hands over any value as its bytes.
        deserializer.deserialize_bytes(Self)
    }
}

impl Visitor<'_> for Unread {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_bytes<E>(self, _: &[u8]) -> Result<Self, E> {
        Ok(self)
    }
}
