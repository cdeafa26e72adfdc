//! Why a step gives no decision.

use crate::policy::Conflict;
use crate::sandbox::{Cause, Fault};
use crate::values::{Invalid, quote};
use crate::violation::{RuleViolation, Violation};

/// Why there is no decision, by who has to respond. Nothing may be stored or done.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StepError {
    /// For the controller's author.
    #[error(transparent)]
    Invalid(#[from] Invalid),
    /// For the plugin's author, or whoever set its limits.
    #[error(transparent)]
    Fault(#[from] Fault),
    /// For whoever swapped the plugin in.
    #[error("the guard refused the decision: {}", .0.iter().map(Violation::to_string).collect::<Vec<_>>().join("; "))]
    Forbidden(Vec<Violation>),
    /// For the controller, which must observe again.
    #[error(transparent)]
    Conflict(#[from] Conflict),
    /// For whoever swapped the plugin in. The guard passed the decision, and the team's [`Rules`](crate::Rules) did not.
    #[error("the team's rules refused the decision: {}", .0.iter().map(RuleViolation::to_string).collect::<Vec<_>>().join("; "))]
    BreaksRules(Vec<RuleViolation>),
    /// For the author of the team's rules, which trapped or hit a limit.
    #[error(transparent)]
    RulesFault(Fault),
}

impl StepError {
    /// Whether this is the plugin's own doing, and would happen again on an idle machine.
    pub fn blames_plugin(&self) -> bool {
        match self {
            Self::Invalid(_) | Self::Conflict(_) | Self::RulesFault(_) => false,
            Self::Fault(fault) => fault.cause() != Cause::Deadline,
            Self::Forbidden(_) | Self::BreaksRules(_) => true,
        }
    }

    /// Whether this is a fault of the team's rules that would happen again on an idle machine.
    pub fn blames_rules(&self) -> bool {
        matches!(self, Self::RulesFault(fault) if fault.cause() != Cause::Deadline)
    }
}

/// The error of one compartment, which fails the whole call.
#[derive(Clone, Debug, thiserror::Error)]
#[error("compartment {}: {error}", quote(compartment))]
#[non_exhaustive]
pub struct CompartmentError {
    /// Its name.
    pub compartment: String,
    /// What went wrong there.
    pub error: StepError,
}
