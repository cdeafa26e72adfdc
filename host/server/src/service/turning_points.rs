//! Which calls are turning points, and what the journal gets of the others.
//!
//! Snapshots and answers differ from tick to tick even when nothing happens, since they carry the time. So each call
//! leaves a *mark* of what it came to, for each compartment, and the next call is compared with that.

use rollgate::json::{AnyPlugin, AppliedPart};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use std::collections::BTreeMap;

/// A routine call with more compartments than this is recorded as one entry, without its snapshots.
const MAX_ROUTINE_PARTS: usize = 16;
/// So is one that changed no memory, if its snapshots are larger than this together.
const MAX_UNCHANGED_BYTES: usize = 8 << 10;
/// Of a digest, enough to tell one call from the next.
const MARK_DIGITS: usize = 16;

/// The signal by which a policy says that the call itself began the subject afresh.
pub const RESET_SIGNAL: &str = "generation_reset";

/// What one compartment's call came to.
#[derive(Serialize, Deserialize)]
struct Mark {
    /// A digest of the plugin, the state, the reason, the signals and the corrections.
    situation: String,
    /// A digest of the latest effects that there were. To ask again for the same is no news.
    effects: String,
}

/// The parts of an answer that go into a mark.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Answer<'a> {
    #[serde(borrow)]
    decision: Decision<'a>,
    effects: Vec<BTreeMap<&'a str, &'a RawValue>>,
}

#[derive(Default, Deserialize)]
struct Decision<'a> {
    #[serde(borrow)]
    outcome: Option<&'a RawValue>,
}

/// One call, compared with the one before.
pub struct Comparison {
    /// For each part, whether it is a turning point.
    pub turns: Vec<bool>,
    /// To be stored for the next call. Equal marks are equal bytes.
    pub marks: Vec<u8>,
}

fn digest(value: &impl Serialize) -> String {
    let digest = rollgate::digest(&serde_json::to_vec(value).unwrap_or_default());
    digest[digest.len() - MARK_DIGITS..].into()
}

/// With no marks, every part is a turning point.
pub fn compare(plugin: &AnyPlugin, parts: &[AppliedPart], marks_before: &[u8]) -> Comparison {
    let before: BTreeMap<String, Mark> = serde_json::from_slice(marks_before).unwrap_or_default();
    let mut marks = BTreeMap::new();
    let mut turns = Vec::new();
    for part in parts {
        let name = part.compartment.as_deref().unwrap_or(rollgate::DEFAULT_COMPARTMENT);
        let last = before.get(name);
        let Answer { decision, mut effects } = serde_json::from_slice(&part.answer.json).unwrap_or_default();
        // A list of nodes shrinks as they start, and it is still the same batch.
        effects.iter_mut().for_each(|effect| effect.retain(|_, value| !value.get().starts_with('[')));

        let answer = &part.answer;
        let mark = Mark {
            situation: digest(&(
                plugin.digest(),
                plugin.tunables(),
                answer.state,
                &answer.reason,
                &answer.signals,
                &answer.corrections,
            )),
            effects: match last {
                Some(last) if effects.is_empty() => last.effects.clone(),
                _ => digest(&effects),
            },
        };
        let is_new = last.is_none_or(|last| last.situation != mark.situation || last.effects != mark.effects);
        turns.push(is_new || decision.outcome.is_some() || answer.signals.contains(&RESET_SIGNAL));
        marks.insert(name, mark);
    }
    Comparison { turns, marks: serde_json::to_vec(&marks).unwrap_or_default() }
}

/// Whether the parts of a call that are no turning point are worth an entry each, with its snapshot and answer.
pub fn keeps_routine_parts(parts: &[AppliedPart], memory_changed: bool) -> bool {
    let bytes: usize = parts.iter().map(|part| part.snapshot.len()).sum();
    parts.len() <= MAX_ROUTINE_PARTS && (memory_changed || bytes <= MAX_UNCHANGED_BYTES)
}
