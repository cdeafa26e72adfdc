//! The checker's own account of which results are still to be scored, and the properties that rest on it.
//! It is kept from what the nodes did, and never from a plugin's marks or the guard's ledger.

use super::Rollout;
use super::records::Stored;
use super::state::{Node, Place, State};
use crate::run::Run;
use crate::world::Promise;
use rollgate::rebaseline::{Decision, Mark, Outcome, Status};

const OUTCOMES_ARE_TRUE: Promise = Promise {
    name: "outcomes_are_true",
    meaning: "an outcome counts every failure, and no result that did not happen",
};
const NO_RESULT_LEFT_BEHIND: Promise = Promise {
    name: "no_result_left_behind",
    meaning: "a failure stays in the batch until it is scored, and nobody is admitted meanwhile",
};
const STOPS_WHEN_DUE: Promise =
    Promise { name: "stops_when_due", meaning: "too many failed batches stop a compartment, and a stop lasts" };
const BUDGET_KEPT: Promise =
    Promise { name: "budget_kept", meaning: "running and dispatched nodes together fit the budget" };

pub const SAFETY: &[Promise] = &[OUTCOMES_ARE_TRUE, NO_RESULT_LEFT_BEHIND, STOPS_WHEN_DUE, BUDGET_KEPT];
pub const DRAINS: Promise =
    Promise { name: "drains", meaning: "each compartment stops, or has no work left and no result unscored" };

/// How the last unpaused call saw a node.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Seen {
    /// Or a call has found it outside since.
    Never,
    Unfinished,
    Complete,
    Erroring,
    /// Running again after a failure, and watched by every call since in this one compartment.
    RetryingInA,
    RetryingInB,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Book {
    /// A bit for each node.
    succeeded: u8,
    failed: u8,
    /// Batches in a row that really had a failure.
    streak: u8,
    stopped: bool,
}

impl Book {
    pub const EMPTY: Self = Self { succeeded: 0, failed: 0, streak: 0, stopped: false };

    fn results(&self) -> u8 {
        self.succeeded | self.failed
    }
}

/// Enters what a call can see.
pub fn watch(state: &mut State) {
    for (index, node) in state.nodes.iter_mut().enumerate() {
        let Some(book) = state.books.get_mut(node.place as usize) else {
            node.seen = Seen::Never;
            continue;
        };
        let retrying_here = if node.place == Place::A { Seen::RetryingInA } else { Seen::RetryingInB };
        if matches!(node.seen, Seen::RetryingInA | Seen::RetryingInB) && node.seen != retrying_here {
            node.seen = Seen::Unfinished;
        }
        if state.paused {
            continue;
        }
        let bit = 1 << index;
        if node.is_finished() && (node.seen == Seen::Unfinished || book.results() & bit != 0) {
            let failure = if node.status == Status::Erroring { bit } else { 0 };
            book.failed = book.failed & !bit | failure;
            book.succeeded = (book.succeeded | bit) & !failure;
        }
        node.seen = match node.status {
            Status::Complete => Seen::Complete,
            Status::Erroring => Seen::Erroring,
            Status::InProgress if [Seen::Erroring, retrying_here].contains(&node.seen) => retrying_here,
            _ => Seen::Unfinished,
        };
    }
}

/// Holds one compartment's decision against its book. `was` is what had been stored before the call.
pub fn audit(
    world: &Rollout,
    state: &mut State,
    was: Stored,
    place: Place,
    decision: &Decision,
    run: &mut Run<Rollout>,
) {
    let mut book = state.books[place as usize];
    let mut stop_is_due = book.stopped;
    if let Some(outcome) = decision.outcome {
        check_outcome(&book, outcome, run);
        book.streak = if book.failed == 0 { 0 } else { book.streak.saturating_add(1) };
        book.streak = u32::from(book.streak).min(world.failure_threshold) as u8;
        // With a safety limit of 100, failures count until every member is finished.
        let cautious =
            state.paused || state.members(place).count() == 0 || !state.members(place).all(Node::is_finished);
        stop_is_due |= cautious && u32::from(book.streak) == world.failure_threshold;
        (book.succeeded, book.failed) = (0, 0);
    }

    let bits = |wanted: fn(Mark) -> bool| {
        let entries = decision.state.batch.iter().filter(|entry| wanted(entry.mark));
        entries.filter_map(|entry| world.index_of(&entry.name)).fold(0, |bits, index| bits | 1 << index)
    };
    // A policy may disregard a success, but never a failure.
    book.succeeded &= bits(|_| true);
    let lost: u8 = book.failed & !bits(|mark| mark == Mark::Failed);
    let first = |bits: u8| &world.names[bits.trailing_zeros() as usize];
    run.require(NO_RESULT_LEFT_BEHIND, lost == 0, || format!("the failure of {} is lost, unscored", first(lost)));
    if book.failed != 0 {
        let batch = run.tables.state(was, place).map_or(&[][..], |state| &state.batch);
        let admits = decision.dispatch.iter().any(|name| !batch.iter().any(|entry| entry.name == *name));
        run.require(NO_RESULT_LEFT_BEHIND, !admits, || {
            format!("more nodes are admitted before the failure of {} is scored", first(book.failed))
        });
    }

    book.stopped = decision.state.stopped;
    run.require(STOPS_WHEN_DUE, book.stopped || !stop_is_due, || {
        "the compartment goes on when it must be stopped".into()
    });
    let dispatched = decision.dispatch.len();
    run.require(STOPS_WHEN_DUE, !book.stopped || dispatched == 0, || "a stopped compartment dispatches nodes".into());
    let busy = state.members(place).filter(|node| node.status == Status::InProgress).count() + dispatched;
    run.require(BUDGET_KEPT, dispatched == 0 || busy <= world.budget as usize, || {
        format!("{busy} nodes are running or dispatched, on a budget of {}", world.budget)
    });
    state.books[place as usize] = book;
}

/// A policy may leave a success out, or count it as a failure.
fn check_outcome(book: &Book, Outcome { succeeded, failed, passed }: Outcome, run: &mut Run<Rollout>) {
    let (successes, failures) = (book.succeeded.count_ones(), book.failed.count_ones());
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
    run.require(OUTCOMES_ARE_TRUE, false, || {
        format!("{harm}: the outcome has {succeeded} succeeded and {failed} failed, but the truth is {successes} and {failures}")
    });
}

pub fn is_drained(state: &State, compartment: Place) -> bool {
    let book = state.books[compartment as usize];
    let is_done = |node: &Node| node.status == Status::Blocked || node.is_finished() && node.seen != Seen::Unfinished;
    book.stopped || book.results() == 0 && state.members(compartment).all(is_done)
}
