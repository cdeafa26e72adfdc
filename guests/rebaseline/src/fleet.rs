//! A snapshot's members, counted.

use crate::contract::{Baseline, Member, Settings, Snapshot, Status};

pub struct Fleet<'a> {
    pub members: &'a [Member],
    pub settings: &'a Settings,
    /// Every member, and every finished one.
    pub census: Baseline,
    pub running: u64,
    pub unavailable: u64,
    /// The budget, as a number of nodes.
    pub ceiling: u64,
}

impl<'a> Fleet<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        let Snapshot { members, settings, budget, .. } = snapshot;
        let mut by_status = [0_u32; 8];
        let mut unavailable = 0_u32;
        for member in members {
            by_status[member.status as usize] += 1;
            unavailable += u32::from(member.unavailable);
        }
        let count = |status: Status| by_status[status as usize];
        Self {
            members,
            settings,
            census: Baseline {
                members: members.len() as u32,
                completed: count(Status::Complete),
                failed: count(Status::Erroring),
            },
            running: count(Status::InProgress).into(),
            unavailable: unavailable.into(),
            ceiling: budget.of(members.len()),
        }
    }

    pub fn is_finished(&self) -> bool {
        self.census.completed + self.census.failed == self.census.members
    }

    /// Whether failures still slow or stop the rollout. Progress that is mostly failure proves nothing.
    pub fn is_cautious(&self) -> bool {
        let finished = u64::from(self.census.completed + self.census.failed);
        let progress = (finished * 100).checked_div(self.census.members.into()).unwrap_or(0);
        progress < self.settings.safety_limit.unwrap_or(50).into() || self.census.failed > self.census.completed
    }

    /// How many more nodes `max_unavailable` lets a new batch take down.
    pub fn room(&self) -> u64 {
        let limit = self.settings.max_unavailable.map_or(u64::MAX, |limit| limit.of(self.members.len()));
        limit.saturating_sub(self.unavailable)
    }
}
