//! What a pool remembers. It holds instants and no ages, so time alone changes nothing that is stored.

use super::types::{Decision, Instance, Phase, Snapshot};
use crate::values::{Timestamp, is_default};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// All that `apply` remembers of one pool. Store it as JSON, whole.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Memory {
    /// By instance id. Zeroes are left out.
    pub blocked_ticks: BTreeMap<String, u32>,
    /// By instance id.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    phases: BTreeMap<String, Stay>,
    /// When the pool was first seen frozen, while it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    frozen_since: Option<Timestamp>,
}

/// An instance's time in its present phase.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
struct Stay {
    phase: Phase,
    since: Timestamp,
    /// In the freezes that have ended.
    #[serde(default, skip_serializing_if = "is_default")]
    frozen_seconds: u32,
}

impl Memory {
    /// The stay that is remembered, or one that begins with this sight of the instance.
    fn stay(&self, instance: &Instance, now: Timestamp) -> Stay {
        let since = now.start_of(instance.age_seconds);
        match self.phases.get(&instance.id) {
            Some(known) if known.phase == instance.phase => *known,
            // Even if the clock has stepped back, a phase begins no earlier than the one before it.
            Some(before) => Stay { phase: instance.phase, since: since.max(before.since), frozen_seconds: 0 },
            None => Stay { phase: instance.phase, since, frozen_seconds: 0 },
        }
    }

    pub(super) fn recall(&self, snapshot: &mut Snapshot) {
        for instance in &mut snapshot.instances {
            instance.blocked_ticks = self.blocked_ticks.get(&instance.id).copied().unwrap_or(0);
            let Some(now) = snapshot.now else { continue };
            let stay = self.stay(instance, now);
            let in_latest_freeze = self.frozen_since.map_or(0, |since| now.seconds_since(since.max(stay.since)));
            instance.frozen_seconds = stay.frozen_seconds.saturating_add(in_latest_freeze);
            instance.age_seconds = instance.age_seconds.or(Some(now.seconds_since(stay.since)));
        }
    }

    pub(super) fn remember(&mut self, snapshot: &Snapshot, decision: &Decision) {
        let blocked = decision.verdicts.iter().filter(|verdict| verdict.blocked_ticks > 0);
        self.blocked_ticks = blocked.map(|verdict| (verdict.id.clone(), verdict.blocked_ticks)).collect();

        let Some(now) = snapshot.now else {
            self.frozen_since = self.frozen_since.filter(|_| snapshot.frozen);
            return;
        };
        let stays = snapshot.instances.iter().map(|instance| {
            let mut stay = self.stay(instance, now);
            if !snapshot.frozen {
                stay.frozen_seconds = instance.frozen_seconds;
            }
            (instance.id.clone(), stay)
        });
        self.phases = stays.collect();
        self.frozen_since = if snapshot.frozen { self.frozen_since.or(Some(now)) } else { None };
    }
}
