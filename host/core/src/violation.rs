//! What a guard or the team's rules find.

use crate::values::quote;
use std::fmt;
use wasmtime::component::{ComponentType, Lift};

/// Enough to see a pattern, even when a whole fleet is at fault.
const MAX_OBJECTS: usize = 10;

/// A guard rule that a decision breaks.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Violation {
    /// A stable id, such as `rebaseline.no_lost_failure`.
    pub rule: &'static str,
    /// What the rule demands, in the operator's words.
    pub demand: &'static str,
    /// Up to ten of the nodes, instances or requests at fault. Empty if the rule is about the decision as a whole.
    pub objects: Vec<String>,
    /// What the plugin must do to satisfy the rule, as an instruction to its author. It may be empty.
    pub remedy: &'static str,
}

impl Violation {
    /// A violation by the decision as a whole.
    pub const fn new(rule: &'static str, demand: &'static str) -> Self {
        Self { rule, demand, objects: Vec::new(), remedy: "" }
    }

    /// The same violation, saying what a plugin must do to satisfy the rule.
    pub fn with_remedy(self, remedy: &'static str) -> Self {
        Self { remedy, ..self }
    }

    /// The same violation, naming the first ten of these objects.
    pub fn by(self, objects: impl IntoIterator<Item = impl fmt::Display>) -> Self {
        Self { objects: first_names(objects), ..self }
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} ({})", self.rule, self.demand)?;
        write_objects(f, &self.objects)?;
        if !self.remedy.is_empty() {
            write!(f, ". To satisfy it, {}", self.remedy)?;
        }
        Ok(())
    }
}

/// One of the team's rules that a decision breaks. The text is the rules component's own.
#[derive(Clone, Debug, PartialEq, Eq, ComponentType, Lift)]
#[component(record)]
#[non_exhaustive]
pub struct RuleViolation {
    /// The team's id for the rule: 1 to 64 of `a-z0-9_`. The ids of the guard differ from these by their dot.
    pub rule: String,
    /// What the rule demands.
    pub message: String,
    /// Up to ten of the nodes, instances or requests at fault.
    pub objects: Vec<String>,
}

impl fmt::Display for RuleViolation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} ({})", self.rule, self.message)?;
        write_objects(f, &self.objects)
    }
}

fn write_objects(f: &mut fmt::Formatter, objects: &[String]) -> fmt::Result {
    if objects.is_empty() {
        return Ok(());
    }
    let quoted: Vec<_> = objects.iter().map(|object| quote(object)).collect();
    write!(f, ", broken by {}", quoted.join(", "))
}

/// A plugin may have made the names up, so their length is bounded too.
pub(crate) fn first_names(objects: impl IntoIterator<Item = impl fmt::Display>) -> Vec<String> {
    objects.into_iter().take(MAX_OBJECTS).map(|object| format!("{object:.512}")).collect()
}

/// What one rule makes of a decision.
pub(crate) enum Ruling {
    Holds,
    BrokenBy(Vec<String>),
}

impl Ruling {
    /// The rule holds if there is no offender.
    pub fn against(offenders: impl IntoIterator<Item = impl fmt::Display>) -> Self {
        let offenders = first_names(offenders);
        if offenders.is_empty() { Self::Holds } else { Self::BrokenBy(offenders) }
    }

    /// For a rule on numbers. If it does not hold, `involved` are the objects that were counted.
    pub fn unless(holds: bool, involved: impl IntoIterator<Item = impl fmt::Display>) -> Self {
        if holds { Self::Holds } else { Self::BrokenBy(first_names(involved)) }
    }

    pub fn into_violation(self, rule: &'static str, demand: &'static str, remedy: &'static str) -> Option<Violation> {
        match self {
            Self::Holds => None,
            Self::BrokenBy(objects) => Some(Violation { rule, demand, objects, remedy }),
        }
    }
}

impl From<bool> for Ruling {
    fn from(holds: bool) -> Self {
        if holds { Self::Holds } else { Self::BrokenBy(Vec::new()) }
    }
}
