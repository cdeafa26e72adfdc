//! A rollout over a few nodes that work, fail, come and go while batches are scored.

mod book;
mod call;
mod presets;
mod records;
mod start;
mod state;
mod step;

use crate::run::{PLUGIN, Run};
use crate::world::{Promise, World};
use crate::{Preset, ScenarioError};
use rollgate::rebaseline::{Rebaseline, Status, Strategy};
use state::{Node, Place, State};
pub use step::Events;
use step::{Change, Step};

const OPERATOR: &str = "operator";
const NODES: &str = "nodes";
const CONTROLLER: &str = "controller";

const FIRST_CAP: u32 = 2;
const WIDEST_CAP: u32 = 64;

#[derive(Clone)]
pub struct Rollout {
    names: Vec<String>,
    compartments: &'static [Place],
    events: Events,
    budget: u32,
    failure_threshold: u32,
    strategy: Option<Strategy>,
    /// The most that `batches` is stored as.
    cap: u32,
}

impl Rollout {
    fn nodes<'a>(&'a self, state: &'a State) -> impl Iterator<Item = (&'a str, &'a Node)> {
        self.names.iter().map(String::as_str).zip(&state.nodes)
    }

    fn index_of(&self, name: &str) -> Option<usize> {
        self.names.iter().position(|it| it == name)
    }

    fn settings_in_words(&self) -> String {
        let strategy = self.strategy.map_or(String::new(), |strategy| format!(", {strategy} strategy"));
        format!("budget {}, failure_threshold {}{strategy}", self.budget, self.failure_threshold)
    }
}

impl World for Rollout {
    type Policy = Rebaseline;
    type State = State;
    type Step = Step;
    type Start = start::Start;
    type Tables = records::Records;

    const SAFETY: &'static [Promise] = book::SAFETY;
    const LIVENESS: Promise = book::DRAINS;
    const STALL: &'static str = "with no further fault, the rollout still neither finishes nor stops";
    const LANES: &'static [&'static str] = &[OPERATOR, NODES, PLUGIN, CONTROLLER];
    const PROCEED: Step = Step::Call;
    const ROUND: &'static str = "call";

    fn configurations(preset: Preset) -> Vec<Self> {
        presets::configurations(preset)
    }

    fn bounds(&self) -> String {
        let (nodes, places) = (self.names.join(", "), if self.compartments.len() == 1 { "A" } else { "A and B" });
        format!("nodes {nodes} in {places}; {}; {}; batches up to {}", self.events, self.settings_in_words(), self.cap)
    }

    fn starts(&self) -> Vec<State> {
        let statuses = [Status::Waiting, Status::Complete, Status::Erroring];
        let nodes = [Place::A, Place::Outside].map(|place| statuses.map(|status| Node::new(place, status)));
        (0..self.names.len()).fold(vec![State::EMPTY], |states, index| {
            let with_each = |state: State| nodes.as_flattened().iter().map(move |&node| state.with(index, node));
            states.into_iter().flat_map(with_each).collect()
        })
    }

    fn steps(&self) -> Vec<Step> {
        step::all(self)
    }

    fn word(&self, step: Step) -> String {
        step::word(self, step)
    }

    fn take(&self, mut state: State, step: Step, run: &mut Run<Self>) -> Option<State> {
        match step {
            Step::Call | Step::Crash => return Some(self.call(state, step == Step::Crash, run).unwrap_or(state)),
            Step::Pause | Step::Resume => {
                let paused = step == Step::Pause;
                (std::mem::replace(&mut state.paused, paused) != paused).then_some(())?;
                run.say(OPERATOR, || format!("{}s the rollout", self.word(step)));
            }
            Step::Node(index, change) => {
                state.nodes[usize::from(index)] = change.applied_to(state.nodes[usize::from(index)])?;
                let status = state.nodes[usize::from(index)].status;
                match change {
                    Change::Move(_) => run.say(OPERATOR, || format!("{} ({status})", self.word(step))),
                    Change::Fail => run.say_fault(NODES, || self.word(step)),
                    _ => run.say(NODES, || self.word(step)),
                }
            }
        }
        Some(state)
    }

    /// A run in which every node succeeds is a fair one, and each state after a failure is judged in its turn.
    fn is_calm(&self, _: &State, step: Step) -> bool {
        matches!(step, Step::Call | Step::Resume | Step::Node(_, Change::Start | Change::Complete))
    }

    fn is_settled(&self, state: &State) -> bool {
        !state.paused && self.compartments.iter().all(|&compartment| book::is_drained(state, compartment))
    }

    fn is_between_rounds(_: &State) -> bool {
        true
    }

    fn interrupts(_: Step) -> bool {
        false
    }

    fn widened(&self) -> Option<Self> {
        (self.cap < WIDEST_CAP).then(|| Self { cap: 2 * self.cap, ..self.clone() })
    }

    fn describe_start(&self, state: &State) -> start::Start {
        start::describe(self, state)
    }

    fn from_start(start: &start::Start) -> Result<(Self, State), ScenarioError> {
        start::build(start)
    }

    fn introduce(&self, state: &State) -> String {
        let node = |(name, node): (&str, &Node)| match node.place {
            Place::Outside => format!("{name} is {} outside the rollout", node.status),
            place => format!("{name} is {} in {place:?}", node.status),
        };
        let parts: Vec<_> = self.nodes(state).map(node).chain([self.settings_in_words()]).collect();
        format!("At the start: {}.", parts.join("; "))
    }
}
