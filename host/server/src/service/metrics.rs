//! Prometheus metrics. The only label that a plugin chooses is the reason, and those are bounded.

use super::named_calls::NamedCalls;
use crate::store::lock;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};
use rollgate::json::{Answer, Catalog, Failure, Kind};
use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::Ordering;
use std::time::Duration;

/// For each policy. Further reasons are counted as `other`.
const MAX_REASONS: usize = 48;

type Policy = &'static str;
type Labels = [(&'static str, &'static str); 2];
type OwnedLabels = [(&'static str, String); 2];
type ByPolicy = Family<[(&'static str, Policy); 1], Counter>;

pub struct Metrics {
    registry: Registry,
    decisions: Family<OwnedLabels, Counter>,
    reasons: Mutex<HashMap<Policy, HashMap<String, Counter>>>,
    errors: Family<OwnedLabels, Counter>,
    faults: Family<Labels, Counter>,
    refusals: Family<OwnedLabels, Counter>,
    latency: Family<Labels, Histogram, fn() -> Histogram>,
    active: Family<OwnedLabels, Gauge>,
    signals: HashMap<(Policy, &'static str), Counter>,
    shadow_disagreements: ByPolicy,
    shadow_skipped: ByPolicy,
    auto_rollbacks: ByPolicy,
    log_dropped: Counter,
    pub named_calls: NamedCalls,
    pub journal_dropped: Counter,
    pub refused_files: Gauge,
    pub store_up: Gauge,
    pub stale_plugins: Gauge,
    pub missing_plugins: Gauge,
    pub inactive_files: Gauge,
}

fn register<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
    let metric = M::default();
    registry.register(name, help, metric.clone());
    metric
}

fn labels(policy: Policy, name: &'static str, value: &str) -> OwnedLabels {
    [("policy", policy.into()), (name, value.into())]
}

impl Metrics {
    pub fn new(catalog: &Catalog) -> Self {
        let mut registry = Registry::with_prefix("rollgate");
        let r = &mut registry;
        let buckets: fn() -> Histogram = || Histogram::new(exponential_buckets(25e-6, 4.0, 10));
        let latency = Family::new_with_constructor(buckets);
        r.register("call_duration_seconds", "From a body's arrival to its answer", latency.clone());
        let signals = catalog
            .policies()
            .iter()
            .flat_map(|policy| policy.signals().into_iter().map(|signal| (policy.name, signal)));
        let metrics = Self {
            signals: signals.map(|(policy, (name, help))| ((policy, name), register(r, name, help))).collect(),
            decisions: register(r, "decisions", "Guarded decisions, by reason"),
            errors: register(r, "errors", "Calls answered with an error, by kind"),
            faults: register(r, "faults", "Calls that the active plugin failed, by cause"),
            refusals: register(r, "guard_refusals", "Decisions that the guard refused, by rule"),
            active: register(r, "active_plugin", "1 for the plugin that decides"),
            shadow_disagreements: register(
                r,
                "shadow_disagreements",
                "Snapshots that the shadow decided otherwise or failed on",
            ),
            shadow_skipped: register(r, "shadow_skipped", "Snapshots that the shadow was too busy to see"),
            auto_rollbacks: register(r, "auto_rollbacks", "Automatic rollbacks made by this server"),
            log_dropped: register(r, "log_dropped", "Log lines that were dropped because standard error was not read"),
            journal_dropped: register(r, "journal_dropped", "Calls that could not be recorded"),
            refused_files: register(r, "refused_files", "Files of the plugin folder that the gate refused"),
            store_up: register(r, "store_up", "Whether the store answered the latest poll"),
            stale_plugins: register(
                r,
                "stale_plugins",
                "Policies whose active plugin in the store would not load here",
            ),
            missing_plugins: register(r, "missing_plugins", "Policies with no plugin that can decide here"),
            inactive_files: register(r, "inactive_files", "Files of the plugin folder that hold no active version"),
            named_calls: NamedCalls::register(r),
            reasons: Mutex::default(),
            latency,
            registry,
        };
        // An alert on an increase needs the zero before it.
        for policy in catalog.policies() {
            for family in [&metrics.shadow_disagreements, &metrics.shadow_skipped, &metrics.auto_rollbacks] {
                family.get_or_create(&[("policy", policy.name)]).inc_by(0);
            }
            for kind in [Kind::Fault, Kind::Forbidden, Kind::Unavailable] {
                metrics.errors.get_or_create(&labels(policy.name, "kind", &kind.to_string())).inc_by(0);
            }
        }
        for kind in [Kind::Unauthorized, Kind::Unavailable] {
            metrics.errors.get_or_create(&labels("", "kind", &kind.to_string())).inc_by(0);
        }
        metrics
    }

    pub fn text(&self, dropped_log_lines: u64) -> String {
        self.log_dropped.inner().fetch_max(dropped_log_lines, Ordering::Relaxed);
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry).expect("writing to memory cannot fail");
        text
    }

    pub fn decided(&self, policy: Policy, answer: &Answer) {
        for counter in answer.signals.iter().filter_map(|signal| self.signals.get(&(policy, *signal))) {
            counter.inc();
        }
        let mut reasons = lock(&self.reasons);
        let known = reasons.entry(policy).or_default();
        if let Some(counter) = known.get(&answer.reason) {
            counter.inc();
            return;
        }
        let reason = if known.len() < MAX_REASONS { &answer.reason } else { "other" };
        let counter = self.decisions.get_or_create_owned(&labels(policy, "reason", reason));
        known.entry(reason.into()).or_insert(counter).inc();
    }

    pub fn failed(&self, policy: Policy, failure: &Failure) {
        if let Some(cause) = failure.cause() {
            self.faults.get_or_create(&[("policy", policy), ("cause", cause.name())]).inc();
        }
        for rule in &failure.rules {
            self.refusals.get_or_create(&labels(policy, "rule", rule)).inc();
        }
    }

    pub fn answered(&self, policy: Policy, route: &'static str, took: Duration) {
        self.latency.get_or_create(&[("policy", policy), ("route", route)]).observe(took.as_secs_f64());
    }

    /// Counts an error that a caller got. The policy is empty if the request named none.
    pub fn refused(&self, policy: Policy, kind: Kind) {
        self.errors.get_or_create(&labels(policy, "kind", &kind.to_string())).inc();
    }

    pub fn activated(&self, policy: Policy, before: Option<&str>, digest: Option<&str>) {
        if let Some(before) = before {
            self.active.remove(&labels(policy, "digest", before));
        }
        if let Some(digest) = digest {
            self.active.get_or_create(&labels(policy, "digest", digest)).set(1);
        }
        // A plugin that used up the reasons does not take them from its successor.
        if let Some(known) = lock(&self.reasons).get_mut(policy).filter(|known| known.len() >= MAX_REASONS) {
            for (reason, _) in known.drain() {
                self.decisions.remove(&labels(policy, "reason", &reason));
            }
        }
    }

    pub fn shadow_disagreed(&self, policy: Policy) {
        self.shadow_disagreements.get_or_create(&[("policy", policy)]).inc();
    }

    pub fn shadow_skipped(&self, policy: Policy) {
        self.shadow_skipped.get_or_create(&[("policy", policy)]).inc();
    }

    pub fn rolled_back(&self, policy: Policy) {
        self.auto_rollbacks.get_or_create(&[("policy", policy)]).inc();
    }
}
