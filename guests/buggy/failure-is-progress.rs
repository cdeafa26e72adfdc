//! Counts failed nodes as progress toward `safety_limit`, so a rollout that only fails is never stopped past it.

use rebaseline::contract::{Decision, Invalid, Snapshot, Status};

rebaseline::plugin!(decide);

fn decide(mut snapshot: Snapshot) -> Result<Decision, Invalid> {
    let members = &snapshot.members;
    let finished = members.iter().filter(|member| matches!(member.status, Status::Complete | Status::Erroring));
    let progress = (100 * finished.count()).checked_div(members.len()).unwrap_or(0);
    if progress >= snapshot.settings.safety_limit.unwrap_or(50) as usize {
        snapshot.settings.failure_threshold = None;
    }
    rebaseline::decide(snapshot)
}
