//! Why a call has no answer.

use crate::input::{InputError, Malformed};
use indexmap::IndexSet;
use rollgate_core::{Cause, Fault, Invalid, RuleViolation, StepError, Violation};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The `error` of an answer. Nothing was stored and nothing may be done.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct Failure {
    /// Who has to respond.
    pub kind: Kind,
    /// The path of the field at fault, for `malformed` and `invalid`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    /// The ids of the rules broken, for `forbidden`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<String>,
    /// What went wrong, for a person.
    pub message: String,
    #[serde(flatten)]
    details: Box<Details>,
}

/// Boxed, so that a `Result` with a [`Failure`] stays small.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
struct Details {
    /// Each of the `rules`, with the objects at fault.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    violations: Vec<Broken>,
    #[serde(skip)]
    cause: Option<Cause>,
    #[serde(skip)]
    blames_plugin: bool,
    #[serde(skip)]
    blames_rules: bool,
    #[serde(skip)]
    comes_from_rules: bool,
    #[serde(skip)]
    recalled: Option<Vec<u8>>,
}

/// A [`Violation`], as it is in JSON.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Broken {
    /// The rule's id.
    pub rule: String,
    /// What the rule demands.
    pub demand: String,
    /// Up to ten of the nodes, instances or requests at fault.
    pub objects: Vec<String>,
    /// What the plugin must do to satisfy the rule.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub remedy: String,
}

impl From<&Violation> for Broken {
    fn from(violation: &Violation) -> Self {
        Self {
            rule: violation.rule.into(),
            demand: violation.demand.into(),
            objects: violation.objects.clone(),
            remedy: violation.remedy.into(),
        }
    }
}

impl From<&RuleViolation> for Broken {
    fn from(violation: &RuleViolation) -> Self {
        let RuleViolation { rule, message, objects, .. } = violation.clone();
        Self { rule, demand: message, objects, remedy: String::new() }
    }
}

/// The kind of a [`Failure`], which a caller can match on.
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
    /// The plugin or the team's rules would not load, trapped or hit a limit.
    Fault,
    /// The guard or the team's rules refused the decision.
    Forbidden,
    /// The subject moved on, the generation is an earlier one, or a key was reused with another body.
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
    /// A failure that lies with no plugin.
    pub fn new(kind: Kind, message: impl ToString) -> Self {
        Self { kind, field: None, rules: Vec::new(), message: message.to_string(), details: Box::default() }
    }

    /// The same failure, naming the field at fault.
    pub fn at(self, field: impl Into<String>) -> Self {
        Self { field: Some(field.into()), ..self }
    }

    /// The cause of a `fault`.
    pub fn cause(&self) -> Option<Cause> {
        self.details.cause
    }

    /// What a `forbidden` decision broke.
    pub fn violations(&self) -> &[Broken] {
        &self.details.violations
    }

    /// Whether this is the plugin's own doing, and would happen again on an idle machine.
    pub fn blames_plugin(&self) -> bool {
        self.details.blames_plugin
    }

    /// Whether this is a fault of the team's rules that would happen again on an idle machine.
    pub fn blames_rules(&self) -> bool {
        self.details.blames_rules
    }

    /// Whether the plugin decided and the guard agreed, and the team's rules then refused or faulted.
    pub fn comes_from_rules(&self) -> bool {
        self.details.comes_from_rules
    }

    /// The snapshot on which a plugin failed in `apply`, with its remembered fields filled in.
    pub fn recalled(&self) -> Option<&[u8]> {
        self.details.recalled.as_deref()
    }

    fn forbidden(error: &StepError, violations: Vec<Broken>) -> Self {
        let ids: IndexSet<_> = violations.iter().map(|violation| violation.rule.clone()).collect();
        let mut failure = Self { rules: ids.into_iter().collect(), ..Self::new(Kind::Forbidden, error) };
        failure.details.violations = violations;
        failure
    }

    pub(super) fn with_recalled(mut self, snapshot: Option<Vec<u8>>) -> Self {
        self.details.recalled = snapshot;
        self
    }
}

impl From<Malformed> for Failure {
    fn from(error: Malformed) -> Self {
        let kind = if error.is_too_large() { Kind::TooLarge } else { Kind::Malformed };
        Self::new(kind, &error).at(error.field())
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
        let mut failure = match &error {
            StepError::Invalid(invalid) => invalid.clone().into(),
            StepError::Conflict(conflict) => Self::new(Kind::Conflict, conflict),
            StepError::Forbidden(violations) => Self::forbidden(&error, violations.iter().map(Broken::from).collect()),
            StepError::BreaksRules(violations) => {
                Self::forbidden(&error, violations.iter().map(Broken::from).collect())
            }
            _ => Self::new(Kind::Fault, &error),
        };
        failure.details.blames_plugin = error.blames_plugin();
        failure.details.blames_rules = error.blames_rules();
        failure.details.comes_from_rules = matches!(error, StepError::BreaksRules(_) | StepError::RulesFault(_));
        if let StepError::Fault(fault) | StepError::RulesFault(fault) = &error {
            failure.details.cause = Some(fault.cause());
        }
        failure
    }
}
