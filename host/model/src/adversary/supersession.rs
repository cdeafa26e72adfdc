//! Any action for each candidate, and either flag. Neither the guard nor the world acts on `blocked_ticks`.

use super::guard::Guard;
use crate::decider::product;
use rollgate::v2::supersession::Action::{self, *};
use rollgate::v2::supersession::{Decision, Supersession, Verdict};

const ACTIONS: [Action; 10] = [Wait, Create, Register, Adopt, Validate, Admit, Fail, ClaimRetirement, Delete, FreeSlot];

pub fn decisions(guard: &Guard<Supersession>) -> Vec<Decision> {
    let snapshot = guard.snapshot;
    let candidates = snapshot.instances.iter().filter(|instance| instance.phase.is_candidate());
    let verdicts_by_candidate = candidates.map(|candidate| {
        let verdict = |action| Verdict { id: candidate.id.clone(), action, reason: "any".into(), blocked_ticks: 0 };
        ACTIONS.map(verdict).into()
    });
    let mut decisions = Vec::new();
    for verdicts in product(verdicts_by_candidate) {
        for (may_create, end_term) in [(false, false), (false, true), (true, false), (true, true)] {
            let mut decision = Decision::default();
            decision.verdicts = verdicts.clone();
            decision.may_create = may_create;
            decision.end_term = end_term;
            decision.reason = "any".into();
            decisions.push(decision);
        }
    }
    decisions.retain(|decision| guard.passes(decision));
    decisions
}
