//! Where a subject stands.

use crate::store::Standing;
use rollgate::json::AppliedPart;
use rollgate::policy::SubjectState;
use serde::Deserialize;
use std::collections::BTreeMap;

/// Whether any compartment that a memory holds is stopped, named in the last call or not.
fn remembers_stop(memory: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct Memory {
        compartments: BTreeMap<String, Compartment>,
    }
    #[derive(Deserialize)]
    struct Compartment {
        state: Counters,
    }
    #[derive(Deserialize)]
    struct Counters {
        stopped: bool,
    }
    serde_json::from_slice::<Memory>(memory)
        .is_ok_and(|memory| memory.compartments.values().any(|compartment| compartment.state.stopped))
}

/// A state that goes on keeps its beginning.
fn enter(state: SubjectState, reason: &str, before: Option<&Standing>, now: u64) -> Standing {
    let since = before.filter(|before| before.state == state).map_or(now, |before| before.since);
    Standing { state, since, reason: reason.into() }
}

/// After an `apply`, the subject stands as its worst compartment does. A call that was held says nothing of it.
pub fn after_apply(before: Option<&Standing>, parts: &[AppliedPart], memory: &[u8], now: u64) -> Standing {
    let answers = parts.iter().rev().filter_map(|part| Some((part.answer.state?, part.answer.reason.as_str())));
    let Some((state, reason)) = answers.max_by_key(|(state, _)| *state) else {
        return before.cloned().unwrap_or_else(|| enter(SubjectState::Working, "", None, now));
    };
    match before {
        Some(before)
            if before.state == SubjectState::Stopped && state != SubjectState::Stopped && remembers_stop(memory) =>
        {
            before.clone()
        }
        _ => enter(state, reason, before, now),
    }
}

/// After a `step`, whose only past is its memory.
pub fn after_step(parts: &[AppliedPart], memory: &[u8], now: u64) -> Standing {
    let reason = parts.first().map_or("", |part| &part.answer.reason);
    after_apply(Some(&after_edit(None, memory, reason, now)), parts, memory, now)
}

/// After an operator has changed or imported the memory. The next `apply` knows better.
pub fn after_edit(before: Option<&Standing>, memory: &[u8], reason: &str, now: u64) -> Standing {
    match before {
        _ if remembers_stop(memory) => enter(SubjectState::Stopped, "stopped", before, now),
        Some(before) if before.state == SubjectState::Settled => before.clone(),
        _ => enter(SubjectState::Working, reason, before, now),
    }
}
