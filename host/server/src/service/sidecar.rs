//! A running server's calls, and the background work that they leave behind.

use super::Host;
use super::backlog::Backlog;
use super::folder::Folder;
use super::follower::{Follower, Live};
use super::metrics::Metrics;
use super::recorder::Recorder;
use super::reviews::{self, Review};
use super::subjects::{self, Request, Stored};
use crate::store::{EntryKind, StoreError};
use bytes::Bytes;
use rollgate::input::Document;
use rollgate::json::{Answer, Failure};
use std::sync::Arc;
use std::time::Duration;

/// With a plugin's compile time, this keeps a server within a second of the store.
const POLL: Duration = Duration::from_millis(100);
const LINGER: Duration = Duration::from_millis(50);
/// A review takes time as well as memory, so each counts as at least this many bytes of its backlog.
const REVIEW_WEIGHT: usize = 16 << 10;

pub struct Sidecar {
    pub host: Host,
    pub followers: Vec<Follower>,
    pub metrics: Metrics,
    pub recorder: Recorder,
    record_decide: bool,
    for_shadows: Vec<Backlog<Review<Bytes>>>,
    for_predecessors: Backlog<Review<Failure>>,
}

impl Sidecar {
    /// Returns once every policy has its plugin, that of the folder included.
    pub fn start(host: Host, record_decide: bool, mut folder: Option<Folder>) -> anyhow::Result<Arc<Self>> {
        let metrics = Metrics::new(&host.catalog);
        let sidecar = Arc::new(Self {
            followers: host.catalog.policies().iter().copied().map(Follower::new).collect(),
            recorder: Recorder::new(metrics.journal_dropped.clone()),
            for_shadows: host.catalog.policies().iter().map(|_| Backlog::new(8 << 20)).collect(),
            for_predecessors: Backlog::new(1 << 20),
            host,
            metrics,
            record_decide,
        });
        if let Some(folder) = &mut folder {
            folder.scan(&sidecar.host, &sidecar.metrics)?;
        }
        sidecar.follow().map_err(Failure::from)?;

        sidecar.every(POLL, "follower", |sidecar| {
            let was_up = sidecar.metrics.store_up.get() == 1;
            match sidecar.follow() {
                Err(error) if was_up => tracing::error!(%error, "the store is down; deciding with the last plugins"),
                Ok(()) if !was_up => tracing::info!("the store is back"),
                _ => {}
            }
        })?;
        sidecar.every(LINGER, "recorder", Self::flush)?;
        sidecar.every(LINGER, "reviewer", |sidecar| {
            sidecar.for_predecessors.take().into_iter().for_each(|review| reviews::by_predecessor(sidecar, review));
        })?;
        // A thread each, so that a shadow that spins keeps no other from its snapshots.
        for policy in 0..sidecar.followers.len() {
            sidecar.every(LINGER, "shadow", move |sidecar| {
                sidecar.for_shadows[policy].take().into_iter().for_each(|review| reviews::by_shadow(sidecar, review));
            })?;
        }
        if let Some(mut folder) = folder {
            sidecar.every(POLL, "folder", move |sidecar| folder.watch(&sidecar.host, &sidecar.metrics))?;
        }
        Ok(sidecar)
    }

    fn every(
        self: &Arc<Self>,
        pause: Duration,
        name: &str,
        mut work: impl FnMut(&Self) + Send + 'static,
    ) -> std::io::Result<()> {
        let sidecar = self.clone();
        let repeat = move || {
            loop {
                std::thread::sleep(pause);
                work(&sidecar);
            }
        };
        std::thread::Builder::new().name(name.into()).spawn(repeat).map(drop)
    }

    fn follow(&self) -> Result<(), StoreError> {
        let result = self.followers.iter().try_for_each(|follower| follower.follow(&self.host, &self.metrics));
        self.metrics.store_up.set(result.is_ok().into());
        self.metrics
            .stale_plugins
            .set(self.followers.iter().filter(|it| it.live().load_error.is_some()).count() as i64);
        result
    }

    /// Writes out the calls recorded so far.
    pub fn flush(&self) {
        self.recorder.flush(&self.host.store);
    }

    pub fn decide(&self, policy: usize, body: Bytes) -> Result<Bytes, Failure> {
        let live = self.followers[policy].live();
        let result = live.plugin.clone()?.decide(&Document::json(&*body));
        self.conclude(policy, &live, body, result)
    }

    /// None if the call must be made with [`decide`](Self::decide), on a thread that may block.
    pub fn decide_briefly(&self, policy: usize, body: &Bytes) -> Option<Result<Bytes, Failure>> {
        let live = self.followers[policy].live();
        let result = live.plugin.as_ref().ok()?.decide_briefly(&Document::json(&**body))?;
        Some(self.conclude(policy, &live, body.clone(), result))
    }

    fn conclude(
        &self,
        policy: usize,
        live: &Arc<Live>,
        body: Bytes,
        result: Result<Answer, Failure>,
    ) -> Result<Bytes, Failure> {
        let answer = result.inspect_err(|failure| self.failed(policy, live, "", body.clone(), failure))?;
        let json = self.decided(policy, live, "", &body, answer);
        if let (true, Ok(plugin)) = (self.record_decide, &live.plugin) {
            self.recorder.record(subjects::call(EntryKind::Decide, plugin, body, json.clone()));
        }
        Ok(json)
    }

    pub fn apply(&self, policy: usize, request: &Request) -> Result<Stored, Failure> {
        let live = self.followers[policy].live();
        let mut stored = subjects::apply(&self.host.store, &live.plugin.clone()?, request).inspect_err(|failure| {
            let snapshot = Bytes::copy_from_slice(failure.recalled().unwrap_or_default());
            self.failed(policy, &live, request.subject, snapshot, failure);
        })?;
        for (snapshot, answer) in stored.decided.drain(..) {
            self.decided(policy, &live, request.subject, &snapshot, answer);
        }
        Ok(stored)
    }

    fn decided(&self, policy: usize, live: &Arc<Live>, subject: &str, snapshot: &Bytes, answer: Answer) -> Bytes {
        let name = self.followers[policy].policy.name;
        self.metrics.decided(name, &answer);
        let json = Bytes::from(answer.json);
        if live.roster.lineup.shadow().is_some() {
            let review = Review {
                policy,
                live: live.clone(),
                subject: subject.into(),
                snapshot: snapshot.clone(),
                result: json.clone(),
            };
            if !self.for_shadows[policy].push(review, REVIEW_WEIGHT + snapshot.len() + json.len()) {
                self.metrics.shadow_skipped(name);
            }
        }
        json
    }

    /// A plugin's failure can hold up a rollout, so it is logged, counted and recorded.
    fn failed(&self, policy: usize, live: &Arc<Live>, subject: &str, snapshot: Bytes, failure: &Failure) {
        let Ok(plugin) = &live.plugin else { return };
        let Some(entry) = subjects::failed_call(plugin, subject, snapshot.clone(), failure) else { return };
        let name = plugin.policy().name;
        self.metrics.failed(name, failure);
        tracing::warn!(policy = name, subject, plugin = plugin.digest(), kind = %failure.kind, error = failure.message, "no decision");
        if self.record_decide || !subject.is_empty() {
            self.recorder.record(entry);
        }
        if live.load_error.is_none() {
            let bytes = REVIEW_WEIGHT + snapshot.len();
            let review =
                Review { policy, live: live.clone(), subject: subject.into(), snapshot, result: failure.clone() };
            self.for_predecessors.push(review, bytes);
        }
    }
}
