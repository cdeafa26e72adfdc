//! The state machine that says which version of a policy decides. It touches no clock, lock or store.

use super::{AutomaticRollback, Change, Command, CommandError, Selector, Versioned};
use serde::{Deserialize, Serialize};
use std::time::{Duration, SystemTime};

/// Earlier versions that are kept, besides the active one and the built-in.
const MAX_HISTORY: usize = 8;
/// So many that one rollback, even to the built-in plugin, loses no version.
const MAX_ROLLED_BACK: usize = MAX_HISTORY + 1;
/// Long enough for a rare decision, such as the end of a batch, to come up.
const PROBATION: Duration = Duration::from_secs(24 * 60 * 60);
const MAX_STRIKES: u32 = 3;

/// Which version of one policy is active, which came before it, which were rolled back, and which is the shadow.
/// Beneath them all lies the built-in plugin, which `None` stands for.
///
/// [`run`](Self::run) changes it. Whoever keeps one must run commands one at a time, or store each result on the
/// condition that the state has not changed since it was read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Versions<V> {
    /// Oldest first. The last is active.
    #[serde(rename = "versions")]
    stack: Vec<V>,
    shadow: Option<V>,
    probation: Option<Probation>,
    /// The latest to be rolled back is last.
    #[serde(default = "Vec::new")]
    rolled_back: Vec<V>,
    /// Whether an automatic rollback made the active version active.
    #[serde(default)]
    after_automatic_rollback: bool,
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

impl<V> Default for Versions<V> {
    fn default() -> Self {
        Self {
            stack: Vec::new(),
            shadow: None,
            probation: None,
            rolled_back: Vec::new(),
            after_automatic_rollback: false,
        }
    }
}

impl<V> Versions<V> {
    /// The version that decides.
    pub fn active(&self) -> Option<&V> {
        self.stack.last()
    }

    /// The version that watches live snapshots without deciding them.
    pub fn shadow(&self) -> Option<&V> {
        self.shadow.as_ref()
    }

    /// What successive rollbacks return to, before the built-in. The first is the predecessor.
    pub fn history(&self) -> impl Iterator<Item = &V> {
        self.stack.iter().rev().skip(1)
    }

    /// The versions that were rolled back and can be returned to, the latest first.
    pub fn rolled_back(&self) -> impl Iterator<Item = &V> {
        self.rolled_back.iter().rev()
    }

    /// The strikes against the active version, while it is on probation.
    pub fn strikes(&self, now: SystemTime) -> Option<u32> {
        self.probation.filter(|probation| seconds(now) < probation.until).map(|probation| probation.strikes)
    }

    fn push(&mut self, version: V, now: SystemTime) {
        self.stack.push(version);
        keep_last(&mut self.stack, MAX_HISTORY + 1);
        self.probation = Some(Probation { until: seconds(now + PROBATION), strikes: 0 });
        self.after_automatic_rollback = false;
    }

    fn pop(&mut self) -> Option<V> {
        self.probation = None;
        self.after_automatic_rollback = false;
        self.stack.pop()
    }

    /// Returns the strikes so far, or `None` if the active version is not on probation.
    fn add_strike(&mut self, now: SystemTime) -> Option<u32> {
        let strikes = (self.strikes(now)? + 1).min(MAX_STRIKES);
        self.probation.as_mut()?.strikes = strikes;
        Some(strikes)
    }
}

fn keep_last<V>(versions: &mut Vec<V>, count: usize) {
    versions.drain(..versions.len().saturating_sub(count));
}

impl<V: Versioned> Versions<V> {
    /// Carries out one command. `builtin_digest` lets a command name the built-in plugin by its digest.
    ///
    /// No version ever becomes its own predecessor, and one that is rolled back stays in
    /// [`rolled_back`](Self::rolled_back) until nine others have followed it there.
    ///
    /// # Errors
    /// If the command names a version that is not in its place, or has nothing to act on. Nothing is changed then.
    pub fn run(&mut self, command: Command<V>, builtin_digest: &str, now: SystemTime) -> Result<Change, CommandError> {
        match command {
            Command::Swap { version, from } => {
                self.expect_active(from.as_ref(), builtin_digest)?;
                Ok(if self.activate(version, now) { Change::Swapped } else { Change::Nothing })
            }
            Command::Shadow { version, from } => {
                self.expect_active(from.as_ref(), builtin_digest)?;
                if self.shadow().is_some_and(|shadow| shadow.is_same_version(&version)) {
                    return Ok(Change::Nothing);
                }
                self.shadow = Some(version);
                Ok(Change::Shadowed)
            }
            Command::Promote { shadow } => {
                let shadow = self.take_shadow(shadow.as_ref())?;
                Ok(if self.activate(shadow, now) { Change::Promoted } else { Change::ShadowDropped })
            }
            Command::DropShadow { shadow } => {
                self.take_shadow(shadow.as_ref())?;
                Ok(Change::ShadowDropped)
            }
            Command::Rollback { from, to } => {
                self.expect_active(from.as_ref(), builtin_digest)?;
                match to {
                    Some(target) => self.return_to(&target, builtin_digest, now),
                    None if from.is_none() && self.after_automatic_rollback => Err(CommandError::AlreadyRolledBack),
                    None => {
                        let predecessors = self.stack.len().checked_sub(1).ok_or(CommandError::NothingToRollBack)?;
                        self.roll_back_to_depth(predecessors);
                        Ok(Change::RolledBack)
                    }
                }
            }
            Command::Strike { active, predecessor, rollback } => {
                self.expect_active(Some(&active), builtin_digest)?;
                if !names(&predecessor, self.history().next(), builtin_digest) {
                    return Err(CommandError::NotActive);
                }
                self.count_strike(rollback, now)
            }
        }
    }

    /// The active version and the shadow, where they are the same version as `like`, to change what is kept with them.
    /// Their digest and tunables must stay as they are.
    pub fn in_place_mut<'a>(&'a mut self, like: &'a impl Versioned) -> impl Iterator<Item = &'a mut V> {
        self.stack.last_mut().into_iter().chain(&mut self.shadow).filter(|version| version.is_same_version(like))
    }

    /// The strike against the active version, to be run once its predecessor has decided what it failed on.
    /// `None` if the active version is not on probation, so that the predecessor need not be asked.
    pub fn strike_command(&self, rollback: AutomaticRollback, now: SystemTime) -> Option<Command<V>> {
        self.strikes(now)?;
        let predecessor = self.history().next().map_or(Selector::BUILTIN, Selector::of);
        Some(Command::Strike { active: Selector::of(self.active()?), predecessor, rollback })
    }

    fn expect_active(&self, expected: Option<&Selector>, builtin_digest: &str) -> Result<(), CommandError> {
        match expected {
            Some(expected) if !names(expected, self.active(), builtin_digest) => Err(CommandError::NotActive),
            _ => Ok(()),
        }
    }

    fn take_shadow(&mut self, expected: Option<&Selector>) -> Result<V, CommandError> {
        match expected {
            Some(expected) => self.shadow.take_if(|shadow| expected.matches(shadow)).ok_or(CommandError::NotShadow),
            None => self.shadow.take().ok_or(CommandError::NoShadow),
        }
    }

    fn is_active(&self, version: &V) -> bool {
        self.active().is_some_and(|active| active.is_same_version(version))
    }

    /// False if it is active already. A version that followed itself could not be rolled back in one step.
    fn activate(&mut self, version: V, now: SystemTime) -> bool {
        if self.is_active(&version) {
            return false;
        }
        self.rolled_back.retain(|other| !other.is_same_version(&version));
        self.push(version, now);
        true
    }

    /// Leaves `depth` versions above the built-in.
    fn roll_back_to_depth(&mut self, depth: usize) {
        while self.stack.len() > depth
            && let Some(version) = self.pop()
        {
            self.rolled_back.retain(|other| !other.is_same_version(&version));
            self.rolled_back.push(version);
        }
        keep_last(&mut self.rolled_back, MAX_ROLLED_BACK);
    }

    /// Where several versions have the digest, the active one is meant, else an earlier one, else one rolled back.
    fn return_to(&mut self, target: &Selector, builtin_digest: &str, now: SystemTime) -> Result<Change, CommandError> {
        let named = self.stack.iter().chain(&self.rolled_back).filter(|version| target.matches(*version));
        let mut digests: Vec<&str> = named.map(V::digest).collect();
        if target.matches_builtin(builtin_digest) {
            digests.push(builtin_digest);
        }
        digests.dedup();
        match digests.len() {
            0 => return Err(CommandError::NotKept),
            1 => {}
            _ => return Err(CommandError::Ambiguous),
        }

        if names(target, self.active(), builtin_digest) {
            return Ok(Change::Nothing);
        }
        if let Some(index) = self.stack.iter().rposition(|version| target.matches(version)) {
            self.roll_back_to_depth(index + 1);
        } else if let Some(index) = self.rolled_back.iter().rposition(|version| target.matches(version)) {
            let version = self.rolled_back.remove(index);
            self.push(version, now);
        } else {
            self.roll_back_to_depth(0);
        }
        Ok(Change::RolledBack)
    }

    fn count_strike(&mut self, rollback: AutomaticRollback, now: SystemTime) -> Result<Change, CommandError> {
        let had_all_strikes = self.strikes(now) == Some(MAX_STRIKES);
        if self.add_strike(now).ok_or(CommandError::NotOnProbation)? < MAX_STRIKES {
            return Ok(Change::Struck);
        }
        let predecessors = self.history().count();
        let may_roll_back = match rollback {
            AutomaticRollback::On => true,
            AutomaticRollback::NotToBuiltin => predecessors > 0,
            AutomaticRollback::Off => false,
        };
        if !may_roll_back {
            return Ok(if had_all_strikes { Change::Nothing } else { Change::RollbackWithheld });
        }
        self.roll_back_to_depth(predecessors);
        self.after_automatic_rollback = true;
        Ok(Change::RolledBackAutomatically)
    }
}

fn names<V: Versioned>(selector: &Selector, version: Option<&V>, builtin_digest: &str) -> bool {
    match version {
        Some(version) => selector.matches(version),
        None => selector.matches_builtin(builtin_digest),
    }
}

/// Changes that check nothing and keep no version that was rolled back.
impl<V> Versions<V> {
    /// Makes a version active, on probation for 24 hours.
    #[deprecated(note = "use `run` with `Command::Swap`")]
    pub fn swap(&mut self, version: V, now: SystemTime) {
        self.push(version, now);
    }

    /// Returns the shadow that was there.
    #[deprecated(note = "use `run` with `Command::Shadow` or `Command::DropShadow`")]
    pub fn set_shadow(&mut self, version: Option<V>) -> Option<V> {
        std::mem::replace(&mut self.shadow, version)
    }

    /// Swaps the shadow in. False if there is none.
    #[deprecated(note = "use `run` with `Command::Promote`")]
    pub fn promote(&mut self, now: SystemTime) -> bool {
        let Some(shadow) = self.shadow.take() else { return false };
        self.push(shadow, now);
        true
    }

    /// Drops the active version and returns it. None if the built-in is active.
    #[deprecated(note = "use `run` with `Command::Rollback`")]
    pub fn rollback(&mut self) -> Option<V> {
        self.pop()
    }

    /// Counts a strike. The third during probation drops the active version, and returns it.
    #[deprecated(note = "use `run` with `Command::Strike`")]
    pub fn strike(&mut self, now: SystemTime) -> Option<V> {
        if self.add_strike(now)? == MAX_STRIKES { self.pop() } else { None }
    }
}
