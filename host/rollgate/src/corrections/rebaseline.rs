use super::Correction;
use crate::rebaseline::ledger::Ledger;
use crate::rebaseline::{Decision, Snapshot};

const MISSED_STOP: Correction = Correction {
    id: "rebaseline.missed_stop",
    message: "The plugin counted failures as progress toward safety_limit. The host stopped the rollout.",
};

pub fn correct(snapshot: &Snapshot, decision: &mut Decision) -> Vec<Correction> {
    let streak = snapshot.state.as_ref().map_or(0, |state| state.consecutive_failures).saturating_add(1);
    let goes_on_at_threshold = decision.outcome.is_some_and(|outcome| !outcome.passed)
        && snapshot.settings.failure_threshold.is_some_and(|threshold| streak >= threshold)
        && !decision.state.stopped
        && !snapshot.state.as_ref().is_some_and(|state| state.stopped);
    let was_allowed_to = |ledger: Ledger| ledger.mostly_failed && !ledger.under_safety_limit;
    if !goes_on_at_threshold || !Ledger::new(snapshot).is_ok_and(was_allowed_to) {
        return Vec::new();
    }
    // Beside an outcome, the batch holds only the nodes that are being admitted.
    decision.state.batch.clear();
    decision.dispatch.clear();
    decision.state.stopped = true;
    decision.reason = "failure_threshold_reached".into();
    decision.message = "Too many batches failed in a row, so the rollout stops.".into();
    vec![MISSED_STOP]
}
