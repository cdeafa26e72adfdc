//! Plays a scenario against a plugin.

use crate::context::Context;
use crate::decider::Decider;
use crate::player::Player;
use crate::scenario::{Scenario, ScenarioError};
use crate::script::{self, Script};
use crate::stepper::Stepper;
use crate::timeline::{Played, Timeline};
use crate::with_setup::WithSetup;
use crate::world::{World, widest};
use rollgate::setup::Variation;
use rollgate::{Plugin, Policy};
use std::rc::Rc;

/// `sha256:` and twelve digits.
const SHORT_DIGEST_LENGTH: usize = 19;

/// The timeline of the first variation that does not pass, or else of the first of all.
pub fn play<W: World>(plugin: &Plugin<W::Policy>, scenario: &Scenario, guard: bool) -> Result<Timeline, ScenarioError> {
    let mut variations = scenario.setup.variations_for(&plugin.clone().into()).into_iter();
    let first = play_variation::<W>(plugin, scenario, variations.next().unwrap_or_default(), guard)?;
    if first.passed() {
        for variation in variations {
            let timeline = play_variation::<W>(plugin, scenario, variation, guard)?;
            if !timeline.passed() {
                return Ok(timeline);
            }
        }
    }
    Ok(first)
}

fn play_variation<W: World>(
    plugin: &Plugin<W::Policy>,
    scenario: &Scenario,
    variation: Variation,
    guard: bool,
) -> Result<Timeline, ScenarioError> {
    let Script { world, start, lines } = script::read::<WithSetup<W>>(scenario)?;
    let world = WithSetup { variation: Rc::new(variation), ..widest(&world) };
    if let Some(problem) = world.unused_part() {
        return Err(ScenarioError::new("setup", problem));
    }
    let mut context = Context::new(Decider::plugin(plugin, guard));
    let mut player = Player::new(Stepper::new(&world, &mut context), start);

    let mut steps = Vec::new();
    for (line, word) in lines.into_iter().zip(&scenario.steps) {
        let skipped = !player.play(line);
        steps.push(Played { step: word.clone(), skipped, events: player.take_events() });
    }
    player.settle();

    let digest = plugin.digest();
    let is_builtin = digest == rollgate::digest(W::Policy::BUILTIN);
    Ok(Timeline {
        policy: scenario.policy.clone(),
        plugin: digest.into(),
        label: if is_builtin { "built-in".into() } else { digest.chars().take(SHORT_DIGEST_LENGTH).collect() },
        guard,
        description: scenario.description.clone(),
        start: world.introduce(&start),
        setup: world.introduce_setup(),
        lanes: W::LANES,
        steps,
        afterwards: player.take_events(),
        broken: player.broken.iter().map(|breach| breach.property.to_string()).collect(),
        cut_short: player.cut_short,
    })
}
