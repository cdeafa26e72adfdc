//! The answers of a contract 1 plugin that would now do harm.

use crate::contract::{Ask, Correction};
use crate::rebaseline::ledger::Ledger;
use crate::rebaseline::types::{Decision, Snapshot, Status, UNAVAILABLE_LIMIT};
use foldhash::HashSet;

const MISSED_STOP: Correction = Correction {
    id: "rebaseline.missed_stop",
    message: "The plugin counted failures as progress toward safety_limit. The host stopped the rollout.",
};
const TRIMMED_DISPATCH: Correction = Correction {
    id: "rebaseline.trimmed_dispatch",
    message: "The plugin cannot see max_unavailable. The host dispatched only the nodes that it allows.",
};

pub fn set_missed_stop(snapshot: &Snapshot, decision: &mut Decision) -> Option<Correction> {
    if !snapshot.reaches_threshold(decision) || decision.state.stopped || snapshot.was_stopped() {
        return None;
    }
    let census = Ledger::new(snapshot).ok()?.census;
    // Under the safety limit the stop was always due, and the guard refuses the decision.
    if census.is_under_safety_limit(&snapshot.settings) || !census.has_mostly_failed() {
        return None;
    }
    // Beside an outcome, the batch holds only the nodes that are being admitted.
    decision.state.batch.clear();
    decision.dispatch.clear();
    decision.state.stopped = true;
    decision.reason = "failure_threshold_reached".into();
    decision.message = "Too many batches failed in a row, so the rollout stops.".into();
    Some(MISSED_STOP)
}

pub fn trim_dispatch(snapshot: &Snapshot, decision: &mut Decision, ask: Ask<Snapshot, Decision>) -> Option<Correction> {
    let limit = snapshot.settings.max_unavailable?.of(snapshot.members.len());
    let ledger = Ledger::new(snapshot).ok()?;
    let room = ledger.room_under(limit) as usize;
    if !trim(decision, &ledger, room) {
        return None;
    }
    // The plugin may have passed over idle nodes that are down already, and that could go on.
    if decision.dispatch.is_empty()
        && let Some(narrowed) = offering_only_nodes_that_are_down(snapshot, &ledger)
        && let Some(second) = ask(&narrowed).filter(|second| !second.dispatch.is_empty())
    {
        *decision = second;
        trim(decision, &ledger, room);
    }
    if decision.state.batch.is_empty() {
        decision.reason = UNAVAILABLE_LIMIT.into();
        decision.message = "As many nodes are out of service as max_unavailable allows, so no more are started.".into();
    }
    Some(TRIMMED_DISPATCH)
}

/// Whether any node had to go.
fn trim(decision: &mut Decision, ledger: &Ledger, room: usize) -> bool {
    let taken_down = decision.dispatch.iter().filter(|name| !ledger.is_down(name));
    let excess: HashSet<String> = taken_down.skip(room).cloned().collect();
    decision.dispatch.retain(|name| !excess.contains(name));
    decision.state.batch.retain(|entry| !excess.contains(&entry.name));
    !excess.is_empty()
}

/// The snapshot with every other idle node blocked. None if no idle node is down.
fn offering_only_nodes_that_are_down(snapshot: &Snapshot, ledger: &Ledger) -> Option<Snapshot> {
    if !snapshot.members.iter().any(|member| member.status.is_idle() && member.is_unavailable()) {
        return None;
    }
    let mut narrowed = snapshot.clone();
    for member in &mut narrowed.members {
        if member.status.is_idle() && !ledger.is_down(&member.name) {
            member.status = Status::Blocked;
        }
    }
    Some(narrowed)
}
