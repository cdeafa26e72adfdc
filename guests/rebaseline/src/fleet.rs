//! A valid snapshot, with its members found by name and counted.

use crate::contract::{Baseline, Budget, Invalid, Member, Settings, Snapshot, Status};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

pub struct Fleet<'a> {
    pub members: &'a [Member],
    pub settings: &'a Settings,
    /// Every member, and every finished one.
    pub census: Baseline,
    pub running: u64,
    pub ceiling: u64,
    positions: FxHashMap<&'a str, usize>,
}

impl<'a> Fleet<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Result<Self, Invalid> {
        let Snapshot { members, settings, budget, state } = snapshot;
        let mut positions = FxHashMap::with_capacity_and_hasher(members.len(), FxBuildHasher);
        let mut by_status = [0; 8];
        for (position, member) in members.iter().enumerate() {
            if member.name.is_empty() || positions.insert(member.name.as_str(), position).is_some() {
                return Err(Invalid::new("members", "a name is empty or repeated"));
            }
            by_status[member.status as usize] += 1;
        }
        let ceiling = match *budget {
            Budget::Count(count @ 1..) => count.into(),
            Budget::Percent(percent @ 1..=100) => (members.len() as u64 * u64::from(percent) / 100).max(1),
            _ => return Err(Invalid::new("budget", "must be at least 1, and a percent at most 100")),
        };
        let batch = state.as_ref().map_or(&[][..], |state| &state.batch);
        let mut names = FxHashSet::with_capacity_and_hasher(batch.len(), FxBuildHasher);
        if batch.iter().any(|entry| entry.name.is_empty() || !names.insert(entry.name.as_str())) {
            return Err(Invalid::new("state.batch", "a name is empty or repeated"));
        }
        validate(settings)?;
        let count = |status: Status| by_status[status as usize];
        let census = Baseline {
            members: members.len() as u32,
            completed: count(Status::Complete),
            failed: count(Status::Erroring),
        };
        Ok(Self { members, settings, census, running: count(Status::InProgress).into(), ceiling, positions })
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.positions.get(name).copied()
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
}

fn validate(settings: &Settings) -> Result<(), Invalid> {
    let ranges = [
        ("settings.initial_batch", settings.initial_batch, 1..=u32::MAX),
        ("settings.delta", settings.delta, 1..=u32::MAX),
        ("settings.growth_factor", settings.growth_factor, 2..=u32::MAX),
        ("settings.batch_threshold", settings.batch_threshold, 1..=100),
        ("settings.failure_threshold", settings.failure_threshold, 1..=u32::MAX),
        ("settings.safety_limit", settings.safety_limit, 1..=100),
    ];
    match ranges.into_iter().find(|(_, value, range)| value.is_some_and(|value| !range.contains(&value))) {
        Some((field, ..)) => Err(Invalid::new(field, "out of range")),
        None => Ok(()),
    }
}
