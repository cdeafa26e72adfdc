//! The guard's own reading of a snapshot: whether it is valid, and what its batch has come to.

use super::census::Census;
use super::types::Status::*;
use super::types::{Mark, Member, Snapshot};
use super::validate;
use crate::values::Invalid;
use foldhash::fast::RandomState;
use foldhash::{HashSet, HashSetExt};
use hashbrown::HashTable;
use indexmap::IndexMap;
use std::hash::BuildHasher;

pub struct Ledger<'a> {
    members: ByName<'a>,
    /// The open batch, brought up to date.
    pub lines: IndexMap<&'a str, Line, RandomState>,
    pub census: Census,
}

#[derive(Clone, Copy)]
pub struct Line {
    pub mark: Mark,
    /// Whether it holds the batch open.
    pub is_active: bool,
}

impl<'a> Ledger<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Result<Self, Invalid> {
        let mut members = ByName::with_capacity(snapshot.members.len());
        let mut census = Census::default();
        let mut adoptable = Vec::new();
        for (index, member) in snapshot.members.iter().enumerate() {
            if member.name.is_empty() || !members.insert(member) {
                return Err(validate::bad_name("members", index, &member.name));
            }
            census.count(member);
            adoptable.extend(adopted(member).map(|line| (member.name.as_str(), line)));
        }
        validate::budget("budget", snapshot.budget)?;

        let mut named = HashSet::with_capacity(snapshot.batch().len());
        let mut lines = IndexMap::with_capacity_and_hasher(snapshot.batch().len(), RandomState::default());
        for (index, entry) in snapshot.batch().iter().enumerate() {
            let name = entry.name.as_str();
            if name.is_empty() || !named.insert(name) {
                return Err(validate::bad_name("state.batch", index, name));
            }
            if let Some(line) = carried(entry.mark, members.get(name)) {
                lines.insert(name, line);
            }
        }
        validate::settings(&snapshot.settings)?;

        lines.extend(adoptable.into_iter().filter(|(name, _)| !named.contains(name)));
        Ok(Self { members, lines, census })
    }

    pub fn member(&self, name: &str) -> Option<&'a Member> {
        self.members.get(name)
    }

    pub fn mark(&self, name: &str) -> Option<Mark> {
        self.lines.get(name).map(|line| line.mark)
    }

    pub fn active(&self) -> impl Iterator<Item = &'a str> {
        self.lines.iter().filter(|(_, line)| line.is_active).map(|(name, _)| *name)
    }

    pub fn marked(&self, mark: Mark) -> impl Iterator<Item = &'a str> {
        self.lines.iter().filter(move |(_, line)| line.mark == mark).map(|(name, _)| *name)
    }

    /// Whether a node counts toward `max_unavailable` already: it is unavailable, or unfinished in the batch.
    pub fn is_down(&self, name: &str) -> bool {
        self.member(name).is_some_and(Member::is_unavailable) || self.lines.get(name).is_some_and(|line| line.is_active)
    }

    /// How many more nodes may be taken down under this limit.
    pub fn room_under(&self, limit: u64) -> u64 {
        let only_in_batch = self.active().filter(|name| !self.member(name).is_some_and(Member::is_unavailable));
        limit.saturating_sub(self.census.unavailable + only_in_batch.count() as u64)
    }
}

/// What becomes of an entry of the incoming batch. None if it is dropped.
fn carried(mark: Mark, member: Option<&Member>) -> Option<Line> {
    let active = Some(Line { mark, is_active: true });
    // A result outlives its node's departure.
    let at_rest = matches!(mark, Mark::Succeeded | Mark::Failed).then_some(Line { mark, is_active: false });
    let Some(member) = member else { return at_rest };
    match member.status {
        InProgress | Paused | Disabled => active,
        Blocked if member.is_unavailable() => active,
        Blocked => at_rest,
        _ if mark == Mark::Retrying => active.filter(|_| member.is_idle_after_pause()),
        Waiting | Unknown => active,
        Complete => Some(Line { mark: Mark::Succeeded, is_active: false }),
        Erroring => Some(Line { mark: Mark::Failed, is_active: false }),
    }
}

/// The line of a member that runs or has just finished, for when the batch does not name it.
#[inline]
fn adopted(member: &Member) -> Option<Line> {
    let was_unfinished = matches!(member.previous, Some(Waiting | Unknown | InProgress | Blocked));
    let mark = match member.status {
        InProgress if member.previous == Some(Erroring) => Mark::Retrying,
        InProgress => Mark::Pending,
        Complete if was_unfinished => Mark::Succeeded,
        Erroring if was_unfinished || member.previous == Some(Complete) => Mark::Failed,
        _ => return None,
    };
    Some(Line { mark, is_active: member.status == InProgress })
}

/// A third the size of a map from name to member, which keeps a large fleet within the CPU's cache.
struct ByName<'a> {
    table: HashTable<&'a Member>,
    hasher: RandomState,
}

impl<'a> ByName<'a> {
    fn with_capacity(members: usize) -> Self {
        Self { table: HashTable::with_capacity(members), hasher: RandomState::default() }
    }

    /// False if the name is taken.
    fn insert(&mut self, member: &'a Member) -> bool {
        let hash = |member: &&Member| self.hasher.hash_one(member.name.as_str());
        let before = self.table.len();
        self.table.entry(hash(&member), |other| other.name == member.name, hash).or_insert(member);
        self.table.len() > before
    }

    fn get(&self, name: &str) -> Option<&'a Member> {
        self.table.find(self.hasher.hash_one(name), |member| member.name.as_str() == name).copied()
    }
}
