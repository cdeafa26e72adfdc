//! What a [`Slot`](super::Slot) shares with its threads: its versions, the one way to change them, and the second
//! looks at live snapshots.

use super::Event;
use crate::json::{AnyPlugin, snapshot_json};
use crate::swap::recent::RecentSnapshots;
use crate::swap::{AutomaticRollback, Change, Command, CommandError, Gate, Versioned, Versions};
use crate::{Plugin, Policy, Rules, StepError};
use arc_swap::ArcSwap;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

/// More than the versions that a rollback can reach.
const MAX_UNFIT: usize = 32;

pub struct Shared<P: Policy> {
    pub base: Plugin<P>,
    pub state: ArcSwap<State<P>>,
    pub recent: RecentSnapshots<P>,
    pub automatic_rollback: Mutex<AutomaticRollback>,
    /// Held while a command runs. Calls never take it.
    changing: Mutex<()>,
    /// Plugins, each with rules that it is known to fail. The latest is first.
    unfit: Mutex<VecDeque<Plugin<P>>>,
}

/// A slot at one moment. A call uses one of these from start to finish.
pub struct State<P: Policy> {
    pub plugins: Arc<Versions<Plugin<P>>>,
    pub rules: Arc<Versions<Rules<P>>>,
    /// The active plugin, with the active rules.
    pub active: Plugin<P>,
}

/// One change, which happens whole or not at all.
pub struct Commands<P: Policy> {
    pub plugin: Option<Command<Plugin<P>>>,
    pub rules: Option<Command<Rules<P>>>,
    /// Whether it may leave a plugin active that fails the rules.
    pub force: bool,
}

impl<P: Policy> Commands<P> {
    pub fn for_plugin(command: Command<Plugin<P>>) -> Self {
        Self { plugin: Some(command), rules: None, force: false }
    }

    pub fn for_rules(command: Command<Rules<P>>) -> Self {
        Self { plugin: None, rules: Some(command), force: false }
    }
}

/// A live snapshot that gets a second look: by a predecessor if the call failed, else by the shadows.
pub struct Review<P: Policy> {
    /// As it was during the call.
    pub state: Arc<State<P>>,
    pub snapshot: Arc<P::Snapshot>,
    pub error: Option<StepError>,
}

pub fn have_same_rules<P: Policy>(one: &Plugin<P>, other: &Plugin<P>) -> bool {
    match (one.rules(), other.rules()) {
        (Some(one), Some(other)) => one.is_same_version(other),
        (one, other) => one.is_none() && other.is_none(),
    }
}

fn decide_alike<P: Policy>(one: &Plugin<P>, other: &Plugin<P>) -> bool {
    one.is_same_version(other) && have_same_rules(one, other)
}

impl<P: Policy> Shared<P> {
    pub fn new(base: Plugin<P>) -> Self {
        Self {
            state: ArcSwap::from_pointee(State {
                plugins: Arc::default(),
                rules: Arc::default(),
                active: base.clone(),
            }),
            base,
            recent: RecentSnapshots::new(),
            automatic_rollback: Mutex::default(),
            changing: Mutex::default(),
            unfit: Mutex::default(),
        }
    }

    /// `None` stands for the base, or for its rules.
    fn combine(&self, plugin: Option<&Plugin<P>>, rules: Option<&Rules<P>>) -> Plugin<P> {
        plugin.unwrap_or(&self.base).with_rules(rules.or(self.base.rules()).cloned())
    }

    /// Returns the plugin's change, or else that of the rules.
    pub fn run(&self, commands: Commands<P>) -> Result<Change, CommandError> {
        let _one_at_a_time = self.changing.lock().unwrap_or_else(PoisonError::into_inner);
        let (before, now) = (self.state.load_full(), SystemTime::now());
        let (mut plugins, mut rules) = (Versions::clone(&before.plugins), Versions::clone(&before.rules));
        let base_rules = self.base.rules().map_or("", Rules::digest);
        let of_plugin = commands.plugin.map(|command| plugins.run(command, self.base.digest(), now)).transpose()?;
        let of_rules = commands.rules.map(|command| rules.run(command, base_rules, now)).transpose()?;

        let active = self.combine(plugins.active(), rules.active());
        if !commands.force && !decide_alike(&active, &before.active) && self.fails_rules(&active) {
            return Err(CommandError::FailsRules);
        }
        self.state.store(Arc::new(State { plugins: plugins.into(), rules: rules.into(), active }));
        Ok(of_plugin.or(of_rules).unwrap_or(Change::Nothing))
    }

    fn fails_rules(&self, plugin: &Plugin<P>) -> bool {
        if plugin.rules().is_none() {
            return false;
        }
        if self.unfit.lock().unwrap_or_else(PoisonError::into_inner).iter().any(|known| decide_alike(known, plugin)) {
            return true;
        }
        let gate = Gate::default().recorded(self.recent.documents());
        let Err(refusal) = gate.examine_rules(&plugin.clone().into()) else { return false };
        // A missed deadline says nothing about the next try.
        if refusal.failure().is_some_and(|failure| failure.blames_plugin() || failure.blames_rules()) {
            self.note_unfit(plugin.clone());
        }
        true
    }

    pub fn note_unfit(&self, plugin: Plugin<P>) {
        let mut unfit = self.unfit.lock().unwrap_or_else(PoisonError::into_inner);
        unfit.push_front(plugin);
        unfit.truncate(MAX_UNFIT);
    }

    pub fn review(&self, review: Review<P>) -> Vec<Event> {
        let Review { state, snapshot, error } = review;
        let Some(error) = error else { return self.ask_shadows(&state, &snapshot) };
        let event = if error.blames_rules() {
            self.strike_rules(&state, &snapshot, error)
        } else {
            self.strike_plugin(&state, &snapshot, error)
        };
        event.into_iter().collect()
    }

    fn ask_shadows(&self, state: &State<P>, snapshot: &P::Snapshot) -> Vec<Event> {
        let mut events = Vec::new();
        if let Some(plugin) = state.plugins.shadow() {
            let shadow = self.combine(Some(plugin), state.rules.active());
            events.extend(ask_shadow(&state.active, plugin.digest(), shadow, snapshot));
        }
        if let Some(rules) = state.rules.shadow() {
            let shadow = self.combine(state.plugins.active(), Some(rules));
            events.extend(ask_shadow(&state.active, rules.digest(), shadow, snapshot));
        }
        events
    }

    fn strike_plugin(&self, state: &State<P>, snapshot: &P::Snapshot, error: StepError) -> Option<Event> {
        let predecessor = self.combine(state.plugins.history().next(), state.rules.active());
        let strike = |rollback| state.plugins.strike_command(rollback, SystemTime::now()).map(Commands::for_plugin);
        let from = state.active.digest().to_owned();
        match self.strike(&predecessor, snapshot, strike)? {
            Change::RolledBackAutomatically => Some(Event::RolledBack { from, to: predecessor.digest().into(), error }),
            Change::RollbackWithheld => Some(Event::RollbackWithheld { active: from, error }),
            _ => None,
        }
    }

    fn strike_rules(&self, state: &State<P>, snapshot: &P::Snapshot, error: StepError) -> Option<Event> {
        let predecessor = self.combine(state.plugins.active(), state.rules.history().next());
        let strike = |rollback| state.rules.strike_command(rollback, SystemTime::now()).map(Commands::for_rules);
        let from = state.rules.active()?.digest().to_owned();
        let to = predecessor.rules().map(|rules| rules.digest().to_owned());
        match self.strike(&predecessor, snapshot, strike)? {
            Change::RolledBackAutomatically => Some(Event::RulesRolledBack { from, to, error }),
            Change::RollbackWithheld => Some(Event::RollbackWithheld { active: from, error }),
            _ => None,
        }
    }

    /// Counts a strike if `predecessor` decides the snapshot. `strike` gives none for a version that is past probation.
    fn strike(
        &self,
        predecessor: &Plugin<P>,
        snapshot: &P::Snapshot,
        strike: impl Fn(AutomaticRollback) -> Option<Commands<P>>,
    ) -> Option<Change> {
        let rollback = *self.automatic_rollback.lock().unwrap_or_else(PoisonError::into_inner);
        let commands = strike(rollback)?;
        if predecessor.decide(snapshot).is_err() {
            return None;
        }
        match self.run(commands) {
            Err(CommandError::FailsRules) => self.run(strike(AutomaticRollback::Off)?).ok(),
            result => result.ok(),
        }
    }
}

/// `digest` is that of the shadow plugin or the shadow rules, whichever makes `shadow` differ from `active`.
fn ask_shadow<P: Policy>(active: &Plugin<P>, digest: &str, shadow: Plugin<P>, snapshot: &P::Snapshot) -> Option<Event> {
    let snapshot = snapshot_json::<P>(snapshot);
    // Plugins are pure, so asking the active one again spares the caller a copy of its decision.
    let active_answer = AnyPlugin::from(active.clone()).decide(&snapshot).ok()?;
    match AnyPlugin::from(shadow).decide(&snapshot) {
        Ok(answer) => {
            let fields = answer.differences(&active_answer.json);
            (!fields.is_empty()).then(|| Event::Disagreed { shadow: digest.into(), fields })
        }
        Err(failure) => Some(Event::ShadowFailed { shadow: digest.into(), message: failure.message }),
    }
}
