//! Translates between a scenario's words and a world's steps.

use crate::scenario::{File, Scenario, ScenarioError};
use crate::stepper::{Path, Stepper};
use crate::text::same_words;
use crate::with_setup::WithSetup;
use crate::world::World;
use rollgate::input::Document;
use rollgate::{Policy, Setup};
use serde::Deserialize;

/// How much of an unknown step an error repeats, in bytes.
const MAX_QUOTED: usize = 80;

pub enum Line<Step> {
    /// The rest of the controller's round, or a whole one.
    Round,
    Step(Step),
}

/// A scenario that is ready to be played.
pub struct Script<W: World> {
    pub world: W,
    pub start: W::State,
    pub lines: Vec<Line<W::Step>>,
}

/// Reads a scenario, and checks that the world can play it.
pub fn parse<W: World>(document: &Document) -> Result<Scenario, ScenarioError> {
    let file = File::<W::Start>::parse(document)?;
    let mut scenario = new_scenario::<W>(file.description, &file.start.unwrap_or_default(), file.steps);
    scenario.setup = file.setup.unwrap_or_default();
    read::<WithSetup<W>>(&scenario)?;
    Ok(scenario)
}

pub fn read<W: World>(scenario: &Scenario) -> Result<Script<W>, ScenarioError> {
    let start = W::Start::deserialize(&scenario.start).map_err(|error| ScenarioError::new("start", error))?;
    let (world, start) = W::from_start(&start)?;
    let known: Vec<(String, W::Step)> = world.steps().into_iter().map(|step| (world.word(step), step)).collect();

    let mut lines = Vec::new();
    for (index, text) in scenario.steps.iter().enumerate() {
        if same_words(text, W::ROUND) {
            lines.push(Line::Round);
        } else if let Some(&(_, step)) = known.iter().find(|(word, _)| same_words(word, text)) {
            lines.push(Line::Step(step));
        } else {
            let others = known.iter().map(|(word, _)| word.as_str()).filter(|&word| word != W::ROUND);
            let words = [W::ROUND].into_iter().chain(others).collect::<Vec<_>>().join(", ");
            let quoted = &text[..text.floor_char_boundary(MAX_QUOTED)];
            let problem = format!("{quoted:?} is not a step; the steps are: {words}");
            return Err(ScenarioError::new(format!("steps[{index}]"), problem));
        }
    }
    Ok(Script { world, start, lines })
}

/// The path in as few words as replay it exactly. Whole rounds also mean something to another plugin.
pub fn write<W: World>(stepper: &mut Stepper<W>, path: &Path<W>, property: &str) -> Scenario {
    let world = stepper.world;
    let mut words = Vec::new();
    // The states from which the controller has proceeded since the last word.
    let mut unwritten: Vec<W::State> = Vec::new();
    let mut state = path.start;
    for &by in &path.moves {
        let next = stepper.take(state, by).map_or(state, |transition| transition.state);
        if by.step != W::PROCEED {
            // A player runs the round up to the first point at which an interruption is possible.
            let is_first_chance = unwritten.iter().all(|&earlier| !stepper.is_possible(earlier, by.step));
            if !(W::interrupts(by.step) && is_first_chance) {
                words.extend(unwritten.iter().map(|_| world.word(W::PROCEED)));
            }
            unwritten.clear();
            words.push(world.word(by.step));
        } else if W::is_between_rounds(&next) {
            unwritten.clear();
            words.push(W::ROUND.into());
        } else {
            unwritten.push(state);
        }
        state = next;
    }
    // The finding is in the last step, so finishing that round hides nothing.
    if !unwritten.is_empty() {
        words.push(W::ROUND.into());
    }
    new_scenario::<W>(Some(format!("A shortest way to break {property}.")), &world.to_start(&path.start), words)
}

fn new_scenario<W: World>(description: Option<String>, start: &W::Start, steps: Vec<String>) -> Scenario {
    Scenario {
        policy: W::Policy::NAME.into(),
        description,
        setup: Setup::default(),
        start: serde_json::json!(start),
        steps,
    }
}
