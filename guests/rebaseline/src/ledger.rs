//! Rule 1: the open batch, by name, brought up to date.

use crate::contract::{Entry, Mark, Member, Status};
use crate::fleet::Fleet;
use rustc_hash::FxHashMap;

pub struct Line<'a> {
    pub name: &'a str,
    pub mark: Mark,
    /// None once the node has left.
    pub member: Option<&'a Member>,
}

impl<'a> Line<'a> {
    pub fn of(member: &'a Member, mark: Mark) -> Self {
        Self { name: &member.name, mark, member: Some(member) }
    }

    pub fn is_idle(&self) -> bool {
        self.member.is_some_and(Member::is_idle)
    }

    /// Whether it holds the batch open.
    pub fn is_active(&self) -> bool {
        self.member.is_some_and(|member| member.is_idle() || is_at_work(member))
    }
}

/// A node that is blocked while it is out of service may be in the middle of its reboot.
fn is_at_work(member: &Member) -> bool {
    match member.status {
        Status::InProgress | Status::Paused | Status::Disabled => true,
        Status::Blocked => member.unavailable,
        _ => false,
    }
}

pub fn build<'a>(fleet: &Fleet<'a>, batch: &'a [Entry]) -> Vec<Line<'a>> {
    let positions: FxHashMap<&str, usize> = batch.iter().map(|entry| entry.name.as_str()).zip(0..).collect();
    let mut members = vec![None; batch.len()];
    let mut adopted = Vec::new();
    for member in fleet.members {
        match positions.get(member.name.as_str()) {
            Some(&position) => members[position] = Some(member),
            None => adopted.extend(adopt(member).map(|mark| Line::of(member, mark))),
        }
    }
    let carried = batch
        .iter()
        .zip(members)
        .filter_map(|(entry, member)| Some(Line { name: &entry.name, mark: carry(entry.mark, member)?, member }));
    carried.chain(adopted).collect()
}

/// What becomes of an entry. `previous` plays no part, so a pause cannot hide a result.
fn carry(mark: Mark, member: Option<&Member>) -> Option<Mark> {
    if member.is_some_and(is_at_work) {
        return Some(mark);
    }
    if mark == Mark::Retrying {
        return member.filter(|member| member.resumed && member.is_idle()).map(|_| mark);
    }
    match member.map(|member| member.status) {
        Some(Status::Complete) => Some(Mark::Succeeded),
        Some(Status::Erroring) => Some(Mark::Failed),
        Some(Status::Blocked) | None if mark == Mark::Pending => None,
        // A result outlives its node's departure.
        _ => Some(mark),
    }
}

/// The mark of a member that the batch does not name, unless it is idle or was already finished.
fn adopt(member: &Member) -> Option<Mark> {
    use Status::*;
    match (member.status, member.previous) {
        (InProgress, Some(Erroring)) => Some(Mark::Retrying),
        (InProgress, _) => Some(Mark::Pending),
        (Complete, Some(Waiting | Unknown | InProgress | Blocked)) => Some(Mark::Succeeded),
        (Erroring, Some(Waiting | Unknown | InProgress | Blocked | Complete)) => Some(Mark::Failed),
        _ => None,
    }
}
