use crate::input::{InputError, Malformed};
use crate::{Cause, Fault, Invalid, StepError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The `error` of an answer. Nothing was stored and nothing may be done.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct Failure {
    pub kind: Kind,
    /// The path of the field at fault, for `malformed` and `invalid`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    /// The ids of the rules broken, for `forbidden`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<String>,
    pub message: String,
    #[serde(skip)]
    cause: Option<Cause>,
    #[serde(skip)]
    blames_plugin: bool,
    #[serde(skip)]
    pub(super) recalled: Option<Box<[u8]>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Kind {
    /// Not a snapshot of this policy.
    Malformed,
    /// The snapshot breaks its spec, or the plugin refuses a `settings.custom` entry.
    Invalid,
    /// Over a stated limit.
    TooLarge,
    /// The plugin would not load, trapped or hit a limit.
    Fault,
    /// The guard refused the decision.
    Forbidden,
    /// The subject moved on, or a key was reused with another body.
    Conflict,
    /// Overloaded, or the store failed. Try again.
    Unavailable,
    /// No such route, policy or subject.
    NotFound,
    /// The bearer token is missing or wrong.
    Unauthorized,
}

impl std::fmt::Display for Kind {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(f)
    }
}

impl Failure {
    pub fn new(kind: Kind, message: impl ToString) -> Self {
        let message = message.to_string();
        Self { kind, field: None, rules: Vec::new(), message, cause: None, blames_plugin: false, recalled: None }
    }

    pub fn at(self, field: impl Into<String>) -> Self {
        Self { field: Some(field.into()), ..self }
    }

    /// Of a `fault`.
    pub fn cause(&self) -> Option<Cause> {
        self.cause
    }

    /// Whether this is the plugin's own doing, and would happen again on an idle machine.
    pub fn blames_plugin(&self) -> bool {
        self.blames_plugin
    }

    /// The snapshot on which a plugin failed in `apply`, with its remembered fields filled in.
    pub fn recalled(&self) -> Option<&[u8]> {
        self.recalled.as_deref()
    }
}

impl From<Malformed> for Failure {
    fn from(error: Malformed) -> Self {
        Self::new(Kind::Malformed, &error).at(error.field())
    }
}

impl From<InputError> for Failure {
    fn from(error: InputError) -> Self {
        match error {
            InputError::Malformed(malformed) => malformed.into(),
            InputError::TooLarge => Self::new(Kind::TooLarge, error),
            InputError::Io(_) => Self::new(Kind::Malformed, error).at(""),
        }
    }
}

impl From<Invalid> for Failure {
    fn from(error: Invalid) -> Self {
        Self::new(Kind::Invalid, &error).at(error.field)
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        StepError::from(fault).into()
    }
}

impl From<StepError> for Failure {
    fn from(error: StepError) -> Self {
        let blamed = |kind| Self { blames_plugin: error.blames_plugin(), ..Self::new(kind, &error) };
        match &error {
            StepError::Invalid(invalid) => invalid.clone().into(),
            StepError::Fault(fault) => Self { cause: Some(fault.cause()), ..blamed(Kind::Fault) },
            StepError::Forbidden(broken) => {
                Self { rules: broken.iter().map(|it| it.rule.into()).collect(), ..blamed(Kind::Forbidden) }
            }
        }
    }
}
