//! A counter for each subject that a `decide` or a `step` names. Callers choose the names, so those are bounded.

use crate::store::lock;
use indexmap::IndexMap;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::registry::Registry;
use rollgate::policy::SubjectState;
use std::sync::Mutex;

/// Beyond so many series, the one that has been still for longest goes.
const MAX_SERIES: usize = 512;

type Labels = [(&'static str, String); 3];

pub struct NamedCalls {
    family: Family<Labels, Counter>,
    /// The latest last.
    series: Mutex<IndexMap<Labels, Counter>>,
}

impl NamedCalls {
    pub fn register(registry: &mut Registry) -> Self {
        let family = Family::default();
        let help = "Answered decide and step calls that named a subject, by where it then stood";
        registry.register("subject_calls", help, family.clone());
        Self { family, series: Mutex::default() }
    }

    pub fn count(&self, policy: &str, subject: &str, state: SubjectState) {
        let labels = [("policy", policy.into()), ("subject", subject.into()), ("state", state.name().into())];
        let mut series = lock(&self.series);
        let counter = series.shift_remove(&labels).unwrap_or_else(|| self.family.get_or_create_owned(&labels));
        counter.inc();
        series.insert(labels, counter);
        if series.len() > MAX_SERIES
            && let Some((stillest, _)) = series.shift_remove_index(0)
        {
            self.family.remove(&stillest);
        }
    }
}
