//! Also keeps the backups of every seventh day, for good.

use retention::contract::{Decision, Snapshot};

rollgate_sdk::plugin!(retention::contract, |snapshot| Ok(decide(&snapshot)));

fn decide(snapshot: &Snapshot) -> Decision {
    let last_good = retention::last_good(snapshot);
    retention::delete_expired(snapshot, |backup| backup.day % 7 == 0 || Some(&backup.id) == last_good)
}
