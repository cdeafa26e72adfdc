//! One canary node first, and again after a failed batch; then a share of the fleet at a time:
//! `--set ramp_percent=N`, default 25. The budget still caps every batch.

use rebaseline::contract::{Decision, Invalid, Snapshot};

rebaseline::plugin!(decide);

fn decide(snapshot: Snapshot) -> Result<Decision, Invalid> {
    let percent = ramp_percent(&snapshot)?;
    rebaseline::decide_with(&snapshot, rebaseline::tally, |fleet, state| {
        let proven = state.batches > 0 && state.consecutive_failures == 0;
        if proven { (u64::from(fleet.census.members) * percent).div_ceil(100) } else { 1 }
    })
}

fn ramp_percent(snapshot: &Snapshot) -> Result<u64, Invalid> {
    let custom = &snapshot.settings.custom;
    let Some(i) = custom.iter().position(|tunable| tunable.name == "ramp_percent") else { return Ok(25) };
    match custom[i].value.parse() {
        Ok(percent @ 1..=100) => Ok(percent),
        _ => Err(Invalid::new(format!("settings.custom[{i}].value"), "ramp_percent must be 1 to 100")),
    }
}
