//! Prometheus metrics. Every label whose values a plugin, a team's rules or a caller can choose is bounded.

use super::declaration::LagGauge;
use super::named_calls::NamedCalls;
use super::subject_gauges::SubjectGauges;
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

/// Of reasons, and of rule ids, for each policy. Any further one is counted as `other`.
const MAX_CODES: usize = 48;

type PolicyName = &'static str;
/// The label `policy` alone.
type PolicyLabel = [(&'static str, PolicyName); 1];
/// The label `policy`, and one whose values are fixed.
type FixedLabels = [(&'static str, &'static str); 2];
/// The label `policy`, and one whose values come at run time.
type Labels = [(&'static str, String); 2];

pub struct Metrics {
    registry: Registry,

    // Calls.
    decisions: CountersByCode,
    guard_refusals: CountersByCode,
    errors: Family<Labels, Counter>,
    faults: Family<FixedLabels, Counter>,
    call_duration: Family<FixedLabels, Histogram, fn() -> Histogram>,
    /// By policy, and by the signal's name.
    signals: HashMap<(PolicyName, &'static str), Counter>,
    pub named_calls: NamedCalls,
    pub subjects: SubjectGauges,

    // Plugins.
    active_plugin: Family<Labels, Gauge>,
    shadow_disagreements: Family<PolicyLabel, Counter>,
    shadow_skipped: Family<PolicyLabel, Counter>,
    auto_rollbacks: Family<PolicyLabel, Counter>,
    pub stale_plugins: Gauge,
    pub missing_plugins: Gauge,
    pub declaration_lag: LagGauge,
    pub refused_files: Gauge,
    pub inactive_files: Gauge,

    // The server itself.
    pub store_up: Gauge,
    pub journal_dropped: Counter,
    log_dropped: Counter,
}

fn register<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
    let metric = M::default();
    registry.register(name, help, metric.clone());
    metric
}

fn labels(policy: PolicyName, label: &'static str, value: &str) -> Labels {
    [("policy", policy.into()), (label, value.into())]
}

impl Metrics {
    pub fn new(catalog: &Catalog) -> Self {
        let mut owned_registry = Registry::with_prefix("rollgate");
        let registry = &mut owned_registry;

        let from_25_microseconds: fn() -> Histogram = || Histogram::new(exponential_buckets(25e-6, 4.0, 10));
        let call_duration = Family::new_with_constructor(from_25_microseconds);
        registry.register("call_duration_seconds", "From a body's arrival to its answer", call_duration.clone());

        let mut signals = HashMap::new();
        for policy in catalog.policies() {
            for (name, help) in policy.signals() {
                signals.insert((policy.name, name), register(registry, name, help));
            }
        }
        let decisions = register(registry, "decisions", "Guarded decisions, by reason");
        let guard_refusals = register(registry, "guard_refusals", "Decisions that were refused, by the rule broken");

        let metrics = Self {
            decisions: CountersByCode::new(decisions, "reason"),
            guard_refusals: CountersByCode::new(guard_refusals, "rule"),
            errors: register(registry, "errors", "Calls answered with an error, by kind"),
            faults: register(registry, "faults", "Calls that the active plugin failed, by cause"),
            call_duration,
            signals,
            named_calls: NamedCalls::register(registry),
            subjects: SubjectGauges::register(registry),

            active_plugin: register(registry, "active_plugin", "1 for the plugin that decides"),
            shadow_disagreements: register(registry, "shadow_disagreements", "Snapshots that the shadow differed on"),
            shadow_skipped: register(registry, "shadow_skipped", "Snapshots that the shadow was too busy to see"),
            auto_rollbacks: register(registry, "auto_rollbacks", "Automatic rollbacks made by this server"),
            stale_plugins: register(registry, "stale_plugins", "Policies whose active plugin does not load here"),
            missing_plugins: register(registry, "missing_plugins", "Policies with no plugin that can decide here"),
            declaration_lag: LagGauge::register(registry),
            refused_files: register(registry, "refused_files", "Files of the plugin folder that the gate refused"),
            inactive_files: register(registry, "inactive_files", "Files of the plugin folder that are not active"),

            store_up: register(registry, "store_up", "Whether the store answered the latest poll"),
            journal_dropped: register(registry, "journal_dropped", "Calls that could not be recorded"),
            log_dropped: register(registry, "log_dropped", "Log lines dropped because standard error was not read"),

            registry: owned_registry,
        };
        metrics.start_at_zero(catalog);
        metrics
    }

    /// An alert on an increase needs the zero before it.
    fn start_at_zero(&self, catalog: &Catalog) {
        for policy in catalog.policies() {
            for family in [&self.shadow_disagreements, &self.shadow_skipped, &self.auto_rollbacks] {
                family.get_or_create(&[("policy", policy.name)]).inc_by(0);
            }
            for kind in [Kind::Fault, Kind::Forbidden, Kind::Unavailable] {
                self.errors_of(policy.name, kind).inc_by(0);
            }
        }
        for kind in [Kind::Unauthorized, Kind::Unavailable] {
            self.errors_of("", kind).inc_by(0);
        }
    }

    fn errors_of(&self, policy: PolicyName, kind: Kind) -> Counter {
        self.errors.get_or_create_owned(&labels(policy, "kind", &kind.to_string()))
    }

    /// All the metrics, as OpenMetrics text.
    pub fn text(&self, dropped_log_lines: u64) -> String {
        self.log_dropped.inner().fetch_max(dropped_log_lines, Ordering::Relaxed);
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry).expect("writing to memory cannot fail");
        text
    }

    /// Counts a decision, and the signals that it raises.
    pub fn decided(&self, policy: PolicyName, answer: &Answer) {
        self.decisions.count(policy, &answer.reason);
        for signal in &answer.signals {
            if let Some(counter) = self.signals.get(&(policy, *signal)) {
                counter.inc();
            }
        }
    }

    /// Counts a fault by its cause, or a refused decision by each rule that it broke.
    pub fn failed(&self, policy: PolicyName, failure: &Failure) {
        if let Some(cause) = failure.cause() {
            self.faults.get_or_create(&[("policy", policy), ("cause", cause.name())]).inc();
        }
        for rule in &failure.rules {
            self.guard_refusals.count(policy, rule);
        }
    }

    /// Notes how long a call took.
    pub fn answered(&self, policy: PolicyName, route: &'static str, took: Duration) {
        self.call_duration.get_or_create(&[("policy", policy), ("route", route)]).observe(took.as_secs_f64());
    }

    /// Counts an error that a caller got. The policy is empty if the request named none.
    pub fn refused(&self, policy: PolicyName, kind: Kind) {
        self.errors_of(policy, kind).inc();
    }

    /// Notes that the plugin `digest` decides in place of `before`.
    pub fn activated(&self, policy: PolicyName, before: Option<&str>, digest: Option<&str>) {
        if let Some(before) = before {
            self.active_plugin.remove(&labels(policy, "digest", before));
        }
        if let Some(digest) = digest {
            self.active_plugin.get_or_create(&labels(policy, "digest", digest)).set(1);
        }
        self.decisions.clear_if_full(policy);
        self.guard_refusals.clear_if_full(policy);
    }

    pub fn shadow_disagreed(&self, policy: PolicyName) {
        self.shadow_disagreements.get_or_create(&[("policy", policy)]).inc();
    }

    pub fn shadow_skipped(&self, policy: PolicyName) {
        self.shadow_skipped.get_or_create(&[("policy", policy)]).inc();
    }

    pub fn rolled_back(&self, policy: PolicyName) {
        self.auto_rollbacks.get_or_create(&[("policy", policy)]).inc();
    }
}

/// Counters by policy and by a code that a component chooses: a reason, or a rule's id.
struct CountersByCode {
    family: Family<Labels, Counter>,
    /// The name of the code's label.
    label: &'static str,
    /// By policy, and by code.
    known: Mutex<HashMap<PolicyName, HashMap<String, Counter>>>,
}

impl CountersByCode {
    fn new(family: Family<Labels, Counter>, label: &'static str) -> Self {
        Self { family, label, known: Mutex::default() }
    }

    fn count(&self, policy: PolicyName, code: &str) {
        let mut known = lock(&self.known);
        let counters = known.entry(policy).or_default();
        if let Some(counter) = counters.get(code) {
            counter.inc();
            return;
        }
        let code = if counters.len() < MAX_CODES { code } else { "other" };
        let counter = self.family.get_or_create_owned(&labels(policy, self.label, code));
        counter.inc();
        counters.insert(code.into(), counter);
    }

    /// So that a component that has used up the codes does not take them from its successor.
    fn clear_if_full(&self, policy: PolicyName) {
        let mut known = lock(&self.known);
        let Some(counters) = known.get_mut(policy).filter(|counters| counters.len() >= MAX_CODES) else { return };
        for (code, _) in counters.drain() {
            self.family.remove(&labels(policy, self.label, &code));
        }
    }
}
