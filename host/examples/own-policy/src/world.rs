//! What `verify` tries a retention plugin in: a database that is backed up for five nights, backups that may be
//! broken, and a controller that may crash between any two effects.

use crate::policy::{Effect, Retention};
use crate::types::{Backup, Decision, Settings, Snapshot};
use rollgate::policy::Ending;
use rollgate_model::{Context, EffectsId, MemoryId, PLUGIN_LANE, Preset, PropertyDef, ScenarioError, World};
use serde::{Deserialize, Serialize};

const DATABASE: &str = "database";
const CONTROLLER: &str = "controller";

/// One for each night.
const IDS: [&str; 5] = ["a", "b", "c", "d", "e"];
/// The day of the first backup. The five include one that `retention-weekly` keeps.
const FIRST_DAY: u32 = 5;
/// The newest good backup, and one more that a plugin may keep for reasons of its own.
const MOST_EXPIRED: usize = 2;

const A_RESTORE_IS_POSSIBLE: PropertyDef =
    PropertyDef::new("a_restore_is_possible", "once a good backup has been taken, a good one is on offer");
const OFFERS_ARE_WHOLE: PropertyDef = PropertyDef::new("offers_are_whole", "a backup on offer has its files");

/// One configuration.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Nights {
    keep_days: u32,
}

impl Default for Nights {
    fn default() -> Self {
        Self { keep_days: 2 }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct State {
    /// By night. None for a night that is still to come.
    archives: [Option<Archive>; IDS.len()],
    memory: MemoryId,
    /// What is left of the controller's round.
    effects: EffectsId,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Archive {
    is_good: bool,
    is_offered: bool,
    has_files: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Step {
    /// The controller asks for a decision, or performs its next effect.
    Proceed,
    Night {
        is_good: bool,
    },
    Crash,
}

impl World for Nights {
    type Policy = Retention;
    type State = State;
    type Step = Step;
    type Start = Self;

    const VERSION: u32 = 1;
    const SAFETY: &'static [PropertyDef] = &[A_RESTORE_IS_POSSIBLE, OFFERS_ARE_WHOLE];
    const LIVENESS: PropertyDef = PropertyDef::new("space_is_freed", "at most two expired backups are left");
    const STALL: &'static str = "with no further crash, expired backups still pile up";
    const LANES: &'static [&'static str] = &[DATABASE, PLUGIN_LANE, CONTROLLER];
    const PROCEED: Step = Step::Proceed;
    const ROUND: &'static str = "prune";

    /// The world is so small that every preset searches all of it.
    fn configurations(_: Preset) -> Vec<Self> {
        (1..=3).map(|keep_days| Self { keep_days }).collect()
    }

    fn bounds(&self) -> String {
        format!("{} nights; keep_days {}", IDS.len(), self.keep_days)
    }

    fn starts(&self) -> Vec<State> {
        vec![State::START]
    }

    fn steps(&self) -> Vec<Step> {
        vec![Step::Proceed, Step::Night { is_good: true }, Step::Night { is_good: false }, Step::Crash]
    }

    fn word(&self, step: Step) -> String {
        match step {
            Step::Proceed => "step",
            Step::Night { is_good: true } => "good backup",
            Step::Night { is_good: false } => "broken backup",
            Step::Crash => "crash",
        }
        .into()
    }

    fn take(&self, mut state: State, step: Step, context: &mut Context<Retention>) -> Option<State> {
        match (step, context.next_effect(state.effects)) {
            (Step::Night { is_good }, _) => {
                let night = state.archives.iter().position(Option::is_none)?;
                state.archives[night] = Some(Archive { is_good, is_offered: true, has_files: true });
                context.say(DATABASE, || format!("takes {} {}", self.word(step), IDS[night]));
            }
            (Step::Proceed, None) => {
                let snapshot = self.snapshot(&state);
                if let Some(answer) = context.apply(&mut state.memory, snapshot, describe) {
                    state.effects = answer.effects;
                }
            }
            (Step::Proceed, Some(effect)) => {
                state.perform(&effect, context);
                state.effects = context.effects_after(state.effects, Ending::Done);
            }
            (Step::Crash, Some(_)) => {
                context.say_fault(CONTROLLER, || "crashes".into());
                state.effects = EffectsId::NONE;
            }
            (Step::Crash, None) => return None,
        }
        state.check(context);
        Some(state)
    }

    fn is_fair(&self, _: &State, step: Step) -> bool {
        step == Step::Proceed
    }

    fn is_settled(&self, state: &State) -> bool {
        let Snapshot { today, backups, .. } = self.snapshot(state);
        backups.iter().filter(|backup| today - backup.day >= self.keep_days).count() <= MOST_EXPIRED
    }

    fn is_between_rounds(state: &State) -> bool {
        state.effects == EffectsId::NONE
    }

    fn interrupts(step: Step) -> bool {
        step == Step::Crash
    }

    fn to_start(&self, _: &State) -> Self {
        self.clone()
    }

    fn from_start(start: &Self) -> Result<(Self, State), ScenarioError> {
        Ok((start.clone(), State::START))
    }

    fn introduce(&self, _: &State) -> String {
        format!("There is no backup yet, and keep_days is {}.", self.keep_days)
    }
}

impl Nights {
    /// The controller lists the backups that have files.
    fn snapshot(&self, state: &State) -> Snapshot {
        let mut backups = Vec::new();
        let mut today = FIRST_DAY;
        for (id, archive) in IDS.iter().zip(state.archives()) {
            if archive.has_files {
                backups.push(Backup { id: id.to_string(), day: today, restorable: archive.is_good });
            }
            today += 1;
        }
        Snapshot { today, backups, settings: Settings { keep_days: Some(self.keep_days), custom: Vec::new() } }
    }
}

impl State {
    const START: Self = Self { archives: [None; IDS.len()], memory: MemoryId::NEW, effects: EffectsId::NONE };

    fn archives(&self) -> impl Iterator<Item = &Archive> {
        self.archives.iter().flatten()
    }

    fn perform(&mut self, effect: &Effect, context: &mut Context<Retention>) {
        let (Effect::Withdraw { id } | Effect::Delete { id }) = effect;
        let night = IDS.iter().position(|known| known == id);
        let Some(archive) = night.and_then(|night| self.archives[night].as_mut()) else { return };
        match effect {
            Effect::Withdraw { .. } => {
                context.say(CONTROLLER, || format!("withdraws {id}"));
                archive.is_offered = false;
            }
            Effect::Delete { .. } => {
                context.say(CONTROLLER, || format!("deletes {id}"));
                archive.has_files = false;
            }
        }
    }

    fn check(&self, context: &mut Context<Retention>) {
        let took_a_good_one = self.archives().any(|archive| archive.is_good);
        let offers_a_good_one = self.archives().any(|archive| archive.is_good && archive.is_offered);
        context.require(A_RESTORE_IS_POSSIBLE, offers_a_good_one || !took_a_good_one, || {
            "the last good backup is withdrawn".into()
        });
        let all_are_whole = self.archives().all(|archive| archive.has_files || !archive.is_offered);
        context.require(OFFERS_ARE_WHOLE, all_are_whole, || "a backup without files is on offer".into());
    }
}

fn describe(decision: &Decision) -> String {
    if decision.delete.is_empty() { "keep all".into() } else { format!("delete {}", decision.delete.join(", ")) }
}
