//! The values that every policy shares.

mod labels;
mod name;
mod timestamp;

pub use labels::Labels;
pub(crate) use labels::WireLabel;
pub use name::Name;
pub use timestamp::Timestamp;

use serde::{Deserialize, Deserializer};

/// Of each message in the answer of a plugin or of rules.
pub(crate) const MAX_TEXT_BYTES: usize = 4096;

wit_records! {
    /// Why a snapshot cannot be judged.
    #[derive(thiserror::Error)]
    #[error("{field}: {problem}")]
    pub struct Invalid {
        /// Path of the field at fault, such as `instances[2].id`.
        pub field: String,
        /// What is wrong with it.
        pub problem: String,
    }

    /// An entry of `settings.custom`: a setting that only a team's own plugin understands.
    pub struct Tunable {
        /// The team's name for the setting.
        pub name: String,
        /// Text, which the plugin parses.
        pub value: String,
    }
}

impl Invalid {
    /// The `problem` with the field at this path.
    pub fn new(field: impl Into<String>, problem: impl Into<String>) -> Self {
        Self { field: field.into(), problem: problem.into() }
    }

    /// What follows `settings.custom` in the field at fault, if it lies there.
    pub(crate) fn path_within_custom(&self) -> Option<&str> {
        self.field.strip_prefix("settings.custom").filter(|rest| rest.is_empty() || rest.starts_with(['[', '.']))
    }

    /// A component's own tunables come after the entries of `settings.custom` that were `sent`.
    pub(crate) fn is_about_sent_entry(&self, sent: usize) -> bool {
        let Some(rest) = self.path_within_custom() else { return false };
        let index = rest.strip_prefix('[').and_then(|rest| rest.split_once(']')?.0.parse().ok());
        index.unwrap_or(0) < sent
    }
}

impl Tunable {
    /// An entry with this name and value.
    pub fn new(name: impl Into<String>, value: impl Into<String>) -> Self {
        Self { name: name.into(), value: value.into() }
    }
}

/// Someone's text, fit for a message: quoted, escaped and of bounded length.
pub fn quote(text: &str) -> String {
    let shown = &text[..text.floor_char_boundary(256)];
    format!("{shown:?}{}", if shown.len() < text.len() { "…" } else { "" })
}

/// Whether this is 1 to 64 of `a-z0-9_`, and so fit for a log or the label of a metric.
pub(crate) fn is_reason_code(reason: &str) -> bool {
    (1..=64).contains(&reason.len()) && reason.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
}

/// Reads a field that may be null, and is then at its default.
pub(crate) fn or_default<'de, T: Deserialize<'de> + Default, D: Deserializer<'de>>(input: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(input)?.unwrap_or_default())
}

/// Keeps a field that is at its default out of the JSON.
pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
