//! The controller's tick: announce the term, read the store, read the rest, decide, then perform the effects.

use super::config::{CAPACITY, MAX_BLOCKED_TICKS, Pool};
use super::state::{Attempts, IDS, MAX_INSTANCES, Objects, Release, Stage, State};
use super::step::{CLUSTER, CONTROLLER, GATEWAY, OPERATOR, Step};
use super::time::{self, DEADLINE_SECONDS};
use super::{effects, properties};
use crate::clock::NOW;
use crate::context::Context;
use crate::effects::EffectsId;
use rollgate::setup::Variation;
use rollgate::v2::supersession::{Attempt, Decision, Instance, Member, Resources, Snapshot, Supersession};

/// The controller's next step, as it is or as a fault makes it. None if that fault does not befall it.
pub fn take(world: &Pool, state: &mut State, step: Step, context: &mut Context<Supersession>) -> Option<()> {
    state.stage = match (state.stage, step) {
        (Stage::Announce, _) => announce(state, step, context)?,
        (Stage::ReadPool, Step::Proceed) => Stage::ReadMembers { desired: Some(state.desired) },
        (Stage::ReadPool, Step::DesiredReadFails) => {
            context.say_fault(CONTROLLER, || "cannot read the desired spec".into());
            Stage::ReadMembers { desired: None }
        }
        (Stage::ReadMembers { desired }, Step::Proceed) => {
            let members = state.instances.map(|slot| slot.map_or(Member::Unknown, |instance| instance.member));
            Stage::Decide { desired, members }
        }
        (Stage::ReadMembers { desired }, Step::MemberReadFails) => {
            context.say_fault(GATEWAY, || "does not answer the read of its members".into());
            Stage::Decide { desired, members: [Member::Unknown; MAX_INSTANCES] }
        }
        (Stage::Decide { desired, members }, Step::Proceed | Step::ResourceReadFails) => {
            let mut snapshot = snapshot(world, context.variation(), state, desired, members);
            if step == Step::ResourceReadFails {
                context.say_fault(CLUSTER, || "does not answer the read of its resources".into());
                for instance in &mut snapshot.instances {
                    instance.resources = Resources::Unknown;
                }
            }
            let answer = context.apply(&mut state.memory, snapshot, describe);
            if let Some(answer) = &answer {
                state.was_frozen = state.frozen && world.has_setbacks;
                properties::check_verdicts(state, &answer.decision, context);
            }
            state.frozen = false;
            performing(answer.map_or(EffectsId::NONE, |answer| answer.effects))
        }
        (Stage::Perform(remaining), _) => {
            let term = state.term;
            let effect = context.next_effect(remaining)?;
            let ending = effects::perform(world, state, &effect, step, context)?;
            // A term that is over leaves its effects undone.
            performing(if state.term == term { context.effects_after(remaining, ending) } else { EffectsId::NONE })
        }
        _ => return None,
    };
    Some(())
}

fn announce(state: &mut State, step: Step, context: &mut Context<Supersession>) -> Option<Stage> {
    let term = state.term;
    match step {
        Step::Proceed => {
            if state.known_fence < term && term > 1 {
                context.say(GATEWAY, || format!("confirms term {term}"));
            }
            state.raise_fence();
            state.known_fence = state.fence;
        }
        Step::FenceCallLost => context.say_fault(GATEWAY, || format!("never hears of term {term}")),
        Step::FenceReplyLost => {
            context.say_fault(GATEWAY, || format!("confirms term {term}, but the reply is lost"));
            state.raise_fence();
        }
        Step::Freeze if !state.frozen => {
            context.say_fault(OPERATOR, || "freezes the pool for one tick".into());
            state.frozen = true;
            return Some(Stage::Announce);
        }
        _ => return None,
    }
    Some(Stage::ReadPool)
}

fn performing(effects: EffectsId) -> Stage {
    if effects == EffectsId::NONE { Stage::Announce } else { Stage::Perform(effects) }
}

fn snapshot(
    world: &Pool,
    variation: &Variation,
    state: &State,
    desired: Option<Release>,
    members: [Member; MAX_INSTANCES],
) -> Snapshot {
    let instances = state.instances().enumerate().map(|(index, instance)| {
        let mut observed = Instance::new(IDS[index], instance.phase, instance.release.spec());
        observed.registered = instance.registered;
        observed.member = members[index];
        observed.resources = match instance.objects {
            Objects::None => Resources::Absent,
            Objects::Ready => Resources::Ready,
            Objects::Partial | Objects::Starting | Objects::Terminating => Resources::Unready,
        };
        observed.attempts = attempts(world, instance.attempts, state.term);
        observed.unfit = instance.unfit.then(|| "node_drift".into());
        observed.age_seconds = Some(time::age_seconds(instance.waited));
        observed.labels = variation.labels_of(index);
        observed
    });
    let desired = desired.map(Release::spec).unwrap_or_default();
    let mut snapshot = Snapshot::new(desired, CAPACITY, state.term.into(), instances.collect());
    snapshot.now = Some(NOW);
    snapshot.labels = variation.snapshot_labels.clone();
    snapshot.frozen = state.frozen;
    snapshot.fence = state.known_fence.into();
    snapshot.settings.max_blocked_ticks = Some(MAX_BLOCKED_TICKS);
    snapshot.settings.progress_deadline_seconds = world.has_setbacks.then_some(DEADLINE_SECONDS);
    snapshot
}

fn attempts(world: &Pool, recorded: Attempts, latest_term: u8) -> Vec<Attempt> {
    let mut attempts = Vec::new();
    for term in 1..=latest_term {
        if recorded.unanswered.contains(term) {
            attempts.push(Attempt { term: term.into(), reply: None });
        }
        if recorded.refused.contains(term) {
            attempts.push(Attempt { term: term.into(), reply: Some(world.refusal.reply()) });
        }
    }
    attempts
}

fn describe(decision: &Decision) -> String {
    let verdicts = decision.verdicts.iter();
    let mut parts: Vec<_> =
        verdicts.map(|verdict| format!("{} {} ({})", verdict.action, verdict.id, verdict.reason)).collect();
    if decision.may_create {
        parts.push("may create".into());
    }
    if decision.end_term {
        parts.push("end the term".into());
    }
    if parts.is_empty() { "nothing to do".into() } else { parts.join("; ") }
}
