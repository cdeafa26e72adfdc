//! What the search and the simulator need to know about a policy's surroundings.

use crate::run::Run;
use crate::{Preset, ScenarioError};
use rollgate::Policy;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::hash::Hash;

pub type Snapshot<W> = <<W as World>::Policy as Policy>::Snapshot;
pub type Decision<W> = <<W as World>::Policy as Policy>::Decision;
pub type Effect<W> = <<W as World>::Policy as Policy>::Effect;

/// Something that must be true of any policy. No property consults the guard.
#[derive(Clone, Copy)]
pub struct Promise {
    pub name: &'static str,
    pub meaning: &'static str,
}

/// One configuration of a policy's world.
pub trait World: Clone {
    type Policy: Policy<Snapshot: Hash + Eq, Effect: Hash + Eq>;
    type State: Copy + Hash + Eq;
    type Step: Copy + Eq;
    /// A scenario's `start`.
    type Start: Default + Serialize + DeserializeOwned;
    /// Whatever the states refer to by number.
    type Tables: Default;

    const SAFETY: &'static [Promise];
    const LIVENESS: Promise;
    /// What it means that liveness is broken.
    const STALL: &'static str;
    /// The actors, from left to right on a timeline.
    const LANES: &'static [&'static str];
    /// The controller's next step, with no fault.
    const PROCEED: Self::Step;
    /// The scenario's word for proceeding to the end of a round.
    const ROUND: &'static str;

    fn configurations(preset: Preset) -> Vec<Self>;
    /// This configuration's bounds, in one line.
    fn bounds(&self) -> String;
    fn starts(&self) -> Vec<Self::State>;

    /// Every step, the preferred one first: among traces of one length the search finds that one.
    fn steps(&self) -> Vec<Self::Step>;
    /// The step as a scenario writes it.
    fn word(&self, step: Self::Step) -> String;
    /// None if the step is not possible now.
    fn take(&self, state: Self::State, step: Self::Step, run: &mut Run<Self>) -> Option<Self::State>;

    /// Whether the step still happens once faults and outside changes stop.
    fn is_calm(&self, state: &Self::State, step: Self::Step) -> bool;
    /// Whether [`LIVENESS`](Self::LIVENESS) asks nothing more of this state.
    fn is_settled(&self, state: &Self::State) -> bool;
    /// Why liveness asks nothing of this state yet, if that is all that makes it settled.
    fn is_excused(_: &Self::State) -> Option<&'static str> {
        None
    }
    fn is_between_rounds(state: &Self::State) -> bool;
    /// Whether the step befalls the controller at one point of a round, which a scenario runs up to.
    fn interrupts(step: Self::Step) -> bool;

    /// The same world with a higher cap on the counter that a plugin may wait by, if there is one.
    fn widened(&self) -> Option<Self> {
        None
    }

    fn widest(&self) -> Self {
        self.widened().map_or_else(|| self.clone(), |wider| wider.widest())
    }

    fn describe_start(&self, state: &Self::State) -> Self::Start;
    /// A scenario's world, which has every step and no limit on faults.
    fn from_start(start: &Self::Start) -> Result<(Self, Self::State), ScenarioError>;
    /// The opening line of a trace.
    fn introduce(&self, state: &Self::State) -> String;
}

/// Evaluates `$body` with `$world` as the world of the named policy. None if it has none.
macro_rules! in_world_of {
    ($policy:expr, $world:ident => $body:expr) => {
        in_world_of!($policy, $world => $body; supersession::Pool, rebaseline::Rollout, revert_gate::Apply)
    };
    ($policy:expr, $world:ident => $body:expr; $($module:ident::$type:ident),*) => {
        match $policy {
            $(name if name == <<$crate::$module::$type as $crate::world::World>::Policy as rollgate::Policy>::NAME => {
                type $world = $crate::$module::$type;
                Some($body)
            })*
            _ => None,
        }
    };
}
