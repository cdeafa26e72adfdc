//! [`Versions`] in memory, with the calls and the background work of an embedding controller.

mod rules;
mod shared;

use super::{AutomaticRollback, Change, Command, CommandError, Gate, Refusal, Report, Selector, Versions};
use crate::{Approved, CompartmentError, Plugin, Policy, StepError};
use shared::{Commands, Review, Shared, State, have_same_rules};
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Arc, Mutex, PoisonError};

/// Snapshots that may wait for the shadow, and again for the predecessor. Any more are skipped.
const BACKLOG: usize = 16;

/// One policy's place in a controller, whose plugin can change while it is being called.
/// A call under way finishes on the version it began with. Nothing here outlives the process.
pub struct Slot<P: Policy> {
    shared: Arc<Shared<P>>,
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
    /// The shadow gave no decision, or the shadow rules would have let none through.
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
    /// New rules faulted for the third time on a snapshot that is decided under those before.
    #[non_exhaustive]
    RulesRolledBack {
        /// The digest of the rules that faulted.
        from: String,
        /// The digest of the rules that are active now, if any are.
        to: Option<String>,
        /// The third fault.
        error: StepError,
    },
    /// As [`RolledBack`](Self::RolledBack) or [`RulesRolledBack`](Self::RulesRolledBack), but the version stays active:
    /// because of [`Slot::set_automatic_rollback`], or because the plugin would then not pass the rules.
    #[non_exhaustive]
    RollbackWithheld {
        /// The digest of the plugin or the rules that failed.
        active: String,
        /// The third failure.
        error: StepError,
    },
    /// The policy's own code panicked while the shadow or the predecessor was asked. That snapshot is skipped.
    ReviewPanicked,
}

impl<P: Policy> Slot<P> {
    /// `base` decides until the first swap, and is the last resort of rollbacks. Any rules that it has apply to
    /// every plugin, until others are swapped in.
    ///
    /// `on_event` is called on the slot's own threads, one event at a time. If it panics, the panic hook reports
    /// that, and it is called again for the next event.
    pub fn new(base: Plugin<P>, on_event: impl FnMut(Event) + Send + 'static) -> Self {
        let shared = Arc::new(Shared::new(base));
        let on_event = Arc::new(Mutex::new(on_event));
        let start_reviewer = || {
            let (sender, reviews) = sync_channel(BACKLOG);
            let (shared, on_event) = (shared.clone(), on_event.clone());
            std::thread::spawn(move || {
                // If a panic ended this thread, shadows or automatic rollbacks would stop and nobody would know.
                for review in reviews {
                    let outcome = catch_unwind(AssertUnwindSafe(|| shared.review(review)));
                    for event in outcome.unwrap_or_else(|_| vec![Event::ReviewPanicked]) {
                        let mut on_event = on_event.lock().unwrap_or_else(PoisonError::into_inner);
                        let _ = catch_unwind(AssertUnwindSafe(|| on_event(event)));
                    }
                }
            });
            sender
        };
        Self { for_shadow: start_reviewer(), for_predecessor: start_reviewer(), shared }
    }

    /// The plugin that decides now, with the rules that apply to it.
    pub fn active(&self) -> Plugin<P> {
        self.shared.state.load().active.clone()
    }

    /// All versions as they are now.
    pub fn versions(&self) -> Arc<Versions<Plugin<P>>> {
        self.shared.state.load().plugins.clone()
    }

    /// Decides with the active plugin.
    ///
    /// # Errors
    /// As [`Plugin::decide`].
    pub fn decide(&self, snapshot: P::Snapshot) -> Result<Approved<P>, StepError> {
        let state = self.shared.state.load_full();
        let result = state.active.decide(&snapshot);
        self.observe(&state, snapshot, result.as_ref());
        result
    }

    /// Decides with the active plugin, and updates `memory`.
    ///
    /// # Errors
    /// As [`Plugin::apply`].
    pub fn apply(&self, memory: &mut P::Memory, mut snapshot: P::Snapshot) -> Result<Approved<P>, StepError> {
        let state = self.shared.state.load_full();
        let result = state.active.apply(memory, &mut snapshot);
        self.observe(&state, snapshot, result.as_ref());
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
        let state = self.shared.state.load_full();
        let result = state.active.apply_all(memory, &mut compartments);
        for (index, (name, snapshot)) in compartments.into_iter().enumerate() {
            match &result {
                Ok(approved) => self.observe(&state, snapshot, Ok(&approved[index])),
                Err(failed) if failed.compartment == name => self.observe(&state, snapshot, Err(&failed.error)),
                Err(_) => {}
            }
        }
        result
    }

    /// Makes a plugin active, on probation. The slot adds its recent snapshots and its rules to `gate`.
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

    /// Makes the shadow active. False if there is none, or it does not pass the rules.
    pub fn promote(&self) -> bool {
        self.shared.run(Commands::for_plugin(Command::Promote { shadow: None })).is_ok()
    }

    /// Makes the shadow active, if it is the one named.
    ///
    /// # Errors
    /// If the shadow is another, there is none, or it does not pass the rules.
    pub fn promote_only(&self, shadow: Selector) -> Result<Change, CommandError> {
        self.shared.run(Commands::for_plugin(Command::Promote { shadow: Some(shadow) }))
    }

    /// Removes the shadow. False if there is none.
    pub fn drop_shadow(&self) -> bool {
        self.shared.run(Commands::for_plugin(Command::DropShadow { shadow: None })).is_ok()
    }

    /// Returns to the predecessor. False if the base is active, if the predecessor does not pass the rules, or if an
    /// automatic rollback has come first: to go back further then, use [`rollback_from`](Self::rollback_from).
    pub fn rollback(&self) -> bool {
        self.shared.run(Commands::for_plugin(Command::Rollback { from: None, to: None })).is_ok()
    }

    /// Rolls back the version `active`: to `target`, which may be one that was rolled back, or else to its predecessor.
    ///
    /// # Errors
    /// If another version is active, there is no such version to return to, or it does not pass the rules.
    pub fn rollback_from(&self, active: Selector, target: Option<Selector>) -> Result<Change, CommandError> {
        self.shared.run(Commands::for_plugin(Command::Rollback { from: Some(active), to: target }))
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
        let active = self.active();
        if candidate.rules().is_some() && !have_same_rules(&candidate, &active) {
            return Err(Refusal::new("the plugin has other rules than the slot; use `swap_with_rules` to change both"));
        }
        let candidate = candidate.owning_tunables().with_rules(active.rules().cloned());
        let report =
            gate.recorded(self.shared.recent.documents()).examine(&candidate.clone().into(), &active.into())?;
        self.shared.run(Commands::for_plugin(command(candidate.with_rules(None)))).map_err(Refusal::new)?;
        Ok(report)
    }

    /// Hands the snapshot of a finished call to the background, and keeps it for the gate.
    fn observe(&self, state: &Arc<State<P>>, snapshot: P::Snapshot, result: Result<&Approved<P>, &StepError>) {
        let reviewer = match result {
            // No plugin was asked, so there is nothing to compare or to try again.
            Ok(approved) if approved.is_held() => return,
            // The gate would hold a plugin's refusal of the caller's `custom` entry against its next version.
            Err(StepError::Invalid(_)) => return,
            Ok(_) => (state.plugins.shadow().is_some() || state.rules.shadow().is_some()).then_some(&self.for_shadow),
            Err(error) => (error.blames_plugin() || error.blames_rules()).then_some(&self.for_predecessor),
        };
        let snapshot = Arc::new(snapshot);
        if let Some(reviewer) = reviewer {
            let review = Review { state: state.clone(), snapshot: snapshot.clone(), error: result.err().cloned() };
            let _skipped_if_full = reviewer.try_send(review);
        }
        self.shared.recent.add(snapshot);
    }
}

impl<P: Policy> fmt::Debug for Slot<P> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Slot").field("base", &self.shared.base).field("versions", &self.versions()).finish()
    }
}
