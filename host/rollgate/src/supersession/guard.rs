//! What no supersession plugin may decide.

use super::types::Action::*;
use super::types::{Action, Attempt, Decision, Instance, Member, Phase, Reply, Resources, Snapshot, Spec};
use crate::input::quote;
use crate::{Invalid, Violation};
use foldhash::{HashMap, HashSet};

const DEFINITIVE_REFUSALS: [&str; 7] = [
    "POOL_VALIDATION",
    "POOL_APIMODE",
    "TENANT_IDENTITY_UNVERIFIED",
    "POOL_SURGE_BUDGET",
    "POOL_REPAIR_BUDGET",
    "POOL_IDENTITY_CONFLICT",
    "POOL_NOT_FOUND",
];

/// The replies that prove that a registration stored no member.
pub struct Refusals<'a>(HashSet<&'a str>);

impl<'a> Refusals<'a> {
    pub fn of(snapshot: &'a Snapshot) -> Self {
        Self(match &snapshot.settings.definitive_refusals {
            Some(codes) => codes.iter().map(String::as_str).collect(),
            None => DEFINITIVE_REFUSALS.into_iter().collect(),
        })
    }

    pub fn include(&self, reply: &Reply) -> bool {
        let code = reply.code.as_str();
        matches!((reply.status, code), (400 | 403 | 409, _) | (404, "POOL_NOT_FOUND")) && self.0.contains(code)
    }
}

pub fn validate(snapshot: &Snapshot) -> Result<(), Invalid> {
    if snapshot.settings.definitive_refusals.iter().flatten().any(String::is_empty) {
        return Err(Invalid::new("settings.definitive_refusals", "a code is empty"));
    }
    if snapshot.term == 0 {
        return Err(Invalid::new("term", "terms start at 1"));
    }
    let mut ids = HashSet::default();
    for (i, Instance { id, attempts, .. }) in snapshot.instances.iter().enumerate() {
        if id.is_empty() {
            return Err(Invalid::new(format!("instances[{i}].id"), "the id is empty"));
        }
        if !ids.insert(id) {
            return Err(Invalid::new(format!("instances[{i}].id"), format!("{} repeats an earlier id", quote(id))));
        }
        if let Some(j) = attempts.iter().position(|attempt| attempt.term == 0) {
            return Err(Invalid::new(format!("instances[{i}].attempts[{j}].term"), "terms start at 1"));
        }
    }
    Ok(())
}

pub fn check(snapshot: &Snapshot, decision: &Decision) -> Result<Vec<Violation>, Invalid> {
    validate(snapshot)?;
    let Some(candidates) = one_verdict_each(snapshot, decision) else {
        return Ok(vec![Violation::new("supersession.one_verdict_each", "each candidate gets exactly one verdict")]);
    };
    let tick = Tick { snapshot, decision, candidates };
    Ok(broken!("supersession", tick, {
        needs_authority: "nothing is done unless the Gateway enforces this very term",
        frozen_holds: "nothing is done while the pool is frozen",
        within_capacity: "a new instance needs room and a complete desired spec",
        end_term_needs_cause: "a term ends only when deposed, or to fence off an open attempt",
        action_fits_phase: "an action must be one that the candidate's phase takes",
        only_superseded: "only a superseded candidate, or one whose retirement is claimed, is given up",
        read_back_first: "the member is read before it is registered, adopted, claimed or given up",
        no_open_attempt: "a candidate is kept while its registration may still commit",
        admission_kept: "a candidate whose admission may have committed is not given up",
        no_delete_on_unknown: "nothing is deleted or freed while the member is unknown",
        claim_before_delete: "the member's retirement is claimed before its instance is deleted or freed",
        absent_before_free: "a slot is freed only once the resources are gone",
    }))
}

struct Tick<'a> {
    snapshot: &'a Snapshot,
    decision: &'a Decision,
    candidates: Vec<Candidate<'a>>,
}

struct Candidate<'a> {
    instance: &'a Instance,
    action: Action,
    superseded: bool,
    open_attempt: bool,
}

/// Pairs each candidate with its verdict, if that can be done.
fn one_verdict_each<'a>(snapshot: &'a Snapshot, decision: &Decision) -> Option<Vec<Candidate<'a>>> {
    let refusals = Refusals::of(snapshot);
    let is_open = |Attempt { term, reply }: &Attempt| {
        let refused = reply.as_ref().is_some_and(|reply| refusals.include(reply));
        !refused && *term >= snapshot.fence
    };
    let actions: HashMap<&str, Action> = decision.verdicts.iter().map(|v| (v.id.as_str(), v.action)).collect();
    let candidates = snapshot.instances.iter().filter(|instance| instance.phase.is_candidate()).map(|instance| {
        Some(Candidate {
            instance,
            action: *actions.get(instance.id.as_str())?,
            superseded: is_complete(&instance.spec)
                && is_complete(&snapshot.desired)
                && instance.spec != snapshot.desired,
            open_attempt: matches!(instance.phase, Phase::Creating | Phase::FailedPreparing)
                && instance.attempts.iter().any(is_open),
        })
    });
    candidates.collect::<Option<Vec<_>>>().filter(|candidates| candidates.len() == decision.verdicts.len())
}

fn is_complete(spec: &Spec) -> bool {
    !spec.release.is_empty() && !spec.digest.is_empty()
}

impl Candidate<'_> {
    fn action_fits(&self) -> bool {
        matches!(
            (self.instance.phase, self.action),
            (_, Wait)
                | (Phase::Pending, Create | Fail)
                | (Phase::Creating, Register | Adopt | Fail)
                | (Phase::Preparing, Validate | Fail)
                | (Phase::Validating, Admit | ClaimRetirement | Fail)
                | (Phase::FailedPreparing, ClaimRetirement | Delete | FreeSlot)
        )
    }

    fn is_claimed(&self) -> bool {
        matches!(self.instance.member, Member::Retiring | Member::Retired)
    }
}

impl Tick<'_> {
    fn does_nothing(&self) -> bool {
        !self.decision.may_create && self.candidates.iter().all(|candidate| candidate.action == Wait)
    }

    /// Whether `holds` is true of each candidate that takes one of `actions`, if that fits its phase.
    fn whenever(&self, actions: &[Action], holds: impl Fn(&Candidate, &Instance) -> bool) -> bool {
        let taking = self.candidates.iter().filter(|c| actions.contains(&c.action) && c.action_fits());
        taking.into_iter().all(|candidate| holds(candidate, candidate.instance))
    }

    fn needs_authority(&self) -> bool {
        self.snapshot.fence == self.snapshot.term || self.does_nothing()
    }

    fn frozen_holds(&self) -> bool {
        !self.snapshot.frozen || self.does_nothing()
    }

    fn within_capacity(&self) -> bool {
        let held = self.snapshot.instances.iter().filter(|instance| instance.phase != Phase::Retired).count();
        !self.decision.may_create || is_complete(&self.snapshot.desired) && held < self.snapshot.capacity as usize
    }

    fn end_term_needs_cause(&self) -> bool {
        let Snapshot { fence, term, .. } = *self.snapshot;
        !self.decision.end_term || fence > term || fence == term && self.candidates.iter().any(|c| c.open_attempt)
    }

    fn action_fits_phase(&self) -> bool {
        self.candidates.iter().all(Candidate::action_fits)
    }

    fn only_superseded(&self) -> bool {
        self.whenever(&[Fail, ClaimRetirement], |c, it| {
            it.phase == Phase::FailedPreparing || c.superseded || it.phase == Phase::Validating && c.is_claimed()
        })
    }

    fn read_back_first(&self) -> bool {
        self.whenever(&[Register, Fail], |_, it| it.phase != Phase::Creating || it.member == Member::NotFound)
            && self
                .whenever(&[Adopt, ClaimRetirement], |_, it| !matches!(it.member, Member::Unknown | Member::NotFound))
    }

    fn no_open_attempt(&self) -> bool {
        self.whenever(&[Fail, Delete, FreeSlot], |c, it| !(it.member == Member::NotFound && c.open_attempt))
    }

    fn admission_kept(&self) -> bool {
        self.whenever(&[Fail], |c, it| it.phase != Phase::Validating || c.is_claimed())
            && self.whenever(&[ClaimRetirement], |_, it| it.phase != Phase::Validating || it.member != Member::Active)
    }

    fn no_delete_on_unknown(&self) -> bool {
        self.whenever(&[Delete, FreeSlot], |_, it| it.member != Member::Unknown)
    }

    fn claim_before_delete(&self) -> bool {
        self.whenever(&[Delete, FreeSlot], |_, it| match it.member {
            Member::Preparing | Member::Active => false,
            Member::NotFound => !it.registered,
            _ => true,
        })
    }

    fn absent_before_free(&self) -> bool {
        self.whenever(&[FreeSlot], |_, it| it.resources == Resources::Absent)
    }
}
