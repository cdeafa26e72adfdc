//! Where the subjects of `step` stand. Their controllers keep their memories, so this is all that the store has.

use super::sql::Param::{Number, Text};
use super::subjects::Standing;
use super::{Result, Store};

/// Callers choose the names. Beyond so many, the oldest go, and those that are stopped or stuck go last.
const MAX_STEPPED: u64 = 10_000;

/// Where a subject stood after a `step`.
#[derive(Debug)]
pub struct Report {
    /// The policy's name.
    pub policy: &'static str,
    /// The subject's name.
    pub subject: String,
    /// Its `since` counts only if the state is new.
    pub standing: Standing,
}

impl Store {
    /// Notes where these subjects stand. It writes nothing if the store knows that already.
    ///
    /// # Errors
    /// If the store fails.
    pub(crate) fn note_steps(&self, reports: &[Report]) -> Result<()> {
        let mut news = Vec::new();
        for report in reports {
            let query = "SELECT state, since, reason FROM rollgate_stepped WHERE policy = $1 AND name = $2";
            let row = self.read(|sql| sql.row(query, &[Text(report.policy), Text(&report.subject)]))?;
            let known = row.map(|mut row| Standing::read(&mut row)).transpose()?;
            match known.filter(|known| known.state == report.standing.state) {
                Some(known) if known.reason == report.standing.reason => {}
                Some(known) => news.push((report, known.since)),
                None => news.push((report, report.standing.since)),
            }
        }
        if news.is_empty() {
            return Ok(());
        }
        // In the order of their names, so that two servers cannot deadlock.
        news.sort_by_key(|(report, _)| (report.policy, &report.subject));
        self.write(|sql| {
            for (Report { policy, subject, standing }, since) in news {
                sql.execute(
                    "INSERT INTO rollgate_stepped VALUES ($1, $2, $3, $4, $5)
                     ON CONFLICT (policy, name) DO UPDATE SET state = $3, since = $4, reason = $5",
                    &[Text(policy), Text(subject), Text(standing.state.name()), Number(since), Text(&standing.reason)],
                )?;
            }
            let excess = sql.number("SELECT count(*) FROM rollgate_stepped", &[])?.saturating_sub(MAX_STEPPED);
            if excess > 0 {
                let prune = "DELETE FROM rollgate_stepped WHERE (policy, name) IN (
                                 SELECT policy, name FROM rollgate_stepped
                                 ORDER BY state IN ('stopped', 'stuck'), since LIMIT $1)";
                sql.execute(prune, &[Number(excess)])?;
            }
            Ok(())
        })
    }
}
