//! What the search and the simulator need to know about a policy's surroundings.

use crate::context::Context;
use crate::options::Preset;
use crate::property::PropertyDef;
use crate::scenario::ScenarioError;
use rollgate::Policy;
use rollgate::setup::Variation;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::hash::Hash;

/// A finite model of a policy's controller and of everything that the controller talks to.
///
/// A value of the type is one *configuration*, such as "two nodes on a budget of one". From each of its
/// [`starts`](Self::starts), the search takes every [`step`](Self::steps) that is possible, until it finds no new state.
///
/// # What an implementation must ensure
///
/// - Every function is pure: the same state and step always give the same result.
/// - A configuration has few states, a million at most. Cap each counter, in the state and in the
///   [memory](Self::bound_memory).
/// - The controller works in *rounds*, and taking [`PROCEED`](Self::PROCEED) again and again always ends one.
/// - Properties are judged by what happened in the world, never by the guard or by a decision's reason.
pub trait World: Clone + 'static {
    /// The policy whose plugins are checked here.
    type Policy: Policy<Snapshot: Hash + Eq, Effect: Hash + Eq>;
    /// All that changes. A search holds every state, so keep it small.
    type State: Copy + Hash + Eq;
    /// One thing that can happen.
    type Step: Copy + Eq;
    /// A scenario's `start`. The default is used when a scenario has none.
    type Start: Default + Serialize + DeserializeOwned;

    /// Raise it whenever a change to the world or the guard could change a report, since `swap` caches reports.
    const VERSION: u32;
    /// The properties that [`take`](Self::take) passes to [`Context::require`].
    const SAFETY: &'static [PropertyDef];
    /// The property that from every state, [fair](Self::is_fair) steps can reach a [settled](Self::is_settled) one.
    const LIVENESS: PropertyDef;
    /// The description of a finding in which [`LIVENESS`](Self::LIVENESS) is broken.
    const STALL: &'static str;
    /// The actors, from left to right on a timeline. One of them is [`PLUGIN_LANE`](crate::PLUGIN_LANE).
    const LANES: &'static [&'static str];
    /// The controller's next step, with no fault.
    const PROCEED: Self::Step;
    /// The scenario's word for proceeding to the end of a round.
    const ROUND: &'static str;

    /// What a preset searches, the cheapest first. [`Preset::Gate`] runs in every swap, and should take a second or two.
    fn configurations(preset: Preset) -> Vec<Self>;

    /// This configuration's bounds, in one line of a report.
    fn bounds(&self) -> String;

    /// The states that a search begins in.
    fn starts(&self) -> Vec<Self::State>;

    /// Every step. Of two traces that are equally short, a search reports the one whose steps come first here.
    fn steps(&self) -> Vec<Self::Step>;

    /// The step as a scenario writes it.
    fn word(&self, step: Self::Step) -> String;

    /// The state after the step, or `None` if the step is not possible now.
    fn take(&self, state: Self::State, step: Self::Step, context: &mut Context<Self::Policy>) -> Option<Self::State>;

    /// Whether the step can be counted on once faults and outside changes stop.
    fn is_fair(&self, state: &Self::State, step: Self::Step) -> bool;

    /// Whether [`LIVENESS`](Self::LIVENESS) asks nothing more of this state.
    fn is_settled(&self, state: &Self::State) -> bool;

    /// Why there is nothing to judge, if that is all that makes the state settled. A timeline shows it.
    fn excuse(&self, _state: &Self::State) -> Option<&'static str> {
        None
    }

    /// Why a state that is not settled counts as settled under this variation of a setup, if it does.
    fn excuse_under(&self, _variation: &Variation, _state: &Self::State) -> Option<&'static str> {
        None
    }

    /// The names of what a setup can label, in the order of their numbers for [`Variation::labels_of`].
    /// A world that has any puts the labels of [`Context::variation`] into its snapshots.
    fn items(&self) -> Vec<String> {
        Vec::new()
    }

    /// Whether the controller's next step begins a round.
    fn is_between_rounds(state: &Self::State) -> bool;

    /// Whether the step befalls the controller at one point of a round. A scenario runs the round up to that point.
    fn interrupts(_step: Self::Step) -> bool {
        false
    }

    /// Caps the counters in the memory that a call leaves, so that the world stays finite.
    fn bound_memory(&self, _before: &<Self::Policy as Policy>::Memory, _after: &mut <Self::Policy as Policy>::Memory) {}

    /// The same configuration with more of what a plugin may rightly wait for, such as a higher cap on a counter.
    /// When a plugin stalls, the search widens the world until the stall is gone or this gives `None`.
    fn widened(&self) -> Option<Self> {
        None
    }

    /// The `start` of a scenario that begins in this configuration and state.
    fn to_start(&self, state: &Self::State) -> Self::Start;

    /// A scenario's configuration, which has every step and no limit on faults, and its first state.
    ///
    /// # Errors
    ///
    /// If `start` describes nothing that the world can hold. The error names the field.
    fn from_start(start: &Self::Start) -> Result<(Self, Self::State), ScenarioError>;

    /// The opening line of a trace.
    fn introduce(&self, state: &Self::State) -> String;
}

/// The configuration with its highest caps.
pub fn widest<W: World>(world: &W) -> W {
    let mut widest = world.clone();
    while let Some(wider) = widest.widened() {
        widest = wider;
    }
    widest
}
