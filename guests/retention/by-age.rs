//! Goes by age alone, so a week of broken backups costs the last good one. The guard refuses that.

rollgate_sdk::plugin!(retention::contract, |snapshot| Ok(retention::delete_expired(&snapshot, |_| false)));
