use serde::{Deserialize, Serialize};
use std::time::{Duration, SystemTime};

/// Versions kept for rollback, besides the active one and the built-in.
const HISTORY: usize = 8;
/// Long enough for a rare decision, such as the end of a batch, to come up.
const PROBATION: Duration = Duration::from_secs(24 * 60 * 60);
const STRIKES: u32 = 3;

/// Which version of one policy is active, which came before, and which is the shadow.
/// Beneath them all lies the built-in plugin, which `None` stands for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lineup<V> {
    /// Oldest first.
    versions: Vec<V>,
    shadow: Option<V>,
    probation: Option<Probation>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Probation {
    /// Seconds since the Unix epoch.
    until: u64,
    strikes: u32,
}

fn seconds(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).map_or(0, |since| since.as_secs())
}

impl<V> Default for Lineup<V> {
    fn default() -> Self {
        Self { versions: Vec::new(), shadow: None, probation: None }
    }
}

impl<V> Lineup<V> {
    pub fn active(&self) -> Option<&V> {
        self.versions.last()
    }

    pub fn shadow(&self) -> Option<&V> {
        self.shadow.as_ref()
    }

    /// What successive rollbacks return to, before the built-in.
    pub fn history(&self) -> impl Iterator<Item = &V> {
        self.versions.iter().rev().skip(1)
    }

    /// The strikes against the active version, while it is new enough to be rolled back for them.
    pub fn strikes(&self, now: SystemTime) -> Option<u32> {
        self.probation.filter(|probation| seconds(now) < probation.until).map(|probation| probation.strikes)
    }

    /// Makes a version active, on probation for 24 hours.
    pub fn swap(&mut self, version: V, now: SystemTime) {
        self.versions.push(version);
        self.versions.drain(..self.versions.len().saturating_sub(HISTORY + 1));
        self.probation = Some(Probation { until: seconds(now + PROBATION), strikes: 0 });
    }

    /// Returns the shadow that was there.
    pub fn set_shadow(&mut self, version: Option<V>) -> Option<V> {
        std::mem::replace(&mut self.shadow, version)
    }

    /// Swaps the shadow in. False if there is none.
    pub fn promote(&mut self, now: SystemTime) -> bool {
        self.shadow.take().map(|shadow| self.swap(shadow, now)).is_some()
    }

    /// Drops the active version and returns it. None if the built-in is active.
    pub fn rollback(&mut self) -> Option<V> {
        self.probation = None;
        self.versions.pop()
    }

    /// Counts a snapshot that the active version failed on and its predecessor decides.
    /// The third such strike during probation rolls it back, and returns it.
    pub fn strike(&mut self, now: SystemTime) -> Option<V> {
        let strikes = self.strikes(now)? + 1;
        self.probation.as_mut()?.strikes = strikes;
        if strikes >= STRIKES { self.rollback() } else { None }
    }
}
