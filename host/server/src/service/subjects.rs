//! `apply` and `reset`: read, decide, and commit on the revision that was read.

use super::precondition::Precondition;
use crate::store::{Commit, Entry, EntryKind, Key, Store, StoreError, now};
use bytes::Bytes;
use rollgate::input::Document;
use rollgate::json::{Answer, AnyPlugin, AnyPolicy, Failure, Kind};
use serde_json::value::RawValue;

const MAX_NAME_BYTES: usize = 1024;

pub struct Request<'a> {
    pub subject: &'a str,
    pub body: &'a Document<'a>,
    pub precondition: Precondition,
    pub key: Option<Key<'a>>,
    /// Whether the caller still waits for the answer. It may block for a moment.
    pub caller_waits: &'a dyn Fn() -> bool,
}

pub struct Stored {
    pub revision: u64,
    pub json: Vec<u8>,
    /// Each compartment's snapshot and answer. Empty when a key got its first answer again.
    pub decided: Vec<(Bytes, Answer)>,
}

pub fn check_name(subject: &str) -> Result<(), Failure> {
    if subject.is_empty() || subject.len() > MAX_NAME_BYTES || subject.contains('\0') {
        let problem = format!("subject: a name is 1 to {MAX_NAME_BYTES} bytes, none of them NUL");
        return Err(Failure::new(Kind::Malformed, problem).at("subject"));
    }
    Ok(())
}

pub fn apply(store: &Store, plugin: &AnyPlugin, request: &Request) -> Result<Stored, Failure> {
    check_name(request.subject)?;
    if let Some(first) = first_answer(store, plugin.policy(), request)? {
        return Ok(first);
    }
    match decide_and_commit(store, plugin, request) {
        // The writer that came first may have been this same request, sent twice.
        Err(failure) if failure.kind == Kind::Conflict => first_answer(store, plugin.policy(), request)?.ok_or(failure),
        result => result,
    }
}

fn first_answer(store: &Store, policy: AnyPolicy, request: &Request) -> Result<Option<Stored>, Failure> {
    let Some(key) = &request.key else { return Ok(None) };
    match store.first_use(policy.name, request.subject, key.name, now())? {
        Some((body, ..)) if body != key.request => {
            Err(Failure::new(Kind::Conflict, "this Idempotency-Key was first used with another body"))
        }
        first => Ok(first.map(|(_, revision, json)| Stored { revision, json, decided: Vec::new() })),
    }
}

fn decide_and_commit(store: &Store, plugin: &AnyPlugin, request: &Request) -> Result<Stored, Failure> {
    let (policy, subject) = (plugin.policy().name, request.subject);
    let before = store.subject(policy, subject)?;
    let read = before.as_ref().map_or(0, |subject| subject.revision);
    request.precondition.check(read)?;
    let revision = read + 1;
    let applied = plugin.apply(request.body, before.as_ref().map(|subject| &*subject.memory), revision)?;

    let (mut journal, mut decided) = (Vec::new(), Vec::new());
    for mut part in applied.parts {
        let (snapshot, answer) = (Bytes::from(part.snapshot), std::mem::take(&mut part.answer.json).into());
        let entry =
            Entry { subject: subject.into(), revision, ..call(EntryKind::Apply, plugin, snapshot.clone(), answer) };
        journal.push(part.compartment.iter().fold(entry, |entry, name| entry.with("compartment", name)));
        decided.push((snapshot, part.answer));
    }
    // A caller that still waits has made no later call yet, so any later call commits after the revision was read.
    if !(request.caller_waits)() {
        return Err(Failure::new(Kind::Conflict, "the caller has hung up, and may have sent a newer observation"));
    }
    let (memory, answer, key) = (&applied.memory, Some(&*applied.json), request.key.as_ref());
    commit(store, &Commit { policy, subject, revision, memory, answer, key, journal: &journal })?;
    for (entry, (_, answer)) in journal.into_iter().zip(&mut decided) {
        answer.json = entry.answer.into();
    }
    Ok(Stored { revision, json: applied.json, decided })
}

/// The journal's entry for what a plugin made of a snapshot.
pub fn call(kind: EntryKind, plugin: &AnyPlugin, snapshot: Bytes, answer: Bytes) -> Entry {
    let entry = Entry { snapshot, answer, ..Entry::new(kind, plugin.policy().name, plugin.digest()) };
    if plugin.tunables().is_empty() { entry } else { entry.with("tunables", plugin.tunables()) }
}

/// The journal's entry for a snapshot on which a plugin failed. None if the failure lies elsewhere.
pub fn failed_call(plugin: &AnyPlugin, subject: &str, snapshot: Bytes, failure: &Failure) -> Option<Entry> {
    (failure.cause().is_some() || failure.blames_plugin()).then(|| Entry {
        subject: subject.into(),
        ..call(EntryKind::Error, plugin, snapshot, Bytes::new()).with("error", failure)
    })
}

/// Never retried: an observation older than the stored state could start a failed node again.
fn commit(store: &Store, commit: &Commit) -> Result<(), Failure> {
    store.commit(commit).map_err(|error| match error {
        StoreError::Conflict => {
            let message = format!("another writer committed revision {} first; observe again", commit.revision);
            Failure::new(Kind::Conflict, message)
        }
        other => other.into(),
    })
}

fn no_such_subject(policy: AnyPolicy, subject: &str) -> Failure {
    Failure::new(Kind::NotFound, format!("{} has no subject {subject:?}", policy.name)).at("subject")
}

/// Returns the new revision.
pub fn reset(store: &Store, policy: AnyPolicy, subject: &str, compartment: Option<&str>) -> Result<u64, Failure> {
    check_name(subject)?;
    let before = store.subject(policy.name, subject)?.ok_or_else(|| no_such_subject(policy, subject))?;
    let (memory, revision) = (&policy.reset(&before.memory, compartment)?, before.revision + 1);
    let entry = Entry { subject: subject.into(), revision, ..Entry::new(EntryKind::Reset, policy.name, "") };
    let journal = &[compartment.iter().fold(entry, |entry, name| entry.with("compartment", name))];
    commit(store, &Commit { policy: policy.name, subject, revision, memory, answer: None, key: None, journal })?;
    Ok(revision)
}

/// What the store holds of one subject.
#[derive(serde::Serialize, schemars::JsonSchema)]
pub struct Description {
    pub revision: u64,
    /// What `apply` remembers, which depends on the policy.
    #[schemars(with = "serde_json::Value")]
    memory: Box<RawValue>,
    /// The answer of the last `apply`.
    #[schemars(with = "serde_json::Value")]
    answer: Box<RawValue>,
}

pub fn describe(store: &Store, policy: AnyPolicy, subject: &str) -> Result<Description, Failure> {
    check_name(subject)?;
    let (stored, answer) =
        store.subject_in_full(policy.name, subject)?.ok_or_else(|| no_such_subject(policy, subject))?;
    let raw = |json: &[u8]| serde_json::from_slice(json).map_err(|error| StoreError::Damaged(error.to_string()));
    Ok(Description { revision: stored.revision, memory: raw(&stored.memory)?, answer: raw(&answer)? })
}
