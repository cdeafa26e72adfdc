//! The gate, fed from the store.

use super::model_check::{ModelCheck, Verification};
use super::rules_check::{Outcome, RulesCheck};
use super::{Host, sentences};
use crate::store::{GateSnapshots, Pairing, Role, StoredVersions, Version, now, timestamp};
use rollgate::Setup;
use rollgate::cases::Case;
use rollgate::input::Document;
use rollgate::json::{AnyPlugin, AnyPolicy, AnyRules, Component, Failure, Kind};
use rollgate::swap::{Digest, Gate, Report, Versioned};

/// A plugin, rules, or the two together, asking to be admitted.
#[derive(Debug, Default)]
pub struct Candidate<'a> {
    /// None keeps the active plugin.
    pub plugin: Option<Offer<'a, AnyPlugin>>,
    /// None keeps the active rules.
    pub rules: Option<Offer<'a, AnyRules>>,
    /// The built-in plugin returns when the rules come, so it is the one that must pass them.
    pub drop_plugin: bool,
    /// The active rules go when the plugin comes, so it need not pass them.
    pub drop_rules: bool,
    /// The team's own cases.
    pub cases: &'a [Case],
    /// Admit a plugin although the model check finds that it can stall.
    pub allow_stall: bool,
    /// Write nothing, not even to the cache of model checks.
    pub dry_run: bool,
}

/// One component of a [`Candidate`].
#[derive(Debug)]
pub struct Offer<'a, T> {
    /// Loaded from `wasm` into the host's sandbox, with its tunables in the order of their names.
    pub loaded: T,
    /// Its bytes.
    pub wasm: &'a [u8],
    /// The name of its file, or its address in a registry.
    pub source: String,
    /// For the built-in snapshots and the model check. It is stored with the version, and no live call gets it.
    pub setup: Setup,
}

/// The gate's answer.
#[derive(Debug)]
pub enum Admission<'a> {
    /// The candidate may be swapped in.
    Passed(Box<Passed<'a>>),
    /// Why it may not.
    Refused(String),
}

/// A candidate that passed the gate. Only [`examine`] makes one, and only one can be swapped in.
#[derive(Debug)]
pub struct Passed<'a> {
    /// The plugin as it will be stored, if one was offered.
    pub plugin: Option<Version>,
    /// The rules as they will be stored, if any were offered.
    pub rules: Option<Version>,
    /// How it compares with the active plugin.
    pub report: Report,
    /// What the model checker made of it.
    pub verification: Verification,
    /// A sentence for each recorded snapshot that could not be read.
    pub warnings: Vec<String>,
    pub(super) policy: AnyPolicy,
    pub(super) wasm: Vec<&'a [u8]>,
    pub(super) drop_plugin: bool,
    pub(super) drop_rules: bool,
    /// The plugin and the rules that the gate tried together.
    pub(super) pairing: Pairing,
}

impl<'a> Candidate<'a> {
    /// A lone component, with no cases and no override.
    pub fn of(offer: Offer<'a, Component>) -> Self {
        let Offer { loaded, wasm, source, setup } = offer;
        match loaded {
            Component::Plugin(loaded) => {
                Self { plugin: Some(Offer { loaded, wasm, source, setup }), ..Self::default() }
            }
            Component::Rules(loaded) => Self { rules: Some(Offer { loaded, wasm, source, setup }), ..Self::default() },
        }
    }
}

impl<T: Versioned> Offer<'_, T> {
    fn version(&self, interface: &str) -> Version {
        Version {
            digest: Digest::of(self.wasm),
            tunables: self.loaded.tunables().into(),
            interface: Some(interface.into()),
            source: self.source.clone(),
            admitted_at: timestamp(now()),
            allowed_stalls: Vec::new(),
            setup: self.setup.clone(),
        }
    }
}

/// Runs the gate. It changes no policy's versions.
///
/// # Errors
/// If the gate could not be asked: the candidate is empty, the store failed, or what must stay active does not load.
pub fn examine<'a>(host: &Host, candidate: Candidate<'a>) -> Result<Admission<'a>, Failure> {
    let policy = match (&candidate.plugin, &candidate.rules) {
        (Some(plugin), _) => plugin.loaded.policy(),
        (None, Some(rules)) => rules.loaded.policy(),
        (None, None) => return Err(Failure::new(Kind::Malformed, "neither a plugin nor rules were offered").at("")),
    };
    let stored = host.store.versions(policy.name)?;
    let mut new_plugin = candidate.plugin.as_ref().map(|offer| offer.version(offer.loaded.contract().interface));
    let mut new_rules = candidate.rules.as_ref().map(|offer| offer.version(offer.loaded.interface()));
    let plugin_version = new_plugin.as_ref().or(stored.plugin.versions.active().filter(|_| !candidate.drop_plugin));
    let plugin_setup = plugin_version.map(|version| version.setup.clone()).unwrap_or_default();
    // Later plugins are then tried on the labels and the instants that these rules were.
    if let Some(rules) = new_rules.as_mut().filter(|rules| rules.setup.is_empty()) {
        let same_rules = stored.rules.versions.active().filter(|active| active.is_same_version(rules));
        let own_setup = same_rules.map(|active| &active.setup).filter(|setup| !setup.is_empty());
        rules.setup = own_setup.unwrap_or(&plugin_setup).clone();
    }
    let rules_version = new_rules.as_ref().or(stored.rules.versions.active().filter(|_| !candidate.drop_rules));
    let rules_setup = rules_version.map(|version| version.setup.clone()).unwrap_or_default();
    let pairing = Pairing::of(plugin_version, rules_version);

    let plugin = match &candidate.plugin {
        Some(offer) => offer.loaded.owning_tunables(),
        None => host.plugin(policy, plugin_version)?,
    };
    let rules = match &candidate.rules {
        Some(offer) => Some(offer.loaded.clone()),
        None => rules_version.map(|version| host.rules(policy, version)).transpose()?,
    };
    let plugin = match plugin.with_rules(rules.as_ref()) {
        Ok(plugin) => plugin,
        Err(fault) => return Ok(Admission::Refused(fault.to_string())),
    };

    let GateSnapshots { snapshots: recorded, warnings } = host.store.snapshots_for_gate(policy.name)?;
    warnings.iter().for_each(|warning| tracing::warn!(policy = policy.name, "{warning}"));
    let recorded = recorded.iter().map(|json| Document::json(&**json));
    let gate = Gate::default().cases(candidate.cases.to_vec()).recorded(recorded);
    let check = RulesCheck { host, plugin: &plugin, dry_run: candidate.dry_run };
    let (outcome, first_setup, second_setup) = if new_plugin.is_some() {
        (examine_plugin(&check, gate, &plugin_setup, &stored, candidate.allow_stall)?, &plugin_setup, &rules_setup)
    } else {
        (check.run(gate, &rules_setup)?, &rules_setup, &plugin_setup)
    };
    let refuse = |why: String| {
        let active = sentences::name(Role::Plugin, stored.plugin.versions.active());
        let plugin_changes = candidate.plugin.is_some() || candidate.drop_plugin;
        Ok(Admission::Refused(if plugin_changes { why } else { sentences::rules_refused(&active, &why) }))
    };
    let (report, verification) = match outcome {
        Outcome::Passed(report, verification) => (report, verification),
        Outcome::Failed(why) => return refuse(why),
    };
    if let Some(why) = check.failure_under(second_setup, first_setup)? {
        return refuse(why);
    }

    if let Some(version) = &mut new_plugin {
        version.allowed_stalls = verification.model_check().map(ModelCheck::broken_properties).unwrap_or_default();
    }
    let wasm = [candidate.plugin.map(|offer| offer.wasm), candidate.rules.map(|offer| offer.wasm)];
    Ok(Admission::Passed(Box::new(Passed {
        drop_plugin: candidate.drop_plugin && new_plugin.is_none(),
        drop_rules: candidate.drop_rules && new_rules.is_none(),
        plugin: new_plugin,
        rules: new_rules,
        report,
        verification,
        warnings,
        policy,
        wasm: wasm.into_iter().flatten().collect(),
        pairing,
    })))
}

/// The whole gate, for a new plugin under whatever rules it will have.
fn examine_plugin(
    check: &RulesCheck,
    gate: Gate,
    setup: &Setup,
    stored: &StoredVersions,
    allow_stall: bool,
) -> Result<Outcome, Failure> {
    let RulesCheck { host, plugin, dry_run } = *check;
    let policy = plugin.policy();
    // An active plugin that will not load must not stand in the way of its own replacement.
    let active = host.active(policy, stored).or_else(|_| host.plugin(policy, None))?;
    let report = match gate.setup(setup.clone()).examine(plugin, &active) {
        Ok(report) => report,
        Err(refusal) => return check.explain(&refusal, setup).map(Outcome::Failed),
    };
    let verification = Verification::run(host, plugin, setup, dry_run)?;
    Ok(match verification.model_check().and_then(|found| found.refusal(allow_stall)) {
        Some(refusal) => Outcome::Failed(refusal),
        None => Outcome::Passed(report, verification),
    })
}
