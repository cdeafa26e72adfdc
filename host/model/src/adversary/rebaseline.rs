//! Any batch, outcome and dispatch over the nodes that a snapshot names, with any streak, stopped or not.
//! The fields that the guard does not read stay zero.

use crate::decider::product;
use rollgate::rebaseline::{Decision, Entry, Mark, Outcome, Snapshot, State};
use std::collections::BTreeSet;

const MARKS: [Mark; 4] = [Mark::Pending, Mark::Succeeded, Mark::Failed, Mark::Retrying];

pub fn decisions(snapshot: &Snapshot, passes: &dyn Fn(&Decision) -> bool) -> Vec<Decision> {
    let in_batch = snapshot.state.iter().flat_map(|state| &state.batch).map(|entry| &entry.name);
    let names: BTreeSet<_> = snapshot.members.iter().map(|member| &member.name).chain(in_batch).collect();
    let batches = selections(names.iter().map(|&name| MARKS.map(|mark| Entry { name: name.clone(), mark }).into()));
    let dispatches = selections(names.iter().map(|&name| vec![name.clone()]));
    let outcomes = outcomes(names.len() as u32);
    let highest_streak = snapshot.settings.failure_threshold.unwrap_or(0) + 1;

    let mut decisions = Vec::new();
    for batch in &batches {
        for dispatch in &dispatches {
            // No rule refuses these counters and passes others, so they are tried first.
            let state = State {
                batch: batch.clone(),
                consecutive_failures: highest_streak,
                stopped: dispatch.is_empty(),
                ..State::default()
            };
            let dispatch = dispatch.clone();
            let mut draft = Decision { state, outcome: None, dispatch, reason: "any".into(), message: String::new() };
            for &outcome in &outcomes {
                draft.outcome = outcome;
                if passes(&draft) {
                    decisions.extend(with_any_counters(&draft, highest_streak).filter(passes));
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
