//! What must be true of a rollout, whatever its policy. Each decision is held against the checker's own scorecard.

use super::config::Rollout;
use super::state::{MAX_NODES, Node, NodeSet, Place, Scorecard, State};
use crate::context::Context;
use crate::property::PropertyDef;
use rollgate::setup::Variation;
use rollgate::v2::rebaseline::{Decision, Mark, Outcome, Rebaseline, Status};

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
const DAMAGE_IS_LIMITED: PropertyDef =
    PropertyDef::new("damage_is_limited", "no more nodes are ever taken down than max_unavailable allows");

pub const SAFETY: &[PropertyDef] =
    &[OUTCOMES_ARE_TRUE, NO_RESULT_LEFT_BEHIND, STOPS_WHEN_DUE, BUDGET_KEPT, DAMAGE_IS_LIMITED];
pub const DRAINS: PropertyDef = PropertyDef::new(
    "drains",
    "each compartment stops, waits for nodes that stay down, or has no work left and no result unscored",
);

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
    check_admissions(world, state, compartment, decision, context);

    let is_stopped = decision.state.stopped;
    let dispatched = decision.dispatch.len();
    context.require(STOPS_WHEN_DUE, is_stopped || !stop_is_due, || {
        "the compartment goes on when it must be stopped".into()
    });
    context.require(STOPS_WHEN_DUE, !is_stopped || dispatched == 0, || "a stopped compartment dispatches nodes".into());
    let busy = state.count(compartment, Status::InProgress) + state.in_grace(compartment).len() as usize + dispatched;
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

/// Whatever else is down already, a node that is in the batch may go on.
fn check_admissions(
    world: &Rollout,
    state: &State,
    compartment: Place,
    decision: &Decision,
    context: &mut Context<Rebaseline>,
) {
    let Some(limit) = world.max_unavailable else { return };
    let batch = state.scorecards[compartment as usize].batch;
    let about_to_start = state.select(compartment, |node| node.status == Status::Waiting).within(batch);
    let held = state.select(compartment, Node::is_down).and(state.in_grace(compartment)).and(about_to_start);
    let admitted = world.nodes_named(&decision.dispatch).without(held);
    context.require(DAMAGE_IS_LIMITED, admitted.is_empty() || held.and(admitted).len() <= limit, || {
        let all = world.names_of(held.and(admitted));
        format!("{all} are down or dispatched, under a max_unavailable of {limit}")
    });
}

/// For the moment at which a node has started. It counts the nodes themselves, whatever any batch says.
pub fn check_damage(world: &Rollout, state: &State, context: &mut Context<Rebaseline>) {
    let (Some(limit), [_]) = (world.max_unavailable, world.compartments) else { return };
    let taken_down: NodeSet = (0..MAX_NODES).filter(|&index| state.nodes[index].taken_down).collect();
    context.require(DAMAGE_IS_LIMITED, taken_down.len() <= limit, || {
        format!("the rollout has taken down {}, under a max_unavailable of {limit}", world.names_of(taken_down))
    });
}

/// Whether the compartment waits for nodes that stay down. Only an operator can end that, so it is no stall.
pub fn is_held_by_damage(world: &Rollout, state: &State, compartment: Place) -> bool {
    let scorecard = state.scorecards[compartment as usize];
    let holds_batch_open = !state.select(compartment, Node::hangs).within(scorecard.batch).is_empty();
    let down = state.select(compartment, Node::is_down).len();
    let is_at_limit = world.max_unavailable.is_some_and(|limit| down >= limit);
    let is_held_back = |node: &Node| node.status == Status::Waiting && !node.cordoned;
    let waits_at_limit = is_at_limit
        && state.members(compartment).any(is_held_back)
        && state.members(compartment).all(|node| is_done(node) || is_held_back(node));
    holds_batch_open || waits_at_limit && is_scored(&scorecard)
}

/// Whether nothing runs, and a node waits beside one of its failure domain that has failed or stays down.
pub fn is_held_by_failure_domain(variation: &Variation, state: &State, compartment: Place) -> bool {
    let is_waiting = |node: &Node| node.status == Status::Waiting;
    let damaged = state.select(compartment, |node| node.status == Status::Erroring || node.hangs());
    let is_held = |waiting| damaged.indexes().any(|damaged| variation.share_failure_domain(waiting, damaged));
    is_scored(&state.scorecards[compartment as usize])
        && state.members(compartment).all(|node| is_done(node) || is_waiting(node))
        && state.select(compartment, is_waiting).indexes().any(is_held)
}

pub fn is_drained(state: &State, compartment: Place) -> bool {
    let scorecard = state.scorecards[compartment as usize];
    scorecard.stopped || is_scored(&scorecard) && state.members(compartment).all(is_done)
}

fn is_scored(scorecard: &Scorecard) -> bool {
    scorecard.succeeded.is_empty() && scorecard.failed.is_empty()
}

fn is_done(node: &Node) -> bool {
    node.status == Status::Blocked || node.is_finished() && !node.seen.owes_result()
}
