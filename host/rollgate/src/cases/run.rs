//! Runs a case.

use super::case::{Case, Check};
use super::expect::Expected;
use super::finding::{Finding, Mismatch};
use super::observer::{Observer, describe};
use super::play::play;
use crate::input::{Document, Malformed};
use crate::{Plugin, Policy, Rules, StepError};
use indexmap::IndexSet;

pub fn run<P: Policy>(
    plugin: &Plugin<P>,
    case: &Case,
    observer: Observer,
    has_time_left: &dyn Fn() -> bool,
) -> Result<(), Finding> {
    let snapshot = || snapshot_of::<P>(case);
    match &case.check {
        Check::Decision { expect, effects } => check_decision(plugin, &snapshot()?, expect, effects.as_ref(), observer),
        Check::Invalid { field } => check_invalid(plugin, &snapshot()?, field),
        Check::Guard { decision, rule } => check_guard(plugin.rules(), &snapshot()?, decision, rule),
        Check::Ticks(ticks) => play(plugin, case, ticks, observer, has_time_left),
    }
}

fn snapshot_of<P: Policy>(case: &Case) -> Result<P::Snapshot, Malformed> {
    let mut snapshot = case.snapshot.parse().map_err(|error| error.inside("snapshot"))?;
    if let Some(now) = P::now_mut(&mut snapshot) {
        now.get_or_insert(Case::TIME);
    }
    Ok(snapshot)
}

fn check_decision<P: Policy>(
    plugin: &Plugin<P>,
    snapshot: &P::Snapshot,
    decision: &Document,
    effects: Option<&Document>,
    observer: Observer,
) -> Result<(), Finding> {
    let expected = Expected::read::<P>(Some(decision), effects)?;
    let approved = plugin.decide(snapshot)?;
    observer(&format!("decided {}", describe(&approved)));
    let mismatches = expected.compare("", &approved);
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

fn check_guard<P: Policy>(
    rules: Option<&Rules<P>>,
    snapshot: &P::Snapshot,
    decision: &Document,
    rule: &str,
) -> Result<(), Finding> {
    let decision = decision.parse().map_err(|error| error.inside("decision"))?;
    let actual = match P::guard(snapshot, &decision) {
        Err(_) => format!("{}.valid_snapshot", P::NAME),
        Ok(broken) if broken.is_empty() => broken_rules(rules, snapshot, &decision)?.unwrap_or("pass".into()),
        Ok(broken) => broken.iter().map(|violation| violation.rule).collect::<Vec<_>>().join(", "),
    };
    check_equal("guard", rule, actual)
}

/// The ids of the team's rules that the decision breaks, each once. None if it breaks none.
fn broken_rules<P: Policy>(
    rules: Option<&Rules<P>>,
    snapshot: &P::Snapshot,
    decision: &P::Decision,
) -> Result<Option<String>, StepError> {
    let Some(rules) = rules else { return Ok(None) };
    let ids: IndexSet<_> = rules.check(snapshot, decision)?.into_iter().map(|violation| violation.rule).collect();
    Ok((!ids.is_empty()).then(|| Vec::from_iter(ids).join(", ")))
}

fn check_equal(path: &str, expected: &str, actual: String) -> Result<(), Finding> {
    if expected == actual {
        return Ok(());
    }
    Err(Finding::Differs(vec![Mismatch { path: path.into(), expected: expected.into(), actual }]))
}
