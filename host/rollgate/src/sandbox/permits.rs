//! Wasmtime's pool fails at once when it is full, so callers queue here.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

pub struct Permits {
    counts: Mutex<Counts>,
    returned: Condvar,
}

struct Counts {
    free: u32,
    waiting: u32,
}

pub struct Permit<'a>(&'a Permits);

impl Permits {
    pub fn new(free: u32) -> Self {
        Self { counts: Mutex::new(Counts { free, waiting: 0 }), returned: Condvar::new() }
    }

    pub fn acquire(&self) -> Permit<'_> {
        let mut counts = self.lock();
        counts.waiting += 1;
        counts = self.returned.wait_while(counts, |counts| counts.free == 0).unwrap_or_else(PoisonError::into_inner);
        counts.waiting -= 1;
        counts.free -= 1;
        Permit(self)
    }

    pub fn try_acquire(&self) -> Option<Permit<'_>> {
        let mut counts = self.lock();
        counts.free = counts.free.checked_sub(1)?;
        Some(Permit(self))
    }

    fn lock(&self) -> MutexGuard<'_, Counts> {
        self.counts.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        let mut counts = self.0.lock();
        counts.free += 1;
        // Notifying is a system call even if nobody waits.
        if counts.waiting > 0 {
            self.0.returned.notify_one();
        }
    }
}
