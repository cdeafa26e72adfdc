//! When both a revert and a skip-revert wait, keeps the change. The built-in undoes it.

use revert_gate::contract::{Action, Decision, Invalid, Snapshot};

revert_gate::plugin!(decide);

fn decide(mut snapshot: Snapshot) -> Result<Decision, Invalid> {
    let decision = revert_gate::decide(snapshot.clone())?;
    if !decision.verdicts.iter().any(|verdict| verdict.action == Action::SkipRevert && verdict.is_waiting()) {
        return Ok(decision);
    }
    // The revert keeps its verdict, but the drive acts as if it had not been asked for.
    snapshot.requests.retain(|request| request.action != Action::Revert);
    Ok(Decision { verdicts: decision.verdicts, ..revert_gate::decide(snapshot)? })
}
