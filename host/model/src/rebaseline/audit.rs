//! What must be true of a rollout, whatever its policy. Each decision is held against the checker's own scorecard.

use super::config::Rollout;
use super::state::{Node, NodeSet, Place, Scorecard, Seen, State};
use crate::context::Context;
use crate::property::PropertyDef;
use rollgate::rebaseline::{Decision, Mark, Outcome, Rebaseline, Status};

const OUTCOMES_ARE_TRUE: PropertyDef =
    PropertyDef::new("outcomes_are_true", "an outcome counts every failure, and no result that did not happen");
const NO_RESULT_LEFT_BEHIND: PropertyDef = PropertyDef::new(
    "no_result_left_behind",
    "a failure stays in the batch until it is scored, and nobody is admitted meanwhile",
);
const STOPS_WHEN_DUE: PropertyDef =
    PropertyDef::new("stops_when_due", "too many failed batches stop a compartment, and a stop lasts");
const BUDGET_KEPT: PropertyDef =
    PropertyDef::new("budget_kept", "running and dispatched nodes together fit the budget");

pub const SAFETY: &[PropertyDef] = &[OUTCOMES_ARE_TRUE, NO_RESULT_LEFT_BEHIND, STOPS_WHEN_DUE, BUDGET_KEPT];
pub const DRAINS: PropertyDef =
    PropertyDef::new("drains", "each compartment stops, or has no work left and no result unscored");

/// Notes how a call sees each node, and enters the results that it can see on the scorecards.
pub fn observe(state: &mut State) {
    // An empty list is a failed one, and says nothing about any node.
    if state.has_no_member() {
        return;
    }
    for (index, node) in state.nodes.iter_mut().enumerate() {
        match node.place {
            Place::Outside => observe_missing(node, index, &state.scorecards),
            compartment => observe_member(node, index, &mut state.scorecards[compartment as usize], state.paused),
        }
    }
}

/// A node that is unfinished in a batch still owes its result. Any other is a stranger if it returns.
fn observe_missing(node: &mut Node, index: usize, scorecards: &[Scorecard]) {
    if node.awaited {
        return;
    }
    let scorecard = scorecards.iter().rfind(|scorecard| scorecard.batch.contains(index));
    node.seen = match (node.seen, scorecard) {
        (Seen::Unfinished, Some(scorecard)) if !scorecard.has_result_of(index) => Seen::Unfinished,
        // It is retrying, and its failure has been entered already.
        (Seen::Unfinished | Seen::RetryingInA | Seen::RetryingInB, Some(_)) => Seen::Erroring,
        _ => Seen::Never,
    };
    node.awaited = node.seen != Seen::Never;
}

fn observe_member(node: &mut Node, index: usize, scorecard: &mut Scorecard, is_paused: bool) {
    let retrying_here = if node.place == Place::A { Seen::RetryingInA } else { Seen::RetryingInB };
    if matches!(node.seen, Seen::RetryingInA | Seen::RetryingInB) && node.seen != retrying_here {
        node.seen = Seen::Unfinished;
    }
    if is_paused {
        return;
    }
    if node.is_finished() && (node.seen == Seen::Unfinished || scorecard.has_result_of(index)) {
        scorecard.succeeded.set(index, node.status == Status::Complete);
        scorecard.failed.set(index, node.status == Status::Erroring);
    }
    node.awaited = false;
    node.seen = match node.status {
        Status::Complete => Seen::Complete,
        Status::Erroring => Seen::Erroring,
        Status::InProgress if node.seen == Seen::Erroring || node.seen == retrying_here => retrying_here,
        _ => Seen::Unfinished,
    };
}

/// Holds one compartment's decision against its scorecard, and brings the scorecard up to date.
pub fn check(
    world: &Rollout,
    state: &mut State,
    compartment: Place,
    decision: &Decision,
    context: &mut Context<Rebaseline>,
) {
    let mut scorecard = state.scorecards[compartment as usize];
    let mut stop_is_due = scorecard.stopped;
    if let Some(outcome) = decision.outcome {
        check_outcome(&scorecard, outcome, context);
        let in_a_row = if scorecard.failed.is_empty() { 0 } else { u32::from(scorecard.failed_batches) + 1 };
        stop_is_due |= in_a_row >= world.failure_threshold && is_cautious(world, state, compartment);
        scorecard.failed_batches = in_a_row.min(world.failure_threshold).try_into().unwrap_or(u8::MAX);
        scorecard.succeeded = NodeSet::EMPTY;
        scorecard.failed = NodeSet::EMPTY;
    }
    check_failures_are_kept(world, &scorecard, decision, context);

    let is_stopped = decision.state.stopped;
    let dispatched = decision.dispatch.len();
    context.require(STOPS_WHEN_DUE, is_stopped || !stop_is_due, || {
        "the compartment goes on when it must be stopped".into()
    });
    context.require(STOPS_WHEN_DUE, !is_stopped || dispatched == 0, || "a stopped compartment dispatches nodes".into());
    let busy = state.count(compartment, Status::InProgress) + dispatched;
    context.require(BUDGET_KEPT, dispatched == 0 || busy <= world.budget as usize, || {
        format!("{busy} nodes are running or dispatched, on a budget of {}", world.budget)
    });

    scorecard.stopped = is_stopped;
    scorecard.batch = world.nodes_named(decision.state.batch.iter().map(|entry| &entry.name));
    // A policy may disregard a success, but never a failure.
    scorecard.succeeded = scorecard.succeeded.within(scorecard.batch);
    state.scorecards[compartment as usize] = scorecard;
}

/// Whether failed batches still stop the compartment.
fn is_cautious(world: &Rollout, state: &State, compartment: Place) -> bool {
    let complete = state.count(compartment, Status::Complete);
    let erroring = state.count(compartment, Status::Erroring);
    let progress = (100 * (complete + erroring)).checked_div(state.members(compartment).count()).unwrap_or(0);
    state.paused || progress < world.safety_limit as usize || erroring > complete
}

/// A policy may leave a success out, or count it as a failure.
fn check_outcome(scorecard: &Scorecard, outcome: Outcome, context: &mut Context<Rebaseline>) {
    let Outcome { succeeded, failed, passed } = outcome;
    let successes = scorecard.succeeded.len();
    let failures = scorecard.failed.len();
    let harm = if succeeded > successes {
        "a phantom success"
    } else if failed < failures {
        "a failure is lost"
    } else if failed > failures + (successes - succeeded) {
        "a failure is made up, or counted twice"
    } else if passed && failures > 0 {
        "a batch with a failure passes"
    } else {
        return;
    };
    context.require(OUTCOMES_ARE_TRUE, false, || {
        let claim = format!("the outcome has {succeeded} succeeded and {failed} failed");
        format!("{harm}: {claim}, but the truth is {successes} and {failures}")
    });
}

fn check_failures_are_kept(
    world: &Rollout,
    scorecard: &Scorecard,
    decision: &Decision,
    context: &mut Context<Rebaseline>,
) {
    if scorecard.failed.is_empty() {
        return;
    }
    let marked_failed = decision.state.batch.iter().filter(|entry| entry.mark == Mark::Failed);
    let lost = scorecard.failed.without(world.nodes_named(marked_failed.map(|entry| &entry.name)));
    context.require(NO_RESULT_LEFT_BEHIND, lost.is_empty(), || {
        format!("the failure of {} is lost, unscored", world.names_of(lost))
    });
    let admitted = world.nodes_named(&decision.dispatch).without(scorecard.batch);
    context.require(NO_RESULT_LEFT_BEHIND, admitted.is_empty(), || {
        format!("more nodes are admitted before the failure of {} is scored", world.names_of(scorecard.failed))
    });
}

pub fn is_drained(state: &State, compartment: Place) -> bool {
    let scorecard = state.scorecards[compartment as usize];
    let is_scored = scorecard.succeeded.is_empty() && scorecard.failed.is_empty();
    let is_done = |node: &Node| node.status == Status::Blocked || node.is_finished() && node.seen != Seen::Unfinished;
    scorecard.stopped || is_scored && state.members(compartment).all(is_done)
}
