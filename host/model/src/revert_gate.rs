//! One schema change with one or two tasks, an engine that runs it, and an operator who interferes.

mod config;
mod drive;
mod engine;
mod properties;
mod requests;
mod state;
mod step;
mod surroundings;

pub use config::{Allowance, SchemaChange};
pub(crate) use step::ACTIONS;

use crate::context::Context;
use crate::event::PLUGIN_LANE;
use crate::options::Preset;
use crate::property::PropertyDef;
use crate::scenario::ScenarioError;
use crate::world::World;
use config::Start;
use rollgate::v2::revert_gate::{Action, Memory, Phase, RevertGate, State as Stored};
use state::State;
use step::{DRIVE, ENGINE, OPERATOR, Step};

impl World for SchemaChange {
    type Policy = RevertGate;
    type State = State;
    type Step = Step;
    type Start = Start;

    const VERSION: u32 = 1;
    const SAFETY: &'static [PropertyDef] = properties::SAFETY;
    const LIVENESS: PropertyDef = properties::COMES_TO_REST;
    const STALL: &'static str = "with no further fault, the apply still never comes to rest as storage records it";
    const LANES: &'static [&'static str] = &[OPERATOR, PLUGIN_LANE, DRIVE, ENGINE];
    const PROCEED: Step = Step::Proceed;
    const ROUND: &'static str = "round";

    fn configurations(preset: Preset) -> Vec<Self> {
        config::of_preset(preset)
    }

    fn bounds(&self) -> String {
        let widened = if self.is_widened { "; widened" } else { "" };
        let losses = if self.may_lose_work { ", lost work" } else { "" };
        format!("{}; requests {}, faults {}{losses}{widened}", self.kind_in_words(), self.requests, self.faults)
    }

    fn starts(&self) -> Vec<State> {
        vec![State::start(self)]
    }

    fn steps(&self) -> Vec<Step> {
        Step::all(self)
    }

    fn word(&self, step: Step) -> String {
        step.to_string()
    }

    fn take(&self, mut state: State, step: Step, context: &mut Context<RevertGate>) -> Option<State> {
        if step.is_fault() {
            state.faults = state.faults.checked_add(1).filter(|&faults| faults <= self.faults)?;
        }
        if step.is_of_drive() {
            drive::take(self, &mut state, step, context)?;
        } else {
            surroundings::take(self, &mut state, step, context)?;
        }
        properties::check_storage(&state, context);
        Some(state)
    }

    fn is_fair(&self, state: &State, step: Step) -> bool {
        match step {
            // Closing the window is the policy's job.
            Step::EngineAdvances => !state.engine.holds_window_open(),
            // An operator who deferred the cutover asks for it until it happens.
            Step::Request(Action::Cutover) => self.defers_cutover && state.engine.phase == Phase::WaitingForCutover,
            Step::Proceed
            | Step::DecidesLate(_)
            | Step::OwnerRefusesCancel
            | Step::EngineHalts
            | Step::FirstTaskEnds(Stored::Completed)
            | Step::LossIsRecorded
            | Step::OwnerResolves
            | Step::RepliesAge
            | Step::WindowExpires => true,
            _ => false,
        }
    }

    fn is_settled(&self, state: &State) -> bool {
        properties::is_at_rest(self, state)
    }

    fn items(&self) -> Vec<String> {
        ACTIONS.map(|action| action.to_string()).into()
    }

    fn is_between_rounds(state: &State) -> bool {
        state.is_between_rounds()
    }

    fn interrupts(step: Step) -> bool {
        step.is_of_drive() && step != Step::Proceed
    }

    /// The snapshots give the ages, so nothing that is remembered is ever read.
    fn bound_memory(&self, _: &Memory, after: &mut Memory) {
        *after = Memory::default();
    }

    fn widened(&self) -> Option<Self> {
        (!self.is_widened).then_some(Self { is_widened: true, ..*self })
    }

    fn to_start(&self, _: &State) -> Start {
        Start::of(self)
    }

    fn from_start(start: &Start) -> Result<(Self, State), ScenarioError> {
        let world = start.configure()?;
        Ok((world, State::start(&world)))
    }

    fn introduce(&self, _: &State) -> String {
        format!("The apply is running under a {}.", self.kind_in_words())
    }
}
