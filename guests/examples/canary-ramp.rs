//! One canary node first, and again after a failed batch; then a share of the fleet at a time:
//! `--set ramp_percent=N`, default 25. The budget still caps every batch.

use rebaseline::contract::{Decision, Invalid, Snapshot};
use std::str::FromStr;

rebaseline::plugin!(decide);

fn decide(snapshot: Snapshot) -> Result<Decision, Invalid> {
    let given = rollgate_sdk::tunable(&snapshot.settings.custom, "ramp_percent", "1 to 100")?;
    let Percent(percent) = given.unwrap_or(Percent(25));
    rebaseline::decide_with(&snapshot, rebaseline::tally, |fleet, state| {
        let proven = state.batches > 0 && state.consecutive_failures == 0;
        if proven { (u64::from(fleet.census.members) * percent).div_ceil(100) } else { 1 }
    })
}

struct Percent(u64);

impl FromStr for Percent {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        text.parse().ok().filter(|percent| (1..=100).contains(percent)).map(Self).ok_or(())
    }
}
