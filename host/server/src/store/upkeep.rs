//! Keeps the store within its limits and its volume, in bounded steps.
//!
//! A round of tidying leaves a little room, which the process then fills without looking: its *allowance*. A server
//! tidies in the background before that runs out. Otherwise the write that exhausts it tidies first.

use super::keys::KEY_LIFETIME;
use super::queue::Queue;
use super::sql::Space;
use super::{Limits, Result, Store, StoreError, histories, lock};
use std::sync::Mutex;

const MAX_ALLOWANCE: u64 = 1 << 20;
const SEGMENTS_PER_ALLOWANCE: u64 = 4;
/// Transactions in one round, beside those that the write itself calls for. They free four allowances.
const STEPS_PER_ROUND: u64 = 4 * SEGMENTS_PER_ALLOWANCE;
/// Between the rounds of a server that has no other cause for one, in milliseconds.
const ROUND_INTERVAL: u64 = 5000;
/// So few turning points, and so small a sample, are worth more than the room that they take on a full volume.
const MIN_KEPT_BYTES: u64 = 128 << 10;

/// The bytes that a write will add.
#[derive(Clone, Copy, Default)]
pub struct Need {
    pub calls: u64,
    pub turns: u64,
    pub keys: u64,
    pub other: u64,
}

impl Need {
    pub fn total(&self) -> u64 {
        self.calls + self.turns + self.keys + self.other
    }
}

pub struct Upkeep {
    ledger: Mutex<Ledger>,
    /// Held for a round.
    tidying: Mutex<()>,
}

struct Ledger {
    limits: Limits,
    allowance: u64,
    /// What is left of it.
    unspent: u64,
    /// When the last round began. 0 if it left work undone.
    tidied_at: u64,
}

impl Ledger {
    fn new(limits: Limits) -> Self {
        Self { limits, allowance: 0, unspent: 0, tidied_at: 0 }
    }
}

impl Upkeep {
    pub fn new(limits: Limits) -> Self {
        Self { ledger: Mutex::new(Ledger::new(limits)), tidying: Mutex::new(()) }
    }

    pub fn limits(&self) -> Limits {
        lock(&self.ledger).limits
    }

    /// After a change of limits, so that the next write tidies.
    pub fn restart(&self, limits: Limits) {
        *lock(&self.ledger) = Ledger::new(limits);
    }

    /// False if the allowance does not cover it.
    fn spend(&self, bytes: u64) -> bool {
        let mut ledger = lock(&self.ledger);
        let is_covered = bytes <= ledger.unspent;
        ledger.unspent = ledger.unspent.saturating_sub(bytes);
        is_covered
    }

    fn is_due(&self, now: u64) -> bool {
        let ledger = lock(&self.ledger);
        ledger.unspent < ledger.allowance / 2 || ledger.tidied_at.abs_diff(now) >= ROUND_INTERVAL
    }
}

/// One round of tidying. The sizes fall as it deletes.
struct Round<'a> {
    store: &'a Store,
    limits: Limits,
    need: Need,
    allowance: u64,
    /// Keys from before this time have expired.
    keys_expired: u64,
    calls: u64,
    turns: u64,
    keys: u64,
}

impl Round<'_> {
    /// Makes the deletion that is most called for. False if there is none.
    fn step(&mut self) -> Result<bool> {
        Ok(self.bound_journal()? || self.bound_keys()? || self.free_volume()?)
    }

    fn bound_journal(&mut self) -> Result<bool> {
        let (calls, turns) = (self.calls + self.need.calls, self.turns + self.need.turns);
        let excess = (calls + turns + self.allowance).saturating_sub(self.limits.journal_bytes);
        if excess == 0 {
            return Ok(false);
        }
        if calls + self.allowance > self.limits.call_bytes() && self.delete_calls()? {
            return Ok(true);
        }
        let beyond_share = turns.saturating_sub(self.limits.journal_bytes - self.limits.call_bytes());
        Ok(beyond_share > 0 && self.delete_turns(excess.min(beyond_share))?)
    }

    fn bound_keys(&mut self) -> Result<bool> {
        let is_over = self.keys + self.need.keys + self.allowance > self.limits.key_bytes();
        self.delete_keys(if is_over { u64::MAX } else { self.keys_expired })
    }

    /// On a volume that is smaller than the limits, old entries and keys make way as they would at the limits.
    fn free_volume(&mut self) -> Result<bool> {
        let Some(space) = self.store.space()? else { return Ok(false) };
        let lacking = (self.need.total() + space.reserve / 8).saturating_sub(space.room);
        let spare_turns = self.turns.saturating_sub(MIN_KEPT_BYTES);
        // A write that would never fit must not cost the store its past.
        if lacking == 0 || self.need.total() > space.utmost + self.calls + self.keys + spare_turns {
            return Ok(false);
        }
        let has_much_routine = self.calls + self.keys > spare_turns / 2;
        if has_much_routine && self.delete_calls_or_keys()? {
            return Ok(true);
        }
        if spare_turns > 0 && self.delete_turns(lacking.min(spare_turns))? {
            return Ok(true);
        }
        self.store.shrink_sample(MIN_KEPT_BYTES)
    }

    /// Whichever take more room.
    fn delete_calls_or_keys(&mut self) -> Result<bool> {
        if self.calls >= self.keys && self.delete_calls()? {
            return Ok(true);
        }
        self.delete_keys(u64::MAX)
    }

    fn delete_calls(&mut self) -> Result<bool> {
        let freed = self.store.delete_oldest(Queue::Calls, u64::MAX)?;
        self.calls = self.calls.saturating_sub(freed);
        Ok(freed > 0)
    }

    fn delete_keys(&mut self, before: u64) -> Result<bool> {
        let freed = self.store.delete_oldest(Queue::Keys, before)?;
        self.keys = self.keys.saturating_sub(freed);
        Ok(freed > 0)
    }

    fn delete_turns(&mut self, wanted: u64) -> Result<bool> {
        let freed = self.store.shorten_histories(wanted.min(self.allowance))?;
        self.turns = self.turns.saturating_sub(freed);
        Ok(freed > 0)
    }
}

impl Store {
    /// A server's background work: tidying, forgetting subjects whose lifetime is over, and learning that an outage
    /// has ended. Call it often. It does a bounded amount, and mostly nothing.
    ///
    /// # Errors
    /// If the store fails.
    pub fn maintain(&self) -> Result<()> {
        if self.check_writable().is_err() {
            self.probe();
        } else if self.upkeep.is_due(self.now()) {
            self.read(|sql| self.engine.check_progress(sql))
                .and_then(|()| self.tidy(Need::default()))
                .inspect_err(|error| self.health.note_failure(error))?;
            if !self.forget_expired()? {
                lock(&self.upkeep.ledger).tidied_at = 0;
            }
        }
        Ok(())
    }

    /// To be called before a write.
    pub(super) fn make_room(&self, need: Need) -> Result<()> {
        if self.upkeep.spend(need.total()) { Ok(()) } else { self.tidy(need) }
    }

    /// One round, unless another thread is at it.
    pub(super) fn tidy(&self, need: Need) -> Result<()> {
        let Ok(_alone) = self.upkeep.tidying.try_lock() else { return self.check_fits(need) };
        let (limits, now) = (self.read(Limits::read)?, self.now());
        let on_volume = self.space()?.map_or(u64::MAX, |space| space.reserve / 16);
        let allowance = MAX_ALLOWANCE.min(limits.journal_bytes / 16).min(on_volume);
        let segment_bytes = (allowance / SEGMENTS_PER_ALLOWANCE).max(1);

        self.recount_keys_after_clock_step()?;
        let keys_expired = now.saturating_sub(KEY_LIFETIME);
        let calls = self.count(Queue::Calls, segment_bytes, 0)?;
        // Keys expire an hour's worth at a time, so that there is not a segment for every call.
        let keys = self.count(Queue::Keys, segment_bytes, keys_expired - keys_expired % super::HOUR)?;
        let turns = self.read(histories::total_bytes)?;
        let mut round =
            Round { store: self, limits, need, allowance, keys_expired, calls: calls.bytes, turns, keys: keys.bytes };

        let mut steps_left = STEPS_PER_ROUND + need.total() / segment_bytes;
        while steps_left > 0 && round.step()? {
            steps_left -= 1;
        }
        let is_done = steps_left > 0 && calls.is_complete && keys.is_complete;
        let fits = self.check_fits(need);
        let unspent = if fits.is_ok() { allowance } else { 0 };
        *lock(&self.upkeep.ledger) = Ledger { limits, allowance, unspent, tidied_at: if is_done { now } else { 0 } };
        fits
    }

    fn check_fits(&self, need: Need) -> Result<()> {
        if self.space()?.is_some_and(|space| space.utmost <= need.total()) { Err(StoreError::Full) } else { Ok(()) }
    }

    fn space(&self) -> Result<Option<Space>> {
        self.read(|sql| self.engine.space(sql))
    }
}
