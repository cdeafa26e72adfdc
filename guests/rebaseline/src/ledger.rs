//! Rule 1: the open batch, by name, brought up to date.

use crate::contract::{Entry, Mark, Member, Status};
use crate::fleet::Fleet;

pub struct Line<'a> {
    pub name: &'a str,
    pub mark: Mark,
    /// None once the node has left.
    pub status: Option<Status>,
}

impl Line<'_> {
    pub fn is_idle(&self) -> bool {
        matches!(self.status, Some(Status::Waiting | Status::Unknown))
    }

    pub fn is_active(&self) -> bool {
        self.is_idle() || matches!(self.status, Some(Status::InProgress | Status::Paused | Status::Disabled))
    }
}

pub fn build<'a>(fleet: &Fleet<'a>, batch: &'a [Entry]) -> Vec<Line<'a>> {
    let mut ledger = Vec::with_capacity(batch.len());
    let mut named = vec![false; fleet.members.len()];
    for entry in batch {
        let status = fleet.position(&entry.name).map(|position| {
            named[position] = true;
            fleet.members[position].status
        });
        ledger.extend(carry(entry.mark, status).map(|mark| Line { name: &entry.name, mark, status }));
    }
    for (member, named) in fleet.members.iter().zip(named) {
        if let (Some(mark), false) = (adopt(member), named) {
            ledger.push(Line { name: &member.name, mark, status: Some(member.status) });
        }
    }
    ledger
}

/// What becomes of an entry. `previous` plays no part, so a pause cannot hide a result.
fn carry(mark: Mark, status: Option<Status>) -> Option<Mark> {
    use Status::*;
    match (mark, status) {
        (Mark::Retrying, Some(InProgress | Paused | Disabled)) => Some(mark),
        (Mark::Retrying, _) => None,
        (_, Some(Complete)) => Some(Mark::Succeeded),
        (_, Some(Erroring)) => Some(Mark::Failed),
        (Mark::Pending, Some(Blocked) | None) => None,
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
