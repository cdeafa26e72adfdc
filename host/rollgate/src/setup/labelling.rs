//! Puts a variation's labels and custom values into a snapshot of any policy.

use super::Variation;
use crate::Labels;
use crate::input::Document;
use crate::json::AnyPolicy;
use serde_json::{Value, json};

/// Where the snapshots of one policy have labels, as its schema tells.
pub struct Labelling {
    policy: AnyPolicy,
    has_own_labels: bool,
    /// The fields that are lists of items with labels, such as `members`.
    item_lists: Vec<String>,
}

impl Labelling {
    pub fn of(policy: AnyPolicy) -> Self {
        let schema = policy.schemas().snapshot;
        let has_labels = |record: &Value| record["properties"].get("labels").is_some();
        let fields = schema["properties"].as_object().into_iter().flatten();
        let item_lists = fields.filter(|(_, field)| has_labels(&field["items"])).map(|(name, _)| name.clone());
        Self { policy, has_own_labels: has_labels(&schema), item_lists: item_lists.collect() }
    }

    /// The snapshot keeps the labels and custom values that it has. None if it is malformed.
    pub fn apply(&self, variation: &Variation, snapshot: &Document) -> Option<Document<'static>> {
        let clean = self.policy.normalize(snapshot, &variation.custom).ok()?;
        let mut snapshot: Value = serde_json::from_slice(&clean).ok()?;
        if self.has_own_labels {
            label(&mut snapshot, &variation.snapshot_labels);
        }
        for list in &self.item_lists {
            let items = snapshot.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten();
            for (index, item) in items.enumerate() {
                label(item, &variation.labels_of(index));
            }
        }
        Some(Document::json(snapshot.to_string().into_bytes()))
    }
}

fn label(record: &mut Value, labels: &Labels) {
    let Some(record) = record.as_object_mut() else { return };
    let own = record.entry("labels").or_insert(Value::Null);
    if own.as_object().is_none_or(|own| own.is_empty()) {
        *own = json!(labels);
    }
}
