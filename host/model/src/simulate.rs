//! Plays a scenario against a plugin.

use crate::oracle::Decider;
use crate::player::Player;
use crate::run::Run;
use crate::script::Script;
use crate::timeline::Played;
use crate::world::World;
use crate::{Scenario, ScenarioError, Timeline};
use rollgate::Policy;
use rollgate::json::AnyPlugin;

/// Plays the steps, skipping any that is not possible with this plugin. Unless harm was done, it then
/// goes on with no further fault, to see whether the work settles.
pub fn simulate(plugin: &AnyPlugin, scenario: &Scenario, guard: bool) -> Result<Timeline, ScenarioError> {
    let timeline = in_world_of!(scenario.policy.as_str(), W => play::<W>(plugin, scenario, guard));
    timeline.unwrap_or_else(|| Err(ScenarioError::new("policy", format!("{} has no world", scenario.policy))))
}

fn play<W: World>(plugin: &AnyPlugin, scenario: &Scenario, guard: bool) -> Result<Timeline, ScenarioError> {
    let Some(typed) = plugin.downcast() else {
        let problem = format!("the scenario is for {}, and the plugin for {}", scenario.policy, plugin.policy().name);
        return Err(ScenarioError::new("policy", problem));
    };
    let Script { world, start, lines } = scenario.script::<W>()?;
    let (world, mut run) = (world.widest(), Run::new(Decider::plugin(typed, guard)));
    let mut player = Player::new(&world, start, &mut run);
    let steps = lines.into_iter().zip(&scenario.steps).map(|(line, step)| {
        let skipped = !player.play(line);
        Played { step: step.clone(), skipped, events: player.take_events() }
    });
    let steps = steps.collect();
    player.settle();

    let digest = plugin.digest();
    let is_builtin = digest == rollgate::digest(W::Policy::BUILTIN);
    Ok(Timeline {
        policy: scenario.policy.clone(),
        plugin: digest.into(),
        label: if is_builtin { "built-in".into() } else { digest.chars().take("sha256:".len() + 12).collect() },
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
