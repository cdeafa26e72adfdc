//! The gate's run of `verify`, whose report the store keeps.

use super::Host;
use crate::store::{StoreError, fingerprint};
use rollgate::Limits;
use rollgate::json::AnyPlugin;
use rollgate_model::{CHECKER_VERSION, Kind, Options, Report};

/// What the model checker found in a plugin.
#[derive(Debug)]
pub struct ModelCheck {
    /// Of the search with the preset `gate`.
    pub report: Report,
    /// Whether the report is that of an earlier swap.
    pub cached: bool,
}

impl ModelCheck {
    /// None if the plugin's policy has no world. A dry run leaves the cache as it is.
    pub(super) fn run(host: &Host, plugin: &AnyPlugin, dry_run: bool) -> Result<Option<Self>, StoreError> {
        let Limits { fuel, memory_bytes, result_bytes, .. } = host.sandbox.limits();
        let version = fingerprint(plugin.digest(), plugin.tunables());
        let release = env!("CARGO_PKG_VERSION");
        let name = format!("{release} {CHECKER_VERSION} {version} {fuel} {memory_bytes} {result_bytes}");
        if let Some(report) = host.store.model_check(&name)? {
            return Ok(Some(Self { report, cached: true }));
        }
        let Some(report) = rollgate_model::verify(plugin, &Options::gate(), |_| {}) else { return Ok(None) };
        let check = Self { report, cached: false };
        // A search cut short, or a call that gave no decision, may be the fault of this machine.
        if !dry_run && check.found_only_stalls() {
            host.store.set_model_check(&name, &check.report)?;
        }
        Ok(Some(check))
    }

    /// Whether the search was complete, and found nothing that cannot be overridden.
    fn found_only_stalls(&self) -> bool {
        self.report.complete && self.report.findings.iter().all(|finding| finding.kind == Kind::Liveness)
    }

    /// Why the gate refuses the plugin, if it does.
    pub(super) fn refusal(&self, allow_stall: bool) -> Option<String> {
        let first = self.report.findings.first();
        if self.found_only_stalls() {
            let stall = first.filter(|_| !allow_stall)?;
            return Some(format!("verify: {stall}\nTo admit it all the same, use --allow-stall."));
        }
        Some(match first {
            Some(finding) if finding.kind != Kind::Liveness => format!("verify: {finding}"),
            _ => format!(
                "verify: the search was cut short because {}",
                self.report.cut_short.as_deref().unwrap_or_default()
            ),
        })
    }

    /// The properties that the plugin breaks.
    pub(super) fn broken_properties(&self) -> Vec<String> {
        self.report.findings.iter().map(|finding| finding.property.clone()).collect()
    }
}
