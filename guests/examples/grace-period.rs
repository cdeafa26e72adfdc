//! Gives a superseded candidate a few ticks before it is retired: `--set grace_ticks=N`, default 2.

use supersession::contract::{Action, Decision, Invalid, Snapshot};

supersession::plugin!(decide);

fn decide(snapshot: Snapshot) -> Result<Decision, Invalid> {
    let grace = rollgate_sdk::tunable(&snapshot.settings.custom, "grace_ticks", "a whole number");
    let candidates = snapshot.instances.iter().filter(|instance| instance.is_candidate());
    let waited: Vec<u32> = candidates.map(|candidate| candidate.blocked_ticks).collect();

    let mut decision = supersession::decide(snapshot)?;
    let grace: u32 = grace?.unwrap_or(2);
    for (verdict, waited) in decision.verdicts.iter_mut().zip(waited) {
        if verdict.reason.ends_with("_superseded") && waited < grace {
            verdict.action = Action::Wait;
            verdict.reason = "grace_period".into();
            verdict.blocked_ticks = waited + 1;
        }
    }
    if decision.reason == "retiring" && decision.verdicts.iter().all(|verdict| verdict.action == Action::Wait) {
        decision.reason = "grace_period".into();
        decision.message = format!("A superseded candidate is given {grace} ticks before it is retired.");
    }
    Ok(decision)
}
