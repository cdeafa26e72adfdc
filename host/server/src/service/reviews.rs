//! Second looks at live snapshots, after the caller has its answer: by the shadow, and by the
//! predecessor of a plugin that failed.

use super::follower::Live;
use super::sidecar::Sidecar;
use super::{changes, subjects};
use crate::store::{Entry, EntryKind};
use bytes::Bytes;
use rollgate::input::Document;
use rollgate::json::Failure;
use serde_json::value::RawValue;
use std::sync::Arc;
use std::time::Instant;

/// A snapshot, and what the active plugin made of it.
pub struct Review<T> {
    /// Into the sidecar's followers.
    pub policy: usize,
    pub live: Arc<Live>,
    pub subject: String,
    pub snapshot: Bytes,
    pub result: T,
}

pub fn by_shadow(sidecar: &Sidecar, review: Review<Bytes>) {
    let (follower, version) = (&sidecar.followers[review.policy], review.live.roster.lineup.shadow());
    if follower.live().roster.lineup.shadow() != version {
        return;
    }
    let policy = follower.policy.name;
    let Ok(shadow) = sidecar.host.plugin(follower.policy, version) else {
        return sidecar.metrics.shadow_skipped(policy);
    };
    let began = Instant::now();
    let entry = |answer| subjects::call(EntryKind::Disagreement, &shadow, review.snapshot.clone(), answer);
    let entry = match shadow.decide(&Document::json(&*review.snapshot)) {
        Ok(answer) => match answer.differences(&review.result) {
            fields if fields.is_empty() => return,
            fields => entry(answer.json.into()).with("fields", fields),
        },
        Err(failure) => entry(Bytes::new()).with("error", failure),
    };
    let spun = entry.answer.is_empty();
    let active = serde_json::from_slice::<&RawValue>(&review.result).ok();
    sidecar.metrics.shadow_disagreed(policy);
    sidecar.recorder.record(Entry { subject: review.subject.clone(), ..entry.with("active", active) });
    // A shadow that keeps hitting its limits gets half a core at most.
    if spun {
        std::thread::sleep(began.elapsed());
    }
}

pub fn by_predecessor(sidecar: &Sidecar, review: Review<Failure>) {
    let (follower, seen) = (&sidecar.followers[review.policy], &review.live.roster.lineup);
    if follower.live().roster.lineup.active() != seen.active() {
        return;
    }
    let policy = follower.policy.name;
    match changes::strike(&sidecar.host, follower.policy, seen, &review.snapshot, &review.result) {
        Ok(None) => {}
        Ok(Some(rollback)) => {
            sidecar.metrics.rolled_back(policy);
            tracing::error!(policy, plugin = rollback.active, "{}", rollback.message);
            // If this fails, so does the next poll, which reports it.
            let _ = follower.follow(&sidecar.host, &sidecar.metrics);
        }
        Err(error) => tracing::warn!(policy, %error, "cannot count a strike against the plugin"),
    }
}
