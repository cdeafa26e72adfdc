//! Only receives the fleet: the benchmark's floor for a large call.

use rebaseline::contract::{Baseline, Decision, Invalid, Snapshot, State};

rebaseline::plugin!(decide);

fn decide(snapshot: Snapshot) -> Result<Decision, Invalid> {
    let baseline = Baseline { members: snapshot.members.len() as u32, completed: 0, failed: 0 };
    std::mem::forget(std::hint::black_box(snapshot));
    let state =
        State { batch: Vec::new(), baseline, batches: 0, last_size: 0, consecutive_failures: 0, stopped: false };
    Ok(Decision {
        state,
        outcome: None,
        dispatch: Vec::new(),
        reason: "idle".into(),
        message: String::new(),
        recheck_after_seconds: None,
    })
}
