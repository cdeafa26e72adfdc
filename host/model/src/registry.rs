//! The worlds that a host knows, behind plugins whose policy is not known until run time.

use crate::decider::Decider;
use crate::options::{Options, Progress};
use crate::rebaseline::Rollout;
use crate::report::Report;
use crate::revert_gate::SchemaChange;
use crate::scenario::{File, Scenario, ScenarioError, Unread};
use crate::search::{Checks, search};
use crate::supersession::Pool;
use crate::text::same_words;
use crate::timeline::Timeline;
use crate::world::World;
use crate::{CHECKER_VERSION, script, simulate};
use rollgate::Policy;
use rollgate::input::Document;
use rollgate::json::AnyPlugin;
use serde::Serialize;
use std::fmt;

/// The worlds that a host knows, as [`Catalog`](rollgate::json::Catalog) is its policies.
/// The default has those of the three built-in policies.
#[derive(Clone)]
pub struct Worlds(Vec<Entry>);

/// Why a plugin cannot be checked. It is neither a pass nor a finding.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[serde(tag = "cause", rename_all = "snake_case")]
#[non_exhaustive]
pub enum NoWorld {
    /// No world is registered under the policy's name.
    #[error("{policy} has no world")]
    #[non_exhaustive]
    Missing {
        /// The policy's name.
        policy: &'static str,
    },
    /// The world of that name is for another Rust type, as when a team's policy replaces a built-in one.
    #[error("{policy} has no world: it replaces the policy of that name, whose world does not fit it")]
    #[non_exhaustive]
    Replaced {
        /// The policy's name.
        policy: &'static str,
    },
}

/// The functions of one [`World`], without its type. Those that take a plugin give None for one of another policy.
#[derive(Clone, Copy)]
struct Entry {
    policy: &'static str,
    type_name: &'static str,
    version: u32,
    fits: fn(&AnyPlugin) -> bool,
    verify: VerifyFn,
    parse: fn(&Document) -> Result<Scenario, ScenarioError>,
    simulate: SimulateFn,
}

type VerifyFn = fn(&AnyPlugin, &Options, &mut dyn FnMut(Progress)) -> Option<Report>;
type SimulateFn = fn(&AnyPlugin, &Scenario, bool) -> Option<Result<Timeline, ScenarioError>>;

impl Default for Worlds {
    fn default() -> Self {
        Self(Vec::new()).with::<Pool>().with::<Rollout>().with::<SchemaChange>()
    }
}

impl Worlds {
    /// Adds a world, in place of any for a policy of the same name.
    #[must_use]
    pub fn with<W: World>(mut self) -> Self {
        self.0.retain(|entry| entry.policy != W::Policy::NAME);
        self.0.push(Entry {
            policy: W::Policy::NAME,
            type_name: std::any::type_name::<W>(),
            version: W::VERSION,
            fits: |plugin| plugin.downcast::<W::Policy>().is_some(),
            verify: verify_in::<W>,
            parse: script::parse::<W>,
            simulate: |plugin, scenario, guard| Some(simulate::play::<W>(plugin.downcast()?, scenario, guard)),
        });
        self
    }

    /// Tries the plugin on every order of events within the preset's bounds.
    ///
    /// # Errors
    ///
    /// If its policy has no world. Whatever is wrong with the plugin itself is in the report.
    pub fn verify(
        &self,
        plugin: &AnyPlugin,
        options: &Options,
        mut progress: impl FnMut(Progress),
    ) -> Result<Report, NoWorld> {
        let entry = self.find(plugin)?;
        (entry.verify)(plugin, options, &mut progress).ok_or(NoWorld::Replaced { policy: entry.policy })
    }

    /// Names the checker and the world that would judge the plugin. A report stays true while this, the plugin's
    /// digest and tunables, those of its rules, and the setup stay the same, so together they are the key of a
    /// cached one.
    ///
    /// # Errors
    ///
    /// If its policy has no world.
    pub fn version(&self, plugin: &AnyPlugin) -> Result<String, NoWorld> {
        let Entry { type_name, version, .. } = self.find(plugin)?;
        Ok(format!("{} {CHECKER_VERSION} {type_name} {version}", env!("CARGO_PKG_VERSION")))
    }

    /// Reads a scenario for any of these worlds.
    ///
    /// # Errors
    ///
    /// If it is malformed, its policy has no world, or the world does not know its start or one of its steps.
    pub fn parse_scenario(&self, document: &Document) -> Result<Scenario, ScenarioError> {
        let policy = File::<Unread>::parse(document)?.policy;
        match self.0.iter().find(|entry| same_words(entry.policy, &policy)) {
            Some(entry) => (entry.parse)(document),
            None => {
                let names = self.policies().join(", ");
                Err(ScenarioError::new("policy", format!("it has no world; expected one of {names}")))
            }
        }
    }

    /// Plays the scenario's steps, skipping any that is not possible with this plugin. Unless harm was done, it
    /// then goes on with no further fault, to see whether the work settles.
    ///
    /// A scenario with a setup is played under each variation until one does not pass. The timeline is of that one,
    /// or else of the first.
    ///
    /// # Errors
    ///
    /// If the scenario is for another policy, the policy has no world, or the world cannot play the scenario.
    pub fn simulate(&self, plugin: &AnyPlugin, scenario: &Scenario, guard: bool) -> Result<Timeline, ScenarioError> {
        let policy = plugin.policy().name;
        if scenario.policy != policy {
            let problem = format!("the scenario is for {}, and the plugin for {policy}", scenario.policy);
            return Err(ScenarioError::new("policy", problem));
        }
        let played = self
            .find(plugin)
            .and_then(|entry| (entry.simulate)(plugin, scenario, guard).ok_or(NoWorld::Replaced { policy }));
        played.map_err(|no_world| ScenarioError::new("policy", no_world))?
    }

    fn find(&self, plugin: &AnyPlugin) -> Result<&Entry, NoWorld> {
        let policy = plugin.policy().name;
        match self.0.iter().find(|entry| entry.policy == policy) {
            Some(entry) if (entry.fits)(plugin) => Ok(entry),
            Some(_) => Err(NoWorld::Replaced { policy }),
            None => Err(NoWorld::Missing { policy }),
        }
    }

    fn policies(&self) -> Vec<&'static str> {
        self.0.iter().map(|entry| entry.policy).collect()
    }
}

impl fmt::Debug for Worlds {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("Worlds").field(&self.policies()).finish()
    }
}

fn verify_in<W: World>(plugin: &AnyPlugin, options: &Options, progress: &mut dyn FnMut(Progress)) -> Option<Report> {
    let decider = Decider::plugin(plugin.downcast()?, options.guard);
    let variations = options.setup.variations_for(plugin);
    let report = search(W::configurations(options.preset), decider, variations, Checks::All, options, progress);
    Some(Report { plugin: plugin.digest().into(), tunables: plugin.tunables().to_vec(), ..report })
}
