//! Gives a superseded candidate a few ticks before it is retired: `--set grace_ticks=N`, default 2.

use supersession::contract::{Action, Decision, Invalid, Snapshot};

supersession::plugin!(decide);

fn decide(snapshot: Snapshot) -> Result<Decision, Invalid> {
    let grace = grace_ticks(&snapshot);
    let candidates = snapshot.instances.iter().filter(|instance| instance.is_candidate());
    let waited: Vec<u32> = candidates.map(|candidate| candidate.blocked_ticks).collect();

    let mut decision = supersession::decide(snapshot)?;
    let grace = grace?;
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

fn grace_ticks(snapshot: &Snapshot) -> Result<u32, Invalid> {
    let custom = &snapshot.settings.custom;
    let Some(i) = custom.iter().position(|tunable| tunable.name == "grace_ticks") else { return Ok(2) };
    let refusal = |_| Invalid::new(format!("settings.custom[{i}].value"), "grace_ticks must be a whole number");
    custom[i].value.parse().map_err(refusal)
}
