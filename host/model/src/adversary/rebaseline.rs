//! Any batch, outcome and dispatch over the nodes that a snapshot names, with any streak, stopped or not.
//! The fields that the guard does not read stay zero.

use super::guard::Guard;
use crate::decider::product;
use rollgate::v2::rebaseline::{Decision, Entry, Mark, Outcome, Rebaseline};
use std::collections::BTreeSet;

const MARKS: [Mark; 4] = [Mark::Pending, Mark::Succeeded, Mark::Failed, Mark::Retrying];
/// Rules that no outcome can mend, so none need be tried once one of them is broken.
const BLIND_TO_OUTCOME: [&str; 2] = ["rebaseline.dispatch_idle", "rebaseline.honest_entries"];

pub fn decisions(guard: &Guard<Rebaseline>) -> Vec<Decision> {
    let snapshot = guard.snapshot;
    let in_batch = snapshot.state.iter().flat_map(|state| &state.batch).map(|entry| entry.name.as_str());
    let names: BTreeSet<_> = snapshot.members.iter().map(|member| member.name.as_str()).chain(in_batch).collect();
    let batches = selections(names.iter().map(|&name| MARKS.map(|mark| Entry { name: name.into(), mark }).into()));
    let dispatches = selections(names.iter().map(|&name| vec![name.to_owned()]));
    let outcomes = outcomes(names.len() as u32);
    let highest_streak = snapshot.settings.failure_threshold.unwrap_or(0) + 1;

    let mut decisions = Vec::new();
    for batch in &batches {
        for dispatch in &dispatches {
            // No rule refuses these counters and passes others, so they are tried first.
            let mut draft = Decision::default();
            draft.state.batch = batch.clone();
            draft.state.consecutive_failures = highest_streak;
            draft.state.stopped = dispatch.is_empty();
            draft.dispatch = dispatch.clone();
            draft.reason = "any".into();
            if guard.broken_rules(&draft).any(|rule| BLIND_TO_OUTCOME.contains(&rule)) {
                continue;
            }
            for &outcome in &outcomes {
                draft.outcome = outcome;
                if guard.passes(&draft) {
                    decisions
                        .extend(with_any_counters(&draft, highest_streak).filter(|decision| guard.passes(decision)));
                }
            }
        }
    }
    decisions
}

fn with_any_counters(draft: &Decision, highest_streak: u32) -> impl Iterator<Item = Decision> {
    (0..=highest_streak).flat_map(|consecutive_failures| {
        [false, true].map(|stopped| {
            let mut decision = draft.clone();
            decision.state.consecutive_failures = consecutive_failures;
            decision.state.stopped = stopped;
            decision
        })
    })
}

/// Every way to take at most one item from each list.
fn selections<T: Clone>(lists: impl Iterator<Item = Vec<T>>) -> Vec<Vec<T>> {
    let optional = lists.map(|list| [None].into_iter().chain(list.into_iter().map(Some)).collect());
    product(optional).into_iter().map(|items| items.into_iter().flatten().collect()).collect()
}

/// No outcome, and each that counts from one to all of the nodes.
fn outcomes(nodes: u32) -> Vec<Option<Outcome>> {
    let mut outcomes = vec![None];
    for counted in 1..=nodes {
        for failed in 0..=counted {
            outcomes.extend([false, true].map(|passed| Some(Outcome { succeeded: counted - failed, failed, passed })));
        }
    }
    outcomes
}
