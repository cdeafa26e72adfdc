//! What is remembered of each subject. Pruning never touches it.

use super::blob::pack;
use super::journal::{self, Entry};
use super::sql::Param::{Bytes, Number, Text};
use super::{Result, Store, now};

/// How long a repeated idempotency key gets its first answer: 24 hours, in milliseconds.
pub(super) const KEY_LIFETIME: u64 = 24 * 60 * 60 * 1000;

#[derive(Debug, PartialEq)]
pub struct Subject {
    pub revision: u64,
    pub memory: Vec<u8>,
}

/// An idempotency key, and the digest of the body that came with it.
pub struct Key<'a> {
    pub name: &'a str,
    pub request: String,
}

pub struct Commit<'a> {
    pub policy: &'a str,
    pub subject: &'a str,
    /// The commit fails unless the subject is still at the revision before this one.
    pub revision: u64,
    pub memory: &'a [u8],
    /// None keeps the last answer.
    pub answer: Option<&'a [u8]>,
    pub key: Option<&'a Key<'a>>,
    pub journal: &'a [Entry],
}

impl Store {
    pub fn subject(&self, policy: &str, name: &str) -> Result<Option<Subject>> {
        let query = "SELECT revision, memory FROM rollgate_subjects WHERE policy = $1 AND name = $2";
        let row = self.read(|sql| sql.row(query, &[Text(policy), Text(name)]))?;
        row.map(|mut row| Ok(Subject { revision: row.number()?, memory: row.unpacked()? })).transpose()
    }

    /// With its last answer.
    pub fn subject_in_full(&self, policy: &str, name: &str) -> Result<Option<(Subject, Vec<u8>)>> {
        let query = "SELECT revision, memory, answer FROM rollgate_subjects WHERE policy = $1 AND name = $2";
        let row = self.read(|sql| sql.row(query, &[Text(policy), Text(name)]))?;
        row.map(|mut row| Ok((Subject { revision: row.number()?, memory: row.unpacked()? }, row.unpacked()?)))
            .transpose()
    }

    /// The digest of the body that first came with a key, and the revision and answer that it got.
    pub fn first_use(
        &self,
        policy: &str,
        subject: &str,
        key: &str,
        now: u64,
    ) -> Result<Option<(String, u64, Vec<u8>)>> {
        let query = "SELECT request, revision, answer FROM rollgate_keys
                     WHERE policy = $1 AND subject = $2 AND name = $3 AND at >= $4";
        let params = [Text(policy), Text(subject), Text(key), Number(now.saturating_sub(KEY_LIFETIME))];
        let row = self.read(|sql| sql.row(query, &params))?;
        row.map(|mut row| Ok((row.text()?, row.number()?, row.unpacked()?))).transpose()
    }

    /// The memory, the answer, the key and the journal's entries: all or none.
    pub fn commit(&self, commit: &Commit) -> Result<()> {
        let (memory, answer) = (pack(commit.memory), pack(commit.answer.unwrap_or_default()));
        let entries = journal::pack_all(commit.journal);
        let (policy, subject, revision) = (Text(commit.policy), Text(commit.subject), Number(commit.revision));
        self.write(|sql| {
            let statement = if commit.revision == 1 {
                "INSERT INTO rollgate_subjects VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING"
            } else {
                "UPDATE rollgate_subjects
                 SET revision = $3, memory = $4, answer = CASE WHEN length($5) = 0 THEN answer ELSE $5 END
                 WHERE policy = $1 AND name = $2 AND revision = $3 - 1"
            };
            sql.execute_or_conflict(statement, &[policy, subject, revision, Bytes(&memory), Bytes(&answer)])?;
            // The journal's lock also keeps two writers from expiring the same keys.
            journal::append(sql, &entries)?;
            if let Some(key) = commit.key {
                let now = now();
                sql.execute("DELETE FROM rollgate_keys WHERE at < $1", &[Number(now.saturating_sub(KEY_LIFETIME))])?;
                sql.execute_or_conflict(
                    "INSERT INTO rollgate_keys VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING",
                    &[policy, subject, Text(key.name), Number(now), Text(&key.request), revision, Bytes(&answer)],
                )?;
            }
            Ok(())
        })
    }
}
