//! Leaves a requested cutover pending, and never sends it.

use revert_gate::contract::{Action, Decision, Invalid, Snapshot};

revert_gate::plugin!(decide);

fn decide(snapshot: Snapshot) -> Result<Decision, Invalid> {
    let mut decision = revert_gate::decide(snapshot)?;
    decision.command.take_if(|command| *command == Action::Cutover);
    Ok(decision)
}
