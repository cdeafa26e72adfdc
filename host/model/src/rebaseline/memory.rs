//! Keeps a rollout's memory finite.

use super::config::Rollout;
use rollgate::rebaseline::Memory;
use serde_json::{Value, json};

pub fn bound(world: &Rollout, memory: &mut Memory) {
    for compartment in memory.compartments.values_mut() {
        let state = &mut compartment.state;
        state.batches = state.batches.min(world.cap);
        state.consecutive_failures = state.consecutive_failures.min(world.failure_threshold);
        // No snapshot shows it.
        compartment.last_outcome = None;
    }
    if memory.missing().next().is_some() {
        edit_stored(memory, |stored| {
            // A missing node's record expires after more calls than any search makes.
            for absence in stored["missing"].as_object_mut().into_iter().flat_map(|missing| missing.values_mut()) {
                absence["calls"] = json!(1);
            }
        });
    }
}

/// Reaches the private fields by way of the JSON that a store holds, which is a stable format.
fn edit_stored(memory: &mut Memory, edit: impl FnOnce(&mut Value)) {
    let mut stored = json!(memory);
    edit(&mut stored);
    stored.sort_all_objects();
    *memory = serde_json::from_value(stored).expect("an edit keeps the memory's format");
}
