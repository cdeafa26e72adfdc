//! The gate, fed from the store.

use super::Host;
use super::model_check::{ModelCheck, Verification};
use crate::store::{GateSnapshots, Version, now, timestamp};
use rollgate::Setup;
use rollgate::cases::Case;
use rollgate::input::Document;
use rollgate::json::{AnyPlugin, Failure};
use rollgate::swap::{Digest, Gate, Report};

/// A plugin that asks to be admitted.
#[derive(Debug)]
pub struct Candidate<'a> {
    /// Loaded from `wasm` into the host's sandbox, with its tunables in the order of their names.
    pub plugin: AnyPlugin,
    /// Its bytes.
    pub wasm: &'a [u8],
    /// The name of its file.
    pub source: String,
    /// The team's own cases.
    pub cases: &'a [Case],
    /// For the built-in snapshots and the model check. It is stored with the version, and no live call gets it.
    pub setup: Setup,
    /// Admit it although the model check finds that it can stall.
    pub allow_stall: bool,
    /// Write nothing, not even to the cache of model checks.
    pub dry_run: bool,
}

/// The gate's answer.
#[derive(Debug)]
pub enum Admission<'a> {
    /// The candidate may be swapped in.
    Passed(Box<Passed<'a>>),
    /// Why it may not.
    Refused(String),
}

/// A plugin that passed the gate. Only [`examine`] makes one, and only one can be swapped in.
#[derive(Debug)]
pub struct Passed<'a> {
    /// As it will be stored.
    pub version: Version,
    /// How it compares with the active plugin.
    pub report: Report,
    /// What the model checker made of it.
    pub verification: Verification,
    /// A sentence for each recorded snapshot that could not be read.
    pub warnings: Vec<String>,
    pub(super) plugin: AnyPlugin,
    pub(super) wasm: &'a [u8],
}

/// Runs the gate. It changes no policy's versions.
///
/// # Errors
/// If the gate could not be asked, because the store failed or not even the built-in plugin loads.
pub fn examine<'a>(host: &Host, candidate: Candidate<'a>) -> Result<Admission<'a>, Failure> {
    let Candidate { plugin, wasm, source, cases, setup, allow_stall, dry_run } = candidate;
    let (policy, plugin) = (plugin.policy(), plugin.owning_tunables());
    let stored = host.store.versions(policy.name)?;
    // An active plugin that will not load must not stand in the way of its own replacement.
    let active = host.plugin(policy, stored.versions.active()).or_else(|_| host.plugin(policy, None))?;
    let GateSnapshots { snapshots: recorded, warnings } = host.store.snapshots_for_gate(policy.name)?;
    warnings.iter().for_each(|warning| tracing::warn!(policy = policy.name, "{warning}"));
    let gate = Gate::default().cases(cases.to_vec()).recorded(recorded.iter().map(|json| Document::json(&**json)));
    let report = match gate.setup(setup.clone()).examine(&plugin, &active) {
        Ok(report) => report,
        Err(refusal) => return Ok(Admission::Refused(refusal.to_string())),
    };
    let verification = Verification::run(host, &plugin, &setup, dry_run)?;
    if let Some(refusal) = verification.model_check().and_then(|check| check.refusal(allow_stall)) {
        return Ok(Admission::Refused(refusal));
    }
    let version = Version {
        digest: Digest::of(wasm),
        tunables: plugin.tunables().into(),
        interface: Some(plugin.contract().interface.into()),
        source,
        admitted_at: timestamp(now()),
        allowed_stalls: verification.model_check().map(ModelCheck::broken_properties).unwrap_or_default(),
        setup,
    };
    Ok(Admission::Passed(Box::new(Passed { version, report, verification, warnings, plugin, wasm })))
}
