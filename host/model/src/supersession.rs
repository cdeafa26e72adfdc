//! A pool of one slot whose spec A may be broken, until a sound spec B is published.

mod config;
mod effects;
mod properties;
mod remote;
mod state;
mod step;
mod tick;
mod time;

pub use config::Pool;

use crate::context::Context;
use crate::event::PLUGIN_LANE;
use crate::options::Preset;
use crate::property::PropertyDef;
use crate::scenario::ScenarioError;
use crate::world::World;
use config::{Flaw, Start};
use rollgate::v2::supersession::{Memory, Phase, Supersession};
use state::{IDS, Instance, MAX_TERM, Objects, Release, Stage, State};
use step::{CLUSTER, CONTROLLER, GATEWAY, OPERATOR, Step};

const WIDEST_CAP: u32 = 256;

impl World for Pool {
    type Policy = Supersession;
    type State = State;
    type Step = Step;
    type Start = Start;

    const VERSION: u32 = 1;
    const SAFETY: &'static [PropertyDef] = properties::SAFETY;
    const LIVENESS: PropertyDef = properties::RECOVERS;
    const STALL: &'static str = "with no further fault, the pool still never gets an admitted instance";
    const LANES: &'static [&'static str] = &[OPERATOR, PLUGIN_LANE, CONTROLLER, GATEWAY, CLUSTER];
    const PROCEED: Step = Step::Proceed;
    const ROUND: &'static str = "tick";

    fn configurations(preset: Preset) -> Vec<Self> {
        config::of_preset(preset)
    }

    fn bounds(&self) -> String {
        let Self { spec_a, refusal, faults, cap, .. } = self;
        let setbacks = if self.has_setbacks { "; a candidate is unfit, hangs or is slow" } else { "" };
        format!("{spec_a}{setbacks}; refusals say {}; {faults} faults; blocked_ticks up to {cap}", refusal.reply().code)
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

    fn take(&self, mut state: State, step: Step, context: &mut Context<Supersession>) -> Option<State> {
        if step.is_fault() {
            state.faults = state.faults.checked_add(1).filter(|&faults| faults <= self.faults)?;
        }
        match step {
            Step::Publish if state.desired == Release::B => return None,
            Step::Publish => {
                state.desired = Release::B;
                context.say(OPERATOR, || "publishes spec B".into());
            }
            Step::PodsReady => {
                let (id, instance) = state.find(|instance| {
                    instance.objects == Objects::Starting
                        && !instance.hangs
                        && self.flaw(instance.release) != Flaw::NeverReady
                })?;
                instance.objects = Objects::Ready;
                context.say(CLUSTER, || format!("the pods of {id} become ready"));
            }
            Step::ObjectsVanish => {
                let (id, instance) = state.find(|instance: &Instance| instance.objects == Objects::Terminating)?;
                instance.objects = Objects::None;
                context.say(CLUSTER, || format!("the objects of {id} are gone"));
            }
            // Setbacks come between ticks, since a tick reads them once.
            Step::BecomesUnfit | Step::Hangs | Step::TimePasses
                if !self.has_setbacks || !Self::is_between_rounds(&state) =>
            {
                return None;
            }
            Step::BecomesUnfit | Step::Hangs if state.had_setback => return None,
            Step::BecomesUnfit => {
                let (id, instance) =
                    state.find(|instance| instance.release == Release::B && instance.phase.is_candidate())?;
                instance.unfit = true;
                // A plugin that is never told must not be blamed for waiting, so under it the candidate works.
                instance.hangs = context.honours("unfit");
                state.had_setback = true;
                context.say_fault(CLUSTER, || format!("{id} becomes unfit"));
            }
            Step::Hangs if !context.honours("progress_deadline_seconds") => return None,
            Step::Hangs => {
                let (id, instance) = state.find(|instance| {
                    instance.release == Release::B
                        && instance.phase == Phase::Creating
                        && instance.objects == Objects::Starting
                })?;
                instance.hangs = true;
                state.had_setback = true;
                context.say_fault(CLUSTER, || format!("the pods of {id} hang, and will never be ready"));
            }
            Step::TimePasses => time::pass(&mut state, context)?,
            Step::Lands(call, index) => remote::land(self, &mut state, call, index.into(), context)?,
            Step::Crash => {
                context.say_fault(CONTROLLER, || "crashes, and a new term begins".into());
                state.restart();
            }
            _ => tick::take(self, &mut state, step, context)?,
        }
        properties::check(&state, context);
        if state.term > MAX_TERM {
            context.exceed_bounds("term after term is ended");
        }
        Some(state)
    }

    fn is_fair(&self, state: &State, step: Step) -> bool {
        match step {
            // An unfit candidate is to be retired without waiting for its deadline.
            Step::TimePasses => state.instances().all(|instance| !instance.unfit),
            _ => matches!(step, Step::Proceed | Step::PodsReady | Step::ObjectsVanish),
        }
    }

    fn is_settled(&self, state: &State) -> bool {
        self.excuse(state).is_some() || state.has_admitted_instance()
    }

    fn excuse(&self, state: &State) -> Option<&'static str> {
        (state.desired == Release::A).then_some("spec B was never published, so there is nothing to judge")
    }

    fn items(&self) -> Vec<String> {
        IDS.map(String::from).into()
    }

    fn is_between_rounds(state: &State) -> bool {
        state.stage == Stage::Announce
    }

    fn interrupts(step: Step) -> bool {
        step.is_fault()
    }

    /// A count that has reached the cap rises no further. It may jump past it, or fall, as a countdown does.
    fn bound_memory(&self, before: &Memory, after: &mut Memory) {
        for (id, ticks) in &mut after.blocked_ticks {
            if let Some(&earlier) = before.blocked_ticks.get(id).filter(|&&earlier| earlier >= self.cap) {
                *ticks = earlier.min(*ticks);
            }
        }
        time::forget_ages(self, after);
    }

    fn widened(&self) -> Option<Self> {
        (self.cap < WIDEST_CAP).then(|| Self { cap: 2 * self.cap, ..*self })
    }

    fn to_start(&self, _: &State) -> Start {
        Start::of(self)
    }

    fn from_start(start: &Start) -> Result<(Self, State), ScenarioError> {
        Ok((start.configure(), State::START))
    }

    fn introduce(&self, _: &State) -> String {
        format!("The pool is empty, has one slot and wants spec A; {}.", self.spec_a)
    }
}
