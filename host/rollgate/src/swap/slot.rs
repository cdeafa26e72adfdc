use super::{Gate, Lineup, Refusal, Report};
use crate::json::{AnyPlugin, snapshot_json};
use crate::{Approved, CompartmentError, Plugin, Policy, StepError};
use arc_swap::ArcSwap;
use std::collections::VecDeque;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

/// Recent snapshots kept for the gate: at most this many, with at most this many list elements.
const RECENT: (usize, usize) = (64, 200_000);
/// Snapshots waiting for the shadow or for a second opinion. Beyond that they are skipped.
const BACKLOG: usize = 16;

/// One policy's place in a controller, whose plugin can change while it is being called.
/// A call under way finishes on the version it began with. Nothing here outlives the process.
pub struct Slot<P: Policy> {
    shared: Arc<Shared<P>>,
    /// Apart, so that a slow shadow cannot crowd out the strikes against the active plugin.
    for_shadow: SyncSender<Review<P>>,
    for_predecessor: SyncSender<Review<P>>,
}

/// What a [`Slot`] finds out in the background.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Event {
    /// The shadow decided differently, in these fields.
    #[non_exhaustive]
    Disagreed { shadow: String, fields: Vec<String> },
    /// The shadow gave no decision.
    #[non_exhaustive]
    ShadowFailed { shadow: String, message: String },
    /// A new plugin failed for the third time on a snapshot that its predecessor decides.
    #[non_exhaustive]
    RolledBack { from: String, to: String, error: StepError },
}

struct Shared<P: Policy> {
    base: Plugin<P>,
    lineup: ArcSwap<Lineup<Plugin<P>>>,
    recent: Mutex<VecDeque<Arc<P::Snapshot>>>,
}

struct Review<P: Policy> {
    lineup: Arc<Lineup<Plugin<P>>>,
    snapshot: Arc<P::Snapshot>,
    error: Option<StepError>,
}

impl<P: Policy> Slot<P> {
    /// `base` decides until the first swap, and is the last resort of rollbacks.
    /// `on_event` is called on the slot's own threads, one event at a time.
    pub fn new(base: Plugin<P>, on_event: impl FnMut(Event) + Send + 'static) -> Self {
        let shared = Arc::new(Shared { base, lineup: ArcSwap::default(), recent: Mutex::default() });
        let on_event = Arc::new(Mutex::new(on_event));
        let reviewer = || {
            let (reviews, backlog) = sync_channel(BACKLOG);
            let (shared, on_event) = (shared.clone(), on_event.clone());
            std::thread::spawn(move || {
                for event in backlog.iter().filter_map(|review| shared.review(review)) {
                    on_event.lock().unwrap_or_else(PoisonError::into_inner)(event);
                }
            });
            reviews
        };
        Self { for_shadow: reviewer(), for_predecessor: reviewer(), shared }
    }

    pub fn active(&self) -> Plugin<P> {
        self.shared.active(&self.shared.lineup.load()).clone()
    }

    /// As [`Plugin::decide`].
    pub fn decide(&self, snapshot: P::Snapshot) -> Result<Approved<P>, StepError> {
        let lineup = self.shared.lineup.load_full();
        let result = self.shared.active(&lineup).decide(&snapshot);
        self.observe(&lineup, snapshot, result.as_ref().err());
        result
    }

    /// As [`Plugin::apply`].
    pub fn apply(&self, memory: &mut P::Memory, mut snapshot: P::Snapshot) -> Result<Approved<P>, StepError> {
        let lineup = self.shared.lineup.load_full();
        let result = self.shared.active(&lineup).apply(memory, &mut snapshot);
        self.observe(&lineup, snapshot, result.as_ref().err());
        result
    }

    /// As [`Plugin::apply_all`].
    pub fn apply_all(
        &self,
        memory: &mut P::Memory,
        mut compartments: Vec<(String, P::Snapshot)>,
    ) -> Result<Vec<Approved<P>>, CompartmentError> {
        let lineup = self.shared.lineup.load_full();
        let result = self.shared.active(&lineup).apply_all(memory, &mut compartments);
        let failed = result.as_ref().err();
        for (_, snapshot) in
            compartments.into_iter().filter(|(name, _)| failed.is_none_or(|it| it.compartment == *name))
        {
            self.observe(&lineup, snapshot, failed.map(|it| &it.error));
        }
        result
    }

    /// Makes a plugin active if it passes `gate`, to which the slot adds its recent snapshots.
    pub fn swap(&self, candidate: Plugin<P>, gate: Gate) -> Result<Report, Refusal> {
        let report = self.examine(&candidate, gate)?;
        self.shared.change(|lineup| activate(lineup, candidate.clone()));
        Ok(report)
    }

    /// As [`swap`](Self::swap), but the plugin only watches. Its disagreements become events.
    pub fn shadow(&self, candidate: Plugin<P>, gate: Gate) -> Result<Report, Refusal> {
        let report = self.examine(&candidate, gate)?;
        self.shared.change(|lineup| lineup.set_shadow(Some(candidate.clone())));
        Ok(report)
    }

    /// Makes the shadow active. False if there is none.
    pub fn promote(&self) -> bool {
        self.shared.change(|lineup| lineup.set_shadow(None).map(|shadow| activate(lineup, shadow)).is_some())
    }

    /// False if there is none.
    pub fn drop_shadow(&self) -> bool {
        self.shared.change(|lineup| lineup.set_shadow(None).is_some())
    }

    /// Returns to the version before. False if the base is active.
    pub fn rollback(&self) -> bool {
        self.shared.change(|lineup| lineup.rollback().is_some())
    }

    fn examine(&self, candidate: &Plugin<P>, gate: Gate) -> Result<Report, Refusal> {
        let recent = self.shared.recent().clone();
        let gate = gate.recorded(recent.iter().map(|snapshot| snapshot_json::<P>(snapshot)));
        gate.examine(&candidate.clone().into(), &self.active().into())
    }

    fn observe(&self, lineup: &Arc<Lineup<Plugin<P>>>, snapshot: P::Snapshot, error: Option<&StepError>) {
        // The gate would hold a plugin's own refusal of a `custom` entry against its next version.
        if matches!(error, Some(StepError::Invalid(_))) {
            return;
        }
        let snapshot = Arc::new(snapshot);
        if error.map_or(lineup.shadow().is_some(), StepError::blames_plugin) {
            let reviews = if error.is_some() { &self.for_predecessor } else { &self.for_shadow };
            let _ =
                reviews.try_send(Review { lineup: lineup.clone(), snapshot: snapshot.clone(), error: error.cloned() });
        }
        let mut recent = self.shared.recent();
        recent.push_front(snapshot);
        let mut elements = 0;
        let within_bounds = recent.iter().take(RECENT.0).take_while(|snapshot| {
            elements += P::elements(snapshot);
            elements <= RECENT.1
        });
        let kept = within_bounds.count().max(1);
        recent.truncate(kept);
    }
}

fn is_active<P: Policy>(lineup: &Lineup<Plugin<P>>, plugin: &Plugin<P>) -> bool {
    lineup.active().is_some_and(|it| it.digest() == plugin.digest() && it.tunables() == plugin.tunables())
}

/// A version that followed itself could not be rolled back in one step, nor earn a strike.
fn activate<P: Policy>(lineup: &mut Lineup<Plugin<P>>, plugin: Plugin<P>) {
    if !is_active(lineup, &plugin) {
        lineup.swap(plugin, SystemTime::now());
    }
}

impl<P: Policy> Shared<P> {
    fn active<'a>(&'a self, lineup: &'a Lineup<Plugin<P>>) -> &'a Plugin<P> {
        lineup.active().unwrap_or(&self.base)
    }

    fn recent(&self) -> MutexGuard<'_, VecDeque<Arc<P::Snapshot>>> {
        self.recent.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `edit` runs again if another change comes between.
    fn change<T: Default>(&self, edit: impl Fn(&mut Lineup<Plugin<P>>) -> T) -> T {
        let mut result = T::default();
        self.lineup.rcu(|lineup| {
            let mut lineup = Lineup::clone(lineup);
            result = edit(&mut lineup);
            lineup
        });
        result
    }

    fn review(&self, Review { lineup, snapshot, error }: Review<P>) -> Option<Event> {
        let active = self.active(&lineup);
        let Some(error) = error else {
            // Plugins are pure, so asking again here spares the caller a copy of its decision.
            let snapshot = snapshot_json::<P>(&snapshot);
            let answer = AnyPlugin::from(active.clone()).decide(&snapshot).ok()?;
            let shadow = lineup.shadow()?.digest().to_owned();
            return match AnyPlugin::from(lineup.shadow()?.clone())
                .decide(&snapshot)
                .map(|it| it.differences(&answer.json))
            {
                Ok(fields) => (!fields.is_empty()).then_some(Event::Disagreed { shadow, fields }),
                Err(failure) => Some(Event::ShadowFailed { shadow, message: failure.message }),
            };
        };
        let now = SystemTime::now();
        lineup.strikes(now)?;
        let predecessor = lineup.history().next().unwrap_or(&self.base);
        let _ = predecessor.decide(&snapshot).ok()?;
        self.change(|lineup| if is_active(lineup, active) { lineup.strike(now) } else { None })?;
        Some(Event::RolledBack { from: active.digest().into(), to: predecessor.digest().into(), error })
    }
}
