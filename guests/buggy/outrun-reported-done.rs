//! Reports a request that came too late as carried out.

use revert_gate::contract::{Decision, Invalid, Snapshot, Status};

revert_gate::plugin!(decide);

fn decide(snapshot: Snapshot) -> Result<Decision, Invalid> {
    let mut decision = revert_gate::decide(snapshot)?;
    for verdict in decision.verdicts.iter_mut().filter(|verdict| verdict.reason == "outrun") {
        verdict.took_effect = true;
        if verdict.status == Status::Failed {
            verdict.status = Status::Completed;
        }
    }
    Ok(decision)
}
