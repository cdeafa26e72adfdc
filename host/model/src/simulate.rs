//! Plays a scenario against a plugin.

use crate::context::Context;
use crate::decider::Decider;
use crate::player::Player;
use crate::scenario::{Scenario, ScenarioError};
use crate::script::{self, Script};
use crate::stepper::Stepper;
use crate::timeline::{Played, Timeline};
use crate::world::{World, widest};
use rollgate::{Plugin, Policy};

/// `sha256:` and twelve digits.
const SHORT_DIGEST_LENGTH: usize = 19;

pub fn play<W: World>(plugin: &Plugin<W::Policy>, scenario: &Scenario, guard: bool) -> Result<Timeline, ScenarioError> {
    let Script { world, start, lines } = script::read::<W>(scenario)?;
    let world = widest(&world);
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
        lanes: W::LANES,
        steps,
        afterwards: player.take_events(),
        broken: player.broken.iter().map(|breach| breach.property.into()).collect(),
        cut_short: player.cut_short,
    })
}
