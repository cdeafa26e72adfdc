//! Cuts over only in a daily window, and cancels only with two approvers. The window opens at an hour of UTC and
//! lasts some hours: `--set opens_at=22 --set hours=6`, which are the defaults. A cancel names its approvers in the
//! label `approvers`, as in `ada,grace`.

use revert_gate::contract::{Action, Decision, Invalid, Request, Scope, Snapshot, Status, Verdict};
use std::collections::BTreeSet;

const HOUR: u64 = 60 * 60;
const DAY: u64 = 24 * HOUR;

revert_gate::plugin!(decide);

fn decide(mut snapshot: Snapshot) -> Result<Decision, Invalid> {
    let opens_at: u8 = rollgate_sdk::tunable(&snapshot.settings.custom, "opens_at", "an hour")?.unwrap_or(22);
    let hours: u8 = rollgate_sdk::tunable(&snapshot.settings.custom, "hours", "a number of hours")?.unwrap_or(6);
    let since_opening = snapshot.now.map(|now| (now % DAY + DAY - u64::from(opens_at % 24) * HOUR) % DAY);
    // Without the time, the window may be shut.
    let is_open = since_opening.is_some_and(|seconds| seconds < u64::from(hours) * HOUR);

    // The built-in decides as if a cancel without approval had not been asked for.
    let unapproved = snapshot.requests.iter().position(lacks_approval);
    snapshot.requests.retain(|request| !lacks_approval(request));
    let scope = snapshot.drive.scope;
    let mut decision = revert_gate::decide(snapshot)?;
    if let Some(position) = unapproved {
        decision.verdicts.insert(position, refusal(scope));
        // The guard lets nothing advance until the cancel is out of the snapshot.
        if decision.command.take_if(|command| matches!(command, Action::Start | Action::Cutover)).is_some() {
            decision.reason = "refusing_cancel".into();
            decision.message = "The cancel is refused first, and the drive goes on in the next round.".into();
        }
    }

    if decision.command == Some(Action::Cutover) && !is_open {
        decision.command = None;
        decision.reason = "outside_window".into();
        decision.message = format!("The cutover waits for the maintenance window, which opens at {opens_at}:00 UTC.");
        decision.recheck_after_seconds = since_opening.map(|seconds| (DAY - seconds) as u32);
    }
    Ok(decision)
}

/// One that has been sent is past refusing.
fn lacks_approval(request: &Request) -> bool {
    let approvers = rollgate_sdk::label(&request.labels, "approvers").unwrap_or_default().split(',');
    let approvers: BTreeSet<&str> = approvers.map(str::trim).filter(|name| !name.is_empty()).collect();
    request.action == Action::Cancel && request.reply.is_none() && approvers.len() < 2
}

fn refusal(scope: Scope) -> Verdict {
    Verdict {
        action: Action::Cancel,
        // An operation leaves shared requests to the apply's owner.
        status: if scope == Scope::WholeApply { Status::Failed } else { Status::Pending },
        took_effect: false,
        reason: "needs_two_approvers".into(),
        message: Some("A cancel needs two approvers. Ask again with both, or ask for a stop.".into()),
    }
}
