//! What no supersession plugin may decide.

use super::refusals::Refusals;
use super::types::Action::*;
use super::types::{Action, Attempt, Decision, Instance, Member, Phase, Resources, Snapshot, Spec};
use crate::violation::{Ruling, Violation};
use foldhash::HashMap;

pub fn check(snapshot: &Snapshot, decision: &Decision) -> Vec<Violation> {
    let candidates = match pair_with_verdicts(snapshot, decision) {
        Ok(candidates) => candidates,
        Err(violation) => return vec![violation],
    };
    let tick = Tick { snapshot, decision, candidates };
    broken!("supersession", tick, {
        needs_authority: "nothing is done unless the Gateway enforces this very term"
            => "answer `wait` for every candidate and leave `may_create` false unless `fence` equals `term`",
        frozen_holds: "nothing is done while the pool is frozen"
            => "answer `wait` for every candidate and leave `may_create` false while `frozen` is set",
        within_capacity: "a new instance needs room and a complete desired spec"
            => "set `may_create` only if `desired` has a release and a digest, and fewer than `capacity` instances \
                are not `retired`",
        end_term_needs_cause: "a term ends only when deposed, or to fence off an open attempt"
            => "set `end_term` only if `fence` is above `term`, or equals it while a candidate has an open attempt",
        action_fits_phase: "an action must be one that the candidate's phase takes"
            => "answer `wait`, or `create` in `pending`, `register` or `adopt` in `creating`, `validate` in \
                `preparing`, `admit` or `claim_retirement` in `validating`, `fail` in any of those, and \
                `claim_retirement`, `delete` or `free_slot` in `failed_preparing`",
        only_superseded: "only a superseded or unfit candidate, or one whose retirement is claimed, is given up"
            => "keep the candidate, or have the controller mark it `unfit` or set `progress_deadline_seconds`",
        read_back_first: "the member is read before it is registered, adopted, claimed or given up"
            => "register or fail a `creating` candidate only if its `member` is `not_found`, and adopt or claim one \
                only if its member was found",
        no_open_attempt: "a candidate is kept while its registration may still commit"
            => "answer `wait` until each attempt is refused or fenced off, which `end_term` brings about",
        admission_kept: "a candidate whose admission may have committed is not given up"
            => "fail a `validating` candidate only once its member is `retiring` or `retired`, and never claim an \
                `active` one",
        no_delete_on_unknown: "nothing is deleted or freed while the member is unknown"
            => "answer `wait` until the controller has read the candidate's `member`",
        claim_before_delete: "the member's retirement is claimed before its instance is deleted or freed"
            => "answer `claim_retirement` or `wait` until the member is `retiring` or `retired`",
        absent_before_free: "a slot is freed only once the resources are gone"
            => "answer `delete` until `resources` is `absent`, and only then `free_slot`",
    })
}

struct Tick<'a> {
    snapshot: &'a Snapshot,
    decision: &'a Decision,
    candidates: Vec<Candidate<'a>>,
}

/// An instance, the action that its verdict gives it, and what the guard knows of it.
struct Candidate<'a> {
    instance: &'a Instance,
    phase: Phase,
    member: Member,
    action: Action,
    /// It is superseded or unfit.
    is_obsolete: bool,
    has_open_attempt: bool,
}

fn pair_with_verdicts<'a>(snapshot: &'a Snapshot, decision: &Decision) -> Result<Vec<Candidate<'a>>, Violation> {
    let violation = Violation::new("supersession.one_verdict_each", "each candidate gets exactly one verdict")
        .with_remedy(
            "give each candidate one verdict, `wait` if there is nothing to do, and give other instances none",
        );
    let refusals = Refusals::of(snapshot);
    let is_open = |Attempt { term, reply }: &Attempt| {
        *term >= snapshot.fence && !reply.as_ref().is_some_and(|reply| refusals.include(reply))
    };
    let mut actions = HashMap::default();
    for verdict in &decision.verdicts {
        if actions.insert(verdict.id.as_str(), verdict.action).is_some() {
            return Err(violation.by([&verdict.id]));
        }
    }
    let mut candidates = Vec::new();
    for instance in snapshot.instances.iter().filter(|instance| instance.phase.is_candidate()) {
        let Some(action) = actions.remove(instance.id.as_str()) else { return Err(violation.by([&instance.id])) };
        candidates.push(Candidate {
            instance,
            phase: instance.phase,
            member: instance.member,
            action,
            is_obsolete: is_superseded(instance, snapshot) || is_unfit(instance, snapshot),
            has_open_attempt: matches!(instance.phase, Phase::Creating | Phase::FailedPreparing)
                && instance.attempts.iter().any(is_open),
        });
    }
    if !actions.is_empty() {
        let ids = decision.verdicts.iter().map(|verdict| verdict.id.as_str());
        return Err(violation.by(ids.filter(|id| actions.contains_key(id))));
    }
    Ok(candidates)
}

fn is_complete(spec: &Spec) -> bool {
    !spec.release.is_empty() && !spec.digest.is_empty()
}

fn is_superseded(instance: &Instance, snapshot: &Snapshot) -> bool {
    is_complete(&instance.spec) && is_complete(&snapshot.desired) && instance.spec != snapshot.desired
}

fn is_unfit(instance: &Instance, snapshot: &Snapshot) -> bool {
    let age = instance.age_seconds.unwrap_or(0).saturating_sub(instance.frozen_seconds);
    let is_overdue = matches!(instance.phase, Phase::Pending | Phase::Creating | Phase::Preparing)
        && snapshot.settings.progress_deadline_seconds.is_some_and(|deadline| age >= deadline);
    is_overdue || instance.unfit_reason().is_some()
}

impl Candidate<'_> {
    fn action_fits(&self) -> bool {
        matches!(
            (self.phase, self.action),
            (_, Wait)
                | (Phase::Pending, Create | Fail)
                | (Phase::Creating, Register | Adopt | Fail)
                | (Phase::Preparing, Validate | Fail)
                | (Phase::Validating, Admit | ClaimRetirement | Fail)
                | (Phase::FailedPreparing, ClaimRetirement | Delete | FreeSlot)
        )
    }

    fn is_claimed(&self) -> bool {
        matches!(self.member, Member::Retiring | Member::Retired)
    }
}

impl Tick<'_> {
    /// Broken by each candidate whose action `is_forbidden`. An action that does not fit its phase has its own rule.
    fn forbid(&self, is_forbidden: impl Fn(&Candidate) -> bool) -> Ruling {
        let offenders = self.candidates.iter().filter(|candidate| candidate.action_fits() && is_forbidden(candidate));
        Ruling::against(offenders.map(|candidate| &candidate.instance.id))
    }

    fn nothing_is_done_unless(&self, may_act: bool) -> Ruling {
        let acting = || self.candidates.iter().filter(|candidate| candidate.action != Wait);
        let does_nothing = !self.decision.may_create && acting().next().is_none();
        Ruling::unless(may_act || does_nothing, acting().map(|candidate| &candidate.instance.id))
    }

    fn needs_authority(&self) -> Ruling {
        self.nothing_is_done_unless(self.snapshot.fence == self.snapshot.term)
    }

    fn frozen_holds(&self) -> Ruling {
        self.nothing_is_done_unless(!self.snapshot.frozen)
    }

    fn within_capacity(&self) -> bool {
        let held = self.snapshot.instances.iter().filter(|instance| instance.phase != Phase::Retired).count();
        let has_room = is_complete(&self.snapshot.desired) && held < self.snapshot.capacity as usize;
        has_room || !self.decision.may_create
    }

    fn end_term_needs_cause(&self) -> bool {
        let Snapshot { fence, term, .. } = *self.snapshot;
        let is_deposed = fence > term;
        let is_stuck = fence == term && self.candidates.iter().any(|candidate| candidate.has_open_attempt);
        is_deposed || is_stuck || !self.decision.end_term
    }

    fn action_fits_phase(&self) -> Ruling {
        let misfits = self.candidates.iter().filter(|candidate| !candidate.action_fits());
        Ruling::against(misfits.map(|candidate| &candidate.instance.id))
    }

    fn only_superseded(&self) -> Ruling {
        self.forbid(|candidate| {
            let is_given_up = candidate.phase == Phase::FailedPreparing
                || candidate.phase == Phase::Validating && candidate.is_claimed();
            matches!(candidate.action, Fail | ClaimRetirement) && !candidate.is_obsolete && !is_given_up
        })
    }

    fn read_back_first(&self) -> Ruling {
        self.forbid(|candidate| match candidate.action {
            Register | Fail => candidate.phase == Phase::Creating && candidate.member != Member::NotFound,
            Adopt | ClaimRetirement => matches!(candidate.member, Member::Unknown | Member::NotFound),
            _ => false,
        })
    }

    fn no_open_attempt(&self) -> Ruling {
        self.forbid(|candidate| {
            let may_still_register = candidate.member == Member::NotFound && candidate.has_open_attempt;
            matches!(candidate.action, Fail | Delete | FreeSlot) && may_still_register
        })
    }

    fn admission_kept(&self) -> Ruling {
        self.forbid(|candidate| match (candidate.phase, candidate.action) {
            (Phase::Validating, Fail) => !candidate.is_claimed(),
            (Phase::Validating, ClaimRetirement) => candidate.member == Member::Active,
            _ => false,
        })
    }

    fn no_delete_on_unknown(&self) -> Ruling {
        self.forbid(|candidate| matches!(candidate.action, Delete | FreeSlot) && candidate.member == Member::Unknown)
    }

    fn claim_before_delete(&self) -> Ruling {
        self.forbid(|candidate| {
            let is_unclaimed = match candidate.member {
                Member::Preparing | Member::Active => true,
                Member::NotFound => candidate.instance.registered,
                _ => false,
            };
            matches!(candidate.action, Delete | FreeSlot) && is_unclaimed
        })
    }

    fn absent_before_free(&self) -> Ruling {
        self.forbid(|candidate| candidate.action == FreeSlot && candidate.instance.resources != Resources::Absent)
    }
}
