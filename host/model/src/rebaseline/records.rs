//! The library's own [`Memory`] of a rollout, by number, and the snapshots that it recalls.

use super::Rollout;
use super::state::{MAX_NODES, Place, State};
use crate::oracle::Answers;
use crate::run::Run;
use foldhash::HashMap;
use rollgate::Policy;
use rollgate::rebaseline::{
    self as contract, Budget, Decision, Member, Memory, Rebaseline, Settings, Snapshot, Status, Strategy,
};
use std::rc::Rc;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Stored(u32);

impl Stored {
    pub const NOTHING: Self = Self(0);
}

/// All that the snapshots of one call depend on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Observation {
    stored: Stored,
    members: [Option<(Place, Status)>; MAX_NODES],
    compartments: u8,
    budget: u32,
    failure_threshold: u32,
    strategy: Option<Strategy>,
}

/// What tells one memory from another.
type Contents = (Vec<contract::State>, Vec<Option<Status>>);

pub struct Records {
    memories: Vec<Memory>,
    numbers: HashMap<Contents, Stored>,
    answers: HashMap<Observation, Rc<[Answers<Rollout>]>>,
    /// By observation, the answer taken in each compartment, and the cap on `batches`.
    commits: HashMap<(Observation, [usize; 2], u32), Stored>,
}

impl Default for Records {
    fn default() -> Self {
        let memories = vec![Memory::default()];
        Self { memories, numbers: HashMap::default(), answers: HashMap::default(), commits: HashMap::default() }
    }
}

fn name(compartment: Place) -> &'static str {
    if compartment == Place::A { "A" } else { "B" }
}

impl Records {
    pub fn state(&self, stored: Stored, compartment: Place) -> Option<&contract::State> {
        self.memories[stored.0 as usize].compartments.get(name(compartment)).map(|it| &it.state)
    }
}

impl Rollout {
    pub(super) fn observe(&self, state: &State) -> Observation {
        let reported = |status| if state.paused { Status::Paused } else { status };
        Observation {
            stored: state.stored,
            members: state.nodes.map(|it| (it.place != Place::Outside).then(|| (it.place, reported(it.status)))),
            compartments: self.compartments.len() as u8,
            budget: self.budget,
            failure_threshold: self.failure_threshold,
            strategy: self.strategy,
        }
    }

    fn snapshot(&self, seen: &Observation, compartment: Place, records: &Records) -> Snapshot {
        let members = self.names.iter().zip(seen.members).filter_map(|(name, member)| {
            member.filter(|&(place, _)| place == compartment).map(|(_, status)| Member::new(name, status))
        });
        let mut snapshot = Snapshot::new(members.collect(), Budget::Count(seen.budget));
        snapshot.settings = Settings {
            strategy: seen.strategy,
            failure_threshold: Some(seen.failure_threshold),
            safety_limit: Some(100),
            ..Settings::default()
        };
        Rebaseline::recall(&records.memories[seen.stored.0 as usize], name(compartment), &mut snapshot);
        snapshot
    }

    /// By compartment.
    pub(super) fn answers(&self, seen: &Observation, run: &mut Run<Self>) -> Rc<[Answers<Self>]> {
        if let Some(known) = run.tables.answers.get(seen) {
            return known.clone();
        }
        let answers: Rc<[_]> =
            self.compartments.iter().map(|&it| run.answers(self.snapshot(seen, it, &run.tables))).collect();
        run.tables.answers.insert(*seen, answers.clone());
        answers
    }

    /// The one transaction that stores every compartment's decision.
    pub(super) fn commit<'a>(
        &self,
        seen: &Observation,
        taken: [usize; 2],
        decisions: impl Iterator<Item = &'a Decision>,
        records: &mut Records,
    ) -> Stored {
        let key = (*seen, taken, self.cap);
        if let Some(&known) = records.commits.get(&key) {
            return known;
        }
        let snapshots: Vec<_> =
            self.compartments.iter().map(|&it| (name(it), self.snapshot(seen, it, records))).collect();
        let decided: Vec<_> =
            snapshots.iter().zip(decisions).map(|((name, it), decision)| (*name, it, decision)).collect();
        let mut memory = records.memories[seen.stored.0 as usize].clone();
        Rebaseline::remember(&mut memory, &decided);

        // These two count without end.
        for contract::Compartment { state, .. } in memory.compartments.values_mut() {
            state.batches = state.batches.min(self.cap);
            state.consecutive_failures = state.consecutive_failures.min(self.failure_threshold);
        }
        let states = memory.compartments.values().map(|it| it.state.clone()).collect();
        let previous = self.names.iter().map(|name| memory.previous(name)).collect();
        let stored = *records.numbers.entry((states, previous)).or_insert_with(|| {
            records.memories.push(memory);
            Stored(records.memories.len() as u32 - 1)
        });
        records.commits.insert(key, stored);
        stored
    }
}
