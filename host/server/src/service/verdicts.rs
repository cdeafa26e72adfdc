//! The swap gate's run of `verify`, remembered in the store.

use crate::files;
use crate::store::{Store, StoreError};
use rollgate::json::AnyPlugin;
use rollgate_model::{CHECKER_VERSION, Kind, Options, Report};

pub struct Verdict {
    pub report: Report,
    pub cached: bool,
}

/// None if the plugin's policy has no world.
pub fn find(store: &Store, plugin: &AnyPlugin, remember: bool) -> Result<Option<Verdict>, StoreError> {
    let identity = files::identity(plugin.digest(), plugin.tunables());
    let name = format!("{} {CHECKER_VERSION} {identity}", env!("CARGO_PKG_VERSION"));
    if let Some(report) = store.verdict(&name)? {
        return Ok(Some(Verdict { report, cached: true }));
    }
    let Some(report) = rollgate_model::verify(plugin, &Options::gate(), |_| {}) else { return Ok(None) };
    // A search cut short, or a call that gave no decision, may be the fault of this machine or its limits.
    if remember && only_stalls(&report) {
        store.set_verdict(&name, &report)?;
    }
    Ok(Some(Verdict { report, cached: false }))
}

/// Whether the search was complete, and found nothing that cannot be overridden.
fn only_stalls(report: &Report) -> bool {
    report.complete && report.findings.iter().all(|finding| finding.kind == Kind::Liveness)
}

impl Verdict {
    /// The liveness properties that were overridden, or the refusal.
    pub fn judge(&self, allow_stall: bool) -> Result<Vec<String>, String> {
        let Report { findings, cut_short, .. } = &self.report;
        let overridable = only_stalls(&self.report);
        if overridable && (allow_stall || findings.is_empty()) {
            return Ok(findings.iter().map(|finding| finding.property.clone()).collect());
        }
        Err(match findings.first() {
            Some(finding) if overridable => format!("verify: {finding}\nTo admit it all the same, use --allow-stall."),
            Some(finding) if finding.kind != Kind::Liveness => format!("verify: {finding}"),
            _ => format!("verify: the search was cut short because {}", cut_short.as_deref().unwrap_or_default()),
        })
    }
}
