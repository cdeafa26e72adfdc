//! The effects that remain of a decision, by number, so that a state stays a few bytes.

use crate::world::{Effect, World};
use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexSet;
use rollgate::Policy;
use rollgate::policy::Ending;
use std::collections::VecDeque;
use std::rc::Rc;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Plan(u32);

impl Plan {
    pub const DONE: Self = Self(0);
}

pub struct Plans<W: World> {
    lists: IndexSet<Vec<Rc<Effect<W>>>, RandomState>,
    branches: HashMap<(Plan, Ending), Plan>,
}

impl<W: World> Plans<W> {
    pub fn new() -> Self {
        Self { lists: IndexSet::from_iter([Vec::new()]), branches: HashMap::default() }
    }

    pub fn of(&mut self, effects: impl IntoIterator<Item = Effect<W>>) -> Plan {
        Plan(self.lists.insert_full(effects.into_iter().map(Rc::new).collect()).0 as u32)
    }

    pub fn current(&self, plan: Plan) -> Option<Rc<Effect<W>>> {
        self.lists[plan.0 as usize].first().cloned()
    }

    /// What remains once the current effect has ended so. The branch is the executor's own.
    pub fn after(&mut self, plan: Plan, ending: Ending) -> Plan {
        if let Some(&known) = self.branches.get(&(plan, ending)) {
            return known;
        }
        let mut remaining: VecDeque<_> = self.lists[plan.0 as usize].iter().map(|it| (**it).clone()).collect();
        if let Some(performed) = remaining.pop_front() {
            W::Policy::proceed(&performed, ending, &mut remaining);
        }
        let next = self.of(remaining);
        self.branches.insert((plan, ending), next);
        next
    }
}
