//! What every policy shares.

use std::str::FromStr;

pub use bindings::rollgate::policy::types as shared;
pub use shared::{Invalid, Tunable};

#[allow(missing_docs, reason = "the contract documents only what is not plain from a name")]
mod bindings {
    wit_bindgen::generate!({
        path: "../../wit",
        inline: "package rollgate:sdk; world shared { import rollgate:policy/types@1.0.0; }",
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
