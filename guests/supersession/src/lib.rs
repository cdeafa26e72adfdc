//! Retires the candidates that are unfit, or that the desired spec has left behind, without orphaning a member.
//! Row numbers are those of the decision table in the policy's manual page.

pub use rollgate_sdk::supersession::{self as contract, plugin};

use contract::{Action, Attempt, Decision, Instance, Invalid, Member, Phase, Resources, Snapshot, Verdict};
use std::collections::BTreeSet;

const MAX_BLOCKED_TICKS: u32 = 12;
const DEFINITIVE_REFUSALS: [&str; 7] = [
    "POOL_VALIDATION",
    "POOL_APIMODE",
    "TENANT_IDENTITY_UNVERIFIED",
    "POOL_SURGE_BUDGET",
    "POOL_REPAIR_BUDGET",
    "POOL_IDENTITY_CONFLICT",
    "POOL_NOT_FOUND",
];

const UNRESOLVED: &str = "registration_unresolved";
const STUCK: &str = "registration_stuck";

/// The built-in rules.
pub fn decide(snapshot: Snapshot) -> Result<Decision, Invalid> {
    let pool = Pool::new(&snapshot);
    let candidates = snapshot.instances.iter().filter(|instance| instance.is_candidate());
    let verdicts: Vec<Verdict> = candidates.map(|candidate| pool.verdict(candidate)).collect();
    let (reason, message) = pool.summary(&verdicts);
    let end_term = matches!(reason, "deposed" | STUCK);
    let starting = snapshot.instances.iter().any(holds_creation_slot);
    let may_create = pool.hold().is_none() && !end_term && pool.has_room() && !starting;
    let recheck_after_seconds = pool.until_next_deadline();
    Ok(Decision {
        verdicts,
        may_create,
        end_term,
        reason: reason.into(),
        message: message.into(),
        recheck_after_seconds,
    })
}

/// A controller's `unfit` may be any code, so a reason is ours only on a verdict that waits.
fn waits_for(verdict: &Verdict, reason: &str) -> bool {
    verdict.action == Action::Wait && verdict.reason == reason
}

struct Pool<'a> {
    snapshot: &'a Snapshot,
    definitive_refusals: BTreeSet<&'a str>,
}

impl<'a> Pool<'a> {
    fn new(snapshot: &'a Snapshot) -> Self {
        let definitive_refusals = match &snapshot.settings.definitive_refusals {
            Some(codes) => codes.iter().map(String::as_str).collect(),
            None => DEFINITIVE_REFUSALS.into(),
        };
        Self { snapshot, definitive_refusals }
    }

    /// Rows 1 to 3: what holds the whole pool, as a reason and a message.
    fn hold(&self) -> Option<(&'static str, &'static str)> {
        let Snapshot { fence, term, frozen, .. } = *self.snapshot;
        if fence > term {
            Some(("deposed", "The Gateway enforces a later term, so this one must end."))
        } else if frozen {
            Some(("frozen", "The pool is frozen and keeps its last good state."))
        } else if fence < term {
            Some(("fence_unconfirmed", "The Gateway has not confirmed this term yet."))
        } else {
            None
        }
    }

    /// The first row that matches.
    fn row<'c>(&self, candidate: &'c Instance) -> (Action, &'c str) {
        use Action::*;
        use Phase::{Creating, FailedPreparing, Pending, Preparing, Validating};

        if let Some((reason, _)) = self.hold() {
            return (Wait, reason);
        }
        let desired = &self.snapshot.desired;
        let open_attempt = self.has_open_attempt(candidate);
        let obsolete = self.why_obsolete(candidate);

        match (candidate.phase, candidate.member) {
            // Rows 4 to 8: what the Gateway already knows comes before what is desired.
            (Creating | Validating | FailedPreparing, Member::Unknown) => (Wait, "member_unknown"),
            (Creating, member) if member != Member::NotFound => (Adopt, "member_found"),
            (Validating, Member::NotFound) => (Wait, "member_missing"),
            (FailedPreparing, Member::NotFound) if candidate.registered => (Wait, "member_missing"),
            (Validating, Member::Active) => (Admit, "admission_replay"),
            (Validating, Member::Retiring | Member::Retired) => (Fail, "retirement_claimed"),

            // Rows 9 to 13: a failed candidate loses its member, then its resources, then its slot.
            (FailedPreparing, Member::Preparing) => (ClaimRetirement, "retirement_unclaimed"),
            (FailedPreparing, Member::Active) => (ClaimRetirement, "member_active"),
            (FailedPreparing, Member::NotFound) if open_attempt => (Wait, UNRESOLVED),
            (FailedPreparing, _) if candidate.resources == Resources::Absent => (FreeSlot, "resources_absent"),
            (FailedPreparing, _) => (Delete, "resources_remain"),

            // Rows 14 to 18: nothing is given up while there is nothing to put in its place.
            _ if !desired.is_complete() => (Wait, "desired_incomplete"),
            _ if let Some(reason) = obsolete => match candidate.phase {
                Creating if open_attempt => (Wait, UNRESOLVED),
                Validating => (ClaimRetirement, reason),
                _ => (Fail, reason),
            },
            _ if !candidate.spec.is_complete() => (Wait, "spec_unreadable"),

            // Rows 19 and 20: a current candidate has one way forward.
            (Creating, _) if candidate.resources != Resources::Ready => (Wait, "not_ready"),
            (Pending, _) => (Create, "current"),
            (Creating, _) => (Register, "current"),
            (Preparing, _) => (Validate, "current"),
            _ => (Admit, "current"),
        }
    }

    /// The reason for giving a candidate up, if there is one. Only complete specs are compared.
    fn why_obsolete<'c>(&self, candidate: &'c Instance) -> Option<&'c str> {
        let (spec, desired) = (&candidate.spec, &self.snapshot.desired);
        if spec.is_complete() && spec != desired {
            return Some(if spec.release == desired.release { "blueprint_superseded" } else { "release_superseded" });
        }
        let is_overdue = self.until_deadline(candidate) == Some(0);
        candidate.unfit.as_deref().or(is_overdue.then_some("deadline_exceeded"))
    }

    /// None if no deadline applies to it.
    fn until_deadline(&self, instance: &Instance) -> Option<u32> {
        let deadline = self.snapshot.settings.progress_deadline_seconds?;
        let age = instance.age_seconds?.saturating_sub(instance.frozen_seconds);
        matches!(instance.phase, Phase::Pending | Phase::Creating | Phase::Preparing)
            .then(|| deadline.saturating_sub(age))
    }

    fn until_next_deadline(&self) -> Option<u32> {
        let deadlines = self.snapshot.instances.iter().filter_map(|instance| self.until_deadline(instance));
        deadlines.filter(|seconds| *seconds > 0 && !self.snapshot.frozen).min()
    }

    fn verdict(&self, candidate: &Instance) -> Verdict {
        let (action, mut reason) = self.row(candidate);
        // The count survives other rows, so that a flapping read cannot postpone the escape.
        let mut blocked_ticks = if self.has_open_attempt(candidate) { candidate.blocked_ticks } else { 0 };
        if (action, reason) == (Action::Wait, UNRESOLVED) {
            blocked_ticks = blocked_ticks.saturating_add(1);
            let limit = self.snapshot.settings.max_blocked_ticks.unwrap_or(MAX_BLOCKED_TICKS);
            if limit != 0 && blocked_ticks >= limit {
                reason = STUCK;
            }
        }
        Verdict { id: candidate.id.clone(), action, reason: reason.into(), blocked_ticks }
    }

    /// The decision's reason and message.
    fn summary(&self, verdicts: &[Verdict]) -> (&'static str, &'static str) {
        use Action::{ClaimRetirement, Delete, Fail, FreeSlot, Wait};
        if let Some(hold) = self.hold() {
            hold
        } else if verdicts.iter().any(|verdict| waits_for(verdict, STUCK)) {
            (STUCK, "A registration stays unanswered. Ending the term fences it off.")
        } else if verdicts.iter().any(|verdict| waits_for(verdict, UNRESOLVED)) {
            (UNRESOLVED, "A registration may still commit, so its candidate is kept.")
        } else if !self.snapshot.desired.is_complete() {
            ("desired_incomplete", "The desired spec is incomplete, so nothing is compared with it.")
        } else if verdicts.iter().any(|verdict| matches!(verdict.action, Fail | ClaimRetirement | Delete | FreeSlot)) {
            ("retiring", "A candidate is being retired.")
        } else if verdicts.iter().any(|verdict| verdict.action != Wait) {
            ("advancing", "A candidate takes its next step.")
        } else if !verdicts.is_empty() {
            ("waiting", "No candidate can move yet.")
        } else {
            ("settled", "The pool has no candidate.")
        }
    }

    fn has_open_attempt(&self, candidate: &Instance) -> bool {
        let is_open = |attempt: &Attempt| attempt.term >= self.snapshot.fence && !self.is_refused(attempt);
        matches!(candidate.phase, Phase::Creating | Phase::FailedPreparing) && candidate.attempts.iter().any(is_open)
    }

    fn is_refused(&self, attempt: &Attempt) -> bool {
        attempt.reply.as_ref().is_some_and(|reply| {
            let code = reply.code.as_str();
            matches!((reply.status, code), (400 | 403 | 409, _) | (404, "POOL_NOT_FOUND"))
                && self.definitive_refusals.contains(code)
        })
    }

    fn has_room(&self) -> bool {
        let held = self.snapshot.instances.iter().filter(|instance| instance.phase != Phase::Retired).count();
        self.snapshot.desired.is_complete() && held < self.snapshot.capacity as usize
    }
}

fn holds_creation_slot(instance: &Instance) -> bool {
    use Phase::*;
    matches!(instance.phase, Pending | Creating | Preparing | Validating | Admitted)
}
