//! Takes steps one at a time, and puts them into words.

use crate::event::{CHECKER_LANE, Event, Mark};
use crate::graph::{Graph, Size, Steps};
use crate::property::{Breach, Kind};
use crate::script::Line;
use crate::stepper::{Move, Stepper, Transition, stall};
use crate::world::World;

/// Fair steps from a single state lead to few others, unless the plugin counts without end.
const MAX_FAIR_STATES: usize = 200_000;
const MAX_ROUNDS_OF_A_STALL: usize = 12;

pub struct Player<'a, W: World> {
    stepper: Stepper<'a, W>,
    state: W::State,
    events: Vec<Event>,
    /// The first breach of each property.
    pub broken: Vec<Breach>,
    pub cut_short: Option<String>,
}

impl<'a, W: World> Player<'a, W> {
    pub fn new(stepper: Stepper<'a, W>, state: W::State) -> Self {
        Self { stepper, state, events: Vec::new(), broken: Vec::new(), cut_short: None }
    }

    /// What has happened since this was last asked.
    pub fn take_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.events)
    }

    pub fn follow(&mut self, moves: &[Move<W::Step>]) {
        for &next in moves {
            self.make(next);
        }
    }

    /// False if the line had to be skipped, and then nothing has happened.
    pub fn play(&mut self, line: Line<W::Step>) -> bool {
        let Line::Step(step) = line else { return self.finish_round() };
        let Some(distance) = self.distance_to(step) else { return false };
        for _ in 0..distance {
            self.make(Move::of(W::PROCEED));
        }
        self.make(Move::of(step))
    }

    /// Judges liveness from here, and plays the way to the end or into the stall.
    pub fn settle(&mut self) {
        if self.cut_short.is_some() || self.broken.iter().any(Breach::is_harm) {
            return;
        }
        let world = self.stepper.world;
        let limit =
            |size: Size| (size.states > MAX_FAIR_STATES).then(|| format!("over {MAX_FAIR_STATES} states follow"));
        let graph = Graph::explore(&mut self.stepper, vec![self.state], Steps::Fair, limit);
        if let Some(path) = graph.nearest_settled(world) {
            self.follow(&path.moves);
            let text = world.excuse(&self.state).unwrap_or(W::LIVENESS.meaning);
            self.events.push(Event::new(CHECKER_LANE, Mark::Settled, text).with_code(W::LIVENESS.name));
        } else if let Some((_, path)) = graph.breaches.iter().find(|(breach, _)| breach.is_harm()) {
            self.follow(&path.moves);
        } else if graph.cut_short.is_some() {
            self.cut_short = graph.cut_short;
        } else {
            self.show_stall();
        }
    }

    /// Gives every actor its turn until a whole round brings nothing new.
    pub fn show_stall(&mut self) {
        let world = self.stepper.world;
        let stall_begins = self.events.len();
        for _ in 0..MAX_ROUNDS_OF_A_STALL {
            let round_begins = self.events.len();
            for step in world.steps() {
                if step != W::PROCEED && world.is_fair(&self.state, step) {
                    self.make(Move::of(step));
                }
            }
            self.finish_round();
            let shown_before = &self.events[stall_begins..round_begins];
            if self.events[round_begins..].iter().all(|event| shown_before.contains(event)) {
                break;
            }
        }
        self.note(stall::<W>());
    }

    /// False if the move is not possible now.
    fn make(&mut self, next: Move<W::Step>) -> bool {
        let Some(Transition { state, record }) = self.stepper.narrate(self.state, next) else { return false };
        self.state = state;
        self.events.extend(record.events.unwrap_or_default());
        if let Some(reason) = record.exceeded {
            self.cut_short.get_or_insert_with(|| reason.into());
        }
        for breach in record.breaches {
            self.note(breach);
        }
        true
    }

    fn note(&mut self, breach: Breach) {
        let is_new = self.broken.iter().all(|known| !known.has_same_property(&breach));
        // Harm lasts, so it is shown once. Each refusal is an event of its own.
        if is_new || matches!(breach.kind, Kind::Refusal | Kind::Rules) {
            self.events.push(breach.clone().into());
        }
        if is_new {
            self.broken.push(breach);
        }
    }

    /// Between rounds, this plays a whole one. False if the controller has nothing to do.
    fn finish_round(&mut self) -> bool {
        let began = self.make(Move::of(W::PROCEED));
        while !W::is_between_rounds(&self.state) && self.make(Move::of(W::PROCEED)) {}
        began
    }

    /// How many of the controller's steps in this round come before `step` is possible.
    fn distance_to(&mut self, step: W::Step) -> Option<usize> {
        let mut state = self.state;
        let mut distance = 0;
        while !self.stepper.is_possible(state, step) {
            state = self.stepper.take(state, Move::of(W::PROCEED))?.state;
            if !W::interrupts(step) || W::is_between_rounds(&state) {
                return None;
            }
            distance += 1;
        }
        Some(distance)
    }
}
