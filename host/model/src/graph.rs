//! Breadth-first search of one configuration, and the states in it that never settle.

use crate::property::Breach;
use crate::stepper::{Move, Path, Stepper, Transition};
use crate::world::World;
use foldhash::fast::RandomState;
use indexmap::IndexSet;

/// Which steps a search takes.
#[derive(Clone, Copy, PartialEq)]
pub enum Steps {
    All,
    Fair,
}

/// How much a search holds in memory.
#[derive(Clone, Copy)]
pub struct Size {
    pub states: usize,
    pub calls: usize,
}

/// A state's position in the order in which the states were found.
type Index = u32;

/// The move by which a state was first reached.
#[derive(Clone, Copy)]
struct Arrival<Step> {
    from: Index,
    by: Move<Step>,
}

/// Sorts by its end, since liveness follows the edges backwards.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Edge {
    to: Index,
    from: Index,
}

pub struct Graph<W: World> {
    /// In the order found, so an earlier one is never further from a start.
    states: IndexSet<W::State, RandomState>,
    /// For each state. None for a start.
    arrivals: Vec<Option<Arrival<W::Step>>>,
    fair_edges: Vec<Edge>,
    /// States whose future was not followed in full. None of them may be called a stall.
    open_ended: Vec<Index>,
    /// The shortest path to each property that breaks.
    pub breaches: Vec<(Breach, Path<W>)>,
    pub cut_short: Option<String>,
}

impl<W: World> Graph<W> {
    /// `limit` is asked before each state, and gives the reason to stop, if there is one.
    pub fn explore(
        stepper: &mut Stepper<W>,
        starts: Vec<W::State>,
        taken: Steps,
        mut limit: impl FnMut(Size) -> Option<String>,
    ) -> Self {
        let mut graph = Self::new(starts);
        let steps = stepper.world.steps();
        let mut from = 0;
        while let Some(&state) = graph.states.get_index(from as usize) {
            if let Some(reason) = limit(Size { states: graph.len(), calls: stepper.known_calls() }) {
                graph.cut_short = Some(reason);
                graph.open_ended.extend(from..graph.len() as Index);
                break;
            }
            for &step in &steps {
                let is_fair = stepper.world.is_fair(&state, step);
                if is_fair || taken == Steps::All {
                    graph.try_every_choice(stepper, from, step, is_fair);
                }
            }
            from += 1;
        }
        graph
    }

    fn new(starts: Vec<W::State>) -> Self {
        let states = IndexSet::from_iter(starts);
        Self {
            arrivals: vec![None; states.len()],
            states,
            fair_edges: Vec::new(),
            open_ended: Vec::new(),
            breaches: Vec::new(),
            cut_short: None,
        }
    }

    fn try_every_choice(&mut self, stepper: &mut Stepper<W>, from: Index, step: W::Step, is_fair: bool) {
        let mut by = Move::of(step);
        while let Some(transition) = stepper.take(self.state(from as usize), by) {
            let choices = transition.record.choices;
            self.add(stepper, Arrival { from, by }, transition, is_fair);
            by.choice += 1;
            if by.choice >= choices {
                break;
            }
        }
    }

    fn add(&mut self, stepper: &mut Stepper<W>, arrival: Arrival<W::Step>, transition: Transition<W>, is_fair: bool) {
        let Transition { state, record } = transition;
        let from = arrival.from;
        self.note_breaches(from, &[arrival.by], &record.breaches);
        if let Some(reason) = record.exceeded {
            self.cut_short.get_or_insert_with(|| reason.into());
        }
        if record.exceeded.is_some() || record.breaches.iter().any(Breach::is_harm) {
            if is_fair {
                self.open_ended.push(from);
            }
            self.finish_round(stepper, arrival, state);
            return;
        }
        let (to, is_new) = self.states.insert_full(state);
        if is_new {
            self.arrivals.push(Some(arrival));
        }
        if is_fair && to as Index != from {
            self.fair_edges.push(Edge { to: to as Index, from });
        }
    }

    /// One bad decision can do several kinds of harm. What follows its round is not worth reporting.
    fn finish_round(&mut self, stepper: &mut Stepper<W>, arrival: Arrival<W::Step>, mut state: W::State) {
        let mut moves = vec![arrival.by];
        while !W::is_between_rounds(&state)
            && let Some(transition) = stepper.take(state, Move::of(W::PROCEED))
        {
            state = transition.state;
            moves.push(Move::of(W::PROCEED));
            self.note_breaches(arrival.from, &moves, &transition.record.breaches);
        }
    }

    fn note_breaches(&mut self, from: Index, moves: &[Move<W::Step>], breaches: &[Breach]) {
        for breach in breaches {
            if !self.breaks(breach) {
                let mut path = self.path_to(from as usize);
                path.moves.extend(moves);
                self.breaches.push((breach.clone(), path));
            }
        }
    }

    pub fn breaks(&self, breach: &Breach) -> bool {
        self.breaches.iter().any(|(known, _)| known.has_same_property(breach))
    }

    pub fn len(&self) -> usize {
        self.states.len()
    }

    pub fn state(&self, index: usize) -> W::State {
        self.states[index]
    }

    pub fn path_to(&self, mut index: usize) -> Path<W> {
        let mut moves = Vec::new();
        while let Some(Arrival { from, by }) = self.arrivals[index] {
            moves.push(by);
            index = from as usize;
        }
        moves.reverse();
        Path { start: self.states[index], moves }
    }

    pub fn nearest_settled(&self, world: &W) -> Option<Path<W>> {
        let is_end = |state| world.is_settled(state) && W::is_between_rounds(state);
        self.states.iter().position(is_end).map(|index| self.path_to(index))
    }

    /// The states from which no fair steps lead to a settled one, be they dead ends or cycles. Nearest first.
    pub fn stalls(&mut self, world: &W) -> Vec<usize> {
        let mut can_settle: Vec<bool> = self.states.iter().map(|state| world.is_settled(state)).collect();
        for &index in &self.open_ended {
            can_settle[index as usize] = true;
        }
        let mut frontier: Vec<Index> = (0..self.len() as Index).filter(|&index| can_settle[index as usize]).collect();

        self.fair_edges.sort_unstable();
        while let Some(index) = frontier.pop() {
            let first = self.fair_edges.partition_point(|edge| edge.to < index);
            for edge in self.fair_edges[first..].iter().take_while(|edge| edge.to == index) {
                if !can_settle[edge.from as usize] {
                    can_settle[edge.from as usize] = true;
                    frontier.push(edge.from);
                }
            }
        }
        // Every round ends, so a stall within one is also a stall between two, where it reads better.
        (0..self.len()).filter(|&index| !can_settle[index] && W::is_between_rounds(&self.states[index])).collect()
    }
}
