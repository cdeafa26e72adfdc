//! The steps behind each verdict, and what is given up when one goes wrong.

use super::types::{Action, Decision, Instance, Member, Phase, Snapshot, Spec, Verdict};
use crate::policy::{Branch, Keeper, OnSetback, When};
use foldhash::HashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The instance that an effect acts on. A write must fail unless `term` is still current and the
/// instance is still in `phase`, and a Gateway call must carry `term`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Target {
    /// The instance's id.
    pub id: String,
    /// The snapshot's term.
    pub term: u64,
    /// The instance's phase in the snapshot.
    pub phase: Phase,
}

/// One step of a tick. A stale term ends the term at once. Any other setback abandons the
/// remaining steps of that instance only.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[allow(missing_docs, reason = "each effect describes its fields")]
pub enum Effect {
    /// Write the count that comes back in the next snapshot.
    StoreBlockedTicks {
        #[serde(flatten)]
        target: Target,
        blocked_ticks: u32,
    },
    /// Create the objects under fixed names, reusing those that exist.
    CreateResources {
        #[serde(flatten)]
        target: Target,
        spec: Spec,
    },
    /// Write a new attempt of this term, with no reply.
    RecordAttempt(Target),
    /// Ask the Gateway for a member. An error reply is a rejection, and no reply is a failure.
    Register(Target),
    /// Write the error reply into that attempt. Runs only after a rejected `register`, and ends the instance's steps.
    RecordReply(Target),
    /// In one write: the Gateway's identity for the member, `registered`, phase `preparing`, no attempts.
    Adopt(Target),
    /// Run the controller's checks. Their receipt is stored by the `write_phase` that follows.
    Validate(Target),
    /// Send the admission request built from the stored receipt, the same each time.
    Admit(Target),
    /// Ask the Gateway to retire the member, with the generation just read.
    ClaimRetirement(Target),
    /// Delete the objects by instance identity, recorded or not.
    DeleteResources(Target),
    /// Tell the Gateway that the retiring member's resources are gone.
    ReportGone(Target),
    /// Move the instance to `to`. Its spec and attempts stay as they are.
    WritePhase {
        #[serde(flatten)]
        target: Target,
        to: Phase,
        reason: String,
    },
    /// The planner may record one new instance of `spec`, if it needs one.
    Plan { term: u64, spec: Spec },
    /// Stop acting and give up leadership. `cause` says whether to stand again at once.
    EndTerm { term: u64, cause: EndCause },
}

/// Why a term ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EndCause {
    /// Another controller holds a later term. Do not stand again at once, or the two depose each other in turn.
    Deposed,
    /// A registration stays unanswered. Stand again at once: only a higher term fences it off.
    Stuck,
}

impl Effect {
    /// None for the effects on the whole pool.
    pub fn target(&self) -> Option<&Target> {
        use Effect::*;
        match self {
            StoreBlockedTicks { target, .. } | CreateResources { target, .. } | WritePhase { target, .. } => {
                Some(target)
            }
            RecordAttempt(target)
            | Register(target)
            | RecordReply(target)
            | Adopt(target)
            | Validate(target)
            | Admit(target)
            | ClaimRetirement(target)
            | DeleteResources(target)
            | ReportGone(target) => Some(target),
            Plan { .. } | EndTerm { .. } => None,
        }
    }

    /// The term that the effect is conditional on.
    fn term(&self) -> u64 {
        match self {
            Self::Plan { term, .. } | Self::EndTerm { term, .. } => *term,
            on_instance => on_instance.target().map_or(0, |target| target.term),
        }
    }
}

pub fn of(snapshot: &Snapshot, decision: &Decision, keeper: Keeper) -> Vec<Effect> {
    let term = snapshot.term;
    let instances: HashMap<&str, &Instance> =
        snapshot.instances.iter().map(|instance| (instance.id.as_str(), instance)).collect();
    let verdicts = || decision.verdicts.iter().filter_map(|verdict| Some((verdict, *instances.get(&*verdict.id)?)));
    let target = |instance: &Instance| Target { id: instance.id.clone(), term, phase: instance.phase };

    let mut effects = Vec::new();
    if keeper == Keeper::Controller {
        for (&Verdict { blocked_ticks, .. }, instance) in verdicts() {
            if blocked_ticks != instance.blocked_ticks {
                effects.push(Effect::StoreBlockedTicks { target: target(instance), blocked_ticks });
            }
        }
    }
    for (verdict, instance) in verdicts() {
        effects.extend(steps(verdict, instance, || target(instance)));
    }
    if decision.may_create {
        effects.push(Effect::Plan { term, spec: snapshot.desired.clone() });
    }
    if decision.end_term {
        let cause = if snapshot.fence > term { EndCause::Deposed } else { EndCause::Stuck };
        effects.push(Effect::EndTerm { term, cause });
    }
    effects
}

fn steps(verdict: &Verdict, instance: &Instance, target: impl Fn() -> Target) -> Vec<Effect> {
    use Effect::*;
    let write = |to| WritePhase { target: target(), to, reason: verdict.reason.clone() };
    match verdict.action {
        Action::Wait => vec![],
        Action::Create => {
            vec![CreateResources { target: target(), spec: instance.spec.clone() }, write(Phase::Creating)]
        }
        Action::Register => vec![RecordAttempt(target()), Register(target()), RecordReply(target()), Adopt(target())],
        Action::Adopt => vec![Adopt(target())],
        Action::Validate => vec![Validate(target()), write(Phase::Validating)],
        Action::Admit => vec![Admit(target()), write(Phase::Admitted)],
        Action::Fail => vec![write(Phase::FailedPreparing)],
        Action::ClaimRetirement => vec![ClaimRetirement(target())],
        Action::Delete => vec![DeleteResources(target())],
        Action::FreeSlot if instance.member == Member::Retiring => vec![ReportGone(target()), write(Phase::Retired)],
        Action::FreeSlot => vec![write(Phase::Retired)],
    }
}

pub fn branch(effect: &Effect) -> Branch<'_, Effect> {
    let if_fenced = Some(Effect::EndTerm { term: effect.term(), cause: EndCause::Deposed });
    let group = effect.target().map_or("", |target| &target.id);
    match effect {
        Effect::EndTerm { .. } => Branch::default(),
        Effect::Plan { .. } => Branch { on_setback: OnSetback::GoOn, if_fenced, ..Branch::default() },
        Effect::RecordReply(_) => Branch { group, when: When::IfRejected, if_fenced, ..Branch::default() },
        _ => Branch { group, if_fenced, ..Branch::default() },
    }
}
