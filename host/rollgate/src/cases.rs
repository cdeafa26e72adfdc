//! Case files: a snapshot, and what a plugin or the guard must make of it.

mod expect;

use crate::input::{Document, Malformed, Raw, same_name};
use crate::{Plugin, Policy, StepError};
use serde::Deserialize;

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Case {
    pub name: String,
    pub policy: String,
    pub why: Option<String>,
    pub snapshot: Document<'static>,
    check: Check,
}

#[derive(Clone, Debug)]
enum Check {
    Decision { expect: Document<'static>, effects: Option<Document<'static>> },
    Invalid { field: String },
    Guard { decision: Document<'static>, rule: String },
}

/// Why a case did not pass.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Finding {
    /// The case itself is wrong.
    #[error("malformed case: {0}")]
    Malformed(#[from] Malformed),
    /// No decision, where one was expected.
    #[error(transparent)]
    Step(#[from] StepError),
    #[error("{}", .0.iter().map(Mismatch::to_string).collect::<Vec<_>>().join("; "))]
    Differs(Vec<Mismatch>),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{path}: expected {expected}, got {actual}")]
#[non_exhaustive]
pub struct Mismatch {
    pub path: String,
    pub expected: String,
    pub actual: String,
}

#[derive(Deserialize)]
struct Written {
    name: String,
    policy: String,
    why: Option<String>,
    snapshot: Raw,
    expect: Option<Raw>,
    expect_effects: Option<Raw>,
    expect_invalid: Option<ExpectInvalid>,
    decision: Option<Raw>,
    expect_guard: Option<String>,
}

#[derive(Deserialize)]
struct ExpectInvalid {
    field: String,
}

impl Case {
    /// One of the [`Documents`](crate::input::Documents) of a case file.
    pub fn parse(document: &Document) -> Result<Self, Malformed> {
        let Written { name, policy, why, snapshot, expect, expect_effects, expect_invalid, decision, expect_guard } =
            document.parse()?;
        if expect_effects.is_some() && expect.is_none() {
            return Err(Malformed::new("needs an `expect` beside it").inside("expect_effects"));
        }
        let effects = expect_effects.map(|effects| document.part(effects));
        let check = match (expect, expect_invalid, decision, expect_guard) {
            (Some(expect), None, None, None) => Check::Decision { expect: document.part(expect), effects },
            (None, Some(ExpectInvalid { field }), None, None) => Check::Invalid { field },
            (None, None, Some(decision), Some(rule)) => Check::Guard { decision: document.part(decision), rule },
            _ => {
                let problem = "a case has exactly one of `expect`, `expect_invalid`, or `decision` with `expect_guard`";
                return Err(Malformed::new(problem));
            }
        };
        Ok(Self { name, policy, why, snapshot: document.part(snapshot), check })
    }

    /// False for a document that is plainly something else, such as a snapshot or a scenario.
    pub fn resembles(document: &Document) -> bool {
        let telling = ["snapshot", "expect", "expect_invalid", "expect_guard"];
        let keys = document.parse::<std::collections::HashMap<String, Raw>>();
        keys.map_or(true, |keys| keys.keys().any(|key| telling.iter().any(|it| same_name(it, key))))
    }
}

pub(crate) fn run<P: Policy>(plugin: &Plugin<P>, case: &Case) -> Result<(), Finding> {
    let snapshot: P::Snapshot = case.snapshot.parse().map_err(|error| error.inside("snapshot"))?;
    let unless_equal = |path: &str, expected: &str, actual: String| {
        Vec::from_iter((expected != actual).then(|| Mismatch { path: path.into(), expected: expected.into(), actual }))
    };
    let mismatches = match &case.check {
        Check::Decision { expect, effects } => {
            let expected = expect::read::<P::Decision>(expect).map_err(|error| error.inside("expect"))?;
            let effects = effects.as_ref().map(expect::read::<Vec<P::Effect>>).transpose();
            let effects = effects.map_err(|error| error.inside("expect_effects"))?;
            let approved = plugin.decide(&snapshot)?;
            let of_effects = effects.iter().flat_map(|it| expect::compare("effects", it, &approved.effects()));
            expect::compare("", &expected, approved.decision()).into_iter().chain(of_effects).collect()
        }
        Check::Invalid { field } => {
            let actual = match plugin.ask(&snapshot).map_err(StepError::from)? {
                Ok(decision) => format!("a decision ({})", P::summary(&decision).0),
                Err(invalid) => invalid.field,
            };
            unless_equal("invalid field", field, actual)
        }
        Check::Guard { decision, rule } => {
            let decision = decision.parse().map_err(|error| error.inside("decision"))?;
            let actual = match P::guard(&snapshot, &decision) {
                Err(_) => format!("{}.valid_snapshot", P::NAME),
                Ok(broken) if broken.is_empty() => "pass".into(),
                Ok(broken) => broken.iter().map(|violation| violation.rule).collect::<Vec<_>>().join(", "),
            };
            unless_equal("guard", rule, actual)
        }
    };
    if mismatches.is_empty() { Ok(()) } else { Err(Finding::Differs(mismatches)) }
}
