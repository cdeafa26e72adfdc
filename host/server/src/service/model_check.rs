//! The gate's run of `verify`, whose report the store keeps.

use super::Host;
use crate::store::{StoreError, fingerprint};
use rollgate::json::AnyPlugin;
use rollgate::swap::Digest;
use rollgate::{Limits, Setup};
use rollgate_model::{Kind, NoWorld, Options, Report};

/// What the model checker found in a plugin.
#[derive(Debug)]
pub struct ModelCheck {
    /// Of the search with the preset `gate`.
    pub report: Report,
    /// Whether the report is that of an earlier swap.
    pub cached: bool,
}

/// Whether the model checker could judge a plugin.
#[derive(Debug)]
pub enum Verification {
    /// It searched the policy's world.
    Checked(Box<ModelCheck>),
    /// It checked nothing.
    NoWorld(NoWorld),
}

impl Verification {
    /// None if there is no world.
    pub fn model_check(&self) -> Option<&ModelCheck> {
        match self {
            Self::Checked(check) => Some(check),
            Self::NoWorld(_) => None,
        }
    }

    /// A dry run leaves the cache as it is.
    pub(super) fn run(host: &Host, plugin: &AnyPlugin, setup: &Setup, dry_run: bool) -> Result<Self, StoreError> {
        let checker = match host.worlds.version(plugin) {
            Ok(checker) => checker,
            Err(no_world) => return Ok(Self::NoWorld(no_world)),
        };
        let Limits { fuel, memory_bytes, result_bytes, .. } = host.sandbox.limits();
        let version = fingerprint(plugin.digest(), plugin.tunables());
        let setup_digest = Digest::of(serde_json::json!(setup).to_string().as_bytes());
        let rules = plugin.rules().map(|rules| fingerprint(rules.digest(), rules.tunables()).to_string());
        let rules = rules.unwrap_or_default();
        let name = format!("{checker} {version}{rules} {setup_digest} {fuel} {memory_bytes} {result_bytes}");
        if let Some(report) = host.store.model_check(&name)? {
            return Ok(Self::Checked(Box::new(ModelCheck { report, cached: true })));
        }
        let mut options = Options::gate();
        options.setup = setup.clone();
        let check = match host.worlds.verify(plugin, &options, |_| {}) {
            Ok(report) => ModelCheck { report, cached: false },
            Err(no_world) => return Ok(Self::NoWorld(no_world)),
        };
        // A search cut short, or a call that gave no decision, may be the fault of this machine.
        if !dry_run && check.found_only_stalls() {
            host.store.set_model_check(&name, &check.report)?;
        }
        Ok(Self::Checked(Box::new(check)))
    }
}

impl ModelCheck {
    /// Whether the search was complete, and found nothing that cannot be overridden.
    fn found_only_stalls(&self) -> bool {
        self.report.complete && self.report.findings.iter().all(|finding| finding.kind == Kind::Liveness)
    }

    /// Why the gate refuses the plugin, if it does.
    pub(super) fn refusal(&self, allow_stall: bool) -> Option<String> {
        let first = self.report.findings.first();
        if self.found_only_stalls() {
            let stall = first.filter(|_| !allow_stall)?;
            let advice = if self.report.setup.is_empty() {
                "If it waits for a label, a time or a custom value, give it a setup. "
            } else {
                ""
            };
            return Some(format!("verify: {stall}\n{advice}To admit it all the same, use --allow-stall."));
        }
        Some(match first {
            Some(finding) if finding.kind != Kind::Liveness => format!("verify: {finding}"),
            _ => self.why_cut_short(),
        })
    }

    /// Why the plugin cannot be said to pass its rules, if it cannot. Its other findings do not count.
    pub(super) fn refusal_by_rules(&self) -> Option<String> {
        self.finding_by_rules().or_else(|| (!self.report.complete).then(|| self.why_cut_short()))
    }

    /// A way to a decision that the rules forbid or fault on.
    pub(super) fn finding_by_rules(&self) -> Option<String> {
        let finding = self.report.findings.iter().find(|finding| finding.kind == Kind::Rules)?;
        Some(format!("verify: {finding}"))
    }

    fn why_cut_short(&self) -> String {
        format!("verify: the search was cut short because {}", self.report.cut_short.as_deref().unwrap_or_default())
    }

    /// The properties that the plugin breaks.
    pub(super) fn broken_properties(&self) -> Vec<String> {
        self.report.findings.iter().map(|finding| finding.property.clone()).collect()
    }
}
