//! Any world under one variation of a setup, with a clock that cycles through the setup's instants.

use crate::context::Context;
use crate::options::Preset;
use crate::property::PropertyDef;
use crate::scenario::ScenarioError;
use crate::world::World;
use rollgate::setup::Variation;
use rollgate::{Policy, Timestamp};
use std::rc::Rc;

/// No world lists it, so its events span a timeline's lanes.
const CLOCK_LANE: &str = "clock";

/// Under the default variation, it has the same states and steps as the world itself.
#[derive(Clone)]
pub struct WithSetup<W> {
    pub world: W,
    pub variation: Rc<Variation>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct State<Inner> {
    world: Inner,
    /// The index of the instant that the clock shows.
    clock: u8,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Step<Inner> {
    World(Inner),
    /// To the next instant, and from the last to the first.
    ClockMoves,
}

impl<W: World> WithSetup<W> {
    /// The line of a trace that says what the setup gives. None if it gives nothing.
    pub fn introduce_setup(&self) -> Option<String> {
        let words = self.variation.describe(&self.world.items(), self.instant(0));
        (!words.is_empty()).then(|| format!("From the setup: {words}."))
    }

    /// Why a search would show nothing about a part of the setup, if it would not.
    pub fn unused_part(&self) -> Option<String> {
        let Variation { item_labels, snapshot_labels, instants, .. } = &*self.variation;
        let has_labels = !item_labels.is_empty() || !snapshot_labels.is_empty();
        if has_labels && self.world.items().is_empty() {
            Some(format!("the setup has labels, and the world of {} has nothing to label", W::Policy::NAME))
        } else if !instants.is_empty() && !W::Policy::TIMED {
            Some(format!("the setup has instants, and a snapshot of {} has no `now`", W::Policy::NAME))
        } else {
            None
        }
    }

    fn instant(&self, clock: u8) -> Option<Timestamp> {
        self.variation.instants.get(usize::from(clock)).copied()
    }

    fn without_setup(world: W) -> Self {
        Self { world, variation: Rc::default() }
    }
}

impl<W: World> World for WithSetup<W> {
    type Policy = W::Policy;
    type State = State<W::State>;
    type Step = Step<W::Step>;
    type Start = W::Start;

    const VERSION: u32 = W::VERSION;
    const SAFETY: &'static [PropertyDef] = W::SAFETY;
    const LIVENESS: PropertyDef = W::LIVENESS;
    const STALL: &'static str = W::STALL;
    const LANES: &'static [&'static str] = W::LANES;
    const PROCEED: Self::Step = Step::World(W::PROCEED);
    const ROUND: &'static str = W::ROUND;

    fn configurations(preset: Preset) -> Vec<Self> {
        W::configurations(preset).into_iter().map(Self::without_setup).collect()
    }

    fn bounds(&self) -> String {
        self.world.bounds()
    }

    fn starts(&self) -> Vec<Self::State> {
        self.world.starts().into_iter().map(|world| State { world, clock: 0 }).collect()
    }

    fn steps(&self) -> Vec<Self::Step> {
        self.world.steps().into_iter().map(Step::World).chain([Step::ClockMoves]).collect()
    }

    fn word(&self, step: Self::Step) -> String {
        match step {
            Step::World(step) => self.world.word(step),
            Step::ClockMoves => "clock moves".into(),
        }
    }

    fn take(&self, state: Self::State, step: Self::Step, context: &mut Context<W::Policy>) -> Option<Self::State> {
        let instants = &self.variation.instants;
        match step {
            Step::World(step) => {
                context.set_up(&self.variation, self.instant(state.clock));
                Some(State { world: self.world.take(state.world, step, context)?, ..state })
            }
            // Only a call reads the clock, so a move within a round would show nothing more.
            Step::ClockMoves if instants.len() > 1 && W::is_between_rounds(&state.world) => {
                let next = (usize::from(state.clock) + 1) % instants.len();
                context.say(CLOCK_LANE, || format!("moves to {}", Variation::describe_instant(instants[next])));
                Some(State { clock: next as u8, ..state })
            }
            Step::ClockMoves => None,
        }
    }

    fn is_fair(&self, state: &Self::State, step: Self::Step) -> bool {
        match step {
            Step::World(step) => self.world.is_fair(&state.world, step),
            Step::ClockMoves => true,
        }
    }

    fn is_settled(&self, state: &Self::State) -> bool {
        self.world.is_settled(&state.world) || self.world.excuse_under(&self.variation, &state.world).is_some()
    }

    fn excuse(&self, state: &Self::State) -> Option<&'static str> {
        if self.world.is_settled(&state.world) {
            self.world.excuse(&state.world)
        } else {
            self.world.excuse_under(&self.variation, &state.world)
        }
    }

    fn is_between_rounds(state: &Self::State) -> bool {
        W::is_between_rounds(&state.world)
    }

    fn interrupts(step: Self::Step) -> bool {
        matches!(step, Step::World(step) if W::interrupts(step))
    }

    fn bound_memory(&self, before: &<W::Policy as Policy>::Memory, after: &mut <W::Policy as Policy>::Memory) {
        self.world.bound_memory(before, after);
    }

    fn widened(&self) -> Option<Self> {
        Some(Self { world: self.world.widened()?, variation: self.variation.clone() })
    }

    fn to_start(&self, state: &Self::State) -> W::Start {
        self.world.to_start(&state.world)
    }

    fn from_start(start: &W::Start) -> Result<(Self, Self::State), ScenarioError> {
        let (world, state) = W::from_start(start)?;
        Ok((Self::without_setup(world), State { world: state, clock: 0 }))
    }

    fn introduce(&self, state: &Self::State) -> String {
        self.world.introduce(&state.world)
    }
}
