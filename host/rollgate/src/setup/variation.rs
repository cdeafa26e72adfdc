//! One choice from each list of a setup.

use super::instant::Instant;
use crate::{Labels, Timestamp, Tunable};

/// What one run of a check gives the plugin. It comes from [`Setup::variations`](super::Setup::variations).
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Variation {
    /// The items take these in turn: see [`labels_of`](Self::labels_of).
    pub item_labels: Vec<Labels>,
    /// Of the snapshot itself.
    pub snapshot_labels: Labels,
    /// All those of the setup, since the clock moves within a run.
    pub instants: Vec<Timestamp>,
    /// Entries of `settings.custom`, sorted by name.
    pub custom: Vec<Tunable>,
    /// The name of a label: see [`share_failure_domain`](Self::share_failure_domain).
    pub failure_domain: Option<String>,
}

impl Variation {
    /// The labels of the item that has this number, counted from 0.
    pub fn labels_of(&self, item: usize) -> Labels {
        item.checked_rem(self.item_labels.len()).map(|index| self.item_labels[index].clone()).unwrap_or_default()
    }

    /// Whether two items have the same value of the label that the setup names as its `failure_domain`.
    pub fn share_failure_domain(&self, one: usize, other: usize) -> bool {
        let Some(domain) = &self.failure_domain else { return false };
        let value_of = |item| {
            let labels = self.labels_of(item);
            labels.iter().find(|(name, _)| name == domain).map(|(_, value)| value.to_owned())
        };
        value_of(one).is_some_and(|value| Some(value) == value_of(other))
    }

    /// In one line, with the labels of the items that have these names, and with the clock at `now`.
    /// Without names, it lists the sets of labels in their order.
    pub fn describe(&self, items: &[String], now: Option<Timestamp>) -> String {
        let mut parts = Vec::new();
        let sets = self.item_labels.iter().map(|labels| braces(labels.iter()));
        if !items.is_empty() {
            for (first, set) in sets.enumerate().take(items.len()) {
                let names: Vec<&str> =
                    items[first..].iter().step_by(self.item_labels.len()).map(String::as_str).collect();
                parts.push(format!("{} {} {set}", names.join(", "), if names.len() == 1 { "has" } else { "have" }));
            }
        } else if !self.item_labels.is_empty() {
            parts.push(format!("the items have {} in turn", sets.collect::<Vec<_>>().join(", ")));
        }
        if !self.snapshot_labels.is_empty() {
            parts.push(format!("the snapshot has {}", braces(self.snapshot_labels.iter())));
        }
        if !self.custom.is_empty() {
            let entries = self.custom.iter().map(|tunable| (tunable.name.as_str(), tunable.value.as_str()));
            parts.push(format!("custom is {}", braces(entries)));
        }
        parts.extend(now.map(|now| format!("the time is {}", Self::describe_instant(now))));
        parts.join("; ")
    }

    /// In RFC 3339, with its day of the week.
    pub fn describe_instant(instant: Timestamp) -> String {
        Instant(instant).format("%a %FT%TZ")
    }
}

/// As YAML has a map on one line. A line break in a name or a value is escaped.
fn braces<'a>(entries: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    let entries = entries.map(|(name, value)| format!("{}: {}", name.escape_debug(), value.escape_debug()));
    format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
}
