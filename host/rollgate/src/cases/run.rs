//! Runs a case.

use super::case::{Case, Check};
use super::expect;
use super::finding::{Finding, Mismatch};
use crate::input::Document;
use crate::{Plugin, Policy, StepError};

pub fn run<P: Policy>(plugin: &Plugin<P>, case: &Case) -> Result<(), Finding> {
    let mut snapshot: P::Snapshot = case.snapshot.parse().map_err(|error| error.inside("snapshot"))?;
    if let Some(now) = P::now_mut(&mut snapshot) {
        now.get_or_insert(Case::TIME);
    }
    match &case.check {
        Check::Decision { expect, effects } => check_decision(plugin, &snapshot, expect, effects.as_ref()),
        Check::Invalid { field } => check_invalid(plugin, &snapshot, field),
        Check::Guard { decision, rule } => check_guard::<P>(&snapshot, decision, rule),
    }
}

fn check_decision<P: Policy>(
    plugin: &Plugin<P>,
    snapshot: &P::Snapshot,
    decision: &Document,
    effects: Option<&Document>,
) -> Result<(), Finding> {
    let decision = expect::read::<P::Decision>(decision).map_err(|error| error.inside("expect"))?;
    let effects = effects.map(expect::read::<Vec<P::Effect>>).transpose();
    let effects = effects.map_err(|error| error.inside("expect_effects"))?;

    let approved = plugin.decide(snapshot)?;
    let mut mismatches = expect::compare("", &decision, approved.decision());
    if let Some(effects) = effects {
        mismatches.extend(expect::compare("effects", &effects, &approved.effects()));
    }
    if mismatches.is_empty() { Ok(()) } else { Err(Finding::Differs(mismatches)) }
}

fn check_invalid<P: Policy>(plugin: &Plugin<P>, snapshot: &P::Snapshot, field: &str) -> Result<(), Finding> {
    let actual = match plugin.ask(snapshot).map_err(StepError::from)? {
        Ok(decision) => {
            let (reason, _) = P::summary(&decision);
            format!("a decision ({reason})")
        }
        Err(invalid) => invalid.field,
    };
    check_equal("invalid field", field, actual)
}

fn check_guard<P: Policy>(snapshot: &P::Snapshot, decision: &Document, rule: &str) -> Result<(), Finding> {
    let decision = decision.parse().map_err(|error| error.inside("decision"))?;
    let actual = match P::guard(snapshot, &decision) {
        Err(_) => format!("{}.valid_snapshot", P::NAME),
        Ok(broken) if broken.is_empty() => "pass".into(),
        Ok(broken) => broken.iter().map(|violation| violation.rule).collect::<Vec<_>>().join(", "),
    };
    check_equal("guard", rule, actual)
}

fn check_equal(path: &str, expected: &str, actual: String) -> Result<(), Finding> {
    if expected == actual {
        return Ok(());
    }
    Err(Finding::Differs(vec![Mismatch { path: path.into(), expected: expected.into(), actual }]))
}
