//! Deletes the backups that have expired, except the newest that is known to restore.
//! It never answers `invalid`, because the host validates every snapshot itself.

/// The types of retention.wit.
pub mod contract {
    wit_bindgen::generate!({ path: "retention.wit", world: "retention-policy", pub_export_macro: true });

    pub use exports::acme::backups::retention::*;
}

use contract::{Backup, Decision, Snapshot};

pub fn decide(snapshot: &Snapshot) -> Decision {
    let last_good = last_good(snapshot);
    delete_expired(snapshot, |backup| Some(&backup.id) == last_good)
}

/// The id of the newest restorable backup.
pub fn last_good(snapshot: &Snapshot) -> Option<&String> {
    let restorable = snapshot.backups.iter().filter(|backup| backup.restorable);
    restorable.max_by_key(|backup| backup.day).map(|backup| &backup.id)
}

pub fn delete_expired(snapshot: &Snapshot, spare: impl Fn(&Backup) -> bool) -> Decision {
    let keep_days = snapshot.settings.keep_days.unwrap_or(7);
    let expired = snapshot.backups.iter().filter(|backup| snapshot.today.saturating_sub(backup.day) >= keep_days);
    let delete: Vec<_> = expired.filter(|backup| !spare(backup)).map(|backup| backup.id.clone()).collect();
    let (reason, message) = if delete.is_empty() {
        ("all_kept", "Every backup is still wanted.")
    } else {
        ("pruning", "Expired backups are deleted.")
    };
    Decision { delete, reason: reason.into(), message: message.into() }
}
