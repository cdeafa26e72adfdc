//! [`Versions`] in memory, with the calls and the background work of an embedding controller.

use super::recent::RecentSnapshots;
use super::{AutomaticRollback, Change, Command, CommandError, Gate, Refusal, Report, Selector, Versions};
use crate::json::{AnyPlugin, snapshot_json};
use crate::{Approved, CompartmentError, Plugin, Policy, StepError};
use arc_swap::ArcSwap;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

/// Snapshots that may wait for the shadow, and again for the predecessor. Any more are skipped.
const BACKLOG: usize = 16;

/// One policy's place in a controller, whose plugin can change while it is being called.
/// A call under way finishes on the version it began with. Nothing here outlives the process.
pub struct Slot<P: Policy> {
    shared: Arc<Shared<P>>,
    recent: RecentSnapshots<P>,
    /// Two queues, so that a slow shadow cannot crowd out the strikes against the active plugin.
    for_shadow: SyncSender<Review<P>>,
    for_predecessor: SyncSender<Review<P>>,
}

/// What a [`Slot`] finds out in the background.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Event {
    /// The shadow decided differently.
    #[non_exhaustive]
    Disagreed {
        /// Its digest.
        shadow: String,
        /// The fields of the decision that differ.
        fields: Vec<String>,
    },
    /// The shadow gave no decision.
    #[non_exhaustive]
    ShadowFailed {
        /// Its digest.
        shadow: String,
        /// Why not.
        message: String,
    },
    /// A new plugin failed for the third time on a snapshot that its predecessor decides.
    #[non_exhaustive]
    RolledBack {
        /// The digest of the plugin that failed.
        from: String,
        /// The digest of the plugin that is active now.
        to: String,
        /// The third failure.
        error: StepError,
    },
    /// As [`RolledBack`](Self::RolledBack), but the plugin stays active because of
    /// [`Slot::set_automatic_rollback`].
    #[non_exhaustive]
    RollbackWithheld {
        /// The digest of the plugin that failed.
        active: String,
        /// The third failure.
        error: StepError,
    },
    /// The policy's own code panicked while the shadow or the predecessor was asked. That snapshot is skipped.
    ReviewPanicked,
}

/// What the slot shares with its threads.
struct Shared<P: Policy> {
    base: Plugin<P>,
    versions: ArcSwap<Versions<Plugin<P>>>,
    /// Held while a command runs. Calls never take it.
    changing: Mutex<()>,
    automatic_rollback: Mutex<AutomaticRollback>,
}

/// A live snapshot that gets a second look: by the predecessor if the active plugin failed, else by the shadow.
struct Review<P: Policy> {
    /// As they were during the call.
    versions: Arc<Versions<Plugin<P>>>,
    snapshot: Arc<P::Snapshot>,
    error: Option<StepError>,
}

impl<P: Policy> Slot<P> {
    /// `base` decides until the first swap, and is the last resort of rollbacks.
    ///
    /// `on_event` is called on the slot's own threads, one event at a time. If it panics, the panic hook reports
    /// that, and it is called again for the next event.
    pub fn new(base: Plugin<P>, on_event: impl FnMut(Event) + Send + 'static) -> Self {
        let shared = Arc::new(Shared {
            base,
            versions: ArcSwap::default(),
            changing: Mutex::default(),
            automatic_rollback: Mutex::default(),
        });
        let on_event = Arc::new(Mutex::new(on_event));
        let start_reviewer = || {
            let (sender, reviews) = sync_channel(BACKLOG);
            let (shared, on_event) = (shared.clone(), on_event.clone());
            std::thread::spawn(move || {
                // If a panic ended this thread, shadows or automatic rollbacks would stop and nobody would know.
                for review in reviews {
                    let outcome = catch_unwind(AssertUnwindSafe(|| shared.review(review)));
                    if let Some(event) = outcome.unwrap_or(Some(Event::ReviewPanicked)) {
                        let mut on_event = on_event.lock().unwrap_or_else(PoisonError::into_inner);
                        let _ = catch_unwind(AssertUnwindSafe(|| on_event(event)));
                    }
                }
            });
            sender
        };
        Self { for_shadow: start_reviewer(), for_predecessor: start_reviewer(), recent: RecentSnapshots::new(), shared }
    }

    /// The plugin that decides now.
    pub fn active(&self) -> Plugin<P> {
        self.shared.active(&self.shared.versions.load()).clone()
    }

    /// All versions as they are now.
    pub fn versions(&self) -> Arc<Versions<Plugin<P>>> {
        self.shared.versions.load_full()
    }

    /// Decides with the active plugin.
    ///
    /// # Errors
    /// As [`Plugin::decide`].
    pub fn decide(&self, snapshot: P::Snapshot) -> Result<Approved<P>, StepError> {
        let versions = self.versions();
        let result = self.shared.active(&versions).decide(&snapshot);
        self.observe(&versions, snapshot, result.as_ref());
        result
    }

    /// Decides with the active plugin, and updates `memory`.
    ///
    /// # Errors
    /// As [`Plugin::apply`].
    pub fn apply(&self, memory: &mut P::Memory, mut snapshot: P::Snapshot) -> Result<Approved<P>, StepError> {
        let versions = self.versions();
        let result = self.shared.active(&versions).apply(memory, &mut snapshot);
        self.observe(&versions, snapshot, result.as_ref());
        result
    }

    /// Decides all compartments with the same active plugin, and updates `memory`.
    ///
    /// # Errors
    /// As [`Plugin::apply_all`].
    pub fn apply_all(
        &self,
        memory: &mut P::Memory,
        mut compartments: Vec<(String, P::Snapshot)>,
    ) -> Result<Vec<Approved<P>>, CompartmentError> {
        let versions = self.versions();
        let result = self.shared.active(&versions).apply_all(memory, &mut compartments);
        for (index, (name, snapshot)) in compartments.into_iter().enumerate() {
            match &result {
                Ok(approved) => self.observe(&versions, snapshot, Ok(&approved[index])),
                Err(failed) if failed.compartment == name => self.observe(&versions, snapshot, Err(&failed.error)),
                Err(_) => {}
            }
        }
        result
    }

    /// Makes a plugin active, on probation. The slot adds its recent snapshots to `gate`.
    ///
    /// # Errors
    /// If the plugin does not pass the gate. Nothing is changed then.
    pub fn swap(&self, candidate: Plugin<P>, gate: Gate) -> Result<Report, Refusal> {
        self.admit(candidate, gate, |version| Command::Swap { version, from: None })
    }

    /// As [`swap`](Self::swap), but the plugin only watches. Its disagreements become events.
    ///
    /// # Errors
    /// If the plugin does not pass the gate. Nothing is changed then.
    pub fn shadow(&self, candidate: Plugin<P>, gate: Gate) -> Result<Report, Refusal> {
        self.admit(candidate, gate, |version| Command::Shadow { version, from: None })
    }

    /// Makes the shadow active. False if there is none.
    pub fn promote(&self) -> bool {
        self.shared.run(Command::Promote { shadow: None }).is_ok()
    }

    /// Makes the shadow active, if it is the one named.
    ///
    /// # Errors
    /// If the shadow is another, or there is none.
    pub fn promote_only(&self, shadow: Selector) -> Result<Change, CommandError> {
        self.shared.run(Command::Promote { shadow: Some(shadow) })
    }

    /// Removes the shadow. False if there is none.
    pub fn drop_shadow(&self) -> bool {
        self.shared.run(Command::DropShadow { shadow: None }).is_ok()
    }

    /// Returns to the predecessor. False if the base is active, or if an automatic rollback has come first:
    /// to go back further then, use [`rollback_from`](Self::rollback_from).
    pub fn rollback(&self) -> bool {
        self.shared.run(Command::Rollback { from: None, to: None }).is_ok()
    }

    /// Rolls back the version `active`: to `target`, which may be one that was rolled back, or else to its predecessor.
    ///
    /// # Errors
    /// If another version is active, or there is no such version to return to.
    pub fn rollback_from(&self, active: Selector, target: Option<Selector>) -> Result<Change, CommandError> {
        self.shared.run(Command::Rollback { from: Some(active), to: target })
    }

    /// Says what the third strike does from now on. The default is to roll back.
    pub fn set_automatic_rollback(&self, rollback: AutomaticRollback) {
        *self.shared.automatic_rollback.lock().unwrap_or_else(PoisonError::into_inner) = rollback;
    }

    fn admit(
        &self,
        candidate: Plugin<P>,
        gate: Gate,
        command: impl FnOnce(Plugin<P>) -> Command<Plugin<P>>,
    ) -> Result<Report, Refusal> {
        let candidate = candidate.owning_tunables();
        let report =
            gate.recorded(self.recent.documents()).examine(&candidate.clone().into(), &self.active().into())?;
        self.shared.run(command(candidate)).map_err(Refusal::new)?;
        Ok(report)
    }

    /// Hands the snapshot of a finished call to the background, and keeps it for the gate.
    fn observe(
        &self,
        versions: &Arc<Versions<Plugin<P>>>,
        snapshot: P::Snapshot,
        result: Result<&Approved<P>, &StepError>,
    ) {
        let reviewer = match result {
            // No plugin was asked, so there is nothing to compare or to try again.
            Ok(approved) if approved.is_held() => return,
            // The gate would hold a plugin's refusal of the caller's `custom` entry against its next version.
            Err(StepError::Invalid(_)) => return,
            Ok(_) => versions.shadow().is_some().then_some(&self.for_shadow),
            Err(error) => error.blames_plugin().then_some(&self.for_predecessor),
        };
        let snapshot = Arc::new(snapshot);
        if let Some(reviewer) = reviewer {
            let review =
                Review { versions: versions.clone(), snapshot: snapshot.clone(), error: result.err().cloned() };
            let _skipped_if_full = reviewer.try_send(review);
        }
        self.recent.add(snapshot);
    }
}

impl<P: Policy> fmt::Debug for Slot<P> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Slot").field("base", &self.shared.base).field("versions", &self.versions()).finish()
    }
}

impl<P: Policy> Shared<P> {
    fn active<'a>(&'a self, versions: &'a Versions<Plugin<P>>) -> &'a Plugin<P> {
        versions.active().unwrap_or(&self.base)
    }

    fn run(&self, command: Command<Plugin<P>>) -> Result<Change, CommandError> {
        let _one_at_a_time = self.changing.lock().unwrap_or_else(PoisonError::into_inner);
        let mut versions = Versions::clone(&self.versions.load());
        let change = versions.run(command, self.base.digest(), SystemTime::now())?;
        self.versions.store(Arc::new(versions));
        Ok(change)
    }

    fn review(&self, review: Review<P>) -> Option<Event> {
        match review.error {
            Some(error) => self.ask_predecessor(&review.versions, &review.snapshot, error),
            None => self.ask_shadow(&review.versions, &review.snapshot),
        }
    }

    fn ask_shadow(&self, versions: &Versions<Plugin<P>>, snapshot: &P::Snapshot) -> Option<Event> {
        let snapshot = snapshot_json::<P>(snapshot);
        // Plugins are pure, so asking the active one again spares the caller a copy of its decision.
        let active_answer = AnyPlugin::from(self.active(versions).clone()).decide(&snapshot).ok()?;
        let plugin = AnyPlugin::from(versions.shadow()?.clone());
        let shadow = plugin.digest().to_owned();
        match plugin.decide(&snapshot) {
            Ok(answer) => {
                let fields = answer.differences(&active_answer.json);
                (!fields.is_empty()).then_some(Event::Disagreed { shadow, fields })
            }
            Err(failure) => Some(Event::ShadowFailed { shadow, message: failure.message }),
        }
    }

    fn ask_predecessor(
        &self,
        versions: &Versions<Plugin<P>>,
        snapshot: &P::Snapshot,
        error: StepError,
    ) -> Option<Event> {
        let rollback = *self.automatic_rollback.lock().unwrap_or_else(PoisonError::into_inner);
        let strike = versions.strike_command(rollback, SystemTime::now())?;
        let predecessor = versions.history().next().unwrap_or(&self.base);
        if predecessor.decide(snapshot).is_err() {
            return None;
        }
        let active = self.active(versions).digest().to_owned();
        match self.run(strike) {
            Ok(Change::RolledBackAutomatically) => {
                Some(Event::RolledBack { from: active, to: predecessor.digest().into(), error })
            }
            Ok(Change::RollbackWithheld) => Some(Event::RollbackWithheld { active, error }),
            _ => None,
        }
    }
}
