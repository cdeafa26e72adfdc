//! What an operator does with subjects: list, read, import, reset and forget them.

use super::precondition::Precondition;
use super::standing;
use super::subjects::{check_name, commit};
use crate::store::{Commit, Entry, EntryKind, Standing, Store, StoreError, Subject, Summary, timestamp};
use rollgate::json::{AnyPolicy, Failure, Kind};
use rollgate::policy::SubjectState;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

/// How often an operator's change is tried while the controller's calls keep coming between.
const ATTEMPTS: usize = 10;

/// The subject that an operator means.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    /// Its policy.
    pub policy: AnyPolicy,
    /// Its name.
    pub subject: &'a str,
    /// What its revision must be.
    pub precondition: &'a Precondition,
}

impl std::fmt::Debug for Target<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{} {:?}", self.policy.name, self.subject)
    }
}

/// Where a subject stands.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Position {
    /// Rises by one with each commit. 0 for a subject of `step`, whose controller keeps its memory.
    pub revision: u64,
    /// Of its worst compartment.
    pub state: SubjectState,
    /// When it came into that state, in RFC 3339.
    pub since: String,
    /// The reason code of the last decision, or `imported`, `reset` or `forgotten` if an operator has acted since.
    pub reason: String,
}

impl Position {
    fn new(revision: u64, standing: Standing) -> Self {
        Self { revision, state: standing.state, since: timestamp(standing.since), reason: standing.reason }
    }
}

/// A subject in a list.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Listed {
    /// The policy's name.
    pub policy: String,
    /// The subject's name.
    pub subject: String,
    /// Where it stands.
    #[serde(flatten)]
    pub position: Position,
}

impl Listed {
    /// Whether it is a subject of `step`, so that the store has no memory of it.
    pub(crate) fn is_kept_by_controller(&self) -> bool {
        self.position.revision == 0
    }
}

impl From<Summary> for Listed {
    fn from(summary: Summary) -> Self {
        Self {
            position: Position::new(summary.revision, summary.standing),
            policy: summary.policy,
            subject: summary.name,
        }
    }
}

/// What the store holds of one subject.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Description {
    /// Where it stands.
    #[serde(flatten)]
    pub position: Position,
    /// What `apply` remembers, which depends on the policy.
    #[schemars(with = "serde_json::Value")]
    pub memory: Box<RawValue>,
    /// The answer of the last `apply`. Null if there has been none since an import.
    #[schemars(with = "serde_json::Value")]
    pub answer: Option<Box<RawValue>>,
}

/// What an import, a reset or a deletion did.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Edited {
    /// The policy's name.
    pub policy: String,
    /// The subject's name.
    pub subject: String,
    /// Null for the whole subject.
    pub compartment: Option<String>,
    /// The subject's revision afterwards. 0 if it is gone.
    pub revision: u64,
}

impl Target<'_> {
    fn not_found(&self) -> Failure {
        Failure::new(Kind::NotFound, format!("{} has no subject {:?}", self.policy.name, self.subject)).at("subject")
    }

    fn read(&self, store: &Store) -> Result<Subject, Failure> {
        check_name(self.subject)?;
        if let Some(subject) = store.subject(self.policy.name, self.subject)? {
            return Ok(subject);
        }
        if self.summary(store)?.revision > 0 {
            // It has been created between the two reads.
            return Err(self.not_found());
        }
        let message =
            format!("the controller keeps the memory of {self:?}, so only the controller can read or change it");
        Err(Failure::new(Kind::NotFound, message).at("subject"))
    }

    fn summary(&self, store: &Store) -> Result<Summary, Failure> {
        check_name(self.subject)?;
        store.summary(self.policy.name, self.subject)?.ok_or_else(|| self.not_found())
    }

    fn edited(&self, compartment: Option<&str>, revision: u64) -> Edited {
        let (policy, subject) = (self.policy.name.into(), self.subject.into());
        Edited { policy, subject, compartment: compartment.map(String::from), revision }
    }
}

/// A change to a subject's memory that no plugin decides.
struct Edit<'a> {
    kind: EntryKind,
    /// For [`Position::reason`].
    reason: &'static str,
    compartment: Option<&'a str>,
}

impl Edit<'_> {
    fn commit(
        &self,
        store: &Store,
        target: Target,
        before: Option<&Subject>,
        memory: &[u8],
    ) -> Result<Edited, Failure> {
        let (policy, subject, at) = (target.policy.name, target.subject, store.now());
        let revision = before.map_or(0, |before| before.revision) + 1;
        let entry = Entry { subject: subject.into(), revision, at, ..Entry::new(self.kind, policy, "") };
        let journal = &[entry.in_compartment(self.compartment)];
        let standing = &standing::after_edit(before.map(|before| &before.standing), memory, self.reason, at);
        // With no marks, the next call is a turning point.
        commit(
            store,
            &Commit { policy, subject, before, standing, memory, marks: &[], answer: None, key: None, journal },
        )?;
        Ok(target.edited(self.compartment, revision))
    }

    fn rewrite(
        &self,
        store: &Store,
        target: Target,
        rewrite: impl Fn(&[u8]) -> Result<Vec<u8>, Failure>,
    ) -> Result<Edited, Failure> {
        despite_conflicts(|| {
            let before = target.read(store)?;
            target.precondition.check(before.revision)?;
            self.commit(store, target, Some(&before), &rewrite(&before.memory)?)
        })
    }
}

/// An operator's change carries no observation, so unlike an `apply` it can be made again on a later revision.
fn despite_conflicts(change: impl Fn() -> Result<Edited, Failure>) -> Result<Edited, Failure> {
    for _ in 1..ATTEMPTS {
        match change() {
            Err(failure) if failure.kind == Kind::Conflict => {}
            result => return result,
        }
    }
    change()
}

/// Where one subject stands, whoever keeps its memory.
pub(super) fn find(store: &Store, policy: AnyPolicy, subject: &str) -> Result<Listed, Failure> {
    Target { policy, subject, precondition: &Precondition::default() }.summary(store).map(Listed::from)
}

/// Reads one subject.
///
/// # Errors
/// `not_found`, or `unavailable` if the store fails.
pub fn describe(store: &Store, policy: AnyPolicy, subject: &str) -> Result<Description, Failure> {
    let stored = Target { policy, subject, precondition: &Precondition::default() }.read(store)?;
    let raw = |json: &[u8]| serde_json::from_slice(json).map_err(|error| StoreError::Damaged(error.to_string()));
    let answer = stored.last_answer()?;
    Ok(Description {
        memory: raw(&stored.memory)?,
        answer: if answer.is_empty() { None } else { Some(raw(&answer)?) },
        position: Position::new(stored.revision, stored.standing),
    })
}

/// Creates a subject with a memory that was kept elsewhere, at revision 1.
///
/// # Errors
/// `malformed` if `memory` is not one of the policy's, `conflict` if the subject exists, or `unavailable`.
pub fn import(store: &Store, target: Target, memory: &[u8]) -> Result<Edited, Failure> {
    check_name(target.subject)?;
    let memory = target.policy.import(memory)?;
    if let Some(existing) = store.summary(target.policy.name, target.subject)?.filter(|subject| subject.revision > 0) {
        let message = format!("the subject exists, at revision {}; forget it first", existing.revision);
        return Err(Failure::new(Kind::Conflict, message));
    }
    target.precondition.check(0)?;
    Edit { kind: EntryKind::Import, reason: "imported", compartment: None }.commit(store, target, None, &memory)
}

/// Clears the stop and the counters of one compartment, or of all.
///
/// # Errors
/// `not_found`, `invalid` if there is no such compartment or nothing to reset, `conflict`, or `unavailable`.
pub fn reset(store: &Store, target: Target, compartment: Option<&str>) -> Result<Edited, Failure> {
    let edit = Edit { kind: EntryKind::Reset, reason: "reset", compartment };
    edit.rewrite(store, target, |memory| target.policy.reset(memory, compartment))
}

/// Deletes one compartment, or the whole subject. Its history stays in the journal.
///
/// # Errors
/// `not_found`, `invalid` if there is no such compartment, `conflict`, or `unavailable`.
pub fn forget(store: &Store, target: Target, compartment: Option<&str>) -> Result<Edited, Failure> {
    if let Some(name) = compartment {
        let edit = Edit { kind: EntryKind::Forget, reason: "forgotten", compartment };
        return edit.rewrite(store, target, |memory| target.policy.forget(memory, name));
    }
    despite_conflicts(|| {
        let subject = target.summary(store)?;
        target.precondition.check(subject.revision)?;
        store.forget(&subject, "deleted on request")?;
        Ok(target.edited(None, 0))
    })
}
