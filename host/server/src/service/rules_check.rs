//! Whether a plugin passes the team's rules. It is asked whenever either of the two changes without the other.

use super::Host;
use super::model_check::{ModelCheck, Verification};
use crate::store::StoredVersions;
use rollgate::Setup;
use rollgate::input::Document;
use rollgate::json::{AnyPlugin, AnyPolicy, Failure, Kind};
use rollgate::swap::{Gate, Refusal, Report};

/// A plugin under rules, and what to try it on.
pub struct RulesCheck<'a> {
    pub host: &'a Host,
    /// With the rules.
    pub plugin: &'a AnyPlugin,
    pub dry_run: bool,
}

pub enum Outcome {
    Passed(Report, Verification),
    /// Why not.
    Failed(String),
}

impl RulesCheck<'_> {
    /// Only what the rules forbid or fault on counts. A plugin that has other flaws must not keep rules out.
    pub fn run(&self, gate: Gate, setup: &Setup) -> Result<Outcome, Failure> {
        let report = match gate.setup(setup.clone()).examine_rules(self.plugin) {
            Ok(report) => report,
            Err(refusal) => return self.explain(&refusal, setup).map(Outcome::Failed),
        };
        let verification = Verification::run(self.host, self.plugin, setup, self.dry_run)?;
        Ok(match verification.model_check().and_then(ModelCheck::refusal_by_rules) {
            Some(refusal) => Outcome::Failed(refusal),
            None => Outcome::Passed(report, verification),
        })
    }

    /// The gate's refusal. If a rule was broken, a trace follows where the search finds a way to break one too.
    pub fn explain(&self, refusal: &Refusal, setup: &Setup) -> Result<String, Failure> {
        if !refusal.failure().is_some_and(|failure| failure.comes_from_rules() && failure.kind == Kind::Forbidden) {
            return Ok(refusal.to_string());
        }
        let verification = Verification::run(self.host, self.plugin, setup, self.dry_run)?;
        Ok(match verification.model_check().and_then(ModelCheck::finding_by_rules) {
            Some(finding) => format!("{refusal}\n{finding}"),
            None => refusal.to_string(),
        })
    }

    /// The check under a second setup, after one under `first`. A plugin cannot escape the rules by a setup of its
    /// own that lacks the labels or the instants that they are about.
    pub fn failure_under(&self, second: &Setup, first: &Setup) -> Result<Option<String>, Failure> {
        if second.is_empty() || second == first {
            return Ok(None);
        }
        Ok(match self.run(Gate::default(), second)? {
            Outcome::Passed(..) => None,
            Outcome::Failed(why) => Some(why),
        })
    }
}

/// Why the active plugin of a row that is about to be stored does not pass its active rules, if it does not.
pub fn failure_of(host: &Host, policy: AnyPolicy, stored: &StoredVersions) -> Result<Option<String>, Failure> {
    let (plugin, Some(rules)) = (stored.plugin.versions.active(), stored.rules.versions.active()) else {
        return Ok(None);
    };
    let check = RulesCheck { host, plugin: &host.plugin_under(policy, plugin, Some(rules))?, dry_run: false };
    let recorded = host.store.snapshots_for_gate(policy.name)?.snapshots;
    let gate = Gate::default().recorded(recorded.iter().map(|json| Document::json(&**json)));
    match (check.run(gate, &rules.setup)?, plugin) {
        (Outcome::Failed(why), _) => Ok(Some(why)),
        (Outcome::Passed(..), Some(plugin)) => check.failure_under(&plugin.setup, &rules.setup),
        (Outcome::Passed(..), None) => Ok(None),
    }
}
