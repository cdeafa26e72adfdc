//! Any new state, command and next step, with any verdict on each request.

use super::guard::Guard;
use crate::decider::product;
use crate::revert_gate::ACTIONS;
use rollgate::v2::revert_gate::State::{self, *};
use rollgate::v2::revert_gate::{Decision, Next, RevertGate, Status, Verdict};

const STATES: [State; 16] = [
    Pending,
    WaitingForDeploy,
    Running,
    Recovering,
    WaitingForCutover,
    CuttingOver,
    RevertWindow,
    Reverting,
    SkippingRevert,
    FailedRetryable,
    Stopped,
    Resuming,
    Completed,
    Failed,
    Cancelled,
    Reverted,
];

pub fn decisions(guard: &Guard<RevertGate>) -> Vec<Decision> {
    let snapshot = guard.snapshot;
    let verdicts = product(snapshot.requests.iter().map(|request| {
        let verdict = |status, took_effect| Verdict::new(request.action, status, took_effect, "any");
        let statuses = [Status::Pending, Status::Completed, Status::Failed];
        statuses.into_iter().flat_map(|status| [verdict(status, false), verdict(status, true)]).collect()
    }));
    let mut decisions = Vec::new();
    // The first verdicts leave every request pending. No rule refuses those and passes others.
    let mut draft = Decision::default();
    draft.verdicts = verdicts[0].clone();
    draft.reason = "any".into();
    for new_state in STATES.map(|state| Some(state).filter(|&state| state != snapshot.state)) {
        for command in [None].into_iter().chain(ACTIONS.map(Some)) {
            for next in [Next::KeepDriving, Next::StandDown, Next::Abort] {
                draft.new_state = new_state;
                draft.command = command;
                draft.next = next;
                if guard.passes(&draft) {
                    let variants = verdicts.iter().map(|verdicts| with_verdicts(&draft, verdicts));
                    decisions.extend(boldest(variants.filter(|decision| guard.passes(decision))));
                }
            }
        }
    }
    decisions
}

fn with_verdicts(draft: &Decision, verdicts: &[Verdict]) -> Decision {
    let mut decision = draft.clone();
    decision.verdicts = verdicts.to_vec();
    decision
}

/// To the world a verdict is pending or resolved, and a claim of effect is only one more thing to check.
/// So of those that resolve the same requests it keeps the ones whose claims no other includes.
fn boldest(decisions: impl Iterator<Item = Decision>) -> Vec<Decision> {
    let covers = |one: &Decision, other: &Decision| {
        one.verdicts.iter().zip(&other.verdicts).all(|(one, other)| {
            (one.status == Status::Pending) == (other.status == Status::Pending) && one.took_effect >= other.took_effect
        })
    };
    let mut kept: Vec<Decision> = Vec::new();
    for decision in decisions {
        if !kept.iter().any(|other| covers(other, &decision)) {
            kept.retain(|other| !covers(&decision, other));
            kept.push(decision);
        }
    }
    kept
}
