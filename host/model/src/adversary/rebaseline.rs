//! Any batch, outcome and dispatch over the nodes that a snapshot names, with any streak, stopped or not.
//! The fields that the guard does not read stay zero.

use super::{Passes, product};
use crate::rebaseline::Rollout;
use rollgate::rebaseline::{Decision, Entry, Mark, Outcome, Snapshot, State};
use std::collections::BTreeSet;

pub fn decisions(snapshot: &Snapshot, passes: Passes<Rollout>) -> Vec<Decision> {
    let carried = snapshot.state.iter().flat_map(|state| &state.batch).map(|entry| &entry.name);
    let names: BTreeSet<_> = snapshot.members.iter().map(|member| &member.name).chain(carried).collect();
    let marks = [Mark::Pending, Mark::Succeeded, Mark::Failed, Mark::Retrying];
    let batches = selections(names.iter().map(|&name| marks.map(|mark| Entry { name: name.clone(), mark }).into()));
    let dispatches = selections(names.iter().map(|&name| vec![name.clone()]));
    let outcomes = outcomes(names.len() as u32);
    let highest_streak = snapshot.settings.failure_threshold.unwrap_or(0) + 1;

    let mut decisions = Vec::new();
    for (batch, dispatch) in batches.iter().flat_map(|batch| dispatches.iter().map(move |it| (batch, it))) {
        // No rule refuses these counters and passes others.
        let (consecutive_failures, stopped) = (highest_streak, dispatch.is_empty());
        let state = State { batch: batch.clone(), consecutive_failures, stopped, ..State::default() };
        let (reason, message) = ("any".into(), String::new());
        let mut draft = Decision { state, outcome: None, dispatch: dispatch.clone(), reason, message };
        for &outcome in &outcomes {
            draft.outcome = outcome;
            if passes(&draft) {
                let counters = (0..=highest_streak).flat_map(|streak| [(streak, false), (streak, true)]);
                let variants = counters.map(|(consecutive_failures, stopped)| Decision {
                    state: State { consecutive_failures, stopped, ..draft.state.clone() },
                    ..draft.clone()
                });
                decisions.extend(variants.filter(passes));
            }
        }
    }
    decisions
}

/// Every way to take at most one item from each list.
fn selections<T: Clone>(lists: impl Iterator<Item = Vec<T>>) -> Vec<Vec<T>> {
    let optional = lists.map(|list| [None].into_iter().chain(list.into_iter().map(Some)).collect());
    product(optional).into_iter().map(|items| items.into_iter().flatten().collect()).collect()
}

fn outcomes(nodes: u32) -> Vec<Option<Outcome>> {
    let counts = (0..=nodes).flat_map(|succeeded| (0..=nodes - succeeded).map(move |failed| (succeeded, failed)));
    let judged = |(succeeded, failed)| [false, true].map(|passed| Some(Outcome { succeeded, failed, passed }));
    [None].into_iter().chain(counts.filter(|&counts| counts != (0, 0)).flat_map(judged)).collect()
}
