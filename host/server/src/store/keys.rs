//! Idempotency keys, and the answers that they got.
//!
//! A key's answer is stored as its subject's last answer is: as a delta on an earlier one, the base. So the key of an
//! unchanged tick takes the same few bytes whatever the size of the fleet. When a subject takes a new base, the old
//! one joins the keys. It is then newer than every key that needs it, and the oldest rows go first.

use super::sql::Param::{Bytes, Number, Text};
use super::sql::Sql;
use super::subjects::Subject;
use super::{DAY, Result, Store, blob, delta};

/// How long a repeated key gets its first answer.
pub const KEY_LIFETIME: u64 = DAY;
/// Counted for each row beside its names and its answer, as in queue.rs.
const ROW_OVERHEAD: usize = 200;

/// An idempotency key, with what it was sent with.
#[derive(Debug)]
pub struct Key<'a> {
    /// As the caller gave it. It holds no line break.
    pub name: &'a str,
    /// The digest of the body.
    pub request: String,
}

/// The call that a key first came with.
#[derive(Debug, PartialEq)]
pub struct FirstUse {
    /// The digest of its body.
    pub request: String,
    /// The revision that it committed.
    pub revision: u64,
    /// What it was told, as JSON.
    pub answer: Vec<u8>,
}

/// A row of the keys' table, without its subject.
pub(super) struct KeyRow {
    pub name: String,
    pub request: String,
    pub revision: u64,
    /// The revision of the answer that `answer` is a delta on, or 0 if it is whole.
    pub base: u64,
    pub answer: Vec<u8>,
}

/// The name under which a former base is kept. No key can have it.
fn base_name(revision: u64) -> String {
    format!("\n{revision}")
}

impl KeyRow {
    /// The base that a subject is about to give up.
    pub fn former_base(subject: &Subject) -> Self {
        let revision = subject.answer.base_revision;
        Self {
            name: base_name(revision),
            request: String::new(),
            revision,
            base: 0,
            answer: subject.answer.base.clone(),
        }
    }

    pub fn size(&self, subject: &str) -> u64 {
        (ROW_OVERHEAD + 2 * (subject.len() + self.name.len()) + self.answer.len()) as u64
    }

    /// Takes the place of a key of that name that has expired, or was a forgotten subject's.
    pub fn insert(&self, sql: &mut dyn Sql, policy: &str, subject: &str, incarnation: u64, at: u64) -> Result<()> {
        sql.execute(
            "INSERT INTO rollgate_keys (policy, subject, name, at, request, revision, answer, incarnation, base)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) ON CONFLICT (policy, subject, name)
             DO UPDATE SET at = $4, request = $5, revision = $6, answer = $7, incarnation = $8, base = $9",
            &[
                Text(policy),
                Text(subject),
                Text(&self.name),
                Number(at),
                Text(&self.request),
                Number(self.revision),
                Bytes(&self.answer),
                Number(incarnation),
                Number(self.base),
            ],
        )?;
        Ok(())
    }
}

impl Store {
    /// What a key got, up to the revision at which `subject` was read. A commit on that revision fails if the key
    /// has been used since.
    ///
    /// # Errors
    /// If the store fails, or the answer is damaged.
    pub fn first_use(&self, subject: &Subject, key: &str) -> Result<Option<FirstUse>> {
        let (last, oldest) = (&subject.answer, self.now().saturating_sub(KEY_LIFETIME));
        // The key of the last answer is with the subject too, where no limit on size reaches it.
        if last.key_name == key && last.key_at >= oldest {
            let (request, revision) = (last.key_request.clone(), last.key_revision);
            return Ok(Some(FirstUse { request, revision, answer: subject.last_answer()? }));
        }
        let row = self.key_row(subject, key, oldest)?;
        let Some(row) = row.filter(|row| row.revision <= subject.revision) else { return Ok(None) };
        let answer = if row.base == 0 {
            blob::unpack(&row.answer)?
        } else if row.base == last.base_revision {
            delta::decode(&blob::unpack(&last.base)?, &row.answer)?
        } else {
            let Some(base) = self.key_row(subject, &base_name(row.base), 0)? else { return Ok(None) };
            delta::decode(&blob::unpack(&base.answer)?, &row.answer)?
        };
        Ok(Some(FirstUse { request: row.request, revision: row.revision, answer }))
    }

    fn key_row(&self, subject: &Subject, name: &str, oldest: u64) -> Result<Option<KeyRow>> {
        let query = "SELECT request, revision, base, answer FROM rollgate_keys
                     WHERE policy = $1 AND subject = $2 AND name = $3 AND incarnation = $4 AND at >= $5";
        let params =
            [Text(&subject.policy), Text(&subject.name), Text(name), Number(subject.incarnation), Number(oldest)];
        let Some(mut row) = self.read(|sql| sql.row(query, &params))? else { return Ok(None) };
        Ok(Some(KeyRow {
            name: name.into(),
            request: row.text()?,
            revision: row.number()?,
            base: row.number()?,
            answer: row.bytes()?,
        }))
    }
}
