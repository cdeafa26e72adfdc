//! Breadth-first search of one configuration, and the states in it that never settle.

use crate::Kind;
use crate::run::{Breach, Move, Run};
use crate::world::World;
use foldhash::fast::RandomState;
use indexmap::IndexSet;

/// Which steps a search takes.
#[derive(Clone, Copy, PartialEq)]
pub enum Weather {
    Any,
    Calm,
}

/// A way from a start to some state.
pub struct Path<W: World> {
    pub start: W::State,
    pub moves: Vec<Move<W>>,
}

pub struct Graph<W: World> {
    /// In the order found, so an earlier one is never further from a start.
    states: IndexSet<W::State, RandomState>,
    parents: Vec<Option<(u32, Move<W>)>>,
    /// As (to, from).
    calm_edges: Vec<(u32, u32)>,
    /// States whose future was not followed in full. None of them may be called a stall.
    open_ended: Vec<u32>,
    /// The shortest path to each property that breaks.
    pub breaches: Vec<(Breach, Path<W>)>,
    pub cut_short: Option<String>,
}

impl<W: World> Graph<W> {
    /// `limit` is given the numbers of states and snapshots, and names the reason to stop, if any.
    pub fn explore(
        world: &W,
        starts: Vec<W::State>,
        weather: Weather,
        run: &mut Run<W>,
        mut limit: impl FnMut(usize, usize) -> Option<String>,
    ) -> Self {
        let states = IndexSet::from_iter(starts);
        let parents = vec![None; states.len()];
        let mut graph =
            Self { states, parents, calm_edges: vec![], open_ended: vec![], breaches: vec![], cut_short: None };
        let steps = world.steps();
        let mut from = 0;
        while let Some(&state) = graph.states.get_index(from as usize) {
            if let Some(reason) = limit(graph.len(), run.oracle.snapshots()) {
                graph.cut_short = Some(reason);
                graph.open_ended.extend(from..graph.len() as u32);
                break;
            }
            for &step in &steps {
                let calm = world.is_calm(&state, step);
                let (mut choice, mut choices) = (0, u32::from(calm || weather == Weather::Any));
                while choice < choices
                    && let Some(next) = run.take(world, state, (step, choice))
                {
                    choices = run.choices;
                    graph.record(world, from, (step, choice), calm, next, run);
                    choice += 1;
                }
            }
            from += 1;
        }
        graph
    }

    fn record(&mut self, world: &W, from: u32, by: Move<W>, calm: bool, next: W::State, run: &mut Run<W>) {
        self.note_breaches(from, &[by], run);
        if let Some(bound) = run.overflow {
            self.cut_short.get_or_insert_with(|| bound.into());
        }
        if run.overflow.is_some() || run.breaches.iter().any(|breach| breach.kind == Kind::Safety) {
            self.open_ended.extend(calm.then_some(from));
            // One bad decision can do several kinds of harm. What follows its round is not worth reporting.
            let (mut state, mut moves) = (next, vec![by]);
            while !W::is_between_rounds(&state)
                && let Some(next) = run.take(world, state, (W::PROCEED, 0))
            {
                state = next;
                moves.push((W::PROCEED, 0));
                self.note_breaches(from, &moves, run);
            }
            return;
        }
        let (to, is_new) = self.states.insert_full(next);
        if is_new {
            self.parents.push(Some((from, by)));
        }
        if calm && to as u32 != from {
            self.calm_edges.push((to as u32, from));
        }
    }

    fn note_breaches(&mut self, from: u32, moves: &[Move<W>], run: &Run<W>) {
        for breach in &run.breaches {
            if !self.breaches.iter().any(|(known, _)| known.property == breach.property) {
                let mut path = self.path_to(from as usize);
                path.moves.extend(moves);
                self.breaches.push((breach.clone(), path));
            }
        }
    }

    pub fn len(&self) -> usize {
        self.states.len()
    }

    pub fn state(&self, index: usize) -> W::State {
        self.states[index]
    }

    pub fn path_to(&self, mut index: usize) -> Path<W> {
        let mut moves = Vec::new();
        while let Some((parent, by)) = self.parents[index] {
            moves.push(by);
            index = parent as usize;
        }
        moves.reverse();
        Path { start: self.states[index], moves }
    }

    pub fn nearest_settled(&self, world: &W) -> Option<Path<W>> {
        let is_end = |state| world.is_settled(state) && W::is_between_rounds(state);
        self.states.iter().position(is_end).map(|index| self.path_to(index))
    }

    /// The states from which no calm steps lead to a settled one, be they dead ends or cycles. Nearest first.
    pub fn stalls(&mut self, world: &W) -> Vec<usize> {
        let mut settles: Vec<bool> = self.states.iter().map(|state| world.is_settled(state)).collect();
        self.open_ended.iter().for_each(|&index| settles[index as usize] = true);
        let mut frontier: Vec<u32> = (0..).zip(&settles).filter_map(|(index, &it)| it.then_some(index)).collect();

        self.calm_edges.sort_unstable();
        while let Some(index) = frontier.pop() {
            let first = self.calm_edges.partition_point(|&(to, _)| to < index);
            for &(_, from) in self.calm_edges[first..].iter().take_while(|&&(to, _)| to == index) {
                if !std::mem::replace(&mut settles[from as usize], true) {
                    frontier.push(from);
                }
            }
        }
        // Every round ends, so a stall within one is also a stall between two, where it reads better.
        (0..self.len()).filter(|&index| !settles[index] && W::is_between_rounds(&self.states[index])).collect()
    }
}
