//! Supersession with the types of contract 1. New code uses [`v2::supersession`](crate::v2::supersession).

mod effect;

pub use current::v1::{Decision, Instance, Settings, Snapshot};
pub use current::{Action, Attempt, Member, Memory, Phase, Reply, Resources, Spec, Target, Verdict};
pub use effect::Effect;

use effect::{downgrade_effect, upgrade_effect};
use rollgate_core::policy::{Branch, Signal};
use rollgate_core::supersession::{self as current, Supersession as Current};
use rollgate_core::{Invalid, Policy};

/// The policy. A subject is a pool.
#[derive(Clone, Copy, Debug)]
pub struct Supersession;

fn upgrade(snapshot: &Snapshot) -> current::Snapshot {
    let instances = snapshot.instances.iter().map(|instance| {
        let mut upgraded = current::Instance::new(&instance.id, instance.phase, instance.spec.clone());
        upgraded.registered = instance.registered;
        upgraded.member = instance.member;
        upgraded.resources = instance.resources;
        upgraded.attempts = instance.attempts.clone();
        upgraded.blocked_ticks = instance.blocked_ticks;
        upgraded
    });
    let mut upgraded =
        current::Snapshot::new(snapshot.desired.clone(), snapshot.capacity, snapshot.term, instances.collect());
    upgraded.frozen = snapshot.frozen;
    upgraded.fence = snapshot.fence;
    upgraded.settings.max_blocked_ticks = snapshot.settings.max_blocked_ticks;
    upgraded.settings.definitive_refusals = snapshot.settings.definitive_refusals.clone();
    upgraded.settings.custom = snapshot.settings.custom.clone();
    upgraded
}

fn downgrade(decision: current::Decision) -> Decision {
    let current::Decision { verdicts, may_create, end_term, reason, message, .. } = decision;
    Decision { verdicts, may_create, end_term, reason, message }
}

impl Policy for Supersession {
    delegate_to_current!();

    const REMEMBERED: &'static [(&'static str, &'static str)] = &[("Instance", "blocked_ticks")];
    const SIGNALS: &'static [Signal<Self>] =
        &[Signal::new(Current::SIGNALS[0].name, Current::SIGNALS[0].help, |snapshot, decision: &Decision| {
            (Current::SIGNALS[0].raised)(&upgrade(snapshot), &decision.clone().into())
        })];

    type Memory = Memory;

    fn branch(effect: &Effect) -> Branch<'_, Effect> {
        let group = effect.target().map_or("", |target| &target.id);
        Current::branch(&upgrade_effect(effect.clone())).convert(group, downgrade_effect)
    }

    fn inner_reasons(decision: &Decision) -> impl Iterator<Item = &str> {
        decision.verdicts.iter().map(|verdict| verdict.reason.as_str())
    }

    fn elements(snapshot: &Snapshot) -> usize {
        Current::elements(&upgrade(snapshot))
    }

    fn recall(memory: &Memory, _: &str, snapshot: &mut Snapshot) {
        for instance in &mut snapshot.instances {
            instance.blocked_ticks = memory.blocked_ticks.get(&instance.id).copied().unwrap_or(0);
        }
    }

    fn remember(memory: &mut Memory, decided: &[(&str, &Snapshot, &Decision)]) {
        for &(name, snapshot, decision) in decided {
            Current::remember(memory, &[(name, &upgrade(snapshot), &decision.clone().into())]);
        }
    }
}
