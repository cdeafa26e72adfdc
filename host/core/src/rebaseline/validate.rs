//! What makes a snapshot invalid. Its members' names are checked by the ledger, which indexes them anyway.

use super::memory::MAX_MISSING_SECONDS;
use super::types::{Budget, Settings, Snapshot};
use crate::values::{Invalid, quote};
use foldhash::HashMap;

pub fn bad_name(field: &str, index: usize, name: &str) -> Invalid {
    if name.is_empty() {
        Invalid::new(field, format!("element {index} has an empty name"))
    } else {
        Invalid::new(field, format!("element {index} repeats the name {}", quote(name)))
    }
}

pub fn budget(field: &str, budget: Budget) -> Result<(), Invalid> {
    match budget {
        Budget::Count(0) | Budget::Percent(0) => Err(Invalid::new(field, "must be at least 1")),
        Budget::Percent(101..) => Err(Invalid::new(field, "a percent must be at most 100")),
        _ => Ok(()),
    }
}

pub fn settings(settings: &Settings) -> Result<(), Invalid> {
    within("settings.initial_batch", settings.initial_batch, 1, u32::MAX)?;
    within("settings.delta", settings.delta, 1, u32::MAX)?;
    within("settings.growth_factor", settings.growth_factor, 2, u32::MAX)?;
    within("settings.batch_threshold", settings.batch_threshold, 1, 100)?;
    within("settings.failure_threshold", settings.failure_threshold, 1, u32::MAX)?;
    within("settings.safety_limit", settings.safety_limit, 1, 100)?;
    if let Some(limit) = settings.max_unavailable {
        budget("settings.max_unavailable", limit)?;
    }
    within("settings.departure_grace_seconds", settings.departure_grace_seconds, 0, MAX_MISSING_SECONDS)
}

fn within(field: &str, value: Option<u32>, least: u32, most: u32) -> Result<(), Invalid> {
    match value {
        Some(value) if value < least => Err(Invalid::new(field, format!("must be at least {least}"))),
        Some(value) if value > most => Err(Invalid::new(field, format!("must be at most {most}"))),
        _ => Ok(()),
    }
}

/// A rollout has one generation, and a node in two compartments would be dispatched and scored in both.
pub fn compartments(snapshots: &[(&str, &Snapshot)]) -> Result<(), (usize, Invalid)> {
    let mut homes = HashMap::default();
    for (index, (compartment, snapshot)) in snapshots.iter().enumerate() {
        if snapshot.generation != snapshots[0].1.generation {
            return Err((index, Invalid::new("generation", "must be the same in every compartment")));
        }
        for member in &snapshot.members {
            if let Some(other) = homes.insert(member.name.as_str(), compartment) {
                let problem = format!("{} is also in compartment {}", quote(&member.name), quote(other));
                return Err((index, Invalid::new("members", problem)));
            }
        }
    }
    Ok(())
}
