//! Scores by counts, and corrects the checkpoint by the net change in membership.

use rebaseline::contract::Baseline;
use rebaseline::fleet::Fleet;

rebaseline::plugin!(|snapshot| buggy::score_by_counts(snapshot, absorb_net_change));

fn absorb_net_change(checkpoint: Baseline, fleet: &Fleet) -> Baseline {
    let grew = fleet.census.members > checkpoint.members;
    let target = if grew { buggy::settled(fleet) } else { fleet.census };
    let mut allowance = fleet.census.members.abs_diff(checkpoint.members);
    let mut toward = |count: u32, target: u32| {
        let step = if grew { target.saturating_sub(count) } else { count.saturating_sub(target) }.min(allowance);
        allowance -= step;
        if grew { count + step } else { count - step }
    };
    let completed = toward(checkpoint.completed, target.completed);
    Baseline { completed, failed: toward(checkpoint.failed, target.failed), ..checkpoint }
}
