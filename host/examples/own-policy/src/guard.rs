//! What no retention plugin may decide.

use crate::types::{Backup, Decision, Snapshot};
use rollgate::{Invalid, Violation};
use std::collections::HashSet;

pub fn validate(snapshot: &Snapshot) -> Result<(), Invalid> {
    let mut ids = HashSet::new();
    match snapshot.backups.iter().position(|backup| backup.id.is_empty() || !ids.insert(&backup.id)) {
        Some(i) => Err(Invalid::new(format!("backups[{i}].id"), "the id is empty or repeated")),
        None => Ok(()),
    }
}

pub fn check(snapshot: &Snapshot, decision: &Decision) -> Result<Vec<Violation>, Invalid> {
    validate(snapshot)?;
    let named: HashSet<_> = decision.delete.iter().collect();
    let (deleted, kept): (Vec<_>, Vec<_>) = snapshot.backups.iter().partition(|backup| named.contains(&backup.id));
    let keep_days = snapshot.settings.keep_days.unwrap_or(7);
    let newest_restorable =
        |backups: &[&Backup]| backups.iter().filter(|backup| backup.restorable).map(|backup| backup.day).max();

    let rules = [
        (
            Violation::new("retention.known_backups", "each deleted id is a backup of the snapshot, named once"),
            deleted.len() == decision.delete.len(),
        ),
        (
            Violation::new("retention.young_are_kept", "no backup younger than `keep_days` is deleted"),
            deleted.iter().all(|backup| snapshot.today.saturating_sub(backup.day) >= keep_days),
        ),
        (
            Violation::new("retention.last_good_is_kept", "the newest backup that is known to restore is kept"),
            newest_restorable(&kept) >= newest_restorable(&deleted),
        ),
    ];
    Ok(rules.into_iter().filter(|(_, holds)| !holds).map(|(violation, _)| violation).collect())
}
