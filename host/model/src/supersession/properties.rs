//! What must be true of a pool, whatever its policy.

use super::state::{self, Objects, State};
use super::{CAPACITY, Pool};
use crate::run::Run;
use crate::world::Promise;
use rollgate::supersession::{Member, Phase};

const NO_ORPHAN_MEMBER: Promise =
    Promise { name: "no_orphan_member", meaning: "the Gateway has no live member for a deleted or retired instance" };
const CAPACITY_KEPT: Promise =
    Promise { name: "capacity_kept", meaning: "instances fit the capacity, and a retired one has left nothing behind" };
const ADMITTED_NEVER_FAILED: Promise =
    Promise { name: "admitted_never_failed", meaning: "a candidate whose member is in service is not given up" };
const NO_NEEDLESS_HANDOFF: Promise =
    Promise { name: "no_needless_handoff", meaning: "a term is ended only over a registration that got no answer" };

pub const SAFETY: &[Promise] = &[NO_ORPHAN_MEMBER, CAPACITY_KEPT, ADMITTED_NEVER_FAILED, NO_NEEDLESS_HANDOFF];
pub const RECOVERS: Promise =
    Promise { name: "recovers", meaning: "once spec B is published, the pool gets an admitted instance" };

pub fn check(state: &State, run: &mut Run<Pool>) {
    for (index, instance) in state.instances() {
        let (id, member, retired) = (state::id(index), instance.member, instance.phase == Phase::Retired);
        let live = matches!(member, Member::Preparing | Member::Active);
        run.require(NO_ORPHAN_MEMBER, !(live && (instance.deleted || retired)), || {
            format!("member {id} is {member} at the Gateway, with nothing behind it")
        });
        run.require(CAPACITY_KEPT, !retired || instance.objects == Objects::None, || {
            format!("the slot of {id} is free while its objects remain")
        });
        run.require(
            ADMITTED_NEVER_FAILED,
            !(instance.phase == Phase::FailedPreparing && member == Member::Active),
            || format!("{id} is recorded as failed while its member is in service"),
        );
    }
    let held = state.instances().filter(|(_, it)| it.phase != Phase::Retired).count();
    run.require(CAPACITY_KEPT, held <= CAPACITY as usize, || format!("{held} instances share {CAPACITY} slot"));
}

/// For the moment at which a policy ends the term.
pub fn check_handoff(state: &State, run: &mut Run<Pool>) {
    run.require(NO_NEEDLESS_HANDOFF, state.unanswered, || {
        format!("term {} is ended although none of its registrations is unanswered", state.term)
    });
}
