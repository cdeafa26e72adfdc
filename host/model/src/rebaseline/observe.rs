//! What a call can know of the nodes. The checker works that out by itself, from what they did.

use super::config::Rollout;
use super::state::{Grace, Node, Place, Scorecard, Seen, State};
use rollgate::v2::rebaseline::{Decision, Mark, Status};

/// Notes how a call sees each node, and enters the results that it can see on the scorecards.
pub fn call(world: &Rollout, state: &mut State) {
    // An empty list is a failed one, and says nothing about any node.
    if state.has_no_member() {
        return;
    }
    if state.generation_rose {
        start_afresh(state);
    }
    for (index, node) in state.nodes.iter_mut().enumerate() {
        if node.place == Place::Outside {
            missing(node, index, &state.scorecards);
            continue;
        }
        member(node, index, &mut state.scorecards[node.place as usize], state.paused);
        let is_at_work = node.is_down() && !node.is_finished();
        node.grace = if world.has_grace && is_at_work { Grace::Entitled } else { Grace::None };
    }
}

/// A new generation owes nothing for the old one's results.
fn start_afresh(state: &mut State) {
    state.generation_rose = false;
    state.scorecards = [Scorecard::EMPTY; 2];
    for node in &mut state.nodes {
        node.seen = Seen::Never;
        node.awaited = false;
    }
}

/// A node that is unfinished in a batch still owes its result. Any other is a stranger if it returns.
fn missing(node: &mut Node, index: usize, scorecards: &[Scorecard]) {
    let scorecard = scorecards.iter().rfind(|scorecard| scorecard.batch.contains(index));
    node.resumed = false;
    node.grace = if node.grace != Grace::None && scorecard.is_some() { Grace::Running } else { Grace::None };
    // No policy can answer for a node that it has lost sight of.
    node.taken_down &= node.grace == Grace::Running;
    if node.awaited {
        return;
    }
    node.seen = match (node.seen, scorecard) {
        (Seen::Unfinished, Some(scorecard)) if !scorecard.has_result_of(index) => Seen::Unfinished,
        // It is retrying, and its failure has been entered already.
        (Seen::Unfinished | Seen::RetryingInA | Seen::RetryingInB, Some(_)) => Seen::Erroring,
        _ => Seen::Never,
    };
    node.awaited = node.seen != Seen::Never;
}

fn member(node: &mut Node, index: usize, scorecard: &mut Scorecard, is_paused: bool) {
    let retrying_here = Seen::retrying_in(node.place);
    if matches!(node.seen, Seen::RetryingInA | Seen::RetryingInB) && node.seen != retrying_here {
        node.seen = Seen::Unfinished;
    }
    let has_failed_before = node.seen == Seen::Erroring || node.seen == retrying_here;
    if is_paused {
        node.resumed = has_failed_before;
        return;
    }
    if node.is_finished() && (node.seen.owes_result() || scorecard.has_result_of(index)) {
        scorecard.succeeded.set(index, node.status == Status::Complete);
        scorecard.failed.set(index, node.status == Status::Erroring);
    }
    node.awaited = false;
    node.resumed &= node.status == Status::Waiting;
    node.seen = match node.status {
        Status::Complete => Seen::Complete,
        Status::Erroring => Seen::Erroring,
        Status::InProgress if has_failed_before => retrying_here,
        Status::Waiting if node.resumed || node.seen == Seen::Readmitted => node.seen,
        _ => Seen::Unfinished,
    };
}

/// A policy may take a failed node that is idle after a pause for a retry, or give it a new chance that counts.
pub fn choices(world: &Rollout, state: &mut State, decision: &Decision) {
    for entry in &decision.state.batch {
        for index in world.nodes_named([&entry.name]).indexes() {
            let node = &mut state.nodes[index];
            if !node.resumed || node.place == Place::Outside || state.paused {
                continue;
            }
            match entry.mark {
                Mark::Retrying => node.seen = Seen::retrying_in(node.place),
                Mark::Pending => {
                    node.seen = Seen::Readmitted;
                    node.resumed = false;
                }
                _ => {}
            }
        }
    }
}
