//! Wasmtime's pool fails at once when it is full, so callers queue here.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

pub struct Permits {
    total: usize,
    per_policy: usize,
    state: Mutex<State>,
    returned: Condvar,
}

#[derive(Default)]
struct State {
    /// The policy of each permit that is out.
    holders: Vec<&'static str>,
    waiting: u32,
}

pub struct Permit<'a> {
    permits: &'a Permits,
    policy: &'static str,
}

impl Permits {
    pub fn new(total: u32, per_policy: u32) -> Self {
        Self {
            total: total as usize,
            per_policy: per_policy as usize,
            state: Mutex::default(),
            returned: Condvar::new(),
        }
    }

    pub fn acquire(&self, policy: &'static str) -> Permit<'_> {
        let mut state = self.lock();
        state.waiting += 1;
        state = self
            .returned
            .wait_while(state, |state| !self.has_room(state, policy))
            .unwrap_or_else(PoisonError::into_inner);
        state.waiting -= 1;
        state.holders.push(policy);
        Permit { permits: self, policy }
    }

    pub fn try_acquire(&self, policy: &'static str) -> Option<Permit<'_>> {
        let mut state = self.lock();
        if !self.has_room(&state, policy) {
            return None;
        }
        state.holders.push(policy);
        Some(Permit { permits: self, policy })
    }

    fn has_room(&self, state: &State, policy: &str) -> bool {
        state.holders.len() < self.total
            && state.holders.iter().filter(|holder| **holder == policy).count() < self.per_policy
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        let mut state = self.permits.lock();
        if let Some(index) = state.holders.iter().position(|holder| *holder == self.policy) {
            state.holders.swap_remove(index);
        }
        // Notifying is a system call even if nobody waits.
        if state.waiting == 0 {
            return;
        }
        // Under a cap, the first in line may be of a policy that has its share.
        if self.permits.per_policy < self.permits.total {
            self.permits.returned.notify_all();
        } else {
            self.permits.returned.notify_one();
        }
    }
}
