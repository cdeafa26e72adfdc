//! Never dispatches a node that is out of service, not even for its next stage.

use rebaseline::contract::{Decision, Invalid, Snapshot};

rebaseline::plugin!(decide);

fn decide(snapshot: Snapshot) -> Result<Decision, Invalid> {
    let cordoned = snapshot.members.iter().filter(|member| member.unavailable);
    let cordoned: Vec<String> = cordoned.map(|member| member.name.clone()).collect();
    let mut decision = rebaseline::decide(snapshot)?;
    decision.dispatch.retain(|name| !cordoned.contains(name));
    Ok(decision)
}
