//! One order of events, as a file that people write and `verify` saves.

use crate::text::printable;
use rollgate::Setup;
use rollgate::input::{Document, Malformed};
use serde::de::{DeserializeOwned, Deserializer, Visitor};
use serde::{Deserialize, Serialize};
use std::fmt;

/// One order of events. Its steps name what happens around the plugin, never a decision, so any plugin of the
/// policy can play it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Scenario {
    /// The policy's name.
    pub policy: String,
    /// What the scenario shows, for its readers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// Labels, instants and custom values. A finding has those under which it was found.
    #[serde(default, skip_serializing_if = "Setup::is_empty")]
    pub setup: Setup,
    pub(crate) start: serde_json::Value,
    /// In the words of the policy's world.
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
    /// `field` is a path such as `start.nodes[0].name`.
    pub fn new(field: impl Into<String>, problem: impl fmt::Display) -> Self {
        let field = field.into();
        Self { message: format!("{field}: {problem}"), field }
    }

    /// The path of the field at fault, such as `steps[3]`. Empty for the document as a whole.
    pub fn field(&self) -> &str {
        &self.field
    }
}

/// A scenario as it is written.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct File<Start> {
    pub policy: String,
    pub description: Option<String>,
    pub setup: Option<Setup>,
    pub start: Option<Start>,
    pub steps: Vec<String>,
}

impl<Start: DeserializeOwned> File<Start> {
    pub fn parse(document: &Document) -> Result<Self, ScenarioError> {
        let convert = |error: Malformed| ScenarioError { field: error.field().into(), message: error.to_string() };
        document.parse().map_err(convert)
    }
}

/// A `start` whose type is not known until the policy has been read.
pub struct Unread;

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
