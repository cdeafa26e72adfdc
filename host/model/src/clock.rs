//! Time in the built-in worlds. The clock stands still, and time passes by making what is remembered older,
//! which keeps a world finite.

use rollgate::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub const HOUR: u32 = 60 * 60;
/// The age of whatever is old: 30 days, so that a patient policy also sees it as past.
pub const LONG_AGO: u32 = 30 * 24 * HOUR;
/// Noon of a Wednesday in June 2003, UTC, which no team's calendar forbids.
pub const NOW: Timestamp = Timestamp::from_seconds(1_055_332_800);

/// The instant this many seconds before [`NOW`], as a memory's JSON has it.
pub fn ago(seconds: u32) -> Value {
    json!(NOW.seconds() - u64::from(seconds))
}

/// Reaches a memory's private fields by way of the JSON that a store holds, which is a stable format.
pub fn edit_stored<Memory: Serialize + DeserializeOwned>(memory: &mut Memory, edit: impl FnOnce(&mut Value)) {
    let mut stored = json!(memory);
    edit(&mut stored);
    *memory = serde_json::from_value(stored).expect("an edit keeps the memory's format");
}

/// The entries of a field that is a list or a map. None if it is left out.
pub fn entries<'a>(stored: &'a mut Value, field: &str) -> Vec<&'a mut Value> {
    match stored.get_mut(field) {
        Some(Value::Array(list)) => list.iter_mut().collect(),
        Some(Value::Object(map)) => map.values_mut().collect(),
        _ => Vec::new(),
    }
}
