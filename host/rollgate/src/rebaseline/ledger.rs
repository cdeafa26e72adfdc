//! The guard's own reading of a snapshot: whether it is valid, and what its batch has come to.

use super::types::Status::*;
use super::types::{Budget, Entry, Mark, Member, Settings, Snapshot, Status};
use crate::Invalid;
use crate::input::quote;
use foldhash::fast::RandomState;
use foldhash::{HashMap, HashMapExt, HashSet, HashSetExt};
use hashbrown::HashTable;
use std::hash::BuildHasher;

pub struct Ledger<'a> {
    members: ByName<'a>,
    pub lines: HashMap<&'a str, Line>,
    pub running: u64,
    pub ceiling: u64,
    pub under_safety_limit: bool,
    /// More members are erroring than complete, so their progress proves nothing.
    pub mostly_failed: bool,
}

#[derive(Clone, Copy)]
pub struct Line {
    pub mark: Mark,
    pub active: bool,
}

impl<'a> Ledger<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Result<Self, Invalid> {
        let Snapshot { members, budget, state, settings } = snapshot;
        let mut by_name = ByName { table: HashTable::with_capacity(members.len()), hasher: RandomState::default() };
        let (mut running, mut complete, mut erroring) = (0, 0, 0);
        for (i, member) in members.iter().enumerate() {
            if member.name.is_empty() || !by_name.insert(member) {
                return Err(bad_name("members", i, &member.name));
            }
            running += u64::from(member.status == InProgress);
            complete += u64::from(member.status == Complete);
            erroring += u64::from(member.status == Erroring);
        }
        let n = members.len() as u64;
        let ceiling = match *budget {
            Budget::Count(0) | Budget::Percent(0) => return Err(Invalid::new("budget", "must be at least 1")),
            Budget::Percent(101..) => return Err(Invalid::new("budget", "a percent must be at most 100")),
            Budget::Count(count) => count.into(),
            Budget::Percent(percent) => (n * u64::from(percent) / 100).max(1),
        };
        let batch = state.as_ref().map_or(&[][..], |state| &state.batch);
        let mut named = HashSet::with_capacity(batch.len());
        if let Some(i) = batch.iter().position(|entry| entry.name.is_empty() || !named.insert(entry.name.as_str())) {
            return Err(bad_name("state.batch", i, &batch[i].name));
        }
        validate(settings)?;

        let mut lines = HashMap::with_capacity(batch.len());
        for Entry { name, mark } in batch {
            lines.extend(carried(*mark, by_name.status(name)).map(|line| (name.as_str(), line)));
        }
        for member in members {
            if let Some(line) = appended(member).filter(|_| !named.contains(member.name.as_str())) {
                lines.insert(&member.name, line);
            }
        }
        let progress = ((complete + erroring) * 100).checked_div(n).unwrap_or(0);
        let under_safety_limit = progress < settings.safety_limit.unwrap_or(50).into();
        Ok(Self { members: by_name, lines, running, ceiling, under_safety_limit, mostly_failed: erroring > complete })
    }

    pub fn is_idle(&self, name: &str) -> bool {
        matches!(self.members.status(name), Some(Waiting | Unknown))
    }

    pub fn mark(&self, name: &str) -> Option<Mark> {
        self.lines.get(name).map(|line| line.mark)
    }
}

/// A third the size of a map from name to status, which keeps a large fleet within the CPU's cache.
struct ByName<'a> {
    table: HashTable<&'a Member>,
    hasher: RandomState,
}

impl<'a> ByName<'a> {
    /// False if the name is taken.
    fn insert(&mut self, member: &'a Member) -> bool {
        let hash = |member: &&Member| self.hasher.hash_one(member.name.as_str());
        let before = self.table.len();
        self.table.entry(hash(&member), |other| other.name == member.name, hash).or_insert(member);
        self.table.len() > before
    }

    fn status(&self, name: &str) -> Option<Status> {
        self.table.find(self.hasher.hash_one(name), |member| member.name == name).map(|member| member.status)
    }
}

fn bad_name(field: &str, index: usize, name: &str) -> Invalid {
    let problem =
        if name.is_empty() { "has an empty name".into() } else { format!("repeats the name {}", quote(name)) };
    Invalid::new(field, format!("element {index} {problem}"))
}

fn validate(settings: &Settings) -> Result<(), Invalid> {
    let within = |name: &str, value: Option<u32>, least: u32, most: u32| {
        let problem = match value {
            Some(value) if value < least => format!("must be at least {least}"),
            Some(value) if value > most => format!("must be at most {most}"),
            _ => return Ok(()),
        };
        Err(Invalid::new(format!("settings.{name}"), problem))
    };
    within("initial_batch", settings.initial_batch, 1, u32::MAX)?;
    within("delta", settings.delta, 1, u32::MAX)?;
    within("growth_factor", settings.growth_factor, 2, u32::MAX)?;
    within("batch_threshold", settings.batch_threshold, 1, 100)?;
    within("failure_threshold", settings.failure_threshold, 1, u32::MAX)?;
    within("safety_limit", settings.safety_limit, 1, 100)
}

fn carried(mark: Mark, now: Option<Status>) -> Option<Line> {
    let (mark, active) = match now {
        Some(InProgress | Paused | Disabled) => (mark, true),
        _ if mark == Mark::Retrying => return None,
        Some(Waiting | Unknown) => (mark, true),
        Some(Complete) => (Mark::Succeeded, false),
        Some(Erroring) => (Mark::Failed, false),
        Some(Blocked) | None if mark == Mark::Pending => return None,
        Some(Blocked) | None => (mark, false),
    };
    Some(Line { mark, active })
}

fn appended(member: &Member) -> Option<Line> {
    let was_unfinished = matches!(member.previous, Some(Waiting | Unknown | InProgress | Blocked));
    let mark = match member.status {
        InProgress if member.previous == Some(Erroring) => Mark::Retrying,
        InProgress => Mark::Pending,
        Complete if was_unfinished => Mark::Succeeded,
        Erroring if was_unfinished || member.previous == Some(Complete) => Mark::Failed,
        _ => return None,
    };
    Some(Line { mark, active: member.status == InProgress })
}
