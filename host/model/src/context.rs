//! What a world has at hand during a step, and where it reports what the step did.

use crate::decider::{Answer, CallResult, Compartments, Decider, Tables, unstorable_memory};
use crate::effects::EffectsId;
use crate::event::{Event, Mark, PLUGIN_LANE};
use crate::memories::MemoryId;
use crate::property::{Breach, Kind, PropertyDef};
use foldhash::HashMap;
use rollgate::policy::Ending;
use rollgate::setup::Variation;
use rollgate::{DEFAULT_COMPARTMENT, Policy, Timestamp};
use std::collections::BTreeSet;
use std::fmt;
use std::hash::Hash;
use std::rc::Rc;

/// As [`World::bound_memory`](crate::World::bound_memory).
type MemoryBound<P> = Box<dyn Fn(&<P as Policy>::Memory, &mut <P as Policy>::Memory)>;

/// A memory, the snapshots and the instant of a setup's clock, which is all that a call depends on.
type Call<P> = (MemoryId, Compartments<P>, Option<Timestamp>);

/// How a [`World`](crate::World) reaches the plugin, and says what happened in a step.
///
/// The closures that give text are called only when a trace is written, so they cost a search nothing.
pub struct Context<P: Policy> {
    decider: Decider<P>,
    tables: Tables<P>,
    /// A plugin is pure, so each call is put to it once.
    calls: HashMap<Call<P>, Vec<Rc<CallResult<P>>>>,
    bound: MemoryBound<P>,
    /// What `bound` makes of the memories before and after a call.
    bounded: HashMap<(MemoryId, MemoryId), MemoryId>,
    /// What [`Self::pass_time`] makes of each memory.
    older: HashMap<MemoryId, MemoryId>,
    variation: Rc<Variation>,
    /// What the setup's clock shows. None if the setup has no instants.
    instant: Option<Timestamp>,
    /// The reason codes of all answers, those of their verdicts included.
    pub(crate) reasons: BTreeSet<String>,
    /// The ids of the corrections that the host has made to any answer.
    pub(crate) corrections: BTreeSet<&'static str>,
    pub(crate) step: StepRecord,
}

/// What is known of the step that is being taken.
#[derive(Default)]
pub struct StepRecord {
    /// Which of an adversary's ways to decide the step takes.
    pub choice: u32,
    /// How many ways there are.
    pub choices: u32,
    pub breaches: Vec<Breach>,
    /// The bound of the world that the step went over.
    pub exceeded: Option<&'static str>,
    /// None during a search, which has no use for words.
    pub events: Option<Vec<Event>>,
}

impl<P: Policy<Snapshot: Hash + Eq, Effect: Hash + Eq>> Context<P> {
    /// Calls the plugin as [`Plugin::apply`](rollgate::Plugin::apply) does, and commits `memory`.
    ///
    /// `None` means that the call was refused. That is a finding already, and the world must change nothing.
    /// `describe` puts the decision into a few words for a trace.
    ///
    /// A setup's custom values are added here. If it has instants, the plugin sees one of them as `now`, while the
    /// memory and the ages still go by the snapshot's own.
    pub fn apply(
        &mut self,
        memory: &mut MemoryId,
        snapshot: P::Snapshot,
        describe: impl Fn(&P::Decision) -> String,
    ) -> Option<Answer<P>> {
        let compartments = vec![(DEFAULT_COMPARTMENT.into(), snapshot)];
        self.apply_all(memory, compartments, |_, decision| describe(decision))?.pop()
    }

    /// As [`apply`](Self::apply), for several named compartments. The answers are in their order, and `describe`
    /// is also given a compartment's index.
    pub fn apply_all(
        &mut self,
        memory: &mut MemoryId,
        mut compartments: Vec<(String, P::Snapshot)>,
        describe: impl Fn(usize, &P::Decision) -> String,
    ) -> Option<Vec<Answer<P>>> {
        for (_, snapshot) in &mut compartments {
            for tunable in &self.variation.custom {
                if P::custom(snapshot).iter().all(|given| given.name != tunable.name) {
                    P::custom_mut(snapshot).push(tunable.clone());
                }
            }
        }
        let result = self.call(*memory, compartments);
        if let Some(events) = &mut self.step.events {
            for (index, answer) in result.answers.iter().enumerate() {
                let (reason, message) = P::summary(&answer.decision);
                let event = Event::new(PLUGIN_LANE, Mark::Decision, describe(index, &answer.decision));
                events.push(Event { message: Some(message.into()), ..event.with_code(reason) });
            }
            for correction in &result.corrections {
                events.push(Event::new(PLUGIN_LANE, Mark::Corrected, correction.message).with_code(correction.id));
            }
        }
        if !result.refusals.is_empty() {
            self.step.breaches.extend_from_slice(&result.refusals);
            return None;
        }
        match self.bounded_memory(*memory, result.memory) {
            Ok(bounded) => *memory = bounded,
            Err(error) => {
                self.step.breaches.push(unstorable_memory(&error));
                return None;
            }
        }
        Some(result.answers.clone())
    }

    /// What the setup gives this run, for a world that has [`items`](crate::World::items) to label.
    pub fn variation(&self) -> &Variation {
        &self.variation
    }

    /// The effect that the controller performs next, if any is left.
    pub fn next_effect(&self, effects: EffectsId) -> Option<Rc<P::Effect>> {
        self.tables.effects.first(effects)
    }

    /// The effects that remain once the next one has ended so.
    pub fn effects_after(&mut self, effects: EffectsId, ending: Ending) -> EffectsId {
        self.tables.effects.after(effects, ending)
    }

    /// Says what the actor of a lane does.
    pub fn say(&mut self, lane: &'static str, text: impl FnOnce() -> String) {
        if let Some(events) = &mut self.step.events {
            events.push(Event::new(lane, Mark::Plain, text()));
        }
    }

    /// As [`say`](Self::say), for something that goes wrong through no fault of the plugin.
    pub fn say_fault(&mut self, lane: &'static str, text: impl FnOnce() -> String) {
        if let Some(events) = &mut self.step.events {
            events.push(Event::new(lane, Mark::Fault, text()));
        }
    }

    /// Checks a safety property. Unless it `holds`, the step is a finding that `harm` describes.
    pub fn require(&mut self, property: PropertyDef, holds: bool, harm: impl FnOnce() -> String) {
        if !holds {
            self.step.breaches.push(Breach { kind: Kind::Safety, property: property.name.into(), description: harm() });
        }
    }

    /// Says that the plugin has led beyond what the world can hold. The search is cut short "because `reason`".
    pub fn exceed_bounds(&mut self, reason: &'static str) {
        self.step.exceeded = Some(reason);
    }

    pub(crate) fn new(decider: Decider<P>) -> Self {
        Self {
            decider,
            tables: Tables::new(),
            calls: HashMap::default(),
            bound: Box::new(|_, _| {}),
            bounded: HashMap::default(),
            older: HashMap::default(),
            variation: Rc::default(),
            instant: None,
            reasons: BTreeSet::new(),
            corrections: BTreeSet::new(),
            step: StepRecord::default(),
        }
    }

    /// For the step that comes next.
    pub(crate) fn set_up(&mut self, variation: &Rc<Variation>, instant: Option<Timestamp>) {
        if !Rc::ptr_eq(&self.variation, variation) {
            self.variation = variation.clone();
        }
        self.instant = instant;
    }

    /// Whether the plugin's contract lets it act on a field or setting of this name.
    pub(crate) fn honours(&self, field: &str) -> bool {
        self.decider.honours(field)
    }

    /// The memory after time has passed. A world must always give the same `make_older`.
    pub(crate) fn pass_time(&mut self, memory: MemoryId, make_older: fn(&mut P::Memory)) -> MemoryId {
        let memories = &mut self.tables.memories;
        *self.older.entry(memory).or_insert_with(|| {
            let older = memories.load::<P>(memory).and_then(|mut memory| {
                make_older(&mut memory);
                memories.store::<P>(&memory)
            });
            older.expect("the memory has been stored and loaded before")
        })
    }

    pub(crate) fn set_memory_bound(&mut self, bound: MemoryBound<P>) {
        self.bound = bound;
        self.bounded.clear();
    }

    /// The number of different calls that have been made.
    pub(crate) fn known_calls(&self) -> usize {
        self.calls.len()
    }

    /// Frees what has been worked out, after which no earlier state means anything.
    pub(crate) fn forget(&mut self) {
        self.calls.clear();
        self.bounded.clear();
        self.older.clear();
        self.tables = Tables::new();
    }

    /// The result that this step has chosen.
    fn call(&mut self, memory: MemoryId, compartments: Compartments<P>) -> Rc<CallResult<P>> {
        let call = (memory, compartments, self.instant);
        let results = self.calls.entry(call).or_insert_with_key(|(memory, compartments, instant)| {
            let results = self.decider.call(*memory, compartments.clone(), *instant, &mut self.tables);
            for Answer { decision, .. } in results.iter().flat_map(|result| &result.answers) {
                for reason in P::inner_reasons(decision).chain([P::summary(decision).0]) {
                    if !self.reasons.contains(reason) {
                        self.reasons.insert(reason.into());
                    }
                }
            }
            let corrections = results.iter().flat_map(|result| &result.corrections);
            self.corrections.extend(corrections.map(|correction| correction.id));
            results.into_iter().map(Rc::new).collect()
        });
        // A step may make several calls, so `choice` is a number with one digit for each.
        let count = results.len() as u32;
        let digit = self.step.choice / self.step.choices % count;
        self.step.choices *= count;
        results[digit as usize].clone()
    }

    fn bounded_memory(&mut self, before: MemoryId, after: MemoryId) -> serde_json::Result<MemoryId> {
        if let Some(&known) = self.bounded.get(&(before, after)) {
            return Ok(known);
        }
        let memories = &mut self.tables.memories;
        let mut memory = memories.load::<P>(after)?;
        (self.bound)(&memories.load::<P>(before)?, &mut memory);
        let bounded = memories.store::<P>(&memory)?;
        self.bounded.insert((before, after), bounded);
        Ok(bounded)
    }
}

impl<P: Policy> fmt::Debug for Context<P> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Context").field("policy", &P::NAME).finish_non_exhaustive()
    }
}
