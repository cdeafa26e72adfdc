//! Recording the calls that no commit depends on: `decide`, failures, and the shadow's disagreements.

use super::{Packed, append, pack_all};
use crate::store::entry::{Entry, EntryKind};
use crate::store::sql::Param::{Number, Text};
use crate::store::{HOUR, Result, Store};
use serde_json::Value;
use std::collections::{HashMap, HashSet};

/// A failure or disagreement is a turning point again when it has gone on for this long.
const REMINDER_INTERVAL: u64 = HOUR;

/// What makes two failures, or two disagreements, the same.
fn topic(kind: &str, plugin: &str, detail: &Value) -> String {
    format!("{kind} {plugin} {} {} {}", detail["error"]["kind"], detail["error"]["rules"], detail["fields"])
}

impl Store {
    /// Returns how many were left out because the journal could not take them together with the later ones.
    ///
    /// # Errors
    /// If the store fails.
    pub fn record(&self, mut entries: Vec<Entry>) -> Result<usize> {
        self.mark_turning_points(&mut entries)?;
        let mut packed = pack_all(&entries);
        let mut room = self.limits().call_bytes();
        let mut fits = vec![false; packed.len()];
        // Turning points come first, and then the latest.
        let mut by_worth: Vec<usize> = (0..packed.len()).rev().collect();
        by_worth.sort_by_key(|&index| !entries[index].is_turning_point);
        for index in by_worth {
            if let Some(left) = room.checked_sub(packed[index].size()) {
                (room, fits[index]) = (left, true);
            }
        }
        let mut fits = fits.into_iter();
        packed.retain(|_| fits.next() == Some(true));

        self.make_room(Packed::need(&packed))?;
        self.add_to_sample(&entries)?;
        self.write(|sql| append(sql, &packed))?;
        Ok(entries.len() - packed.len())
    }

    /// A failure or a disagreement is a turning point unless it merely repeats.
    fn mark_turning_points(&self, entries: &mut [Entry]) -> Result<()> {
        let mut topics_by_subject = HashMap::new();
        for entry in entries.iter_mut().filter(|entry| matches!(entry.kind, EntryKind::Error | EntryKind::Disagreement))
        {
            let subject = (entry.policy.clone(), entry.subject.clone());
            let topics = match topics_by_subject.get_mut(&subject) {
                Some(known) => known,
                None => topics_by_subject.entry(subject).or_insert(self.recent_topics(entry)?),
            };
            entry.is_turning_point =
                topics.insert(topic(entry.kind.name(), &entry.plugin, &entry.detail.clone().into()));
        }
        Ok(())
    }

    /// Those of the latest turning points of this entry's subject.
    fn recent_topics(&self, entry: &Entry) -> Result<HashSet<String>> {
        let query = "SELECT kind, plugin, detail FROM (
                         SELECT kind, plugin, detail, at FROM rollgate_journal
                         WHERE section = 'turns' AND policy = $1 AND subject = $2 ORDER BY id DESC LIMIT 16
                     ) AS latest WHERE at > $3";
        let params = [Text(&entry.policy), Text(&entry.subject), Number(entry.at.saturating_sub(REMINDER_INTERVAL))];
        let rows = self.read(|sql| sql.query(query, &params))?;
        let readable =
            rows.into_iter().filter_map(|mut row| Some(topic(&row.text().ok()?, &row.text().ok()?, &row.json().ok()?)));
        Ok(readable.collect())
    }
}
