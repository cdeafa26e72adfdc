//! A running server's calls, and the background work that they leave behind.

mod folder;
mod step;

pub(crate) use step::Stepped;

use super::folder::Folder;
use super::metrics::Metrics;
use super::recorder::Recorder;
use super::reviews::{Queues, Review, Reviewer};
use super::served::{Decider, ServedPolicy, State};
use super::signatures::OwnKeys;
use super::stepped::SteppedSubjects;
use super::subjects::{self, Request, Stored};
use super::{Host, panics};
use crate::source::Keys;
use crate::store::{DeclaredEntry, Entry, EntryKind, ServerSettings, fingerprint, instant, lock};
use bytes::Bytes;
use folder::Watchers;
use rollgate::input::Document;
use rollgate::json::{Answer, AnyPlugin, AnyPolicy, Catalog, Failure, Kind};
use rollgate::policy::SubjectState;
use rollgate::swap::Digest;
use rollgate::{Limits, Timestamp};
use std::collections::{BTreeSet, HashMap};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{fmt, io};

/// With a plugin's compile time, this keeps a server within a second of the store.
const POLL: Duration = Duration::from_millis(100);
/// How long recorded calls and reviews gather before a thread takes them.
const LINGER: Duration = Duration::from_millis(50);
/// A server that needs no longer than this to load its plugins is ready from the moment that it listens.
const HEAD_START: Duration = Duration::from_secs(2);

/// How a server treats plugins.
#[derive(Debug)]
pub struct Options {
    /// Whether `decide` calls go into the journal.
    pub record_decide: bool,
    /// A folder whose files are swapped in.
    pub folder: Option<Folder>,
    /// The names of the policies that the built-in plugin must never decide.
    pub required: BTreeSet<String>,
    /// Whether the third strike rolls a plugin back.
    pub auto_rollback: bool,
    /// One of these must have signed each plugin that is not built in.
    pub keys: Option<Keys>,
}

/// A running server, without its sockets.
pub struct Sidecar {
    pub(crate) host: Host,
    pub(crate) policies: Vec<Arc<ServedPolicy>>,
    pub(crate) metrics: Metrics,
    recorder: Recorder,
    stepped: SteppedSubjects,
    record_decide: bool,
    settings: ServerSettings,
    /// By policy.
    queues: HashMap<&'static str, Queues>,
    folder_is_unread: AtomicBool,
    inactive_files: Mutex<Vec<String>>,
    declared: Mutex<Vec<DeclaredEntry>>,
    /// Held while the server's settings are written to the store, so that none are after it has stopped.
    has_stopped: Mutex<bool>,
}

/// One call, and the plugin that has it from start to finish.
struct Call<'a> {
    served: &'a ServedPolicy,
    state: Arc<State>,
    plugin: AnyPlugin,
    /// Empty if the call names none.
    subject: &'a str,
}

/// Caps each policy's share of the sandbox, so that while all other policies spin, one still has room.
pub fn share_among_policies(limits: &mut Limits, catalog: &Catalog) {
    let policies = catalog.policies().len() as u32;
    if policies > 1 && limits.concurrency > 0 {
        limits.concurrency = limits.concurrency.max(policies);
        limits.concurrency_per_policy = (limits.concurrency - 1) / (policies - 1);
    }
}

impl Sidecar {
    /// Starts the background threads, which load the plugins. It returns once they have, or else after 2 s.
    ///
    /// # Errors
    /// If the plugin folder cannot be listed, or a thread cannot be started.
    pub fn start(mut host: Host, options: Options) -> anyhow::Result<Arc<Self>> {
        host.keys = OwnKeys::new(options.keys.clone());
        let watchers = options.folder.map(Watchers::new).transpose()?;
        let (catalog, limits) = (&host.catalog, host.sandbox.limits());
        let mut settings = ServerSettings::new(limits, options.required, options.auto_rollback);
        settings.keys = options.keys;
        let serve = |&policy: &AnyPolicy| ServedPolicy::new(policy, settings.requires(policy.name), limits);
        let metrics = Metrics::new(catalog);
        // Opening the store has just worked.
        metrics.store_up.set(1);
        if let Err(error) = host.store.server_started(&settings) {
            tracing::warn!(%error, "cannot record this server's limits");
        }
        let sidecar = Arc::new(Self {
            policies: catalog.policies().iter().map(serve).map(Arc::new).collect(),
            queues: catalog.policies().iter().map(|policy| (policy.name, Queues::new())).collect(),
            recorder: Recorder::new(metrics.journal_dropped.clone()),
            stepped: SteppedSubjects::default(),
            record_decide: options.record_decide,
            folder_is_unread: watchers.as_ref().is_some_and(Watchers::is_starting).into(),
            inactive_files: Mutex::default(),
            declared: Mutex::default(),
            has_stopped: Mutex::new(false),
            host,
            metrics,
            settings,
        });
        sidecar.start_threads(watchers)?;

        let began = Instant::now();
        while sidecar.is_starting() && began.elapsed() < HEAD_START {
            std::thread::sleep(Duration::from_millis(1));
        }
        Ok(sidecar)
    }

    fn start_threads(self: &Arc<Self>, watchers: Option<Watchers>) -> io::Result<()> {
        let mut was_ready = false;
        self.every(POLL, "store", move |sidecar| {
            sidecar.poll_store();
            let readiness = sidecar.check_ready();
            match &readiness {
                Ok(()) if !was_ready => tracing::info!("ready"),
                Err(failure) if was_ready => tracing::error!(error = failure.message, "no longer ready"),
                _ => {}
            }
            was_ready = readiness.is_ok();
        })?;
        self.every(POLL, "settings", Self::keep_settings_recorded)?;
        // A failure makes the store count as down, which `poll_store` reports.
        self.every(POLL, "upkeep", |sidecar| drop(sidecar.host.store.maintain()))?;
        self.every(LINGER, "recorder", Self::flush)?;
        for served in &self.policies {
            let (for_shadow, for_predecessor) = (served.clone(), served.clone());
            self.every(LINGER, "shadow", move |sidecar| sidecar.reviewer(&for_shadow).ask_shadow_about_all())?;
            self.every(LINGER, "predecessor", move |sidecar| {
                sidecar.reviewer(&for_predecessor).ask_predecessor_about_all()
            })?;
        }
        if let Some(mut watchers) = watchers {
            let mut last_error = None;
            self.every(POLL, "folder", move |sidecar| {
                let error = sidecar.scan_folder(&mut watchers).err().map(|error| format!("{error:#}"));
                if error.is_some() && error != last_error {
                    tracing::error!(error, "cannot follow the plugin folder");
                }
                last_error = error;
            })?;
        }
        Ok(())
    }

    fn every(
        self: &Arc<Self>,
        pause: Duration,
        name: &str,
        mut work: impl FnMut(&Self) + Send + 'static,
    ) -> io::Result<()> {
        let sidecar = self.clone();
        panics::repeat(name, pause, move || work(&sidecar))
    }

    fn reviewer<'a>(&'a self, served: &'a ServedPolicy) -> Reviewer<'a> {
        let Self { host, metrics, recorder, settings, .. } = self;
        Reviewer { host, metrics, recorder, settings, served, queues: &self.queues[served.policy.name] }
    }

    fn poll_store(&self) {
        self.report_on_store(self.follow().and_then(|()| Ok(self.host.store.check_writable()?)));
    }

    /// Sets the gauge, and logs when it changes.
    fn report_on_store(&self, result: Result<(), Failure>) {
        let was_up = self.metrics.store_up.set(result.is_ok().into()) == 1;
        match result {
            Err(error) if was_up => tracing::error!(%error, "the store is down; deciding with the last plugins"),
            Ok(()) if !was_up => tracing::info!("the store is back"),
            _ => {}
        }
    }

    fn follow(&self) -> Result<(), Failure> {
        // Read before the store is, so that a row from before the folder's swap cannot pass for one from after it.
        let folder_is_unread = self.folder_is_unread.load(Ordering::SeqCst);
        self.policies.iter().try_for_each(|served| served.follow(&self.host, &self.metrics, folder_is_unread))
    }

    fn keep_settings_recorded(&self) {
        let has_stopped = lock(&self.has_stopped);
        if !*has_stopped {
            // The next poll tries again, and `poll_store` reports a store that is down.
            let _ = self.host.store.server_still_runs(&self.settings);
        }
    }

    fn active_fingerprints(&self) -> Vec<Digest> {
        let of_policy = |served: &Arc<ServedPolicy>| {
            let state = served.state();
            let tunables = if let Decider::Plugin(plugin) = &state.decider { plugin.tunables() } else { &[] };
            Some(fingerprint(state.digest(&self.host, served.policy)?, tunables))
        };
        let rules = self.policies.iter().filter_map(|served| served.state().rules());
        let of_rules = rules.map(|rules| fingerprint(rules.digest(), rules.tunables()));
        self.policies.iter().filter_map(of_policy).chain(of_rules).collect()
    }

    pub(crate) fn inactive_files(&self) -> Vec<String> {
        lock(&self.inactive_files).clone()
    }

    fn is_starting(&self) -> bool {
        self.policies.iter().any(|served| served.state().is_starting())
    }

    /// Succeeds if every policy can be decided. A store that is down does not count, since `decide` needs none.
    ///
    /// # Errors
    /// `unavailable` if not.
    pub fn check_ready(&self) -> Result<(), Failure> {
        let Some(served) = self.policies.iter().find(|served| !served.state().can_decide()) else { return Ok(()) };
        let problem = if served.state().is_starting() { "is starting" } else { "has no plugin that can decide" };
        Err(Failure::new(Kind::Unavailable, format!("{} {problem}; see /v1/status", served.policy.name)))
    }

    /// The metrics as OpenMetrics text.
    pub(crate) fn metrics_text(&self, dropped_log_lines: u64) -> String {
        let count = |holds: fn(&State) -> bool| self.policies.iter().filter(|served| holds(&served.state())).count();
        self.metrics.declaration_lag.set(&self.declared());
        self.metrics.stale_plugins.set(count(|state| state.load_error.is_some()) as i64);
        self.metrics.missing_plugins.set(count(|state| !state.can_decide()) as i64);
        self.metrics.text(dropped_log_lines)
    }

    fn flush(&self) {
        self.recorder.flush(&self.host.store);
        self.stepped.flush(&self.host.store);
    }

    /// Writes out the calls recorded so far, and tells the store that this server's settings no longer bind.
    /// If it `has_served` and is the last server, they bind until the next one starts.
    pub fn stop(&self, has_served: bool) {
        self.flush();
        *lock(&self.has_stopped) = true;
        if let Err(error) = self.host.store.server_stopped(&self.settings, has_served) {
            tracing::warn!(%error, "cannot withdraw this server's limits");
        }
        self.host.store.settle();
    }

    fn begin_call<'a>(&self, served: &'a ServedPolicy, subject: &'a str) -> Result<Call<'a>, Failure> {
        let (state, plugin) = served.for_call(&self.host)?;
        Ok(Call { served, state, plugin, subject })
    }

    pub(crate) fn decide(&self, served: &ServedPolicy, subject: &str, body: Bytes) -> Result<Bytes, Failure> {
        let call = self.begin_call(served, subject)?;
        let now = instant(self.host.store.now());
        let result = panics::contain(|| call.plugin.at(now).decide(&Document::json(&*body))).flatten();
        self.finish_decide(&call, body, now, result)
    }

    /// None if the call must be made with [`decide`](Self::decide), on a thread that may block.
    pub(crate) fn decide_briefly(
        &self,
        served: &ServedPolicy,
        subject: &str,
        body: &Bytes,
    ) -> Option<Result<Bytes, Failure>> {
        let state = served.state();
        let Decider::Plugin(plugin) = state.decider.clone() else { return None };
        let now = instant(self.host.store.now());
        let result = panics::contain(|| plugin.at(now).decide_briefly(&Document::json(&**body))).transpose()?.flatten();
        Some(self.finish_decide(&Call { served, state, plugin, subject }, body.clone(), now, result))
    }

    fn finish_decide(
        &self,
        call: &Call,
        mut body: Bytes,
        now: Timestamp,
        result: Result<Answer, Failure>,
    ) -> Result<Bytes, Failure> {
        // The journal, the shadow and the predecessor must see the time that the plugin saw.
        let is_seen_again = match &result {
            Ok(_) => self.record_decide || call.state.stored.has_shadow(),
            Err(failure) => subjects::is_journalled(failure),
        };
        if is_seen_again && let Some(stamped) = call.served.policy.stamped(&Document::json(&*body), now) {
            body = stamped.into();
        }
        let answer = result.inspect_err(|failure| self.note_failure(call, body.clone(), failure))?;
        self.note_named_call(call, answer.state);
        let json = self.note_decision(call, &body, answer);
        if self.record_decide {
            self.record_named(call.subject, subjects::call(EntryKind::Decide, &call.plugin, body, json.clone()));
        }
        Ok(json)
    }

    fn note_named_call(&self, call: &Call, state: Option<SubjectState>) {
        if let Some(state) = state.filter(|_| !call.subject.is_empty()) {
            self.metrics.named_calls.count(call.served.policy.name, call.subject, state);
        }
    }

    /// Puts what the caller keeps itself into the journal, if that is on.
    fn record_named(&self, subject: &str, entry: Entry) {
        if self.record_decide {
            self.recorder.record(Entry { subject: subject.into(), ..entry });
        }
    }

    /// The policy of this name, if the server has it.
    pub fn policy(&self, name: &str) -> Option<&ServedPolicy> {
        self.policies.iter().find(|served| served.policy.name == name).map(Arc::as_ref)
    }

    /// One `apply`, with the active plugin.
    ///
    /// # Errors
    /// As [`subjects::apply`].
    pub fn apply(&self, served: &ServedPolicy, request: &Request) -> Result<Stored, Failure> {
        let call = self.begin_call(served, request.subject)?;
        let result = panics::contain(|| subjects::apply(&self.host.store, &call.plugin, request)).flatten();
        let mut stored = result.inspect_err(|failure| {
            self.note_failure(&call, Bytes::copy_from_slice(failure.recalled().unwrap_or_default()), failure);
            // Whoever is told that the store has failed finds the gauge saying so too.
            if let Err(error) = self.host.store.check_writable() {
                self.report_on_store(Err(error.into()));
            }
        })?;
        call.warn_about(stored.decided.iter().map(|(_, answer)| answer));
        for (snapshot, answer) in stored.decided.drain(..) {
            self.note_decision(&call, &snapshot, answer);
        }
        Ok(stored)
    }

    /// Counts a decision, and hands it to the shadow. Returns the answer's JSON.
    fn note_decision(&self, call: &Call, snapshot: &Bytes, answer: Answer) -> Bytes {
        let policy = call.served.policy.name;
        self.metrics.decided(policy, &answer);
        let json = Bytes::from(answer.json);
        // A call that the host held has no snapshot, because no plugin was asked.
        if call.state.stored.has_shadow()
            && !snapshot.is_empty()
            && !self.queues[policy].add_for_shadow(call.review(snapshot.clone(), json.clone()))
        {
            self.metrics.shadow_skipped(policy);
        }
        json
    }

    /// A plugin's failure can hold up a rollout, so it is logged, counted and recorded.
    fn note_failure(&self, call: &Call, snapshot: Bytes, failure: &Failure) {
        let Call { plugin, subject, .. } = call;
        let Some(entry) = subjects::failed_call(plugin, subject, snapshot.clone(), failure) else { return };
        let policy = call.served.policy.name;
        self.metrics.failed(policy, failure);
        tracing::warn!(policy, subject, plugin = plugin.digest(), kind = %failure.kind, error = failure.message, "no decision");
        if self.record_decide || !subject.is_empty() {
            self.recorder.record(entry);
        }
        // The last plugin that loaded earns no strike for the one that did not.
        if call.state.load_error.is_none() {
            self.queues[policy].add_for_predecessor(call.review(snapshot, failure.clone()));
        }
    }
}

impl Call<'_> {
    fn warn_about<'a>(&self, mut answers: impl Iterator<Item = &'a Answer>) {
        if let Some(warning) = answers.find_map(subjects::warning) {
            tracing::warn!(policy = self.served.policy.name, subject = self.subject, "{warning}");
        }
    }

    fn review<T>(&self, snapshot: Bytes, result: T) -> Review<T> {
        Review { stored: self.state.stored.clone(), subject: self.subject.into(), snapshot, result }
    }
}

impl fmt::Debug for Sidecar {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Sidecar").field("settings", &self.settings).finish_non_exhaustive()
    }
}
