//! What is declared, beside what runs.

use super::Place;
use crate::service::status::PolicyStatus;
use crate::store::{DeclaredEntry, Version, lock};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;
use rollgate::swap::Digest;
use schemars::JsonSchema;
use serde::Serialize;
use std::sync::Mutex;

/// An entry of a declaration, and what is in its place.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Declared {
    /// What is declared.
    #[serde(flatten)]
    pub entry: DeclaredEntry,
    /// The digest of what runs in that role. Null if nothing does.
    pub running: Option<String>,
    /// Whether what runs is anything but what is declared. `problem` then says why.
    pub lags: bool,
}

impl Declared {
    pub(crate) fn beside(entries: Vec<DeclaredEntry>, policies: &[PolicyStatus]) -> Vec<Self> {
        entries.into_iter().map(|entry| Self::new(entry, policies)).collect()
    }

    fn new(mut entry: DeclaredEntry, policies: &[PolicyStatus]) -> Self {
        let status = policies.iter().find(|status| status.policy == entry.policy);
        let (running, version) = status.and_then(|status| in_role(status, &entry.role)).unwrap_or_default();
        let tunables = version.map_or(&[][..], |version| &version.tunables);
        if running.as_deref() != entry.digest.as_ref().map(Digest::as_str) || tunables != entry.tunables {
            let load_error = status.and_then(|status| status.load_error.as_deref());
            let cause = load_error.unwrap_or("it was put in place, and has been rolled back or replaced");
            entry.problem.get_or_insert_with(|| cause.into());
        }
        Self { lags: entry.problem.is_some(), entry, running }
    }
}

/// The digest of what runs in a role, and how that was admitted.
fn in_role<'a>(status: &'a PolicyStatus, role: &str) -> Option<(Option<String>, Option<&'a Version>)> {
    if role == Place::Shadow.name() {
        status.versions.shadow.as_ref().map(|shadow| (Some(shadow.digest.to_string()), Some(shadow)))
    } else if role == Place::Rules.name() {
        status.rules.as_ref().map(|rules| (rules.active.clone(), rules.versions.version.as_ref()))
    } else {
        Some((status.active.clone(), status.versions.version.as_ref()))
    }
}

type Labels = [(&'static str, String); 5];

/// A series for each entry in the folder.
pub struct LagGauge {
    family: Family<Labels, Gauge>,
    shown: Mutex<Vec<Labels>>,
}

impl LagGauge {
    pub fn register(registry: &mut Registry) -> Self {
        let family = Family::default();
        registry.register("declaration_lag", "1 while what runs is not what a file declares", family.clone());
        Self { family, shown: Mutex::default() }
    }

    /// A series that stays is never absent meanwhile, since that would restart an alert's clock.
    pub fn set(&self, declared: &[Declared]) {
        let mut shown = lock(&self.shown);
        let before = std::mem::take(&mut *shown);
        for Declared { entry, running, lags } in declared {
            let labels = [
                ("file", entry.file.clone()),
                ("policy", entry.policy.clone()),
                ("role", entry.role.clone()),
                ("declared", entry.digest.as_ref().map(Digest::to_string).unwrap_or_default()),
                ("running", running.clone().unwrap_or_default()),
            ];
            self.family.get_or_create(&labels).set((*lags).into());
            shown.push(labels);
        }
        for gone in before.iter().filter(|labels| !shown.contains(labels)) {
            self.family.remove(gone);
        }
    }
}
