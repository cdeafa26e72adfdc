//! The counts of a compartment's members, and what follows from them.

use super::types::{Decision, Member, Settings, Snapshot, Status, UNAVAILABLE_LIMIT};
use crate::policy::{Progress, SubjectState};

/// A node that has been down for so long is not just rebooting.
const LOST_AFTER_SECONDS: u32 = 30 * 60;

#[derive(Default)]
pub struct Census {
    members: u64,
    pub running: u64,
    complete: u64,
    erroring: u64,
    pub unavailable: u64,
}

impl Census {
    #[inline]
    pub fn count(&mut self, member: &Member) {
        self.members += 1;
        self.running += u64::from(member.status == Status::InProgress);
        self.complete += u64::from(member.status == Status::Complete);
        self.erroring += u64::from(member.status == Status::Erroring);
        self.unavailable += u64::from(member.is_unavailable());
    }

    /// The percentage of members that are finished.
    fn progress(&self) -> u64 {
        ((self.complete + self.erroring) * 100).checked_div(self.members).unwrap_or(0)
    }

    pub fn is_under_safety_limit(&self, settings: &Settings) -> bool {
        self.progress() < settings.safety_limit.unwrap_or(50).into()
    }

    /// Whether more members are erroring than complete, so that their progress proves nothing.
    pub fn has_mostly_failed(&self) -> bool {
        self.erroring > self.complete
    }
}

pub fn progress(snapshot: &Snapshot, decision: &Decision) -> Progress {
    let mut census = Census::default();
    let mut may_drive = Vec::new();
    for member in &snapshot.members {
        census.count(member);
        let is_running = member.status == Status::InProgress;
        // Trying again takes down nothing that is not down already.
        let may_recover = member.status == Status::Erroring && member.is_unavailable() && !decision.state.stopped;
        if (is_running || may_recover) && !member.missing {
            may_drive.push(member.name.as_str().into());
        }
    }
    may_drive.extend_from_slice(&decision.dispatch);
    Progress { ceiling: snapshot.budget.of(snapshot.members.len()), progress: census.progress(), may_drive }
}

pub fn subject_state(snapshot: &Snapshot, decision: &Decision) -> SubjectState {
    if decision.state.stopped {
        SubjectState::Stopped
    } else if decision.reason == UNAVAILABLE_LIMIT || waits_for_a_lost_node(snapshot, decision) {
        SubjectState::Stuck
    } else if snapshot.members.iter().all(|member| member.status.is_finished()) {
        SubjectState::Settled
    } else {
        SubjectState::Working
    }
}

fn waits_for_a_lost_node(snapshot: &Snapshot, decision: &Decision) -> bool {
    let is_lost = |member: &&Member| member.is_blocked_and_down() && member.age_seconds >= Some(LOST_AFTER_SECONDS);
    let lost: foldhash::HashSet<&str> =
        snapshot.members.iter().filter(is_lost).map(|member| member.name.as_str()).collect();
    decision.state.batch.iter().any(|entry| lost.contains(entry.name.as_str()))
}
