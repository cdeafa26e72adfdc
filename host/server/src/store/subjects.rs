//! What is remembered of each subject. No limit on size ever touches it.

use super::sql::Param::Text;
use super::sql::Row;
use super::{Result, Store, StoreError, blob, delta};
use rollgate::policy::SubjectState;

/// A subject's state, with its cause and its beginning.
#[derive(Clone, Debug, PartialEq)]
pub struct Standing {
    /// Where it stands.
    pub state: SubjectState,
    /// When it came into that state, in milliseconds since the Unix epoch.
    pub since: u64,
    /// The reason code of the decision, or of the operator's act, that says why.
    pub reason: String,
}

impl Standing {
    /// From the columns `state`, `since` and `reason`.
    pub(super) fn read(row: &mut Row) -> Result<Self> {
        let state = SubjectState::named(&row.text()?)
            .ok_or_else(|| StoreError::Damaged("a subject has no known state".into()))?;
        Ok(Self { state, since: row.number()?, reason: row.text()? })
    }
}

/// A subject as it was at one revision.
#[derive(Debug)]
pub struct Subject {
    /// The policy's name.
    pub policy: String,
    /// The subject's name.
    pub name: String,
    /// 1 after its first commit.
    pub revision: u64,
    /// Where it stands.
    pub standing: Standing,
    /// The policy's memory, as JSON.
    pub memory: Vec<u8>,
    /// Whatever its last commit left for telling the next turning point.
    pub marks: Vec<u8>,
    pub(super) incarnation: u64,
    /// What the memory is stored as a delta on.
    pub(super) memory_base: Vec<u8>,
    /// The size of that as it is stored.
    pub(super) memory_base_bytes: usize,
    pub(super) answer: LastAnswer,
}

/// A subject's last answer and its key, as they are stored.
#[derive(Clone, Debug, Default)]
pub(super) struct LastAnswer {
    /// An earlier answer, packed. Empty if there has been none.
    pub base: Vec<u8>,
    pub base_revision: u64,
    pub delta: Vec<u8>,
    /// Empty if it had none.
    pub key_name: String,
    pub key_request: String,
    pub key_revision: u64,
    /// When the subject last had a key, with this answer or an earlier one.
    pub key_at: u64,
}

impl Subject {
    /// The answer of the last `apply`, as JSON. Empty if there has been none.
    ///
    /// # Errors
    /// If it is damaged.
    pub fn last_answer(&self) -> Result<Vec<u8>> {
        delta::decode(&blob::unpack(&self.answer.base)?, &self.answer.delta)
    }
}

/// One of a subject's documents, or no bytes.
macro_rules! document {
    ($name:literal) => {
        concat!(
            "coalesce((SELECT content FROM rollgate_documents WHERE policy = $1 AND subject = $2 AND name = '",
            $name,
            "'), $3)"
        )
    };
}

impl Store {
    /// None if there is no such subject.
    ///
    /// # Errors
    /// If the store fails, or the subject is damaged.
    pub fn subject(&self, policy: &str, name: &str) -> Result<Option<Subject>> {
        // One statement, so that all of it is of one revision.
        let query = concat!(
            "SELECT ",
            document!("memory"),
            ", ",
            document!("memory_delta"),
            ", ",
            document!("marks"),
            ", revision, state, since, reason, incarnation, ",
            document!("answer"),
            ", answer_base, answer_delta, key_name, key_request, key_revision, key_at
             FROM rollgate_subjects WHERE policy = $1 AND name = $2"
        );
        let params = [Text(policy), Text(name), super::sql::Param::Bytes(&[])];
        let Some(mut row) = self.read(|sql| sql.row(query, &params))? else { return Ok(None) };
        let packed_memory = row.bytes()?;
        let memory_base = blob::unpack(&packed_memory)?;
        Ok(Some(Subject {
            policy: policy.into(),
            name: name.into(),
            memory: delta::decode(&memory_base, &row.bytes()?)?,
            memory_base,
            memory_base_bytes: packed_memory.len(),
            marks: row.unpacked()?,
            revision: row.number()?,
            standing: Standing::read(&mut row)?,
            incarnation: row.number()?,
            answer: LastAnswer {
                base: row.bytes()?,
                base_revision: row.number()?,
                delta: row.bytes()?,
                key_name: row.text()?,
                key_request: row.text()?,
                key_revision: row.number()?,
                key_at: row.number()?,
            },
        }))
    }
}
