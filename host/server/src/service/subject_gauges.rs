//! Gauges of how the subjects stand. They are read from the store, so they are true after a restart too.

use crate::store::{Store, StoreError, lock};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;
use rollgate::json::Catalog;
use rollgate::policy::SubjectState;
use std::collections::HashSet;
use std::sync::Mutex;

/// Callers choose the names, so only so many stopped subjects get a series, and as many stuck ones.
const MAX_NAMED: u64 = 100;

type SubjectLabels = [(&'static str, String); 3];

#[derive(Default)]
pub struct SubjectGauges {
    counts: Family<[(&'static str, &'static str); 2], Gauge>,
    halted_since: Family<SubjectLabels, Gauge>,
    /// The series that `halted_since` has.
    named: Mutex<HashSet<SubjectLabels>>,
}

impl SubjectGauges {
    pub fn register(registry: &mut Registry) -> Self {
        let gauges = Self::default();
        registry.register("subjects", "Subjects, by where they stand now", gauges.counts.clone());
        let help = "When a subject became stopped or stuck, for the latest 100 of each";
        registry.register("subject_halted_since_seconds", help, gauges.halted_since.clone());
        gauges
    }

    /// If the store fails, the gauges stay as they were.
    pub fn refresh(&self, catalog: &Catalog, store: &Store) -> Result<(), StoreError> {
        let mut named = lock(&self.named);
        let counts = store.count_subjects()?;
        // The latest are named, so that each new one raises an alert however many old ones there are.
        let mut halted = store.latest_in_state(SubjectState::Stopped, MAX_NAMED)?;
        halted.extend(store.latest_in_state(SubjectState::Stuck, MAX_NAMED)?);

        for policy in catalog.policies() {
            for state in SubjectState::ALL {
                let count = counts.get(&(policy.name.into(), state.name().into())).copied().unwrap_or(0);
                self.counts.get_or_create(&[("policy", policy.name), ("state", state.name())]).set(count as i64);
            }
        }
        let mut outdated = std::mem::take(&mut *named);
        for subject in halted {
            let state = subject.standing.state.name().into();
            let labels = [("policy", subject.policy), ("subject", subject.name), ("state", state)];
            self.halted_since.get_or_create(&labels).set((subject.standing.since / 1000) as i64);
            outdated.remove(&labels);
            named.insert(labels);
        }
        for labels in outdated {
            self.halted_since.remove(&labels);
        }
        Ok(())
    }
}
