//! How the subjects share the room for turning points. A subject's *history* is all of its own.
//!
//! When room is short, the largest history loses its oldest entries, so a busy subject erases only its own past.
//! Subjects that have ended would in time leave the others no room. So they have a quarter of it between them.

use super::sql::Param::{Number, Text};
use super::sql::Sql;
use super::{DAY, HOUR, Result, Store};

/// A subject that is working, and has had no call for this long, has been abandoned.
const ABANDONED_AFTER: u64 = 7 * DAY;
/// The histories that one round may take from.
const CANDIDATES: u64 = 32;

/// Counts new turning points, and locks the history until the commit.
pub fn add(sql: &mut dyn Sql, policy: &str, subject: &str, bytes: u64, at: u64) -> Result<()> {
    let upsert = "INSERT INTO rollgate_histories VALUES ($1, $2, $3, $4)
                  ON CONFLICT (policy, subject) DO UPDATE SET size = rollgate_histories.size + $3, at = $4";
    sql.execute(upsert, &[Text(policy), Text(subject), Number(bytes), Number(at)]).map(drop)
}

pub fn total_bytes(sql: &mut dyn Sql) -> Result<u64> {
    sql.number("SELECT CAST(coalesce(sum(size), 0) AS BIGINT) FROM rollgate_histories", &[])
}

struct Candidate {
    policy: String,
    subject: String,
    size: u64,
    /// The history with the greatest size times weight loses entries first.
    weight: u64,
}

/// The histories of subjects that are forgotten, settled or abandoned. `$1` is the time before which one is abandoned.
/// The last call of a subject of `step` is not stored, so its last turning point stands in for that.
macro_rules! ended {
    () => {
        "FROM rollgate_histories AS history
         LEFT JOIN rollgate_subjects AS live ON live.policy = history.policy AND live.name = history.subject
         LEFT JOIN rollgate_stepped AS stepped ON stepped.policy = history.policy AND stepped.name = history.subject
         WHERE coalesce(live.state, stepped.state, 'settled') = 'settled'
             OR coalesce(live.state, stepped.state) = 'working' AND coalesce(live.written_at, history.at) < $1 "
    };
}

fn candidates(sql: &mut dyn Sql, now: u64) -> Result<Vec<Candidate>> {
    let abandoned = Number(now.saturating_sub(ABANDONED_AFTER));
    let ended_bytes = concat!("SELECT CAST(coalesce(sum(history.size), 0) AS BIGINT) ", ended!());
    let rows = if sql.number(ended_bytes, &[abandoned])? > total_bytes(sql)? / 4 {
        // An old history weighs more, by its hours and a day. So one that is huge goes before one that is merely old.
        let query = concat!(
            "SELECT * FROM (SELECT history.policy, history.subject, history.size, abs($2 - history.at) / $3 + 24 AS weight ",
            ended!(),
            ") AS ended ORDER BY size * weight DESC LIMIT $4"
        );
        sql.query(query, &[abandoned, Number(now), Number(HOUR), Number(CANDIDATES)])?
    } else {
        let query =
            "SELECT policy, subject, size, CAST(1 AS BIGINT) FROM rollgate_histories ORDER BY size DESC LIMIT $1";
        sql.query(query, &[Number(CANDIDATES)])?
    };
    rows.into_iter()
        .map(|mut row| {
            Ok(Candidate { policy: row.text()?, subject: row.text()?, size: row.number()?, weight: row.number()? })
        })
        .collect()
}

/// Deletes a history's oldest entries, about `wanted` bytes of them, and returns how many bytes that was.
fn shorten(sql: &mut dyn Sql, candidate: &Candidate, wanted: u64) -> Result<u64> {
    let (policy, subject) = (Text(&candidate.policy), Text(&candidate.subject));
    // With the history locked, no writer can add a delta on an entry that is about to go.
    sql.execute("UPDATE rollgate_histories SET size = size WHERE policy = $1 AND subject = $2", &[policy, subject])?;
    // The journal's newest entry stays, because SQLite would give its id to the next one.
    let oldest = "SELECT id, size FROM rollgate_journal AS entry
                  WHERE section = 'turns' AND policy = $1 AND subject = $2
                    AND id < (SELECT max(id) FROM rollgate_journal)
                    AND NOT EXISTS (SELECT 1 FROM rollgate_journal WHERE section = 'turns' AND base > 0 AND base = entry.id)
                  ORDER BY id LIMIT 256";
    let mut freed = 0;
    for mut row in sql.query(oldest, &[policy, subject])? {
        if freed >= wanted {
            break;
        }
        let (id, size) = (row.number()?, row.number()?);
        sql.execute("DELETE FROM rollgate_journal WHERE id = $1", &[Number(id)])?;
        freed += size;
    }
    let update = "UPDATE rollgate_histories SET size = size - $3 WHERE policy = $1 AND subject = $2";
    sql.execute(update, &[policy, subject, Number(freed)])?;
    sql.execute(
        "DELETE FROM rollgate_histories WHERE policy = $1 AND subject = $2
         AND NOT EXISTS (SELECT 1 FROM rollgate_journal WHERE section = 'turns' AND policy = $1 AND subject = $2)",
        &[policy, subject],
    )?;
    Ok(freed)
}

impl Store {
    /// Frees about `wanted` bytes of turning points, or less if that takes too many steps. Returns what it freed.
    pub(super) fn shorten_histories(&self, wanted: u64) -> Result<u64> {
        let mut candidates = self.read(|sql| candidates(sql, self.now()))?;
        self.write(|sql| {
            // Two processes that shortened the same histories in another order would deadlock.
            sql.execute("UPDATE rollgate_limits SET id = id", &[])?;
            let mut freed = 0;
            for _ in 0..CANDIDATES {
                let next =
                    candidates.iter_mut().max_by_key(|candidate| candidate.size.saturating_mul(candidate.weight));
                let Some(next) = next.filter(|next| next.size > 0 && freed < wanted) else { break };
                // No more than half at once, as another history may then be the largest.
                let step = shorten(sql, next, (wanted - freed).min(next.size.div_ceil(2)))?;
                next.size = if step == 0 { 0 } else { next.size.saturating_sub(step) };
                freed += step;
            }
            Ok(freed)
        })
    }
}
