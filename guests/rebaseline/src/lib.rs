//! Scores a rollout's batches by node identity, and picks the nodes to work on next.
//! Rule numbers are those of the policy's manual page.

pub mod fleet;
pub mod ledger;

pub use rollgate_sdk::rebaseline::{self as contract, plugin};

use contract::{Baseline, Decision, Entry, Invalid, Mark, Member, Outcome, Snapshot, State, Status, Strategy};
use fleet::Fleet;
use ledger::Line;

/// The results of a batch.
pub struct Tally {
    pub succeeded: u32,
    pub failed: u32,
}

/// The built-in rules.
pub fn decide(snapshot: Snapshot) -> Result<Decision, Invalid> {
    let decision = decide_with(&snapshot, tally, ramp);
    // The instance ends with this call, so there is no point in freeing name after name.
    std::mem::forget(snapshot);
    decision
}

/// The built-in rules, given how to count a batch that is over and how large the next should be.
pub fn decide_with(
    snapshot: &Snapshot,
    tally: impl FnOnce(&Fleet, &[Line]) -> Tally,
    ramp: impl FnOnce(&Fleet, &State) -> u64,
) -> Result<Decision, Invalid> {
    Ok(apply_rules(snapshot, tally, ramp, |_| true))
}

/// The built-in rules, with a say in who joins a new batch. `admit` is asked about each idle member in turn, for as
/// long as the batch has room for it. If it admits nobody, the reason is `nothing_ready`.
pub fn decide_admitting<'a>(snapshot: &'a Snapshot, admit: impl FnMut(&'a Member) -> bool) -> Decision {
    apply_rules(snapshot, tally, ramp, admit)
}

fn apply_rules<'a>(
    snapshot: &'a Snapshot,
    tally: impl FnOnce(&Fleet, &[Line]) -> Tally,
    ramp: impl FnOnce(&Fleet, &State) -> u64,
    admit: impl FnMut(&'a Member) -> bool,
) -> Decision {
    let fleet = Fleet::new(snapshot);
    let incoming = snapshot.state.as_ref().unwrap_or(&FRESH);
    let mut state = State { batch: Vec::new(), ..*incoming };

    let mut batch = ledger::build(&fleet, &incoming.batch);
    let is_open = batch.iter().any(Line::is_active);
    let mut outcome = None;
    if !is_open {
        outcome = score(&fleet, &mut state, tally(&fleet, &batch));
        batch.clear();
    }

    // Rule 3.
    let mut dispatch = Vec::new();
    let (reason, message) = if incoming.stopped {
        ("stopped", "The rollout is stopped until an operator resets it.")
    } else if state.stopped {
        ("failure_threshold_reached", "Too many batches failed in a row, so the rollout stops.")
    } else if is_open {
        dispatch = first_idle(&batch, fleet.ceiling.saturating_sub(fleet.running));
        ("batch_open", "The batch still has nodes to finish.")
    } else {
        let size = ramp(&fleet, &state).min(fleet.ceiling).max(1);
        batch = new_batch(&fleet, size, admit);
        dispatch = first_idle(&batch, size);
        if !batch.is_empty() {
            ("batch_started", "A new batch starts.")
        } else if fleet.is_finished() {
            ("finished", "Every node is finished.")
        } else if fleet.room() == 0 && fleet.members.iter().any(Member::is_idle) {
            ("unavailable_limit", "As many nodes are out of service as max_unavailable allows, so no more are started.")
        } else {
            ("nothing_ready", "No node can be worked on now.")
        }
    };

    state.baseline = rebaseline(&fleet, &batch);
    state.batch = batch.iter().map(|line| Entry { name: line.name.into(), mark: line.mark }).collect();
    let recheck_after_seconds = until_a_grace_ends(&fleet);
    Decision { state, outcome, dispatch, reason: reason.into(), message: message.into(), recheck_after_seconds }
}

static FRESH: State = State {
    batch: Vec::new(),
    baseline: Baseline { members: 0, completed: 0, failed: 0 },
    batches: 0,
    last_size: 0,
    consecutive_failures: 0,
    stopped: false,
};

/// Results are read from the ledger, never from a difference of counts.
pub fn tally(_: &Fleet, ledger: &[Line]) -> Tally {
    let count = |mark| ledger.iter().filter(|line| line.mark == mark).count() as u32;
    Tally { succeeded: count(Mark::Succeeded), failed: count(Mark::Failed) }
}

/// Rule 2: judges a batch that is over and moves the counters.
fn score(fleet: &Fleet, state: &mut State, Tally { succeeded, failed }: Tally) -> Option<Outcome> {
    let size = succeeded + failed;
    if size == 0 {
        return None;
    }
    let threshold = fleet.settings.batch_threshold.unwrap_or(100);
    let passed = u64::from(succeeded) * 100 >= u64::from(threshold) * u64::from(size);
    state.batches = state.batches.saturating_add(1);
    state.last_size = size;
    state.consecutive_failures = if passed { 0 } else { state.consecutive_failures.saturating_add(1) };
    let at_threshold = fleet.settings.failure_threshold.is_some_and(|limit| state.consecutive_failures >= limit);
    state.stopped |= at_threshold && fleet.is_cautious();
    Some(Outcome { succeeded, failed, passed })
}

/// The size wanted for the next batch, before the budget caps it.
pub fn ramp(fleet: &Fleet, state: &State) -> u64 {
    let settings = fleet.settings;
    let initial = settings.initial_batch.unwrap_or(1).into();
    let delta = settings.delta.unwrap_or(1).into();
    let factor = u64::from(settings.growth_factor.unwrap_or(2));
    let last = u64::from(state.last_size);
    let slow_down = state.consecutive_failures > 0 && fleet.is_cautious();
    match settings.strategy {
        None => fleet.ceiling,
        Some(Strategy::Fixed) => initial,
        Some(_) if last == 0 => initial,
        Some(Strategy::Linear) if slow_down => last.saturating_sub(delta),
        Some(Strategy::Linear) => last + delta,
        Some(Strategy::Exponential) if slow_down => last / factor,
        Some(Strategy::Exponential) => last * factor,
    }
}

/// Waiting members first, then unknown ones. One that is out of service already takes no room.
fn new_batch<'a>(fleet: &Fleet<'a>, size: u64, mut admit: impl FnMut(&'a Member) -> bool) -> Vec<Line<'a>> {
    let with = |status| fleet.members.iter().filter(move |member| member.status == status);
    let mut room = fleet.room();
    let mut batch = Vec::new();
    for member in with(Status::Waiting).chain(with(Status::Unknown)) {
        if (room > 0 || member.unavailable) && admit(member) {
            room -= u64::from(!member.unavailable);
            // Only a pause made it idle, and its failure is scored already.
            let has_failed = member.resumed && member.previous == Some(Status::Erroring);
            batch.push(Line::of(member, if has_failed { Mark::Retrying } else { Mark::Pending }));
        }
        if batch.len() as u64 == size {
            break;
        }
    }
    batch
}

fn until_a_grace_ends(fleet: &Fleet) -> Option<u32> {
    let grace = fleet.settings.departure_grace_seconds?;
    let longest = fleet.members.iter().filter(|member| member.missing).filter_map(|member| member.age_seconds).max()?;
    Some(grace.saturating_sub(longest).max(1))
}

fn first_idle(batch: &[Line], count: u64) -> Vec<String> {
    batch.iter().filter(|line| line.is_idle()).take(count as usize).map(|line| line.name.into()).collect()
}

/// Rule 4: a census that leaves out the open batch.
fn rebaseline(fleet: &Fleet, batch: &[Line]) -> Baseline {
    let in_batch =
        |status| batch.iter().filter(|line| line.member.is_some_and(|member| member.status == status)).count() as u32;
    Baseline {
        members: fleet.census.members,
        completed: fleet.census.completed - in_batch(Status::Complete),
        failed: fleet.census.failed - in_batch(Status::Erroring),
    }
}
