//! What a server notes of the subjects that `step` calls name, so that they are listed, counted and shown as stored
//! ones are. A step never waits for the store, so where a subject stands is written a moment later.

use super::turning_points;
use crate::store::{Report, Standing, Store, lock};
use indexmap::IndexMap;
use rollgate::json::{AnyPlugin, AppliedPart};
use std::sync::Mutex;

/// Of subjects whose marks are kept, and of those that wait to be written. The one that called longest ago goes.
const MAX_SUBJECTS: usize = 4096;

/// The policy's name, and the subject's.
type Key = (&'static str, String);

#[derive(Default)]
pub struct SteppedSubjects {
    /// The latest last.
    marks: Mutex<IndexMap<Key, Vec<u8>>>,
    /// The latest last.
    unwritten: Mutex<IndexMap<Key, Standing>>,
    /// Held while writing, so that an earlier standing cannot overtake a later one.
    flushing: Mutex<()>,
}

fn insert_latest<T>(map: &mut IndexMap<Key, T>, key: Key, value: T) {
    map.shift_remove(&key);
    map.insert(key, value);
    if map.len() > MAX_SUBJECTS {
        map.shift_remove_index(0);
    }
}

impl SteppedSubjects {
    /// Takes in one step, and says for each of its parts whether it is a turning point.
    pub fn note(&self, plugin: &AnyPlugin, subject: &str, parts: &[AppliedPart], standing: &Standing) -> Vec<bool> {
        if subject.is_empty() {
            return vec![false; parts.len()];
        }
        let key = (plugin.policy().name, subject.to_owned());
        let marks_before = lock(&self.marks).get(&key).cloned().unwrap_or_default();
        let comparison = turning_points::compare(plugin, parts, &marks_before);
        insert_latest(&mut lock(&self.marks), key.clone(), comparison.marks);
        insert_latest(&mut lock(&self.unwritten), key, standing.clone());
        comparison.turns
    }

    /// What cannot be written is kept for the next time, since a subject that has stopped may not call again.
    pub fn flush(&self, store: &Store) {
        let _alone = lock(&self.flushing);
        if lock(&self.unwritten).is_empty() || store.check_writable().is_err() {
            return;
        }
        let taken = std::mem::take(&mut *lock(&self.unwritten));
        let reports: Vec<Report> =
            taken.into_iter().map(|((policy, subject), standing)| Report { policy, subject, standing }).collect();
        if store.note_steps(&reports).is_err() {
            let mut unwritten = lock(&self.unwritten);
            for report in reports.into_iter().take(MAX_SUBJECTS - unwritten.len()) {
                unwritten.entry((report.policy, report.subject)).or_insert(report.standing);
            }
        }
    }
}
