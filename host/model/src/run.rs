//! What a world has at hand during a step, and where it reports what the step did.

use crate::Kind;
use crate::oracle::{Answer, Answers, Decider, Oracle};
use crate::plans::Plans;
use crate::timeline::{Event, Mark};
use crate::world::{Decision, Promise, Snapshot, World};
use rollgate::Policy;

/// The lane of the decisions, which every world has.
pub const PLUGIN: &str = "plugin";

#[derive(Clone)]
pub struct Breach {
    pub kind: Kind,
    pub property: &'static str,
    pub description: String,
}

/// A step, and which of an adversary's decisions it takes.
pub type Move<W> = (<W as World>::Step, u32);

pub struct Run<W: World> {
    pub oracle: Oracle<W>,
    pub plans: Plans<W>,
    pub tables: W::Tables,
    /// What the latest step broke.
    pub breaches: Vec<Breach>,
    /// The bound of the world that the latest step went over.
    pub overflow: Option<&'static str>,
    /// How many ways the latest step could have been decided.
    pub choices: u32,
    choice: u32,
    /// None during a search, which has no use for words.
    pub events: Option<Vec<Event>>,
}

impl<W: World> Run<W> {
    pub fn new(decider: Decider<W>) -> Self {
        Self {
            oracle: Oracle::new(decider),
            plans: Plans::new(),
            tables: W::Tables::default(),
            breaches: Vec::new(),
            overflow: None,
            choices: 1,
            choice: 0,
            events: None,
        }
    }

    /// Frees what has been remembered, after which no earlier state means anything.
    pub fn forget(&mut self) {
        self.oracle.forget();
        (self.plans, self.tables) = (Plans::new(), W::Tables::default());
    }

    pub fn take(&mut self, world: &W, state: W::State, (step, choice): Move<W>) -> Option<W::State> {
        self.breaches.clear();
        (self.overflow, self.choices, self.choice) = (None, 1, choice);
        world.take(state, step, self)
    }

    pub fn answers(&mut self, snapshot: Snapshot<W>) -> Answers<W> {
        self.oracle.answers(snapshot, &mut self.plans)
    }

    /// The index of the answer to act on. None if it is refused, and then nothing may change.
    pub fn hear(&mut self, answers: &[Answer<W>], describe: impl FnOnce(&Decision<W>) -> String) -> Option<usize> {
        let count = answers.len() as u32;
        let index = (self.choice / self.choices).checked_rem(count)? as usize;
        self.choices *= count;
        let Answer { decision, objections, .. } = &answers[index];
        if let (Some(events), Some(decision)) = (&mut self.events, decision) {
            let (reason, message) = W::Policy::summary(decision);
            let event = Event::new(PLUGIN, Mark::Decision, describe(decision));
            events.push(Event { code: Some(reason.into()), message: Some(message.into()), ..event });
        }
        self.breaches.extend_from_slice(objections);
        objections.is_empty().then_some(index)
    }

    pub fn say(&mut self, lane: &'static str, text: impl FnOnce() -> String) {
        if let Some(events) = &mut self.events {
            events.push(Event::new(lane, Mark::Plain, text()));
        }
    }

    pub fn say_fault(&mut self, lane: &'static str, text: impl FnOnce() -> String) {
        if let Some(events) = &mut self.events {
            events.push(Event::new(lane, Mark::Fault, text()));
        }
    }

    pub fn require(&mut self, promise: Promise, holds: bool, harm: impl FnOnce() -> String) {
        if !holds {
            self.breaches.push(Breach { kind: Kind::Safety, property: promise.name, description: harm() });
        }
    }
}
