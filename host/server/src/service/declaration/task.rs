//! One entry of a declaration: whether it is due, and its bytes if it is.
//!
//! An entry has one turn, when it first appears or when the file returns to it. So a file that stays as it is undoes
//! no rollback, even across a restart, and an edit of one entry leaves the others alone. What then differs from the
//! file shows as lag.

use super::pull::Pull;
use super::{BUILTIN, Entry, Place};
use crate::service::Host;
use crate::service::folder::Folder;
use crate::source::{Demands, Fetched, Keys, PublicKey, SourceError};
use crate::store::{DeclaredEntry, FollowedEntry, StoreError, StoredVersions, Version};
use rollgate::json::AnyPolicy;
use rollgate::swap::Digest;
use serde_json::json;
use std::collections::HashMap;

/// By place, the fingerprint of the last entry in this server's folder that had its turn.
pub type LastFollowed = HashMap<String, Digest>;

/// What the tasks of one declaration share.
pub struct Context<'a> {
    pub host: &'a Host,
    pub folder: &'a Folder,
    pub file: &'a str,
    pub policy: AnyPolicy,
    pub key: Option<&'a PublicKey>,
    pub last_followed: &'a mut LastFollowed,
}

/// Fills one place as a declaration says.
pub struct Task {
    pub place: Place,
    /// None if the place is to be empty, which for the active one means the built-in plugin.
    pub entry: Option<Entry>,
    /// Of what makes the entry a version. What it must pass is no part of that.
    pub fingerprint: Digest,
    /// Its bytes, from when they have come until they are in place.
    pub fetched: Option<Fetched>,
    /// Of the component, once it is known.
    digest: Option<Digest>,
    pull: Pull,
    progress: Progress,
}

#[derive(PartialEq)]
enum Progress {
    New,
    Pulling,
    /// For another entry of the file.
    Waiting,
    /// The source or the store could not be used. It is tried again.
    Failed(String),
    /// The source is asked again, since a signature may yet be pushed.
    SourceRefused(String),
    /// It stays refused until the file, or one that it names, is touched.
    GateRefused(String),
    Done,
}

/// What [`Task::prepare`] found.
#[derive(Clone, Copy, PartialEq)]
pub enum Readiness {
    /// There is nothing left to do.
    Done,
    /// The place must change, and all that takes is at hand.
    Due,
    /// It waits for its source, or was refused.
    Blocked,
}

impl Task {
    pub fn new(place: Place, entry: Option<Entry>) -> Self {
        let identity = entry.as_ref().map(|entry| match &entry.digest {
            Some(digest) => json!([digest, entry.tunables]),
            None => json!([entry.source.name(), entry.tunables]),
        });
        Self {
            place,
            fingerprint: Digest::of(json!(identity).to_string().as_bytes()),
            digest: entry.as_ref().and_then(|entry| entry.digest.clone()),
            entry,
            fetched: None,
            pull: Pull::default(),
            progress: Progress::New,
        }
    }

    /// Never waits for a registry.
    pub fn prepare(&mut self, context: &mut Context) -> Result<Readiness, StoreError> {
        if self.progress == Progress::Done {
            return Ok(Readiness::Done);
        }
        if matches!(self.progress, Progress::GateRefused(_)) || self.pull.is_waiting() {
            return Ok(Readiness::Blocked);
        }
        let store = &context.host.store;
        let (stored, followed) = (store.versions(context.policy.name)?, store.followed_entries(&self.key(context))?);
        if self.entry.is_some() {
            self.digest = self.digest.take().or_else(|| self.known_digest(&stored, &followed));
            if !self.get_bytes(context, &stored, &followed)? {
                return Ok(Readiness::Blocked);
            }
        }
        // A shadow or rules that no file has named are an operator's own, and stay.
        let is_operators_own = |version: &Version| {
            self.place != Place::Active && followed.iter().all(|entry| entry.digest.as_ref() != Some(&version.digest))
        };
        let stays = self.entry.is_none() && self.place.version(&stored).is_some_and(is_operators_own);
        if stays || self.is_in_place(&stored) || self.has_had_its_turn(context, &followed) {
            self.finish(context)?;
            return Ok(Readiness::Done);
        }
        Ok(Readiness::Due)
    }

    /// False while they are needed and not at hand. An entry that changes nothing needs them only for its signature.
    fn get_bytes(
        &mut self,
        context: &Context,
        stored: &StoredVersions,
        followed: &[FollowedEntry],
    ) -> Result<bool, StoreError> {
        let (Some(entry), None) = (&self.entry, &self.fetched) else { return Ok(true) };
        let store = &context.host.store;
        let server_keys = context.host.keys.with_other_servers(store)?;
        if let Some(digest) = &self.digest {
            let mut is_signed = true;
            for keys in server_keys.iter().chain(&context.key.map(|key| Keys::from_iter([key.clone()]))) {
                is_signed &= store.is_signed(digest, keys)?;
            }
            if is_signed && (self.is_in_place(stored) || self.has_had_its_turn(context, followed)) {
                return Ok(true);
            }
            // So a promotion or a revert needs no registry.
            if is_signed && let Ok(wasm) = store.wasm(context.policy.name, digest) {
                self.fetched = Some(Fetched { wasm, signers: Vec::new() });
                return Ok(true);
            }
        }
        let demands = Demands { digest: entry.digest.clone(), key: context.key.cloned(), server_keys };
        match self.pull.poll(&entry.source, demands, context.folder.max_plugin_bytes) {
            Some(Ok(fetched)) => {
                store.record_signers(&fetched)?;
                self.digest = Some(Digest::of(&fetched.wasm));
                self.fetched = Some(fetched);
            }
            Some(Err(SourceError::Refused(refusal))) => self.progress = Progress::SourceRefused(refusal),
            Some(Err(error)) => self.note_failure(context, error.to_string()),
            None if self.progress == Progress::New => self.progress = Progress::Pulling,
            None => {}
        }
        Ok(self.fetched.is_some())
    }

    /// What a source that is pinned to a manifest gave before.
    fn known_digest(&self, stored: &StoredVersions, followed: &[FollowedEntry]) -> Option<Digest> {
        let source = self.entry.as_ref()?.source.name();
        let track = stored.of(self.place.role());
        let kept = track.have_decided().chain(track.versions.shadow()).find(|version| version.source == source);
        let earlier = followed.iter().find(|entry| entry.fingerprint == self.fingerprint.as_str());
        earlier.and_then(|entry| entry.digest.clone()).or(kept.map(|version| version.digest.clone()))
    }

    /// Whether the entry names this very version.
    pub fn names(&self, version: &Version) -> bool {
        self.digest.as_ref() == Some(&version.digest)
            && self.entry.as_ref().is_some_and(|entry| entry.tunables == version.tunables)
    }

    pub fn is_in_place(&self, stored: &StoredVersions) -> bool {
        self.place.version(stored).map_or(self.entry.is_none(), |version| self.names(version))
    }

    /// True if it is the latest that the store has followed, or if this server has only come to it late: it went
    /// there from something older, and another replica has gone on since.
    fn has_had_its_turn(&self, context: &Context, followed: &[FollowedEntry]) -> bool {
        let age = |fingerprint: &Digest| followed.iter().position(|entry| entry.fingerprint == fingerprint.as_str());
        let age_of_last = context.last_followed.get(&self.key(context)).and_then(age);
        age(&self.fingerprint).is_some_and(|age| age <= age_of_last.unwrap_or(0))
    }

    /// As [`has_had_its_turn`](Self::has_had_its_turn), by what the store says now.
    pub fn is_overtaken(&self, context: &Context) -> Result<bool, StoreError> {
        Ok(self.has_had_its_turn(context, &context.host.store.followed_entries(&self.key(context))?))
    }

    /// Its place among those of all policies.
    fn key(&self, context: &Context) -> String {
        format!("{} {}", context.policy.name, self.place.name())
    }

    pub fn finish(&mut self, context: &mut Context) -> Result<(), StoreError> {
        if !self.is_overtaken(context)? {
            let entry = FollowedEntry { fingerprint: self.fingerprint.to_string(), digest: self.digest.clone() };
            context.host.store.record_followed(&self.key(context), &entry)?;
        }
        context.last_followed.insert(self.key(context), self.fingerprint.clone());
        (self.progress, self.fetched) = (Progress::Done, None);
        Ok(())
    }

    pub fn wait_for_others(&mut self) {
        self.progress = Progress::Waiting;
    }

    pub fn refuse(&mut self, refusal: &str) {
        (self.progress, self.fetched) = (Progress::GateRefused(refusal.into()), None);
    }

    /// It is tried again after a pause.
    pub fn postpone(&mut self, context: &Context, error: &str) {
        self.pull.back_off();
        self.note_failure(context, error.into());
    }

    fn note_failure(&mut self, context: &Context, error: String) {
        if !matches!(&self.progress, Progress::Failed(last) if *last == error) {
            tracing::warn!(file = context.file, role = self.place.name(), error, "cannot follow a declaration");
        }
        self.progress = Progress::Failed(error);
    }

    pub fn refusal(&self) -> Option<String> {
        let (Progress::SourceRefused(why) | Progress::GateRefused(why)) = &self.progress else { return None };
        Some(format!("{}: {why}", self.place.name()))
    }

    /// None for a shadow or rules that the file leaves out, unless they are yet to go.
    pub fn describe(&self, host: &Host, policy: AnyPolicy, file: &str) -> Option<DeclaredEntry> {
        let problem = match &self.progress {
            Progress::New => Some("it is being examined"),
            Progress::Pulling => Some("it is being pulled and examined"),
            Progress::Waiting => Some("it waits for another entry of the file"),
            Progress::Failed(why) | Progress::SourceRefused(why) | Progress::GateRefused(why) => Some(why.as_str()),
            Progress::Done => None,
        };
        let (source, digest, tunables) = match &self.entry {
            Some(entry) => (entry.source.name(), self.digest.clone(), entry.tunables.clone()),
            None if self.place == Place::Active => {
                (BUILTIN.into(), Some(host.digest(policy, None).clone()), Vec::new())
            }
            None if matches!(self.progress, Progress::New | Progress::Done) => return None,
            None => ("none".into(), None, Vec::new()),
        };
        let (file, policy, role) = (file.into(), policy.name.into(), self.place.name().into());
        Some(DeclaredEntry { file, policy, role, source, digest, tunables, problem: problem.map(String::from) })
    }
}
