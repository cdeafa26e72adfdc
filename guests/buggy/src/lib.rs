//! What several buggy variants share. Each variant is the real policy with one mistake.

use rebaseline::Tally;
use rebaseline::contract::{Baseline, Decision, Invalid, Snapshot, Status};
use rebaseline::fleet::Fleet;
use supersession::contract as pool;

/// Supersession, but a candidate in `phase` is never seen as superseded.
pub fn never_superseded_in(phase: pool::Phase, mut snapshot: pool::Snapshot) -> Result<pool::Decision, pool::Invalid> {
    for instance in &mut snapshot.instances {
        if instance.phase == phase && instance.spec.is_complete() {
            instance.spec = snapshot.desired.clone();
        }
    }
    supersession::decide(snapshot)
}

/// Rebaseline, but a batch is scored by subtracting a checkpoint from the counts of finished
/// nodes. `adjust` corrects the checkpoint first.
pub fn score_by_counts(snapshot: Snapshot, adjust: fn(Baseline, &Fleet) -> Baseline) -> Result<Decision, Invalid> {
    let fleet = Fleet::new(&snapshot);
    let now = fleet.census;
    let checkpoint = adjust(snapshot.state.as_ref().map_or(now, |state| state.baseline), &fleet);
    let difference = Tally {
        succeeded: now.completed.saturating_sub(checkpoint.completed),
        failed: now.failed.saturating_sub(checkpoint.failed),
    };
    let mut decision = rebaseline::decide_with(&snapshot, |_, _| difference, rebaseline::ramp)?;
    decision.state.baseline =
        if decision.outcome.is_some() { now } else { Baseline { members: now.members, ..checkpoint } };
    Ok(decision)
}

/// A census of the members that did not finish just now.
pub fn settled(fleet: &Fleet) -> Baseline {
    let count = |status| {
        let unchanged = |previous| previous == status || matches!(previous, Status::Paused | Status::Disabled);
        fleet.members.iter().filter(|m| m.status == status && m.previous.is_none_or(unchanged)).count() as u32
    };
    Baseline { members: fleet.census.members, completed: count(Status::Complete), failed: count(Status::Erroring) }
}
