//! The counts of a compartment's members, and what follows from them.

use super::types::{Decision, Member, Settings, Snapshot, Status};
use crate::policy::Progress;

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
        let is_running = member.status == Status::InProgress && !member.missing;
        // Trying again takes down nothing that is not down already.
        let may_recover = member.status == Status::Erroring && member.is_unavailable() && !decision.state.stopped;
        if is_running || may_recover {
            may_drive.push(member.name.as_str().into());
        }
    }
    may_drive.extend_from_slice(&decision.dispatch);
    Progress { ceiling: snapshot.budget.of(snapshot.members.len()), progress: census.progress(), may_drive }
}
