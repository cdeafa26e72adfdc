//! Any action for each candidate, and either flag. Neither the guard nor the world acts on `blocked_ticks`.

use super::{Passes, product};
use crate::supersession::Pool;
use rollgate::supersession::Action::*;
use rollgate::supersession::{Decision, Snapshot, Verdict};

pub fn decisions(snapshot: &Snapshot, passes: Passes<Pool>) -> Vec<Decision> {
    let actions = [Wait, Create, Register, Adopt, Validate, Admit, Fail, ClaimRetirement, Delete, FreeSlot];
    let candidates = snapshot.instances.iter().filter(|instance| instance.phase.is_candidate());
    let verdicts = candidates.map(|it| {
        actions.map(|action| Verdict { id: it.id.clone(), action, reason: "any".into(), blocked_ticks: 0 }).into()
    });
    let with_flags = |verdicts: Vec<Verdict>| {
        [(false, false), (false, true), (true, false), (true, true)].map(|(may_create, end_term)| Decision {
            verdicts: verdicts.clone(),
            may_create,
            end_term,
            reason: "any".into(),
            message: String::new(),
        })
    };
    product(verdicts).into_iter().flat_map(with_flags).filter(passes).collect()
}
