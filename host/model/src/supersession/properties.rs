//! What must be true of a pool, whatever its policy.

use super::config::CAPACITY;
use super::state::{IDS, Objects, State, Waited};
use crate::context::Context;
use crate::property::PropertyDef;
use rollgate::v2::supersession::{Action, Decision, Member, Phase, Supersession};

const NO_ORPHAN_MEMBER: PropertyDef =
    PropertyDef::new("no_orphan_member", "the Gateway has no live member for a deleted or retired instance");
const CAPACITY_KEPT: PropertyDef =
    PropertyDef::new("capacity_kept", "instances fit the capacity, and a retired one has left nothing behind");
const ADMITTED_NEVER_FAILED: PropertyDef =
    PropertyDef::new("admitted_never_failed", "a candidate whose member is in service is not given up");
const NO_NEEDLESS_HANDOFF: PropertyDef =
    PropertyDef::new("no_needless_handoff", "a term is ended only over a registration that got no answer");
const GIVEN_UP_WITH_CAUSE: PropertyDef = PropertyDef::new(
    "given_up_with_cause",
    "a candidate is given up only if it is superseded, unfit or past its deadline",
);

pub const SAFETY: &[PropertyDef] =
    &[NO_ORPHAN_MEMBER, CAPACITY_KEPT, ADMITTED_NEVER_FAILED, NO_NEEDLESS_HANDOFF, GIVEN_UP_WITH_CAUSE];
pub const RECOVERS: PropertyDef =
    PropertyDef::new("recovers", "once spec B is published, the pool gets an admitted instance");

/// For the end of every step.
pub fn check(state: &State, context: &mut Context<Supersession>) {
    for (id, instance) in IDS.iter().zip(state.instances()) {
        let member = instance.member;
        let is_live = matches!(member, Member::Preparing | Member::Active);
        let is_retired = instance.phase == Phase::Retired;
        let is_given_up = instance.phase == Phase::FailedPreparing;
        context.require(NO_ORPHAN_MEMBER, !(is_live && (instance.deleted || is_retired)), || {
            format!("member {id} is {member} at the Gateway, with nothing behind it")
        });
        context.require(CAPACITY_KEPT, !is_retired || instance.objects == Objects::None, || {
            format!("the slot of {id} is free while its objects remain")
        });
        context.require(ADMITTED_NEVER_FAILED, !(is_given_up && member == Member::Active), || {
            format!("{id} is recorded as failed while its member is in service")
        });
    }
    let held = state.instances().filter(|instance| instance.phase != Phase::Retired).count();
    context.require(CAPACITY_KEPT, held <= CAPACITY as usize, || format!("{held} instances share {CAPACITY} slot"));
}

/// For the moment at which a decision is taken.
pub fn check_verdicts(state: &State, decision: &Decision, context: &mut Context<Supersession>) {
    for (id, instance) in IDS.iter().zip(state.instances()) {
        let mut verdicts = decision.verdicts.iter().filter(|verdict| verdict.id == *id);
        let gives_up = verdicts.any(|verdict| matches!(verdict.action, Action::Fail | Action::ClaimRetirement));
        let was_given_up =
            instance.phase == Phase::FailedPreparing || matches!(instance.member, Member::Retiring | Member::Retired);
        let has_cause = instance.release != state.desired || instance.unfit || instance.waited == Waited::PastDeadline;
        context.require(GIVEN_UP_WITH_CAUSE, !gives_up || was_given_up || has_cause, || {
            format!("{id} is given up, though it is wanted, fit and within its deadline")
        });
    }
}

/// For the moment at which a policy ends the term.
pub fn check_handoff(state: &State, context: &mut Context<Supersession>) {
    context.require(NO_NEEDLESS_HANDOFF, state.has_unanswered_registration, || {
        format!("term {} is ended although none of its registrations is unanswered", state.term)
    });
}
