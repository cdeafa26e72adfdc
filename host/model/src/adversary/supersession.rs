//! Any action for each candidate, and either flag. Neither the guard nor the world acts on `blocked_ticks`.

use crate::decider::product;
use rollgate::supersession::Action::{self, *};
use rollgate::supersession::{Decision, Snapshot, Verdict};

const ACTIONS: [Action; 10] = [Wait, Create, Register, Adopt, Validate, Admit, Fail, ClaimRetirement, Delete, FreeSlot];

pub fn decisions(snapshot: &Snapshot, passes: &dyn Fn(&Decision) -> bool) -> Vec<Decision> {
    let candidates = snapshot.instances.iter().filter(|instance| instance.phase.is_candidate());
    let verdicts_by_candidate = candidates.map(|candidate| {
        let verdict = |action| Verdict { id: candidate.id.clone(), action, reason: "any".into(), blocked_ticks: 0 };
        ACTIONS.map(verdict).into()
    });
    let mut decisions = Vec::new();
    for verdicts in product(verdicts_by_candidate) {
        for (may_create, end_term) in [(false, false), (false, true), (true, false), (true, true)] {
            let verdicts = verdicts.clone();
            decisions.push(Decision { verdicts, may_create, end_term, reason: "any".into(), message: String::new() });
        }
    }
    decisions.retain(passes);
    decisions
}
