//! One schema change with one task, an engine that runs it, and an operator who interferes.

mod drive;
mod engine;
mod properties;
mod requests;
mod state;
mod step;

use crate::run::{PLUGIN, Run};
use crate::world::{Promise, World};
use crate::{Preset, ScenarioError};
use rollgate::revert_gate::{Mode, Phase, RevertGate, Scope};
use serde::{Deserialize, Serialize};
use state::{Stage, State};
use step::Step;

const OPERATOR: &str = "operator";
const DRIVE: &str = "drive";
const ENGINE: &str = "engine";

#[derive(Clone)]
pub struct Apply {
    mode: Mode,
    scope: Scope,
    can_pause: bool,
    has_window: bool,
    requests: u8,
    faults: u8,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Start {
    mode: Option<Mode>,
    scope: Option<Scope>,
    can_pause: Option<bool>,
    has_window: Option<bool>,
}

impl Apply {
    /// Both modes and both scopes, with engines that can pause, have a window, or both.
    pub fn every_kind(requests: u8, faults: u8) -> Vec<Self> {
        let mut worlds = Vec::new();
        for (can_pause, has_window) in [(true, true), (true, false), (false, true)] {
            for mode in [Mode::Grouped, Mode::Sequential] {
                for scope in [Scope::WholeApply, Scope::OperationOnly] {
                    worlds.push(Self { mode, scope, can_pause, has_window, requests, faults });
                }
            }
        }
        worlds
    }

    fn kind_in_words(&self) -> String {
        let pause = if self.can_pause { "can pause" } else { "cannot pause" };
        let window = if self.has_window { "a" } else { "no" };
        format!("{} {} drive; the engine {pause} and has {window} window", self.mode, self.scope)
    }
}

impl World for Apply {
    type Policy = RevertGate;
    type State = State;
    type Step = Step;
    type Start = Start;
    type Tables = ();

    const SAFETY: &'static [Promise] = properties::SAFETY;
    const LIVENESS: Promise = properties::COMES_TO_REST;
    const STALL: &'static str = "with no further fault, the apply still never comes to rest as storage records it";
    const LANES: &'static [&'static str] = &[OPERATOR, PLUGIN, DRIVE, ENGINE];
    const PROCEED: Step = Step::Proceed;
    const ROUND: &'static str = "round";

    fn configurations(preset: Preset) -> Vec<Self> {
        match preset {
            Preset::Gate => Self::every_kind(2, 0).into_iter().take(4).chain(Self::every_kind(1, 1)).collect(),
            Preset::Standard => Self::every_kind(2, 1),
            Preset::Deep => Self::every_kind(3, 2),
        }
    }

    fn bounds(&self) -> String {
        format!("{}; requests {}, faults {}", self.kind_in_words(), self.requests, self.faults)
    }

    fn starts(&self) -> Vec<State> {
        vec![State::START]
    }

    fn steps(&self) -> Vec<Step> {
        Step::all()
    }

    fn word(&self, step: Step) -> String {
        step.to_string()
    }

    fn take(&self, mut state: State, step: Step, run: &mut Run<Self>) -> Option<State> {
        if step.is_fault() {
            state.faults = state.faults.checked_add(1).filter(|&faults| faults <= self.faults)?;
        }
        match step {
            Step::Request(action) => {
                state.issued = state.issued.checked_add(1).filter(|&issued| issued <= self.requests)?;
                state.requests.issue(action)?;
                run.say(OPERATOR, || format!("requests {action}"));
            }
            Step::OwnerResolves => {
                (self.scope == Scope::OperationOnly).then_some(())?;
                state.requests.resolve_as_owner(state.stored)?;
                run.say(OPERATOR, || "the apply's owner resolves the shared requests".into());
            }
            Step::RepliesAge => {
                state.requests.age_replies()?;
                run.say(DRIVE, || "time passes, and the engine's replies grow old".into());
            }
            Step::WindowExpires => {
                (state.engine.phase == Phase::RevertWindow && !state.window_expired).then_some(())?;
                state.window_expired = true;
                run.say(ENGINE, || "time passes, and the revert window expires".into());
            }
            Step::EngineAdvances | Step::EngineHalts | Step::EngineFails => {
                state.engine = self.move_engine(state.engine, step)?;
                run.say(ENGINE, || format!("moves to {}", state.engine.phase));
            }
            _ => self.drive(&mut state, step, run)?,
        }
        properties::check_storage(&state, run);
        Some(state)
    }

    fn is_calm(&self, state: &State, step: Step) -> bool {
        match step {
            // Closing the window is the policy's job.
            Step::EngineAdvances => !state.engine.holds_window_open(),
            Step::Proceed | Step::EngineHalts | Step::OwnerResolves | Step::RepliesAge | Step::WindowExpires => true,
            _ => false,
        }
    }

    fn is_settled(&self, state: &State) -> bool {
        properties::is_at_rest(self, state)
    }

    fn is_between_rounds(state: &State) -> bool {
        matches!(state.stage, Stage::Away | Stage::Poll)
    }

    fn interrupts(step: Step) -> bool {
        step.is_fault() || matches!(step, Step::EngineRefuses | Step::PollMarksTask)
    }

    fn describe_start(&self, _: &State) -> Start {
        let Self { mode, scope, can_pause, has_window, .. } = *self;
        Start { mode: Some(mode), scope: Some(scope), can_pause: Some(can_pause), has_window: Some(has_window) }
    }

    fn from_start(start: &Start) -> Result<(Self, State), ScenarioError> {
        let world = Self {
            mode: start.mode.unwrap_or(Mode::Grouped),
            scope: start.scope.unwrap_or(Scope::WholeApply),
            can_pause: start.can_pause.unwrap_or(true),
            has_window: start.has_window.unwrap_or(true),
            requests: u8::MAX,
            faults: u8::MAX,
        };
        Ok((world, State::START))
    }

    fn introduce(&self, _: &State) -> String {
        format!("The apply is running under a {}.", self.kind_in_words())
    }
}
