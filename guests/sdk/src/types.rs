//! What every policy shares. Each policy's package has the same `types`, so one set of bindings serves all.

use std::str::FromStr;

pub use bindings::rollgate::rebaseline::types as shared;
pub use shared::{Invalid, Label, Tunable, Violation};

#[allow(missing_docs, reason = "the contract documents only what is not plain from a name")]
mod bindings {
    wit_bindgen::generate!({
        path: "../../wit/v2/rebaseline.wit",
        inline: "package rollgate:sdk; world shared { import rollgate:rebaseline/types@2.0.0; }",
        generate_all,
        generate_unused_types: true,
        additional_derives: [PartialEq, Eq],
    });
}

impl Invalid {
    /// `field` is a path in the snapshot, such as `instances[2].id`.
    pub fn new(field: impl Into<String>, problem: &str) -> Self {
        Self { field: field.into(), problem: problem.into() }
    }
}

impl Violation {
    /// `rule` is a stable id of 1 to 64 of `a-z0-9_`, and `message` says what the rule demands.
    pub fn new(rule: &str, message: impl Into<String>) -> Self {
        Self { rule: rule.into(), message: message.into(), objects: Vec::new() }
    }

    /// The same violation, naming the nodes, instances or requests at fault.
    pub fn by(self, objects: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { objects: objects.into_iter().map(Into::into).collect(), ..self }
    }
}

/// The value of one entry of `settings.custom`, if it is given.
///
/// # Errors
/// If the value is not a `T`. The error names the entry, and says that it must be `expected`.
pub fn tunable<T: FromStr>(custom: &[Tunable], name: &str, expected: &str) -> Result<Option<T>, Invalid> {
    let Some(index) = custom.iter().position(|tunable| tunable.name == name) else { return Ok(None) };
    match custom[index].value.parse() {
        Ok(value) => Ok(Some(value)),
        Err(_) => Err(Invalid::new(format!("settings.custom[{index}].value"), &format!("{name} must be {expected}"))),
    }
}

/// The value of the label of this name.
pub fn label<'a>(labels: &'a [Label], name: &str) -> Option<&'a str> {
    labels.iter().find(|label| label.name == name).map(|label| label.value.as_str())
}
