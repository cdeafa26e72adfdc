//! Takes single steps in one configuration of a world.

use crate::context::{Context, StepRecord};
use crate::event::Event;
use crate::property::{Breach, Kind};
use crate::world::World;

/// A step, and which of an adversary's decisions it takes.
#[derive(Clone, Copy)]
pub struct Move<Step> {
    pub step: Step,
    pub choice: u32,
}

impl<Step> Move<Step> {
    /// With the first decision, which is the only one that a plugin has.
    pub fn of(step: Step) -> Self {
        Self { step, choice: 0 }
    }
}

/// A way from a start to some state.
pub struct Path<W: World> {
    pub start: W::State,
    pub moves: Vec<Move<W::Step>>,
}

/// What a move led to.
pub struct Transition<W: World> {
    pub state: W::State,
    pub record: StepRecord,
}

pub struct Stepper<'a, W: World> {
    pub world: &'a W,
    context: &'a mut Context<W::Policy>,
}

impl<'a, W: World> Stepper<'a, W> {
    pub fn new(world: &'a W, context: &'a mut Context<W::Policy>) -> Self {
        let bounding = world.clone();
        context.set_memory_bound(Box::new(move |before, after| bounding.bound_memory(before, after)));
        Self { world, context }
    }

    pub fn known_calls(&self) -> usize {
        self.context.known_calls()
    }

    /// None if the move is not possible in this state.
    pub fn take(&mut self, state: W::State, chosen: Move<W::Step>) -> Option<Transition<W>> {
        self.take_recording(state, chosen, None)
    }

    /// As [`Self::take`], and the record has the events.
    pub fn narrate(&mut self, state: W::State, chosen: Move<W::Step>) -> Option<Transition<W>> {
        self.take_recording(state, chosen, Some(Vec::new()))
    }

    pub fn is_possible(&mut self, state: W::State, step: W::Step) -> bool {
        self.take(state, Move::of(step)).is_some()
    }

    fn take_recording(
        &mut self,
        state: W::State,
        chosen: Move<W::Step>,
        events: Option<Vec<Event>>,
    ) -> Option<Transition<W>> {
        self.context.step = StepRecord { choice: chosen.choice, choices: 1, events, ..StepRecord::default() };
        let state = self.world.take(state, chosen.step, self.context)?;
        Some(Transition { state, record: std::mem::take(&mut self.context.step) })
    }
}

/// The breach of a world's liveness property.
pub fn stall<W: World>() -> Breach {
    Breach { kind: Kind::Liveness, property: W::LIVENESS.name.into(), description: W::STALL.into() }
}
