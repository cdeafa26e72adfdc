//! What makes a snapshot invalid.

use super::types::Snapshot;
use crate::values::{Invalid, is_reason_code, quote};
use foldhash::HashSet;

pub fn snapshot(snapshot: &Snapshot) -> Result<(), Invalid> {
    if snapshot.settings.definitive_refusals.iter().flatten().any(String::is_empty) {
        return Err(Invalid::new("settings.definitive_refusals", "a code is empty"));
    }
    if snapshot.settings.progress_deadline_seconds == Some(0) {
        return Err(Invalid::new("settings.progress_deadline_seconds", "must be at least 1; leave it out for none"));
    }
    if snapshot.term == 0 {
        return Err(Invalid::new("term", "terms start at 1"));
    }
    let mut ids = HashSet::default();
    for (index, instance) in snapshot.instances.iter().enumerate() {
        let invalid = |field: &str, problem: &str| Err(Invalid::new(format!("instances[{index}].{field}"), problem));
        if instance.id.is_empty() {
            return invalid("id", "the id is empty");
        }
        if !ids.insert(&instance.id) {
            return invalid("id", &format!("{} repeats an earlier id", quote(&instance.id)));
        }
        if let Some(attempt) = instance.attempts.iter().position(|attempt| attempt.term == 0) {
            return invalid(&format!("attempts[{attempt}].term"), "terms start at 1");
        }
        if let Some(reason) = instance.unfit_reason().filter(|reason| !is_reason_code(reason)) {
            return invalid("unfit", &format!("{} is not a reason code: 1 to 64 of a-z0-9_", quote(reason)));
        }
    }
    Ok(())
}
