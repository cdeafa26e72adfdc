//! `apply`: read, decide, and commit on the revision that was read.

use super::precondition::Precondition;
use super::standing;
use super::turning_points::{self, RESET_SIGNAL};
use crate::store::{Commit, Entry, EntryKind, Key, Standing, Store, StoreError, Subject, instant};
use bytes::Bytes;
use rollgate::input::Document;
use rollgate::json::{Answer, AnyPlugin, Failure, Kind};
use rollgate::policy::SubjectState;

const MAX_NAME_BYTES: usize = 1024;

/// One `apply`.
pub struct Request<'a> {
    /// The subject's name.
    pub subject: &'a str,
    /// A snapshot, or several by compartment.
    pub body: &'a Document<'a>,
    /// What the subject's revision must be.
    pub precondition: Precondition,
    /// If it has been used before, the call gets its first answer and commits nothing.
    pub key: Option<Key<'a>>,
    /// Whether the caller still waits for the answer. It may block for a moment.
    pub caller_waits: &'a dyn Fn() -> bool,
}

impl std::fmt::Debug for Request<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_struct("Request").field("subject", &self.subject).finish_non_exhaustive()
    }
}

/// An answer that has been committed.
#[derive(Debug)]
pub struct Stored {
    /// The revision that it made.
    pub revision: u64,
    /// What the caller is told.
    pub json: Vec<u8>,
    /// Each compartment's snapshot and answer. Empty when a key got its first answer again.
    pub decided: Vec<(Bytes, Answer)>,
}

/// Whether a subject may have this name.
///
/// # Errors
/// `malformed` if not.
pub fn check_name(subject: &str) -> Result<(), Failure> {
    if subject.is_empty() || subject.len() > MAX_NAME_BYTES || subject.contains('\0') {
        let problem = format!("subject: a name is 1 to {MAX_NAME_BYTES} bytes, none of them NUL");
        return Err(Failure::new(Kind::Malformed, problem).at("subject"));
    }
    Ok(())
}

/// Decides with the subject's memory, and commits before it answers.
///
/// # Errors
/// As [`AnyPlugin::apply`], or `conflict`, or `unavailable`. Only after the last may something have been committed.
pub fn apply(store: &Store, plugin: &AnyPlugin, request: &Request) -> Result<Stored, Failure> {
    check_name(request.subject)?;
    let read = || store.subject(plugin.policy().name, request.subject);
    let before = read()?;
    if let Some(first) = first_answer(store, before.as_ref(), request)? {
        return Ok(first);
    }
    match decide_and_commit(store, plugin, request, before.as_ref()) {
        // The writer that came first may have been this same request, sent twice.
        Err(failure) if failure.kind == Kind::Conflict && request.key.is_some() => {
            first_answer(store, read()?.as_ref(), request)?.ok_or(failure)
        }
        result => result,
    }
}

fn first_answer(store: &Store, subject: Option<&Subject>, request: &Request) -> Result<Option<Stored>, Failure> {
    let (Some(subject), Some(key)) = (subject, &request.key) else { return Ok(None) };
    let Some(first) = store.first_use(subject, key.name)? else { return Ok(None) };
    if first.request != key.request {
        return Err(Failure::new(Kind::Conflict, "this Idempotency-Key was first used with another body"));
    }
    Ok(Some(Stored { revision: first.revision, json: first.answer, decided: Vec::new() }))
}

fn decide_and_commit(
    store: &Store,
    plugin: &AnyPlugin,
    request: &Request,
    before: Option<&Subject>,
) -> Result<Stored, Failure> {
    let read = before.map_or(0, |subject| subject.revision);
    request.precondition.check(read)?;
    let (revision, now) = (read + 1, store.now());
    let memory = before.map(|subject| &*subject.memory);
    let applied = plugin.at(instant(now)).apply(request.body, memory, revision)?;

    let standing = standing::after_apply(before.map(|subject| &subject.standing), &applied.parts, &applied.memory, now);
    let comparison = turning_points::compare(plugin, &applied.parts, before.map_or(&[], |subject| &subject.marks));
    let memory_changed = before.is_none_or(|subject| subject.memory != applied.memory);
    let keeps_routine = turning_points::keeps_routine_parts(&applied.parts, memory_changed);

    let mut journal = Entries { plugin, subject: request.subject, revision, at: now, entries: Vec::new() };
    if applied.parts.iter().any(|part| part.answer.signals.contains(&RESET_SIGNAL)) {
        journal.add_reset();
    }
    let mut decided = Vec::new();
    for (part, is_turning_point) in applied.parts.into_iter().zip(comparison.turns) {
        let snapshot = Bytes::from(part.snapshot);
        if is_turning_point || keeps_routine {
            journal.add_part(part.compartment.as_deref(), snapshot.clone(), &part.answer, is_turning_point);
        }
        decided.push((snapshot, part.answer));
    }
    if journal.entries.is_empty() {
        journal.add_summary(&standing, memory_changed);
    }

    // A caller that still waits has made no later call yet, so any later call commits after the revision was read.
    if !(request.caller_waits)() {
        return Err(Failure::new(Kind::Conflict, "the caller has hung up, and may have sent a newer observation"));
    }
    commit(
        store,
        &Commit {
            policy: plugin.policy().name,
            subject: request.subject,
            before,
            standing: &standing,
            memory: &applied.memory,
            marks: &comparison.marks,
            answer: Some(&applied.json),
            key: request.key.as_ref(),
            journal: &journal.entries,
        },
    )?;
    Ok(Stored { revision, json: applied.json, decided })
}

/// What an operator should be told once, if this answer is the occasion.
pub fn warning(answer: &Answer) -> Option<&'static str> {
    answer.signals.contains(&"unbounded_failure").then_some(
        "a batch failed, and nothing keeps the whole fleet from following it; set max_unavailable or failure_threshold",
    )
}

/// The journal's entries for one `apply`.
struct Entries<'a> {
    plugin: &'a AnyPlugin,
    subject: &'a str,
    revision: u64,
    at: u64,
    entries: Vec<Entry>,
}

impl Entries<'_> {
    fn add(&mut self, entry: Entry) {
        self.entries.push(Entry { subject: self.subject.into(), revision: self.revision, at: self.at, ..entry });
    }

    fn add_reset(&mut self) {
        self.add(new_generation(self.plugin.policy().name));
    }

    fn add_part(&mut self, compartment: Option<&str>, snapshot: Bytes, answer: &Answer, is_turning_point: bool) {
        let entry = call(EntryKind::Apply, self.plugin, snapshot, Bytes::copy_from_slice(&answer.json));
        self.add(Entry { is_turning_point, ..with_halted_state(entry, answer.state).in_compartment(compartment) });
    }

    /// For a call of which nothing else is kept, so that each revision has an entry.
    fn add_summary(&mut self, standing: &Standing, memory_changed: bool) {
        let entry = Entry::new(EntryKind::Apply, self.plugin.policy().name, self.plugin.digest());
        self.add(entry.with("reason", &standing.reason).with("unchanged", !memory_changed));
    }
}

/// Notes in a call's entry that it left its compartment stopped or stuck, which the answer does not say.
pub(super) fn with_halted_state(entry: Entry, state: Option<SubjectState>) -> Entry {
    match state {
        Some(state) if state >= SubjectState::Stuck => entry.with("state", state),
        _ => entry,
    }
}

/// The journal's entry for a subject that starts afresh because its generation rose.
pub(super) fn new_generation(policy: &'static str) -> Entry {
    Entry::new(EntryKind::Reset, policy, "").with("message", "a new generation began")
}

/// The journal's entry for what a plugin made of a snapshot.
pub fn call(kind: EntryKind, plugin: &AnyPlugin, snapshot: Bytes, answer: Bytes) -> Entry {
    let mut entry = Entry { snapshot, answer, ..Entry::new(kind, plugin.policy().name, plugin.digest()) };
    if let Some(rules) = plugin.rules() {
        entry = entry.with("rules", rules.digest());
    }
    if plugin.tunables().is_empty() { entry } else { entry.with("tunables", plugin.tunables()) }
}

/// Whether the plugin or the rules failed, and not the caller or the store.
pub(super) fn is_journalled(failure: &Failure) -> bool {
    failure.cause().is_some() || failure.blames_plugin()
}

/// The journal's entry for a snapshot on which a plugin failed. None if the failure lies elsewhere.
pub fn failed_call(plugin: &AnyPlugin, subject: &str, snapshot: Bytes, failure: &Failure) -> Option<Entry> {
    if !is_journalled(failure) {
        return None;
    }
    let entry = call(EntryKind::Error, plugin, snapshot, Bytes::new()).with("error", failure);
    let entry = if failure.comes_from_rules() { entry.with("from_rules", true) } else { entry };
    Some(Entry { subject: subject.into(), ..entry })
}

/// Never retried: an observation older than the stored state could start a failed node again.
pub(super) fn commit(store: &Store, commit: &Commit) -> Result<(), Failure> {
    store.commit(commit).map_err(|error| match error {
        StoreError::Conflict => {
            let message = format!("another writer committed revision {} first; observe again", commit.revision());
            Failure::new(Kind::Conflict, message)
        }
        other => other.into(),
    })
}
