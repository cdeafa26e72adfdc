//! Between a scenario's words and a world's steps.

use crate::graph::Path;
use crate::run::Run;
use crate::world::World;
use crate::{Scenario, ScenarioError};

pub enum Line<W: World> {
    /// The rest of the controller's round, or a whole one.
    Round,
    Step(W::Step),
}

pub struct Script<W: World> {
    pub world: W,
    pub start: W::State,
    pub lines: Vec<Line<W>>,
}

/// Letter case, and the kind of gap between words, make no difference.
pub fn same_words(one: &str, other: &str) -> bool {
    let words =
        |text: &str| text.to_lowercase().replace(['_', '-'], " ").split_whitespace().collect::<Vec<_>>().join(" ");
    words(one) == words(other)
}

pub fn read<W: World>(start: &W::Start, steps: &[String]) -> Result<Script<W>, ScenarioError> {
    let (world, start) = W::from_start(start)?;
    let known: Vec<_> = world.steps().into_iter().map(|step| (world.word(step), step)).collect();
    let line = |(i, text): (usize, &String)| match known.iter().find(|(word, _)| same_words(word, text)) {
        _ if same_words(text, W::ROUND) => Ok(Line::Round),
        Some(&(_, step)) => Ok(Line::Step(step)),
        None => {
            let others = known.iter().map(|(word, _)| word.as_str()).filter(|&word| word != W::ROUND);
            let words = [W::ROUND].into_iter().chain(others).collect::<Vec<_>>().join(", ");
            let text = &text[..text.floor_char_boundary(80)];
            Err(ScenarioError::new(format!("steps[{i}]"), format!("{text:?} is not a step; the steps are: {words}")))
        }
    };
    let lines = steps.iter().enumerate().map(line).collect::<Result<_, _>>()?;
    Ok(Script { world, start, lines })
}

/// The path in as few words as replay it exactly. Whole rounds also mean something to another plugin.
pub fn write<W: World>(world: &W, path: &Path<W>, property: &str, run: &mut Run<W>) -> Scenario {
    let mut steps = Vec::new();
    // The states from which the controller has proceeded since the last word.
    let mut unwritten: Vec<W::State> = Vec::new();
    let mut state = path.start;
    for &(step, choice) in &path.moves {
        let next = run.take(world, state, (step, choice)).unwrap_or(state);
        if step != W::PROCEED {
            let implied = W::interrupts(step) && unwritten.iter().all(|&it| run.take(world, it, (step, 0)).is_none());
            steps.extend(unwritten.drain(..).filter(|_| !implied).map(|_| world.word(W::PROCEED)));
            steps.push(world.word(step));
        } else if W::is_between_rounds(&next) {
            unwritten.clear();
            steps.push(W::ROUND.into());
        } else {
            unwritten.push(state);
        }
        state = next;
    }
    // The finding is in the last step, so finishing that round hides nothing.
    steps.extend(unwritten.first().map(|_| W::ROUND.into()));
    Scenario::new::<W>(Some(format!("A shortest way to break {property}.")), &world.describe_start(&path.start), steps)
}
