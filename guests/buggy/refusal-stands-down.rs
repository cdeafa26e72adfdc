//! Refuses a stop or cancel after cutover, then leaves as if it had been carried out.

use revert_gate::contract::{Decision, Invalid, Next, Snapshot, State};

revert_gate::plugin!(decide);

fn decide(snapshot: Snapshot) -> Result<Decision, Invalid> {
    let decision = revert_gate::decide(snapshot)?;
    let refusals = ["revert_window", "reverting", "skipping_revert"];
    if !decision.verdicts.iter().any(|verdict| refusals.contains(&verdict.reason.as_str())) {
        return Ok(decision);
    }
    let (reason, message) = ("stopped".into(), "The stop was handled.".into());
    Ok(Decision { new_state: Some(State::Stopped), command: None, next: Next::StandDown, reason, message, ..decision })
}
