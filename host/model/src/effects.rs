//! The effects that remain of a decision, by number, so that a state stays a few bytes.

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexSet;
use rollgate::Policy;
use rollgate::policy::Ending;
use std::collections::VecDeque;
use std::hash::Hash;
use std::rc::Rc;

/// The effects of a decision that the controller has yet to perform. Equal lists have equal ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct EffectsId(u32);

impl EffectsId {
    /// No effect is left.
    pub const NONE: Self = Self(0);
}

pub struct EffectLists<P: Policy> {
    lists: IndexSet<Vec<Rc<P::Effect>>, RandomState>,
    /// What [`Self::after`] has worked out so far.
    branches: HashMap<(EffectsId, Ending), EffectsId>,
}

impl<P: Policy<Effect: Hash + Eq>> EffectLists<P> {
    pub fn new() -> Self {
        Self { lists: IndexSet::from_iter([Vec::new()]), branches: HashMap::default() }
    }

    pub fn insert(&mut self, effects: impl IntoIterator<Item = P::Effect>) -> EffectsId {
        let (index, _) = self.lists.insert_full(effects.into_iter().map(Rc::new).collect());
        EffectsId(index as u32)
    }

    pub fn first(&self, id: EffectsId) -> Option<Rc<P::Effect>> {
        self.lists[id.0 as usize].first().cloned()
    }

    /// What remains once the first effect has ended so. The policy chooses the branch, as it does for the executor.
    pub fn after(&mut self, id: EffectsId, ending: Ending) -> EffectsId {
        if let Some(&known) = self.branches.get(&(id, ending)) {
            return known;
        }
        let list = &self.lists[id.0 as usize];
        let mut remaining: VecDeque<_> = list.iter().map(|effect| P::Effect::clone(effect)).collect();
        if let Some(performed) = remaining.pop_front() {
            P::proceed(&performed, ending, &mut remaining);
        }
        let next = self.insert(remaining);
        self.branches.insert((id, ending), next);
        next
    }
}
