//! The snapshots on which the swap gate tries a plugin.
//!
//! The journal is mostly what happens most, and a plugin fails on what is rare. So the gate has a *sample* of its own,
//! with a few places for each shape of call. A flood of one shape fills only its own.

use super::entry::Entry;
use super::sql::Param::{Bytes, Number, Text};
use super::upkeep::Need;
use super::{DAY, HOUR, Result, Store, StoreError, blob, lock};
use foldhash::quality::FixedState;
use indexmap::IndexSet;
use std::collections::{HashMap, HashSet};
use std::hash::BuildHasher;
use std::sync::Mutex;

/// Places for each shape and size of snapshot. A large one has a single place.
const PLACES: u64 = 8;
const LARGE_SNAPSHOT_BYTES: usize = 64 << 10;
/// A snapshot gives up its place after this long, if another wants it.
const REPLACED_AFTER: u64 = 7 * DAY;
/// The gate leaves out snapshots that are this much older than the policy's latest, as controllers change too.
const STALE_AFTER: u64 = 30 * DAY;
/// Each counts as at least this much, which bounds their number.
const MIN_SIZE: u64 = 2 << 10;
const MAX_REMEMBERED_PLACES: usize = 4096;

/// The gate takes so many snapshots and bytes from the sample, and as many again from the journal.
const GATE_SNAPSHOTS: u64 = 2000;
const GATE_BYTES: usize = 32 << 20;

/// When this process last found each place taken, so that most calls need not ask.
#[derive(Default)]
pub struct Sampled(Mutex<HashMap<String, u64>>);

impl Sampled {
    /// True about once an hour for each place.
    fn is_worth_asking(&self, place: &str, now: u64) -> bool {
        let mut asked = lock(&self.0);
        if asked.get(place).is_some_and(|at| at.abs_diff(now) < HOUR) {
            return false;
        }
        if asked.len() >= MAX_REMEMBERED_PLACES {
            asked.clear();
        }
        asked.insert(place.into(), now);
        true
    }
}

fn place_of(entry: &Entry) -> String {
    let length = entry.snapshot.len();
    let number =
        if length > LARGE_SNAPSHOT_BYTES { 0 } else { FixedState::default().hash_one(&entry.snapshot) % PLACES };
    format!("{} {} {number} {:.1000}", entry.policy, length.ilog(8), entry.shape())
}

/// What the swap gate tries.
#[derive(Debug, Default)]
pub struct GateSnapshots {
    /// Each is there once.
    pub snapshots: IndexSet<bytes::Bytes>,
    /// A sentence for each that was skipped because it cannot be read.
    pub warnings: Vec<String>,
}

impl GateSnapshots {
    /// False if it does not fit the room that is left.
    fn add(&mut self, snapshot: bytes::Bytes, room: &mut usize) -> bool {
        let Some(left) = room.checked_sub(snapshot.len()) else { return false };
        if !snapshot.is_empty() && self.snapshots.insert(snapshot) {
            *room = left;
        }
        true
    }
}

impl Store {
    /// Offers each entry's snapshot. It is no part of a commit, so that commits on different subjects share no row.
    pub(super) fn add_to_sample<'a>(&self, entries: impl IntoIterator<Item = &'a Entry>) -> Result<()> {
        let now = self.now();
        let mut additions = Vec::new();
        let mut room = self.limits().sample_bytes();
        for entry in entries.into_iter().filter(|entry| !entry.snapshot.is_empty()) {
            let place = place_of(entry);
            if self.sampled.is_worth_asking(&place, now) && self.is_vacant(&place, now)? {
                let snapshot = blob::pack(&entry.snapshot);
                let size = MIN_SIZE.max((2 * place.len() + snapshot.len()) as u64);
                if size <= room {
                    room -= size;
                    additions.push(Addition { place, policy: &entry.policy, size, snapshot });
                }
            }
        }
        if additions.is_empty() { Ok(()) } else { self.store_additions(&additions, now) }
    }

    fn is_vacant(&self, place: &str, now: u64) -> Result<bool> {
        let query = "SELECT at FROM rollgate_sample WHERE name = $1 AND at > $2";
        Ok(self.read(|sql| sql.row(query, &[Text(place), Number(now.saturating_sub(REPLACED_AFTER))]))?.is_none())
    }

    fn store_additions(&self, additions: &[Addition], now: u64) -> Result<()> {
        self.make_room(Need { other: additions.iter().map(|addition| addition.size).sum(), ..Need::default() })?;
        // A transaction for each, since two processes that took the same places in another order would deadlock.
        for Addition { place, policy, size, snapshot } in additions {
            self.write(|sql| {
                sql.execute(
                    "INSERT INTO rollgate_sample VALUES ($1, $2, $3, $4, $5)
                     ON CONFLICT (name) DO UPDATE SET at = $3, size = $4, snapshot = $5",
                    &[Text(place), Text(policy), Number(now), Number(*size), Bytes(snapshot)],
                )
            })?;
        }
        let query = "SELECT CAST(coalesce(sum(size), 0) AS BIGINT) FROM rollgate_sample";
        let is_over = self.read(|sql| sql.number(query, &[]))? > self.limits().sample_bytes();
        if is_over { self.prune_sample(now) } else { Ok(()) }
    }

    fn prune_sample(&self, now: u64) -> Result<()> {
        self.write(|sql| {
            // Two processes that deleted the same places in another order would deadlock.
            sql.execute("UPDATE rollgate_limits SET id = id", &[])?;
            // The stale go first, and then the largest: many small snapshots tell more than one large one.
            let prune = "DELETE FROM rollgate_sample WHERE name IN (SELECT name FROM (
                             SELECT name, sum(size) OVER (ORDER BY at < $2, size, at DESC, name) AS size_so_far
                             FROM rollgate_sample
                         ) AS ranked WHERE size_so_far > $1)";
            sql.execute(prune, &[Number(self.limits().sample_bytes()), Number(now.saturating_sub(STALE_AFTER))])?;
            Ok(())
        })
    }

    /// Deletes the largest snapshot, unless the sample is within `keep` bytes. False if it deleted none.
    pub(super) fn shrink_sample(&self, keep: u64) -> Result<bool> {
        let query = "SELECT name FROM rollgate_sample WHERE (SELECT sum(size) FROM rollgate_sample) > $1
                     ORDER BY size DESC LIMIT 1";
        let Some(mut row) = self.read(|sql| sql.row(query, &[Number(keep)]))? else { return Ok(false) };
        let name = row.text()?;
        self.write(|sql| sql.execute("DELETE FROM rollgate_sample WHERE name = $1", &[Text(&name)]))?;
        Ok(true)
    }

    /// The policy's sample, and then the latest entries of each of its subjects in turn.
    ///
    /// # Errors
    /// If the store fails. What is merely damaged is skipped.
    pub fn snapshots_for_gate(&self, policy: &str) -> Result<GateSnapshots> {
        let mut found = GateSnapshots::default();
        self.take_from_sample(policy, &mut found)?;
        self.take_from_journal(policy, &mut found)?;
        Ok(found)
    }

    fn take_from_sample(&self, policy: &str, found: &mut GateSnapshots) -> Result<()> {
        let query = "SELECT snapshot FROM rollgate_sample
                     WHERE policy = $1 AND at + $2 > (SELECT max(at) FROM rollgate_sample WHERE policy = $1)
                     ORDER BY size, name LIMIT $3";
        let mut room = GATE_BYTES;
        for mut row in
            self.read(|sql| sql.query(query, &[Text(policy), Number(STALE_AFTER), Number(GATE_SNAPSHOTS)]))?
        {
            match row.unpacked() {
                Ok(snapshot) => drop(found.add(snapshot.into(), &mut room)),
                Err(error) => found.warnings.push(format!("skipped a snapshot of the gate's sample: {error}")),
            }
        }
        Ok(())
    }

    fn take_from_journal(&self, policy: &str, found: &mut GateSnapshots) -> Result<()> {
        let query = "SELECT id, subject FROM (
                         SELECT id, subject, size, at, max(at) OVER () AS latest,
                             row_number() OVER (PARTITION BY subject, section ORDER BY id DESC) AS turn
                         FROM rollgate_journal WHERE policy = $1 AND (length(snapshot) > 0 OR base > 0)
                     ) AS entries WHERE at + $2 > latest ORDER BY turn, size, id DESC LIMIT $3";
        let mut room = GATE_BYTES;
        let mut too_large = HashSet::new();
        for mut row in
            self.read(|sql| sql.query(query, &[Text(policy), Number(STALE_AFTER), Number(GATE_SNAPSHOTS)]))?
        {
            let (id, subject) = (row.number()?, row.text().unwrap_or_default());
            if too_large.contains(&subject) {
                continue;
            }
            match self.entry(id) {
                Ok(None) => {}
                Ok(Some(entry)) => {
                    // One subject's snapshots never take more than half of what is left.
                    if entry.snapshot.len() > room / 2 || !found.add(entry.snapshot, &mut room) {
                        too_large.insert(subject);
                    }
                }
                Err(error @ StoreError::UnreadableEntry { .. }) => found.warnings.push(format!("skipped: {error}")),
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

struct Addition<'a> {
    place: String,
    policy: &'a str,
    size: u64,
    snapshot: Vec<u8>,
}
