//! What must be true of a pool, whatever its policy.

use super::config::CAPACITY;
use super::state::{IDS, Objects, State};
use crate::context::Context;
use crate::property::PropertyDef;
use rollgate::supersession::{Member, Phase, Supersession};

const NO_ORPHAN_MEMBER: PropertyDef =
    PropertyDef::new("no_orphan_member", "the Gateway has no live member for a deleted or retired instance");
const CAPACITY_KEPT: PropertyDef =
    PropertyDef::new("capacity_kept", "instances fit the capacity, and a retired one has left nothing behind");
const ADMITTED_NEVER_FAILED: PropertyDef =
    PropertyDef::new("admitted_never_failed", "a candidate whose member is in service is not given up");
const NO_NEEDLESS_HANDOFF: PropertyDef =
    PropertyDef::new("no_needless_handoff", "a term is ended only over a registration that got no answer");

pub const SAFETY: &[PropertyDef] = &[NO_ORPHAN_MEMBER, CAPACITY_KEPT, ADMITTED_NEVER_FAILED, NO_NEEDLESS_HANDOFF];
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

/// For the moment at which a policy ends the term.
pub fn check_handoff(state: &State, context: &mut Context<Supersession>) {
    context.require(NO_NEEDLESS_HANDOFF, state.has_unanswered_registration, || {
        format!("term {} is ended although none of its registrations is unanswered", state.term)
    });
}
