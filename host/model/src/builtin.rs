//! Shorthands for a host that has only the built-in policies.

use crate::decider::{Choices, Decider};
use crate::options::{Options, Progress};
use crate::rebaseline::Rollout;
use crate::registry::Worlds;
use crate::report::Report;
use crate::revert_gate::SchemaChange;
use crate::scenario::{Scenario, ScenarioError};
use crate::search::{Checks, search};
use crate::supersession::Pool;
use crate::timeline::Timeline;
use crate::world::World;
use rollgate::input::Document;
use rollgate::json::AnyPlugin;
use rollgate::{Policy, Setup};
use std::any::Any;

/// [`Worlds::verify`] in the built-in worlds. None if the plugin's policy has no world.
pub fn verify(plugin: &AnyPlugin, options: &Options, progress: impl FnMut(Progress)) -> Option<Report> {
    Worlds::default().verify(plugin, options, progress).ok()
}

/// The check for [`rollgate::swap::Gate::check`]: [`verify`] with [`Options::gate`].
///
/// A plugin whose policy has no built-in world is let through unchecked. To tell that from a pass, or to use a
/// world of your own, call [`Worlds::verify`] in the check.
///
/// # Errors
///
/// The report as text, if it has a finding or the search was cut short.
pub fn gate_check(plugin: &AnyPlugin) -> Result<(), String> {
    gate_check_with(Setup::default())(plugin)
}

/// As [`gate_check`], for a gate that has this [`setup`](rollgate::swap::Gate::setup).
pub fn gate_check_with(setup: Setup) -> impl Fn(&AnyPlugin) -> Result<(), String> {
    let options = Options { setup, ..Options::gate() };
    move |plugin| match verify(plugin, &options, |_| {}) {
        Some(report) if !report.passed() => Err(report.to_string()),
        _ => Ok(()),
    }
}

/// [`Worlds::simulate`] in the built-in worlds.
///
/// # Errors
///
/// As for [`Worlds::simulate`].
pub fn simulate(plugin: &AnyPlugin, scenario: &Scenario, guard: bool) -> Result<Timeline, ScenarioError> {
    Worlds::default().simulate(plugin, scenario, guard)
}

impl Scenario {
    /// [`Worlds::parse_scenario`] for the built-in worlds.
    ///
    /// # Errors
    ///
    /// As for [`Worlds::parse_scenario`].
    pub fn parse(document: &Document) -> Result<Self, ScenarioError> {
        Worlds::default().parse_scenario(document)
    }
}

/// A policy that is a function, not a component.
type Native<P> = Box<dyn Fn(&<P as Policy>::Snapshot) -> <P as Policy>::Decision>;

/// For this crate's tests, and no part of its API: the gate's preset on a function, with no guard.
pub fn verify_native<P: Policy>(decide: Native<P>) -> Option<Report> {
    let choices: Choices<P> = Box::new(move |snapshot| Ok(vec![decide(snapshot)]));
    let choices: &mut dyn Any = &mut Some(choices);
    verify_native_in::<Pool>(choices)
        .or_else(|| verify_native_in::<Rollout>(choices))
        .or_else(|| verify_native_in::<SchemaChange>(choices))
}

/// None unless `choices` holds a function of this world's policy.
fn verify_native_in<W: World>(choices: &mut dyn Any) -> Option<Report> {
    let decider = Decider::function(choices.downcast_mut::<Option<Choices<W::Policy>>>()?.take()?);
    let options = Options { guard: false, time_limit: None, ..Options::gate() };
    Some(search(
        W::configurations(options.preset),
        decider,
        options.setup.variations(&[]),
        Checks::All,
        &options,
        &mut |_| {},
    ))
}
