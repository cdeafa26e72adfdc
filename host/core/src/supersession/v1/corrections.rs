//! The answer of a contract 1 plugin that would now hold a slot for nothing.

use crate::contract::{Ask, Correction};
use crate::supersession::refusals::Refusals;
use crate::supersession::types::{Action, Attempt, Decision, Instance, Snapshot};
use foldhash::HashMap;

const REFUSAL_TAKEN_FOR_TIMEOUT: Correction = Correction {
    id: "supersession.refusal_taken_for_timeout",
    message: "The plugin waited on a registration that the Gateway had refused. \
              The host asked it again without that attempt.",
};

/// The default codes that such a plugin knows. It knows no refusal with status 404.
const KNOWN_REFUSALS: [&str; 3] = ["POOL_VALIDATION", "POOL_APIMODE", "TENANT_IDENTITY_UNVERIFIED"];

pub fn hide_unknown_refusals(
    snapshot: &Snapshot,
    decision: &mut Decision,
    ask: Ask<Snapshot, Decision>,
) -> Option<Correction> {
    if !decision.end_term && decision.verdicts.iter().all(|verdict| verdict.blocked_ticks == 0) {
        return None;
    }
    let refusals = Refusals::of(snapshot);
    let has_default_codes = snapshot.settings.definitive_refusals.is_none();
    let is_unknown_refusal = |attempt: &Attempt| {
        attempt.reply.as_ref().is_some_and(|reply| {
            let is_unknown = reply.status == 404 || has_default_codes && !KNOWN_REFUSALS.contains(&reply.code.as_str());
            is_unknown && refusals.include(reply)
        })
    };
    let waiting = decision.verdicts.iter().filter(|verdict| verdict.action == Action::Wait);
    let ticks: HashMap<&str, u32> = waiting.map(|verdict| (verdict.id.as_str(), verdict.blocked_ticks)).collect();
    let is_held_back = |instance: &Instance| {
        let is_counting = ticks.get(instance.id.as_str()).is_some_and(|&ticks| ticks > instance.blocked_ticks);
        (decision.end_term || is_counting) && instance.attempts.iter().any(is_unknown_refusal)
    };
    if !snapshot.instances.iter().any(is_held_back) {
        return None;
    }

    // Only the plugin knows what it would do next, such as give a grace period.
    let mut without_refusals = snapshot.clone();
    for instance in &mut without_refusals.instances {
        instance.attempts.retain(|attempt| !is_unknown_refusal(attempt));
    }
    *decision = ask(&without_refusals).filter(|second| second != decision)?;
    Some(REFUSAL_TAKEN_FOR_TIMEOUT)
}
