//! A rollout over a few nodes that work, fail, come and go while batches are scored.

mod audit;
mod call;
mod config;
mod memory;
mod observe;
mod start;
mod state;
mod step;

pub use config::{Events, Rollout};

use crate::context::Context;
use crate::event::PLUGIN_LANE;
use crate::options::Preset;
use crate::property::PropertyDef;
use crate::scenario::ScenarioError;
use crate::world::World;
use rollgate::setup::Variation;
use rollgate::v2::rebaseline::{Memory, Rebaseline, Status};
use start::Start;
use state::{Grace, Node, Place, State};
use step::{CONTROLLER, Change, NODES, OPERATOR, Step};

const WIDEST_CAP: u32 = 64;

impl Rollout {
    /// Whether each compartment is drained, waits for nodes that stay down, or `may_wait` for another reason.
    fn is_at_rest(&self, state: &State, may_wait: impl Fn(Place) -> bool) -> bool {
        let is_at_rest = |&compartment: &Place| {
            audit::is_drained(state, compartment)
                || audit::is_held_by_damage(self, state, compartment)
                || may_wait(compartment)
        };
        !state.paused && !state.generation_rose && self.compartments.iter().all(is_at_rest)
    }
}

impl World for Rollout {
    type Policy = Rebaseline;
    type State = State;
    type Step = Step;
    type Start = Start;

    const VERSION: u32 = 1;
    const SAFETY: &'static [PropertyDef] = audit::SAFETY;
    const LIVENESS: PropertyDef = audit::DRAINS;
    const STALL: &'static str = "with no further fault, the rollout still neither finishes nor stops";
    const LANES: &'static [&'static str] = &[OPERATOR, NODES, PLUGIN_LANE, CONTROLLER];
    const PROCEED: Step = Step::Call;
    const ROUND: &'static str = "call";

    fn configurations(preset: Preset) -> Vec<Self> {
        config::of_preset(preset)
    }

    fn bounds(&self) -> String {
        let nodes = self.names.join(", ");
        let places = if self.compartments.len() == 1 { "A" } else { "A and B" };
        let events = self.steps_in_words();
        format!("nodes {nodes} in {places}; {events}; {}; batches up to {}", self.settings_in_words(), self.cap)
    }

    fn starts(&self) -> Vec<State> {
        let statuses = [Status::Waiting, Status::Complete, Status::Erroring];
        let places: &[Place] = if self.events == Events::Work { &[Place::A] } else { &[Place::A, Place::Outside] };
        let kinds: Vec<_> = places.iter().flat_map(|&place| statuses.map(|status| Node::new(place, status))).collect();
        let mut states = vec![State::EMPTY];
        for index in 0..self.names.len() {
            let with_each = |state: State| kinds.iter().map(move |&node| state.with(index, node));
            states = states.into_iter().flat_map(with_each).collect();
        }
        states
    }

    fn steps(&self) -> Vec<Step> {
        step::all(self)
    }

    fn word(&self, step: Step) -> String {
        step::word(self, step)
    }

    fn take(&self, mut state: State, step: Step, context: &mut Context<Rebaseline>) -> Option<State> {
        match step {
            Step::Call | Step::Crash | Step::CallOmitting(_) | Step::CallListingNobody => {
                return call::take(self, state, step, context);
            }
            Step::Pause | Step::Resume => {
                let pauses = step == Step::Pause;
                if state.paused == pauses {
                    return None;
                }
                state.paused = pauses;
                context.say(OPERATOR, || format!("{}s the rollout", self.word(step)));
            }
            Step::NewGeneration if state.generation_rose => return None,
            Step::NewGeneration => {
                state.generation_rose = true;
                for node in state.nodes.iter_mut().filter(|node| node.place != Place::Outside && node.is_finished()) {
                    node.cordoned = self.max_unavailable.is_some() && node.is_down();
                    node.status = Status::Waiting;
                }
                context.say(OPERATOR, || "begins a new generation, so every finished node has work again".into());
            }
            Step::TimePasses => {
                let older = context.pass_time(state.memory, memory::pass_time);
                if older == state.memory {
                    return None;
                }
                state.memory = older;
                for node in state.nodes.iter_mut().filter(|node| node.grace == Grace::Running) {
                    node.grace = Grace::None;
                    node.taken_down = false;
                }
                context.say(NODES, || "time passes".into());
            }
            Step::Node(index, change) => {
                let node = &mut state.nodes[usize::from(index)];
                *node = change.applied_to(*node, self)?;
                match change {
                    Change::Move(_) => context.say(OPERATOR, || format!("{} ({})", self.word(step), node.status)),
                    Change::Fail | Change::Hang => context.say_fault(NODES, || self.word(step)),
                    _ => context.say(NODES, || self.word(step)),
                }
                if change == Change::Start {
                    audit::check_damage(self, &state, context);
                }
            }
        }
        Some(state)
    }

    /// A run in which every node succeeds is a fair one, and each state after a failure is judged in its turn.
    fn is_fair(&self, _: &State, step: Step) -> bool {
        matches!(step, Step::Call | Step::Resume | Step::TimePasses | Step::Node(_, Change::Start | Change::Complete))
    }

    fn is_settled(&self, state: &State) -> bool {
        state.has_no_member() || self.is_at_rest(state, |_| false)
    }

    fn excuse(&self, state: &State) -> Option<&'static str> {
        if state.has_no_member() {
            return Some("the rollout has no member, so there is nothing to judge");
        }
        let is_held = self.compartments.iter().any(|&compartment| audit::is_held_by_damage(self, state, compartment));
        is_held.then_some("the rollout waits for nodes that stay down, which is no stall")
    }

    fn excuse_under(&self, variation: &Variation, state: &State) -> Option<&'static str> {
        variation.failure_domain.as_ref()?;
        self.is_at_rest(state, |compartment| audit::is_held_by_failure_domain(variation, state, compartment))
            .then_some("the rollout waits for a failed node in the same failure domain, which is no stall")
    }

    fn items(&self) -> Vec<String> {
        self.names.clone()
    }

    fn is_between_rounds(_: &State) -> bool {
        true
    }

    fn bound_memory(&self, _: &Memory, after: &mut Memory) {
        memory::bound(self, after);
    }

    fn widened(&self) -> Option<Self> {
        (self.cap < WIDEST_CAP).then(|| Self { cap: 2 * self.cap, ..self.clone() })
    }

    fn to_start(&self, state: &State) -> Start {
        start::describe(self, state)
    }

    fn from_start(start: &Start) -> Result<(Self, State), ScenarioError> {
        start::build(start)
    }

    fn introduce(&self, state: &State) -> String {
        let nodes = self.names.iter().zip(&state.nodes).map(|(name, node)| match node.place {
            Place::Outside => format!("{name} is {} outside the rollout", node.status),
            place => format!("{name} is {} in {place:?}", node.status),
        });
        let parts: Vec<_> = nodes.chain([self.settings_in_words()]).collect();
        format!("At the start: {}.", parts.join("; "))
    }
}
