//! One policy in a running server: keeps its plugin equal to the store's, and compiles away from the calls.

use super::metrics::Metrics;
use super::{Host, changes, sentences};
use crate::store::{Role, StoredVersions, lock};
use arc_swap::ArcSwap;
use rollgate::cases::Case;
use rollgate::input::Documents;
use rollgate::json::{AnyPlugin, AnyPolicy, AnyRules, Failure, Kind};
use rollgate::swap::Versioned;
use rollgate::{Cause, Limits};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// A call that comes while the server starts waits this long for its plugin.
const START_WAIT: Duration = Duration::from_secs(5);

/// One policy in a running server.
pub struct ServedPolicy {
    pub(crate) policy: AnyPolicy,
    /// The built-in plugin must never decide.
    pub(crate) required: bool,
    state: ArcSwap<State>,
    /// Whether the built-in plugin is worth compiling.
    is_used: AtomicBool,
    /// Whether the store had no plugin of the team's when this server began to read its folder.
    awaits_folder: AtomicBool,
    /// Keeps an older reading of the store from replacing a newer one.
    following: Mutex<()>,
}

/// What a server knows of one policy at one moment. A call uses one of these from start to finish.
#[derive(Default)]
pub(crate) struct State {
    pub stored: Arc<StoredVersions>,
    pub decider: Decider,
    /// Why the store's active plugin or rules do not load here.
    pub load_error: Option<String>,
    /// Why the plugin, though it loads, cannot decide within this server's limits.
    pub trial_error: Option<String>,
}

/// What answers a policy's calls.
#[derive(Clone, Default)]
pub(crate) enum Decider {
    /// The store or the plugin folder is yet to be read.
    #[default]
    Starting,
    /// The built-in plugin with no rules, which the first call compiles.
    UnusedBuiltin,
    /// The store's active plugin under its active rules, or the last two that loaded.
    Plugin(AnyPlugin),
    /// Every call gets this failure.
    Missing(Failure),
}

impl State {
    pub(crate) fn can_decide(&self) -> bool {
        matches!(self.decider, Decider::UnusedBuiltin | Decider::Plugin(_)) && self.trial_error.is_none()
    }

    pub(crate) fn is_starting(&self) -> bool {
        matches!(self.decider, Decider::Starting)
    }

    /// The rules that apply.
    pub(crate) fn rules(&self) -> Option<AnyRules> {
        if let Decider::Plugin(plugin) = &self.decider { plugin.rules() } else { None }
    }

    /// Of the plugin that decides.
    pub(crate) fn digest<'a>(&'a self, host: &'a Host, policy: AnyPolicy) -> Option<&'a str> {
        match &self.decider {
            Decider::UnusedBuiltin => Some(host.digest(policy, None).as_str()),
            Decider::Plugin(plugin) => Some(plugin.digest()),
            Decider::Starting | Decider::Missing(_) => None,
        }
    }
}

impl ServedPolicy {
    pub(crate) fn new(policy: AnyPolicy, required: bool, limits: &Limits) -> Self {
        // A built-in plugin is known to work within the default limits. Below them, the server must find out before
        // it says that it is ready.
        let defaults = Limits::default();
        let is_in_doubt = limits.memory_bytes < defaults.memory_bytes || limits.fuel < defaults.fuel;
        Self {
            policy,
            required,
            state: ArcSwap::default(),
            is_used: is_in_doubt.into(),
            awaits_folder: false.into(),
            following: Mutex::new(()),
        }
    }

    pub(crate) fn state(&self) -> Arc<State> {
        self.state.load_full()
    }

    /// The state for a call, and its plugin. This may wait for the start, or compile the built-in plugin.
    pub(crate) fn for_call(&self, host: &Host) -> Result<(Arc<State>, AnyPlugin), Failure> {
        let began = Instant::now();
        loop {
            let state = self.state();
            let plugin = match &state.decider {
                Decider::Plugin(plugin) => plugin.clone(),
                Decider::Missing(failure) => return Err(failure.clone()),
                Decider::UnusedBuiltin => {
                    self.is_used.store(true, Ordering::Relaxed);
                    host.plugin(self.policy, None)?
                }
                Decider::Starting if began.elapsed() < START_WAIT => {
                    std::thread::sleep(Duration::from_millis(5));
                    continue;
                }
                Decider::Starting => return Err(Failure::new(Kind::Unavailable, "the server is starting; try again")),
            };
            return Ok((state, plugin));
        }
    }

    /// Catches up with the store. While the folder is unread, a plugin of the team's may be about to come from
    /// it, so the built-in one does not begin to decide. Nor does one that has just come, since its rules may follow.
    pub(crate) fn follow(&self, host: &Host, metrics: &Metrics, folder_is_unread: bool) -> Result<(), Failure> {
        let _in_order = lock(&self.following);
        let before = self.state();
        let stored = host.store.versions(self.policy.name)?;
        let is_unfinished = match before.decider {
            Decider::Starting => true,
            Decider::UnusedBuiltin => self.is_used.load(Ordering::Relaxed),
            _ => before.load_error.is_some(),
        };
        let is_builtin = stored.plugin.versions.active().is_none();
        let awaits_folder = folder_is_unread
            && before.is_starting()
            && (self.awaits_folder.fetch_or(is_builtin, Ordering::Relaxed) || is_builtin);
        if (stored == *before.stored && !is_unfinished) || awaits_folder {
            return Ok(());
        }
        if is_builtin && !self.required && (before.is_starting() || before.stored.plugin.versions.active().is_some()) {
            changes::note_builtin(host, self.policy)?;
        }
        if let Some(after) = self.next_state(host, &before, Arc::new(stored)) {
            self.report(host, metrics, &before, &after);
            self.state.store(Arc::new(after));
        }
        Ok(())
    }

    /// None if the row has changed again meanwhile. The next poll will see it.
    fn next_state(&self, host: &Host, before: &State, stored: Arc<StoredVersions>) -> Option<State> {
        let mut after = State { stored, ..State::default() };
        let active = after.stored.plugin.versions.active();
        if active.is_none() && self.required {
            after.decider = Decider::Missing(sentences::required_but_missing(self.policy.name));
            return Some(after);
        }
        let is_plain_builtin = active.is_none() && after.stored.rules.versions.active().is_none();
        if is_plain_builtin && !self.is_used.load(Ordering::Relaxed) && !matches!(before.decider, Decider::Plugin(_)) {
            after.decider = Decider::UnusedBuiltin;
            return Some(after);
        }
        match host.active(self.policy, &after.stored) {
            Ok(plugin) => {
                // Calls that spin could keep a trial waiting, and with it the change that is meant to end them.
                if !before.can_decide() {
                    after.trial_error = trial_error(&plugin);
                }
                after.decider = Decider::Plugin(plugin);
            }
            Err(failure) if failure.kind == Kind::Conflict => return None,
            Err(failure) => {
                after.load_error = Some(failure.message.clone());
                after.trial_error = before.trial_error.clone();
                after.decider = match &before.decider {
                    Decider::Plugin(last) => Decider::Plugin(last.clone()),
                    _ => Decider::Missing(failure),
                };
            }
        }
        Some(after)
    }

    /// Logs and counts what is new in `after`.
    fn report(&self, host: &Host, metrics: &Metrics, before: &State, after: &State) {
        let policy = self.policy.name;
        let (was, now) = (before.digest(host, self.policy), after.digest(host, self.policy));
        let is_same = match (&before.decider, &after.decider) {
            (Decider::Plugin(old), Decider::Plugin(new)) => old.is_same_version(new),
            _ => was == now && !before.is_starting(),
        };
        if !is_same {
            metrics.activated(policy, was, now);
            match &after.decider {
                Decider::Missing(_) if after.load_error.is_some() => {}
                Decider::Missing(failure) => tracing::error!(policy, error = failure.message, "no plugin can decide"),
                _ => {
                    tracing::info!(
                        policy,
                        plugin = now,
                        change = sentences::why_active(Role::Plugin, &after.stored.plugin),
                        "plugin active"
                    )
                }
            }
        }
        let [rules_before, rules] = [before, after].map(|state| state.rules().map(|rules| rules.digest().to_owned()));
        if rules != rules_before {
            let change = sentences::why_active(Role::Rules, &after.stored.rules);
            tracing::info!(policy, rules, change, "rules changed");
        }
        if after.load_error.is_some() && after.load_error != before.load_error {
            tracing::error!(policy, error = after.load_error, "cannot load the store's active plugin");
        }
        if after.trial_error.is_some() && after.trial_error != before.trial_error {
            tracing::error!(policy, error = after.trial_error, "the plugin cannot decide within this server's limits");
        }
    }
}

impl std::fmt::Debug for ServedPolicy {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_struct("ServedPolicy").field("policy", &self.policy.name).finish_non_exhaustive()
    }
}

/// Runs a plugin on the snapshots of the built-in cases, as the gate does, and says if it ran out of fuel or memory.
fn trial_error(plugin: &AnyPlugin) -> Option<String> {
    let documents = Documents::new(plugin.policy().cases).ok()?.flatten();
    let cases = documents.flat_map(|document| Case::parse_all(&document)).flatten();
    let mut failures = cases.filter_map(|case| plugin.at(Case::TIME).decide(&case.snapshot).err());
    let failure = failures.find(|failure| matches!(failure.cause(), Some(Cause::OutOfFuel | Cause::OutOfMemory)))?;
    Some(failure.message)
}
