//! What the checks give a plugin that reads labels, the time or custom values.
//!
//! ```
//! use rollgate::{Setup, Tunable};
//!
//! let file = "item_labels: [{zone: a}, {zone: b}]\ncustom: [{soak_seconds: 0}]";
//! let setup = Setup::read(file.as_bytes())?;
//! assert_eq!(setup.variations(&[]).len(), 2);
//! // The value that the plugin will have in service is tried too.
//! assert_eq!(setup.variations(&[Tunable::new("soak_seconds", "600")]).len(), 4);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod instant;
mod labelling;
mod variation;

pub(crate) use labelling::Labelling;
pub use variation::Variation;

use crate::input::{Documents, InputError, Malformed, quote};
use crate::json::AnyPlugin;
use crate::{Labels, Timestamp, Tunable};
use instant::Instant;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::io::Read;

/// As much as a ConfigMap holds.
const MAX_FILE_BYTES: usize = 1 << 20;
/// As compact JSON. A store keeps a setup with each version.
const MAX_BYTES: usize = 16 << 10;
/// Each one costs about as much as a whole search without a setup.
const MAX_COMBINATIONS: usize = 64;

/// Labels, instants and custom values for the swap gate and the model checker. No live call ever gets them.
///
/// The default is no setup.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Fields")]
pub struct Setup(Fields);

/// The entries of `settings.custom`, by name.
type Custom = BTreeMap<String, String>;

/// What the checks give a plugin that reads labels, the time or custom values.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(inline, rename = "Setup")]
struct Fields {
    /// Members, instances or requests take these sets of labels in turn. Each set is tried as the first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    item_labels: Vec<Labels>,
    /// Each set is tried as the labels of the snapshot itself.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    snapshot_labels: Vec<Labels>,
    /// The clock cycles through these.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    instants: Vec<Instant>,
    /// Each set is tried as `settings.custom`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    custom: Vec<Custom>,
    /// The name of a label. It is no stall when a node waits for a failed one that has the same value of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    failure_domain: Option<String>,
}

impl Setup {
    /// Reads a setup file, which is JSON or YAML.
    ///
    /// # Errors
    /// If `input` fails, is over 1 MiB, or does not hold exactly one setup. The error names the field at fault.
    pub fn read(input: impl Read) -> Result<Self, InputError> {
        let mut bytes = Vec::new();
        input.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        if bytes.len() > MAX_FILE_BYTES {
            return Err(Malformed::new("the file is over the limit of 1 MiB").into());
        }
        let mut documents = Documents::new(bytes.as_slice())?;
        let setup = documents.next().ok_or_else(|| Malformed::new("the file holds no setup"))??.parse()?;
        match documents.next().transpose()? {
            None => Ok(setup),
            Some(_) => Err(Malformed::new("the file holds more than one setup").into()),
        }
    }

    /// The JSON Schema of a setup file.
    pub fn schema() -> Value {
        let settings = SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
        let mut schema = settings.into_generator().into_root_schema_for::<Self>().to_value();
        for list in ["item_labels", "snapshot_labels", "custom"] {
            schema["properties"][list]["items"]["additionalProperties"]["type"] =
                json!(["string", "number", "boolean"]);
        }
        schema
    }

    /// Whether it gives nothing, and so changes no check.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// What the clock cycles through. Without any, a check has a fixed time.
    pub fn instants(&self) -> Vec<Timestamp> {
        self.0.instants.iter().map(|instant| instant.0).collect()
    }

    /// Every way to choose one entry of `item_labels` to come first, one of `snapshot_labels` and one of `custom`.
    /// There is always at least one.
    ///
    /// A custom value hides the plugin's tunable of the same name. So each set that has such a value is tried again
    /// with the tunable's, and what the plugin will do in service never goes unchecked. For a plugin that may have
    /// rules, call [`variations_for`](Self::variations_for).
    pub fn variations(&self, tunables: &[Tunable]) -> Vec<Variation> {
        self.variations_with(&with_values_in_service(&self.0.custom, tunables))
    }

    /// The [`variations`](Self::variations) that check this plugin and its rules.
    ///
    /// Both see a custom value, while in service neither sees the other's tunables. So under rules, a set is tried
    /// again without the names of those tunables, and each component falls back on its own.
    pub fn variations_for(&self, plugin: &AnyPlugin) -> Vec<Variation> {
        let Some(rules) = plugin.rules() else { return self.variations(plugin.tunables()) };
        let mut in_service = self.0.custom.clone();
        for set in &mut in_service {
            for tunable in plugin.tunables().iter().chain(rules.tunables()) {
                set.remove(&tunable.name);
            }
        }
        self.variations_with(&[self.0.custom.as_slice(), &in_service].concat())
    }

    fn variations_with(&self, custom: &[Custom]) -> Vec<Variation> {
        let Fields { item_labels, snapshot_labels, failure_domain, .. } = &self.0;
        let mut variations = Vec::new();
        for custom in or_default(custom) {
            for snapshot_labels in or_default(snapshot_labels) {
                for first in 0..item_labels.len().max(1) {
                    let variation = Variation {
                        item_labels: [&item_labels[first..], &item_labels[..first]].concat(),
                        snapshot_labels: snapshot_labels.clone(),
                        instants: self.instants(),
                        custom: custom.iter().map(|(name, value)| Tunable::new(name, value)).collect(),
                        failure_domain: failure_domain.clone(),
                    };
                    if !variations.contains(&variation) {
                        variations.push(variation);
                    }
                }
            }
        }
        variations
    }
}

/// The sets, and then each one again with the tunables' values in place of its own.
fn with_values_in_service(sets: &[Custom], tunables: &[Tunable]) -> Vec<Custom> {
    let mut in_service = sets.to_vec();
    for set in &mut in_service {
        for tunable in tunables {
            if let Some(value) = set.get_mut(&tunable.name) {
                value.clone_from(&tunable.value);
            }
        }
    }
    [sets, &in_service].concat()
}

/// A list that is left out has one alternative, which gives nothing.
fn or_default<T: Clone + Default>(alternatives: &[T]) -> Vec<T> {
    if alternatives.is_empty() { vec![T::default()] } else { alternatives.to_vec() }
}

impl TryFrom<Fields> for Setup {
    type Error = String;

    fn try_from(fields: Fields) -> Result<Self, String> {
        let Fields { item_labels, snapshot_labels, instants, custom, failure_domain } = &fields;
        let lengths = [item_labels.len(), snapshot_labels.len(), instants.len(), custom.len()];
        let combinations = lengths.into_iter().map(|length| length.max(1)).fold(1, usize::saturating_mul);
        if combinations > MAX_COMBINATIONS {
            return Err(format!(
                "the lengths of the setup's lists multiply to {combinations}, over the limit of {MAX_COMBINATIONS}"
            ));
        }
        if json!(fields).to_string().len() > MAX_BYTES {
            return Err("the setup is over the limit of 16 KiB as JSON".into());
        }
        if let Some(domain) = failure_domain
            && !item_labels.iter().flat_map(Labels::iter).any(|(name, _)| name == domain)
        {
            return Err(format!("failure_domain: no set of item_labels has the label {}", quote(domain)));
        }
        Ok(Self(fields))
    }
}

impl From<&Variation> for Setup {
    /// The setup whose first variation is this one.
    fn from(variation: &Variation) -> Self {
        let Variation { item_labels, snapshot_labels, instants, custom, failure_domain } = variation.clone();
        let custom: Custom = custom.into_iter().map(|tunable| (tunable.name, tunable.value)).collect();
        Self(Fields {
            item_labels,
            snapshot_labels: if snapshot_labels.is_empty() { Vec::new() } else { vec![snapshot_labels] },
            instants: instants.into_iter().map(Instant).collect(),
            custom: if custom.is_empty() { Vec::new() } else { vec![custom] },
            failure_domain,
        })
    }
}
