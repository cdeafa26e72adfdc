//! A pool of one slot whose spec A may be broken, until a sound spec B is published.

mod effects;
mod properties;
mod state;
mod step;
mod tick;

use crate::run::{PLUGIN, Run};
use crate::world::{Promise, World};
use crate::{Preset, ScenarioError};
use rollgate::supersession::{Phase, Supersession};
use serde::{Deserialize, Serialize};
use state::{Objects, Release, Stage, State};
use step::Step;

const OPERATOR: &str = "operator";
const CONTROLLER: &str = "controller";
const GATEWAY: &str = "gateway";
const CLUSTER: &str = "cluster";

const CAPACITY: u32 = 1;
const MAX_BLOCKED_TICKS: u32 = 2;
const FIRST_CAP: u32 = 2 * MAX_BLOCKED_TICKS;
const WIDEST_CAP: u32 = 256;

#[derive(Clone)]
pub struct Pool {
    spec_a: Flaw,
    faults: u8,
    /// `blocked_ticks` rises no further from here.
    cap: u32,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Flaw {
    #[default]
    Sound,
    NeverReady,
    Uncreatable,
    RegistrationRefused,
    AdmissionRefused,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Start {
    spec_a: Option<Flaw>,
}

impl Pool {
    pub fn with_faults(faults: u8) -> Vec<Self> {
        use Flaw::*;
        let flaws = [Sound, NeverReady, Uncreatable, RegistrationRefused, AdmissionRefused];
        flaws.map(|spec_a| Self { spec_a, faults, cap: FIRST_CAP }).into()
    }

    fn flaw(&self, release: Release) -> Flaw {
        if release == Release::A { self.spec_a } else { Flaw::Sound }
    }

    fn spec_a_in_words(&self) -> &'static str {
        match self.spec_a {
            Flaw::Sound => "spec A is sound",
            Flaw::NeverReady => "spec A never becomes ready",
            Flaw::Uncreatable => "spec A cannot be created",
            Flaw::RegistrationRefused => "spec A is refused registration",
            Flaw::AdmissionRefused => "spec A is refused admission",
        }
    }

    fn change_objects(&self, state: &mut State, from: Objects, to: Objects) -> Option<usize> {
        let stuck = |release| to == Objects::Ready && self.flaw(release) == Flaw::NeverReady;
        let (index, instance) = state.instances().find(|(_, it)| it.objects == from && !stuck(it.release))?;
        state.instances[index] = Some(state::Instance { objects: to, ..instance });
        Some(index)
    }
}

impl World for Pool {
    type Policy = Supersession;
    type State = State;
    type Step = Step;
    type Start = Start;
    type Tables = ();

    const SAFETY: &'static [Promise] = properties::SAFETY;
    const LIVENESS: Promise = properties::RECOVERS;
    const STALL: &'static str = "with no further fault, the pool still never gets an admitted instance";
    const LANES: &'static [&'static str] = &[OPERATOR, PLUGIN, CONTROLLER, GATEWAY, CLUSTER];
    const PROCEED: Step = Step::Proceed;
    const ROUND: &'static str = "tick";

    fn configurations(preset: Preset) -> Vec<Self> {
        Self::with_faults(match preset {
            Preset::Gate | Preset::Standard => 2,
            Preset::Deep => 5,
        })
    }

    fn bounds(&self) -> String {
        format!("{}; {} faults; blocked_ticks up to {}", self.spec_a_in_words(), self.faults, self.cap)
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
            Step::Publish => {
                (std::mem::replace(&mut state.desired, Release::B) == Release::A).then_some(())?;
                run.say(OPERATOR, || "publishes spec B".into());
            }
            Step::PodsReady => {
                let index = self.change_objects(&mut state, Objects::Starting, Objects::Ready)?;
                run.say(CLUSTER, || format!("the pods of {} become ready", state::id(index)));
            }
            Step::ObjectsVanish => {
                let index = self.change_objects(&mut state, Objects::Terminating, Objects::None)?;
                run.say(CLUSTER, || format!("the objects of {} are gone", state::id(index)));
            }
            Step::Lands(call, index) => self.land(&mut state, call, index.into(), run)?,
            Step::Crash => {
                run.say_fault(CONTROLLER, || "crashes, and a new term begins".into());
                state.restart();
            }
            _ => self.tick(&mut state, step, run)?,
        }
        properties::check(&state, run);
        if state.term > state::MAX_TERM {
            run.overflow = Some("term after term is ended");
        }
        Some(state)
    }

    fn is_calm(&self, _: &State, step: Step) -> bool {
        matches!(step, Step::Proceed | Step::PodsReady | Step::ObjectsVanish)
    }

    fn is_settled(&self, state: &State) -> bool {
        Self::is_excused(state).is_some() || state.instances().any(|(_, it)| it.phase == Phase::Admitted)
    }

    fn is_excused(state: &State) -> Option<&'static str> {
        (state.desired == Release::A).then_some("spec B was never published, so there is nothing to judge")
    }

    fn is_between_rounds(state: &State) -> bool {
        state.stage == Stage::Announce
    }

    fn interrupts(step: Step) -> bool {
        step.is_fault()
    }

    fn widened(&self) -> Option<Self> {
        (self.cap < WIDEST_CAP).then(|| Self { cap: 2 * self.cap, ..*self })
    }

    fn describe_start(&self, _: &State) -> Start {
        Start { spec_a: Some(self.spec_a) }
    }

    fn from_start(start: &Start) -> Result<(Self, State), ScenarioError> {
        Ok((Self { spec_a: start.spec_a.unwrap_or_default(), faults: u8::MAX, cap: FIRST_CAP }, State::START))
    }

    fn introduce(&self, _: &State) -> String {
        format!("The pool is empty, has one slot and wants spec A; {}.", self.spec_a_in_words())
    }
}
