//! The entries of the journal that a story is told from. However long the journal is, only so much of it is held.

use super::{Narrator, halted_state};
use crate::service::lifecycle::Listed;
use crate::store::{Entry, EntryKind, Filter, Order, Store, StoreError};
use bytes::Bytes;
use rollgate::policy::SubjectState;
use serde::Deserialize;
use serde::de::IgnoredAny;
use std::collections::{BTreeMap, BTreeSet};

/// Earlier turning points are left out.
const MAX_TURNING_POINTS: usize = 5000;
/// So are those that come after this many bytes of snapshots and answers.
const MAX_HELD_BYTES: usize = 64 << 20;
/// How far back to look among routine calls for one that has its snapshot.
const MAX_ROUTINE_CALLS: usize = 20_000;

/// A compartment's name. A subject without compartments has one with none.
type Name = Option<String>;

#[derive(Default)]
pub struct Calls {
    /// Oldest first.
    pub turning_points: Vec<Entry>,
    /// Whether earlier turning points were left out.
    pub is_cut: bool,
    /// The last call that got a decision.
    pub last: Option<Entry>,
    /// A later call that got none.
    pub failing: Option<Entry>,
    /// For each compartment that still matters, the latest call that has its snapshot.
    pub latest: BTreeMap<Name, Entry>,
}

fn name_of(entry: &Entry) -> Name {
    entry.compartment().map(String::from)
}

/// Newest first, without those that are damaged.
fn entries<'a>(
    store: &'a Store,
    subject: &'a Listed,
    only_turning_points: bool,
) -> Result<impl Iterator<Item = Result<Entry, StoreError>> + 'a, StoreError> {
    // A `decide` may give the name of a stored subject, and an earlier subject may have had this name.
    let foreign = if subject.is_kept_by_controller() { EntryKind::Apply } else { EntryKind::Decide };
    let filter = Filter { policy: &subject.policy, subject: &subject.subject, kind: None, only_turning_points };
    Ok(store.journal(filter, Order::NewestFirst)?.filter(move |entry| match entry {
        Ok(entry) => entry.kind != foreign && entry.kind != EntryKind::Disagreement,
        Err(error) => !matches!(error, StoreError::UnreadableEntry { .. }),
    }))
}

fn is_decision(entry: &Entry) -> bool {
    matches!(entry.kind, EntryKind::Apply | EntryKind::Decide)
}

impl Calls {
    pub fn read(store: &Store, subject: &Listed, narrator: &dyn Narrator) -> Result<Self, StoreError> {
        let mut calls = Self::default();
        calls.read_recent(store, subject)?;
        // Each step is recorded whole, but an `apply` may be recorded in part.
        let named = match store.subject(&subject.policy, &subject.subject)? {
            Some(stored) => compartments_in(&stored.last_answer()?),
            None => calls.latest.keys().cloned().collect(),
        };
        calls.read_turning_points(store, subject, narrator)?;

        let mut latest = std::mem::take(&mut calls.latest);
        latest.retain(|name, call| {
            let holds_stop = halted_state(call) == Some(SubjectState::Stopped) && !calls.was_reset_since(call);
            (named.contains(name) || holds_stop) && !calls.was_edited_since(call, EntryKind::Forget)
        });
        Ok(Self { latest, ..calls })
    }

    /// Goes back to the latest call that has its snapshots.
    fn read_recent(&mut self, store: &Store, subject: &Listed) -> Result<(), StoreError> {
        for entry in entries(store, subject, false)?.take(MAX_ROUTINE_CALLS) {
            let entry = entry?;
            if self.latest.values().next().is_some_and(|latest| latest.at != entry.at) {
                break;
            }
            if entry.kind == EntryKind::Error {
                self.failing.get_or_insert(entry);
            } else if is_decision(&entry) {
                self.note_if_latest(&entry);
                self.last.get_or_insert(entry);
            }
        }
        // Failures are written a moment late, so their place in the journal does not tell.
        self.failing.take_if(|failing| self.last.as_ref().is_some_and(|last| last.at > failing.at));
        Ok(())
    }

    fn read_turning_points(
        &mut self,
        store: &Store,
        subject: &Listed,
        narrator: &dyn Narrator,
    ) -> Result<(), StoreError> {
        let mut held_bytes = 0;
        for entry in entries(store, subject, true)? {
            if self.turning_points.len() == MAX_TURNING_POINTS || held_bytes > MAX_HELD_BYTES {
                self.is_cut = true;
                break;
            }
            let mut entry = entry?;
            if is_decision(&entry) {
                self.note_if_latest(&entry);
            }
            if !is_decision(&entry) || !narrator.needs_snapshot(&entry) {
                entry.snapshot = Bytes::new();
            }
            held_bytes += entry.snapshot.len() + entry.answer.len();
            self.turning_points.push(entry);
        }
        self.turning_points.reverse();
        Ok(())
    }

    fn note_if_latest(&mut self, call: &Entry) {
        if !call.snapshot.is_empty() {
            self.latest.entry(name_of(call)).or_insert_with(|| call.clone());
        }
    }

    pub fn was_reset_since(&self, call: &Entry) -> bool {
        self.was_edited_since(call, EntryKind::Reset)
    }

    fn was_edited_since(&self, call: &Entry, kind: EntryKind) -> bool {
        let compartment = call.compartment().unwrap_or(rollgate::DEFAULT_COMPARTMENT);
        let mut later = self.turning_points.iter().rev().take_while(|entry| entry.id > call.id);
        later.any(|entry| entry.kind == kind && entry.compartment().is_none_or(|edited| edited == compartment))
    }
}

fn compartments_in(answer: &[u8]) -> BTreeSet<Name> {
    #[derive(Deserialize)]
    struct Answer {
        compartments: BTreeMap<String, IgnoredAny>,
    }
    match serde_json::from_slice::<Answer>(answer) {
        Ok(answer) => answer.compartments.into_keys().map(Some).collect(),
        Err(_) => BTreeSet::from([None]),
    }
}
