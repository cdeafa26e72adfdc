//! Takes steps one at a time, and puts them into words.

use crate::Kind;
use crate::graph::{Graph, Weather};
use crate::run::{Breach, Move, Run};
use crate::script::Line;
use crate::timeline::{CHECKER, Event, Mark};
use crate::verify::stall_of;
use crate::world::World;

/// Calm steps from a single state lead to few others, unless the plugin counts without end.
const MAX_CALM_STATES: usize = 200_000;
const MAX_ROUNDS_OF_A_STALL: usize = 12;

pub struct Player<'a, W: World> {
    world: &'a W,
    run: &'a mut Run<W>,
    state: W::State,
    events: Vec<Event>,
    pub broken: Vec<Breach>,
    pub cut_short: Option<String>,
}

impl<'a, W: World> Player<'a, W> {
    pub fn new(world: &'a W, state: W::State, run: &'a mut Run<W>) -> Self {
        Self { world, run, state, events: Vec::new(), broken: Vec::new(), cut_short: None }
    }

    pub fn take_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.events)
    }

    pub fn follow(&mut self, moves: &[Move<W>]) {
        for &by in moves {
            self.make(by);
        }
    }

    /// False if it is not possible now.
    fn make(&mut self, by: Move<W>) -> bool {
        self.run.events = Some(Vec::new());
        let next = self.run.take(self.world, self.state, by);
        let events = self.run.events.take();
        let Some(next) = next else { return false };
        self.state = next;
        self.events.extend(events.into_iter().flatten());
        self.cut_short = self.cut_short.take().or(self.run.overflow.map(String::from));
        std::mem::take(&mut self.run.breaches).into_iter().for_each(|breach| self.note(breach));
        true
    }

    fn note(&mut self, breach: Breach) {
        let is_new = !self.broken.iter().any(|known| known.property == breach.property);
        // Harm lasts, so it is shown once. Each refusal is an event of its own.
        if is_new || breach.kind == Kind::Refusal {
            self.events.push(breach.clone().into());
        }
        self.broken.extend(is_new.then_some(breach));
    }

    /// False if the line had to be skipped, and then nothing has happened.
    pub fn play(&mut self, line: Line<W>) -> bool {
        match line {
            Line::Round => self.round(),
            Line::Step(step) => self
                .distance_to(step)
                .is_some_and(|distance| (0..distance).all(|_| self.make((W::PROCEED, 0))) && self.make((step, 0))),
        }
    }

    fn round(&mut self) -> bool {
        let began = self.make((W::PROCEED, 0));
        while !W::is_between_rounds(&self.state) && self.make((W::PROCEED, 0)) {}
        began
    }

    /// How many of the controller's steps in this round come before `step` is possible.
    fn distance_to(&mut self, step: W::Step) -> Option<usize> {
        let (mut state, mut distance) = (self.state, 0);
        while self.run.take(self.world, state, (step, 0)).is_none() {
            let next = self.run.take(self.world, state, (W::PROCEED, 0));
            state = next.filter(|next| W::interrupts(step) && !W::is_between_rounds(next))?;
            distance += 1;
        }
        Some(distance)
    }

    /// Judges liveness from here, and plays the way to the end or into the stall.
    pub fn settle(&mut self) {
        if self.cut_short.is_some() || self.is_harmed() {
            return;
        }
        let limit = |states, _| (states > MAX_CALM_STATES).then(|| format!("over {MAX_CALM_STATES} states follow"));
        let graph = Graph::explore(self.world, vec![self.state], Weather::Calm, self.run, limit);
        let harm = graph.breaches.iter().find(|(breach, _)| breach.kind == Kind::Safety);
        if let Some(path) = graph.nearest_settled(self.world) {
            self.follow(&path.moves);
            let meaning = W::is_excused(&self.state).unwrap_or(W::LIVENESS.meaning);
            let event = Event::new(CHECKER, Mark::Settled, meaning.into());
            self.events.push(Event { code: Some(W::LIVENESS.name.into()), ..event });
        } else if let Some((_, path)) = harm {
            self.follow(&path.moves);
        } else if graph.cut_short.is_some() {
            self.cut_short = graph.cut_short;
        } else {
            self.show_stall();
        }
    }

    fn is_harmed(&self) -> bool {
        self.broken.iter().any(|breach| breach.kind == Kind::Safety)
    }

    /// Gives every actor its turn until a whole round brings nothing new.
    pub fn show_stall(&mut self) {
        let first = self.events.len();
        for _ in 0..MAX_ROUNDS_OF_A_STALL {
            let shown = self.events.len();
            for step in self.world.steps() {
                if step != W::PROCEED && self.world.is_calm(&self.state, step) {
                    self.make((step, 0));
                }
            }
            self.round();
            if self.events[shown..].iter().all(|event| self.events[first..shown].contains(event)) {
                break;
            }
        }
        self.note(stall_of::<W>());
    }
}
