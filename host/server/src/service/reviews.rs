//! Second looks at live snapshots, after the caller has its answer: by the shadow, and by the
//! predecessor of a plugin that failed.

use super::backlog::Backlog;
use super::changes::{self, FailedCall};
use super::metrics::Metrics;
use super::recorder::Recorder;
use super::served::ServedPolicy;
use super::{Host, subjects};
use crate::store::{Entry, EntryKind, Role, ServerSettings, StoredVersions};
use bytes::Bytes;
use rollgate::input::Document;
use rollgate::json::Failure;
use rollgate::swap::Change;
use serde_json::value::RawValue;
use std::sync::Arc;
use std::time::Instant;

/// A review takes time as well as memory, so each counts as at least this many bytes of its backlog.
const REVIEW_WEIGHT: usize = 16 << 10;

/// A snapshot, and what the active plugin made of it: the JSON of an answer, or a failure.
pub struct Review<T> {
    /// The policy's row as it was during the call.
    pub stored: Arc<StoredVersions>,
    pub subject: String,
    pub snapshot: Bytes,
    pub result: T,
}

/// One policy's reviews that wait. Each queue has a thread, so that a plugin that spins holds up no other.
pub struct Queues {
    for_shadow: Backlog<Review<Bytes>>,
    for_predecessor: Backlog<Review<Failure>>,
}

impl Queues {
    pub fn new() -> Self {
        Self { for_shadow: Backlog::new(8 << 20), for_predecessor: Backlog::new(1 << 20) }
    }

    /// False if there is no room.
    pub fn add_for_shadow(&self, review: Review<Bytes>) -> bool {
        let bytes = REVIEW_WEIGHT + review.snapshot.len() + review.result.len();
        self.for_shadow.push(review, bytes)
    }

    /// With no room, there are failures enough in the queue to decide the matter.
    pub fn add_for_predecessor(&self, review: Review<Failure>) {
        let bytes = REVIEW_WEIGHT + review.snapshot.len();
        self.for_predecessor.push(review, bytes);
    }
}

/// Works through one policy's queues.
pub struct Reviewer<'a> {
    pub host: &'a Host,
    pub metrics: &'a Metrics,
    pub recorder: &'a Recorder,
    pub settings: &'a ServerSettings,
    pub served: &'a ServedPolicy,
    pub queues: &'a Queues,
}

impl Reviewer<'_> {
    pub fn ask_shadow_about_all(&self) {
        for review in self.queues.for_shadow.take() {
            for role in Role::ALL {
                self.ask_shadow(role, &review);
            }
        }
    }

    pub fn ask_predecessor_about_all(&self) {
        for review in self.queues.for_predecessor.take() {
            self.ask_predecessor(&review);
        }
    }

    fn ask_shadow(&self, role: Role, review: &Review<Bytes>) {
        let (policy, current) = (self.served.policy, self.served.state());
        let is_still_shadow = |version: &_| current.stored.of(role).versions.shadow() == Some(*version);
        let Some(version) = review.stored.of(role).versions.shadow().filter(is_still_shadow) else { return };

        let began = Instant::now();
        let shadow = self.host.replacing(policy, &review.stored, role, Some(version));
        let result = shadow.clone().and_then(|shadow| shadow.decide(&Document::json(&*review.snapshot)));
        let took = began.elapsed();
        if let Err(failure) = &result
            && (failure.cause().is_some() || shadow.is_ok())
            && current.stored.of(role).shadow_failure.is_none()
            && let Err(error) = changes::note_shadow_failure(&self.host.store, policy, role, version, failure)
        {
            tracing::warn!(policy = policy.name, %error, "cannot note that the shadow failed");
        }
        let Ok(shadow) = shadow else { return self.metrics.shadow_skipped(policy.name) };

        let has_failed = result.is_err();
        let entry_with = |answer| subjects::call(EntryKind::Disagreement, &shadow, review.snapshot.clone(), answer);
        let entry = match result {
            Ok(answer) => match answer.differences(&review.result) {
                fields if fields.is_empty() => return,
                fields => entry_with(answer.json.into()).with("fields", fields),
            },
            Err(failure) => entry_with(Bytes::new()).with("error", failure),
        };
        let active_answer = serde_json::from_slice::<&RawValue>(&review.result).ok();
        self.metrics.shadow_disagreed(policy.name);
        self.recorder.record(Entry { subject: review.subject.clone(), ..entry.with("active", active_answer) });
        // A shadow that keeps hitting its limits gets half a core at most.
        if has_failed {
            std::thread::sleep(took);
        }
    }

    fn ask_predecessor(&self, review: &Review<Failure>) {
        if self.served.state().stored.pairing() != review.stored.pairing() {
            return;
        }
        let policy = self.served.policy.name;
        let call = FailedCall { stored: &review.stored, snapshot: &review.snapshot, failure: &review.result };
        match changes::strike(self.host, self.served.policy, &call, Some(self.settings)) {
            Ok(None) => {}
            Ok(Some(outcome)) => {
                tracing::error!(policy, plugin = outcome.active.as_str(), "{}", outcome.message);
                if outcome.change == Change::RolledBackAutomatically {
                    self.metrics.rolled_back(policy);
                    // If this fails, so does the next poll, which reports it.
                    let _ = self.served.follow(self.host, self.metrics, false);
                }
            }
            Err(error) => tracing::warn!(policy, %error, "cannot count a strike against the plugin"),
        }
    }
}
