//! How long a pool's instances have been in their phases.
//!
//! Every instance is old, so a plugin that waits for some age is never held up. The deadline lies beyond that age.

use super::config::Pool;
use super::state::{Release, State, Waited};
use super::step::CONTROLLER;
use crate::clock::{LONG_AGO, ago, edit_stored};
use crate::context::Context;
use rollgate::v2::supersession::{Memory, Phase, Supersession};

pub const DEADLINE_SECONDS: u32 = LONG_AGO + LONG_AGO / 2;

pub fn age_seconds(waited: Waited) -> u32 {
    match waited {
        Waited::WithinDeadline => LONG_AGO,
        Waited::WhileFrozen => 2 * LONG_AGO,
        Waited::PastDeadline => 3 * LONG_AGO,
    }
}

/// Time passes between two ticks. None unless that brings a candidate nearer to its deadline.
pub fn pass(state: &mut State, context: &mut Context<Supersession>) -> Option<()> {
    let waited = if state.was_frozen { Waited::WhileFrozen } else { Waited::PastDeadline };
    let had_setback = state.had_setback;
    let (id, instance) = state.find(|instance| {
        let has_deadline = matches!(instance.phase, Phase::Pending | Phase::Creating | Phase::Preparing);
        // A candidate that is merely slow is a setback, of which there is one. One that hangs has had it.
        let may_be_slow = instance.hangs || !had_setback && instance.release == Release::B;
        has_deadline && instance.waited < waited && may_be_slow
    })?;
    instance.waited = waited;
    let frozen = if waited == Waited::WhileFrozen { " while the pool is frozen" } else { "" };
    context.say(CONTROLLER, || format!("time passes{frozen}, and {id} is still {}", instance.phase));
    state.had_setback = true;
    state.memory = context.pass_time(state.memory, lengthen_freeze);
    Some(())
}

fn lengthen_freeze(memory: &mut Memory) {
    edit_stored(memory, |stored| {
        if let Some(frozen_since) = stored.get_mut("frozen_since") {
            *frozen_since = ago(LONG_AGO);
        }
    });
}

/// The snapshots give the ages, so of an instance's time in its phase only the frozen part need be remembered.
pub fn forget_ages(world: &Pool, memory: &mut Memory) {
    edit_stored(memory, |stored| {
        if let Some(frozen_since) = stored.get_mut("frozen_since").filter(|_| !world.has_setbacks) {
            frozen_since.take();
        }
        if let Some(phases) = stored.get_mut("phases").and_then(|phases| phases.as_object_mut()) {
            phases.retain(|_, stay| stay.get("frozen_seconds").is_some());
        }
    });
}
