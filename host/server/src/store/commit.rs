//! A subject's next revision. It writes what has changed, and nothing that has not.

use super::entry::Entry;
use super::journal::{self, Packed};
use super::keys::{KEY_LIFETIME, Key, KeyRow};
use super::sql::Param::{Bytes, Number, Text};
use super::sql::Sql;
use super::subjects::{LastAnswer, Standing, Subject};
use super::upkeep::Need;
use super::{Result, Store, blob, delta};
use std::hash::{BuildHasher, RandomState};

/// A larger delta makes the answer the new base. The delta is written by every call, twice if it has a key.
const MAX_ANSWER_DELTA_BYTES: usize = 1 << 10;

/// All that one revision changes.
#[derive(Debug)]
pub struct Commit<'a> {
    /// The policy's name.
    pub policy: &'a str,
    /// The subject's name.
    pub subject: &'a str,
    /// The subject as it was read, or none if there was none. The commit fails unless that is still so.
    pub before: Option<&'a Subject>,
    /// Where it stands afterwards.
    pub standing: &'a Standing,
    /// As in [`Subject`].
    pub memory: &'a [u8],
    /// As in [`Subject`].
    pub marks: &'a [u8],
    /// None keeps the last answer and its key.
    pub answer: Option<&'a [u8]>,
    /// The key that is to get this answer again.
    pub key: Option<&'a Key<'a>>,
    /// Its entries in the journal.
    pub journal: &'a [Entry],
}

impl Commit<'_> {
    /// The revision that this commits.
    pub fn revision(&self) -> u64 {
        self.before.map_or(0, |subject| subject.revision) + 1
    }
}

/// A commit's rows, compressed ahead of the transaction.
struct Rows<'a> {
    commit: &'a Commit<'a>,
    at: u64,
    incarnation: u64,
    answer: LastAnswer,
    /// The documents that change, by name.
    documents: Vec<(&'static str, Vec<u8>)>,
    keys: Vec<KeyRow>,
}

impl<'a> Rows<'a> {
    fn new(commit: &'a Commit, at: u64) -> Result<Self> {
        let (incarnation, answer) = match commit.before {
            Some(before) => (before.incarnation, before.answer.clone()),
            None => (RandomState::new().hash_one(at) >> 1, LastAnswer::default()),
        };
        let mut rows = Self { commit, at, incarnation, answer, documents: Vec::new(), keys: Vec::new() };
        rows.add_memory();
        if commit.before.is_none_or(|before| before.marks != commit.marks) {
            rows.documents.push(("marks", blob::pack(commit.marks)));
        }
        if let Some(answer) = commit.answer {
            rows.add_answer(answer)?;
            rows.add_key();
        }
        Ok(rows)
    }

    fn add_memory(&mut self) {
        let memory = self.commit.memory;
        let Some(before) = self.commit.before else { return self.documents.push(("memory", blob::pack(memory))) };
        if before.memory == memory {
            return;
        }
        let delta = delta::encode(&before.memory_base, memory);
        if delta.len() <= before.memory_base_bytes / 4 {
            self.documents.push(("memory_delta", delta));
        } else {
            self.documents.extend([("memory", blob::pack(memory)), ("memory_delta", Vec::new())]);
        }
    }

    fn add_answer(&mut self, answer: &[u8]) -> Result<()> {
        if let Some(before) = self.commit.before.filter(|before| !before.answer.base.is_empty()) {
            self.answer.delta = delta::encode(&blob::unpack(&before.answer.base)?, answer);
            if self.answer.delta.len() <= MAX_ANSWER_DELTA_BYTES.min(before.answer.base.len() / 4) {
                return Ok(());
            }
            if before.answer.key_at.saturating_add(KEY_LIFETIME) >= self.at {
                self.keys.push(KeyRow::former_base(before));
            }
        }
        self.documents.push(("answer", blob::pack(answer)));
        self.answer.base_revision = self.commit.revision();
        self.answer.delta = Vec::new();
        Ok(())
    }

    fn add_key(&mut self) {
        let Some(key) = self.commit.key else { return self.answer.key_name.clear() };
        let revision = self.commit.revision();
        self.answer.key_name = key.name.into();
        self.answer.key_request = key.request.clone();
        self.answer.key_revision = revision;
        self.answer.key_at = self.at;
        self.keys.push(KeyRow {
            name: key.name.into(),
            request: key.request.clone(),
            revision,
            base: self.answer.base_revision,
            answer: self.answer.delta.clone(),
        });
    }

    fn need(&self, entries: &[Packed]) -> Need {
        Need {
            keys: self.keys.iter().map(|key| key.size(self.commit.subject)).sum(),
            other: self.documents.iter().map(|(_, content)| content.len() as u64).sum(),
            ..Packed::need(entries)
        }
    }

    fn write(&self, sql: &mut dyn Sql) -> Result<()> {
        let Commit { policy, subject, standing, .. } = *self.commit;
        let statement = if self.commit.before.is_none() {
            "INSERT INTO rollgate_subjects (policy, name, revision, incarnation, state, since, reason, written_at,
                 answer_base, answer_delta, key_name, key_request, key_revision, key_at)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14) ON CONFLICT DO NOTHING"
        } else {
            "UPDATE rollgate_subjects SET revision = $3, state = $5, since = $6, reason = $7, written_at = $8,
                 answer_base = $9, answer_delta = $10, key_name = $11, key_request = $12, key_revision = $13, key_at = $14
             WHERE policy = $1 AND name = $2 AND revision = $3 - 1 AND incarnation = $4"
        };
        sql.execute_or_conflict(
            statement,
            &[
                Text(policy),
                Text(subject),
                Number(self.commit.revision()),
                Number(self.incarnation),
                Text(standing.state.name()),
                Number(standing.since),
                Text(&standing.reason),
                Number(self.at),
                Number(self.answer.base_revision),
                Bytes(&self.answer.delta),
                Text(&self.answer.key_name),
                Text(&self.answer.key_request),
                Number(self.answer.key_revision),
                Number(self.answer.key_at),
            ],
        )?;
        for (name, content) in &self.documents {
            sql.execute(
                "INSERT INTO rollgate_documents VALUES ($1, $2, $3, $4)
                 ON CONFLICT (policy, subject, name) DO UPDATE SET content = $4",
                &[Text(policy), Text(subject), Text(name), Bytes(content)],
            )?;
        }
        self.keys.iter().try_for_each(|key| key.insert(sql, policy, subject, self.incarnation, self.at))
    }
}

impl Store {
    /// Stores the memory, the answer, the key and the journal's entries: all or none. It locks rows of this subject
    /// alone.
    ///
    /// # Errors
    /// [`StoreError::Conflict`](super::StoreError::Conflict) if the subject is no longer as it was read, or any other
    /// if the store fails.
    pub fn commit(&self, commit: &Commit) -> Result<()> {
        let rows = Rows::new(commit, self.now())?;
        let entries = self.pack_for_commit(commit.journal)?;
        let need = rows.need(&entries);
        // An operator's reset may use the volume's reserve.
        let has_room = if commit.answer.is_none() && commit.before.is_some() { Ok(()) } else { self.make_room(need) };
        let result =
            has_room.and_then(|()| self.write(|sql| rows.write(sql).and_then(|()| journal::append(sql, &entries))));
        self.health.note_result(need.total(), &result);
        result?;
        if let Err(error) = self.add_to_sample(commit.journal.iter().filter(|entry| entry.is_turning_point)) {
            tracing::debug!(%error, "the call is committed, but its snapshot is not in the gate's sample");
        }
        Ok(())
    }
}
