//! Does nothing: the benchmark's floor for a small call.

use revert_gate::contract::{Decision, Invalid, Next, Snapshot};

revert_gate::plugin!(decide);

fn decide(_: Snapshot) -> Result<Decision, Invalid> {
    let (reason, message) = ("idle".into(), String::new());
    Ok(Decision {
        verdicts: Vec::new(),
        new_state: None,
        command: None,
        next: Next::KeepDriving,
        reason,
        message,
        recheck_after_seconds: None,
    })
}
