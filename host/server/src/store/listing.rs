//! Listing subjects, and forgetting them. Neither reads a memory, so both work on a subject that is damaged.

use super::entry::{Entry, EntryKind};
use super::journal;
use super::sql::Param::{Number, Text};
use super::sql::Row;
use super::subjects::Standing;
use super::{Result, Store, StoreError};
use rollgate::policy::SubjectState;
use std::collections::HashMap;

/// Subjects that one round forgets.
const EXPIRED_PER_ROUND: u64 = 32;

/// A subject without its memory and its answer.
#[derive(Clone, Debug, PartialEq)]
pub struct Summary {
    /// The policy's name.
    pub policy: String,
    /// The subject's name.
    pub name: String,
    /// Its latest revision. 0 for a subject of `step`, whose controller keeps its memory.
    pub revision: u64,
    /// Where it stands.
    pub standing: Standing,
    incarnation: u64,
}

/// Which subjects to list.
#[derive(Clone, Copy, Debug, Default)]
pub struct Selection<'a> {
    /// Only this policy's.
    pub policy: Option<&'a str>,
    /// Only those in this state.
    pub state: Option<SubjectState>,
    /// Only those that come after this policy and name.
    pub after: Option<(&'a str, &'a str)>,
}

/// The stored subjects and those of `step`, as one table. A stored subject hides a stepped one of its name.
macro_rules! all_subjects {
    () => {
        "(SELECT policy, name, revision, state, since, reason, incarnation FROM rollgate_subjects
          UNION ALL
          SELECT policy, name, CAST(0 AS BIGINT), state, since, reason, CAST(0 AS BIGINT) FROM rollgate_stepped AS stepped
          WHERE NOT EXISTS (SELECT 1 FROM rollgate_subjects WHERE policy = stepped.policy AND name = stepped.name)
         ) AS subjects "
    };
}

impl Summary {
    fn read(mut row: Row) -> Result<Self> {
        Ok(Self {
            policy: row.text()?,
            name: row.text()?,
            revision: row.number()?,
            standing: Standing::read(&mut row)?,
            incarnation: row.number()?,
        })
    }
}

impl Store {
    /// None if there is no such subject, stored or stepped.
    ///
    /// # Errors
    /// If the store fails.
    pub fn summary(&self, policy: &str, name: &str) -> Result<Option<Summary>> {
        let query = concat!("SELECT * FROM ", all_subjects!(), "WHERE policy = $1 AND name = $2");
        self.read(|sql| sql.row(query, &[Text(policy), Text(name)]))?.map(Summary::read).transpose()
    }

    /// Up to `limit` subjects, by policy and name in the database's order.
    ///
    /// # Errors
    /// If the store fails.
    pub fn summaries(&self, selection: Selection, limit: u64) -> Result<Vec<Summary>> {
        let query = concat!(
            "SELECT * FROM ",
            all_subjects!(),
            "WHERE $1 IN ('', policy) AND $2 IN ('', state) AND (policy, name) > ($3, $4) ORDER BY policy, name LIMIT $5"
        );
        let (policy, state) = (selection.policy.unwrap_or_default(), selection.state.map_or("", SubjectState::name));
        let (after_policy, after_name) = selection.after.unwrap_or_default();
        let params = [Text(policy), Text(state), Text(after_policy), Text(after_name), Number(limit)];
        self.read(|sql| sql.query(query, &params))?.into_iter().map(Summary::read).collect()
    }

    /// Up to `limit` subjects in this state, from the one that came into it last.
    ///
    /// # Errors
    /// If the store fails.
    pub(crate) fn latest_in_state(&self, state: SubjectState, limit: u64) -> Result<Vec<Summary>> {
        let query =
            concat!("SELECT * FROM ", all_subjects!(), "WHERE state = $1 ORDER BY since DESC, policy, name LIMIT $2");
        self.read(|sql| sql.query(query, &[Text(state.name()), Number(limit)]))?
            .into_iter()
            .map(Summary::read)
            .collect()
    }

    /// The number of subjects, by the names of their policy and their state.
    ///
    /// # Errors
    /// If the store fails.
    pub(crate) fn count_subjects(&self) -> Result<HashMap<(String, String), u64>> {
        let query = concat!("SELECT policy, state, count(*) FROM ", all_subjects!(), "GROUP BY policy, state");
        let rows = self.read(|sql| sql.query(query, &[]))?;
        rows.into_iter().map(|mut row| Ok(((row.text()?, row.text()?), row.number()?))).collect()
    }

    /// Deletes a subject, with `message` on record. Its keys no longer count, and its history stays.
    ///
    /// # Errors
    /// [`StoreError::Conflict`] if the subject has changed since it was read, or any other if the store fails.
    pub fn forget(&self, subject: &Summary, message: &str) -> Result<()> {
        let entry = Entry {
            at: self.now(),
            policy: subject.policy.clone().into(),
            subject: subject.name.clone(),
            revision: subject.revision,
            ..Entry::new(EntryKind::Forget, "", "")
        };
        let entries = [entry.with("state", subject.standing.state).with("message", message)];
        let (policy, name) = (Text(&subject.policy), Text(&subject.name));
        self.write(|sql| {
            if subject.revision > 0 {
                sql.execute_or_conflict(
                    "DELETE FROM rollgate_subjects WHERE policy = $1 AND name = $2 AND revision = $3 AND incarnation = $4",
                    &[policy, name, Number(subject.revision), Number(subject.incarnation)],
                )?;
                sql.execute("DELETE FROM rollgate_documents WHERE policy = $1 AND subject = $2", &[policy, name])?;
            }
            sql.execute("DELETE FROM rollgate_stepped WHERE policy = $1 AND name = $2", &[policy, name])?;
            journal::append(sql, &journal::pack_all(&entries))
        })
    }

    /// Forgets settled subjects that have had no call for their lifetime. False if more are left.
    pub(super) fn forget_expired(&self) -> Result<bool> {
        let Some(lifetime) = self.limits().settled_lifetime else { return Ok(true) };
        let query = "SELECT policy, name, revision, state, since, reason, incarnation FROM rollgate_subjects
                     WHERE state = 'settled' AND written_at < $1 LIMIT $2";
        let params = [Number(self.now().saturating_sub(lifetime.as_millis() as u64)), Number(EXPIRED_PER_ROUND)];
        let expired = self.read(|sql| sql.query(query, &params))?;
        let is_done = (expired.len() as u64) < EXPIRED_PER_ROUND;
        let message = format!("settled, and no call for {}", humantime::format_duration(lifetime));
        for row in expired {
            match self.forget(&Summary::read(row)?, &message) {
                // It has just had a call, or another server has forgotten it.
                Err(StoreError::Conflict) => {}
                result => result?,
            }
        }
        Ok(is_done)
    }
}
