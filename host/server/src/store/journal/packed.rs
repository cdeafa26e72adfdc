//! Entries as they are stored, made ready ahead of their transaction.
//!
//! A large snapshot is stored as a delta on an earlier turning point of the same compartment, its *base*. A base is
//! kept for as long as a turning point needs it. A routine call may outlive its base, and then has no snapshot.

use crate::store::entry::{Entry, Section};
use crate::store::sql::Param::{Number, Text};
use crate::store::sql::Sql;
use crate::store::upkeep::Need;
use crate::store::{Result, Store, blob, delta, histories};
use serde_json::Value;

/// Counted for each entry beside its variable parts: the row's other columns, and its place in the indexes.
const ENTRY_OVERHEAD: usize = 200;
/// A snapshot up to this size is always stored whole.
const SMALL_SNAPSHOT_BYTES: usize = 4 << 10;
/// The most turning points that are deltas on one base.
const MAX_DELTAS: u64 = 256;

pub struct Packed<'a> {
    pub(super) entry: &'a Entry,
    pub(super) detail: String,
    pub(super) snapshot: Vec<u8>,
    pub(super) answer: Vec<u8>,
    /// The id of the entry that `snapshot` is a delta on, or 0.
    pub(super) base: u64,
    /// The series that this is a base of, or empty.
    pub(super) base_of: String,
}

/// Each entry by itself, with no delta.
pub fn pack_all(entries: &[Entry]) -> Vec<Packed<'_>> {
    entries.iter().map(Packed::whole).collect()
}

impl<'a> Packed<'a> {
    pub(super) fn whole(entry: &'a Entry) -> Self {
        Self::with_snapshot(entry, blob::pack(&entry.snapshot))
    }

    fn with_snapshot(entry: &'a Entry, snapshot: Vec<u8>) -> Self {
        let detail = Value::from(entry.detail.clone()).to_string();
        Self { entry, detail, snapshot, answer: blob::pack(&entry.answer), base: 0, base_of: String::new() }
    }

    pub(super) fn size(&self) -> u64 {
        let texts = self.entry.subject.len() + self.detail.len() + self.base_of.len();
        (ENTRY_OVERHEAD + texts + self.snapshot.len() + self.answer.len()) as u64
    }

    /// Leaves out the snapshot, and then the answer, if the entry is larger than `room`.
    fn shrink_to(&mut self, room: u64) {
        if self.size() > room {
            (self.snapshot, self.base, self.base_of) = (Vec::new(), 0, String::new());
        }
        if self.size() > room {
            self.answer = Vec::new();
        }
    }

    /// Whether this is a turning point whose base has been deleted since it was packed. If it has not, it now stays.
    pub(super) fn has_lost_base(&self, sql: &mut dyn Sql) -> Result<bool> {
        let entry = self.entry;
        if self.base == 0 || !entry.is_turning_point {
            return Ok(false);
        }
        histories::add(sql, &entry.policy, &entry.subject, 0, entry.at)?;
        Ok(sql.row("SELECT id FROM rollgate_journal WHERE id = $1", &[Number(self.base)])?.is_none())
    }

    /// The room that these entries will take.
    pub fn need(entries: &[Self]) -> Need {
        let mut need = Need::default();
        for packed in entries {
            match packed.entry.section() {
                Section::Calls => need.calls += packed.size(),
                Section::Turns => need.turns += packed.size(),
                Section::Changes => need.other += packed.size(),
            }
        }
        need
    }
}

/// Identifies the snapshots of one compartment of one subject.
fn series_of(entry: &Entry) -> String {
    let names = serde_json::json!([entry.policy, entry.subject, entry.detail.get("compartment")]);
    rollgate::digest(names.to_string().as_bytes())
}

impl Store {
    /// Packs the entries of one commit. Together they stay within what one write may add to the journal.
    pub(in crate::store) fn pack_for_commit<'a>(&self, entries: &'a [Entry]) -> Result<Vec<Packed<'a>>> {
        let mut room = self.limits().call_bytes();
        let mut all = Vec::new();
        for entry in entries {
            let is_small = entry.snapshot.len() <= SMALL_SNAPSHOT_BYTES;
            let mut packed = if is_small { Packed::whole(entry) } else { self.pack_in_series(entry)? };
            packed.shrink_to(room);
            room = room.saturating_sub(packed.size());
            all.push(packed);
        }
        Ok(all)
    }

    fn pack_in_series<'a>(&self, entry: &'a Entry) -> Result<Packed<'a>> {
        let series = series_of(entry);
        if let Some(packed) = self.pack_as_delta(entry, &series)? {
            return Ok(packed);
        }
        let base_of = if entry.is_turning_point { series } else { String::new() };
        Ok(Packed { base_of, ..Packed::whole(entry) })
    }

    /// None if the series has no base, or if a new one would pay.
    fn pack_as_delta<'a>(&self, entry: &'a Entry, series: &str) -> Result<Option<Packed<'a>>> {
        let query = "SELECT id, snapshot,
                         (SELECT count(*) FROM rollgate_journal WHERE section = 'turns' AND base > 0 AND base = entry.id)
                     FROM rollgate_journal AS entry WHERE base_of <> '' AND base_of = $1 ORDER BY id DESC LIMIT 1";
        let Some(mut row) = self.read(|sql| sql.row(query, &[Text(series)]))? else { return Ok(None) };
        let (id, packed_base, deltas) = (row.number()?, row.bytes().unwrap_or_default(), row.number()?);
        // A damaged base is left behind.
        let Ok(base) = blob::unpack(&packed_base) else { return Ok(None) };
        let snapshot = delta::encode(&base, &entry.snapshot);

        let (delta_bytes, base_bytes) = (snapshot.len() as u64, packed_base.len() as u64);
        // Deltas grow as the base ages. The average is least if a new base comes when they add up to its size.
        let is_base_spent = deltas >= MAX_DELTAS || delta_bytes * deltas / 2 > base_bytes;
        if delta_bytes > base_bytes / 2 || entry.is_turning_point && is_base_spent {
            return Ok(None);
        }
        Ok(Some(Packed { base: id, ..Packed::with_snapshot(entry, snapshot) }))
    }
}
