//! Keeps a rollout's memory finite, and lets time pass in it.

use super::config::Rollout;
use crate::clock::{LONG_AGO, ago, edit_stored, entries};
use rollgate::v2::rebaseline::Memory;

pub const GRACE_SECONDS: u32 = 600;
/// What every call gives, except the first after the generation rises.
pub const GENERATION: u64 = 1;

pub fn bound(world: &Rollout, memory: &mut Memory) {
    for compartment in memory.compartments.values_mut() {
        let state = &mut compartment.state;
        state.batches = state.batches.min(world.cap);
        state.consecutive_failures = state.consecutive_failures.min(world.failure_threshold);
        // No snapshot shows it.
        compartment.last_outcome = None;
    }
    // Only differences between these numbers matter, so they need not grow.
    if world.has_generations || world.compartments.len() > 1 {
        edit_stored(memory, |stored| {
            if let Some(generation) = stored.get_mut("generation") {
                *generation = GENERATION.into();
            }
            for emptied in entries(stored, "compartments").into_iter().filter_map(|stored| stored.get_mut("emptied")) {
                *emptied = 0.into();
            }
        });
    }
}

/// Every status becomes old, and every grace runs out. No missing node's record expires.
pub fn pass_time(memory: &mut Memory) {
    edit_stored(memory, |stored| {
        for run in entries(stored, "since") {
            run[1] = ago(LONG_AGO);
        }
        for absence in entries(stored, "missing") {
            absence["since"] = ago(GRACE_SECONDS);
        }
    });
}
