//! `step`: an `apply` whose memory the caller keeps.

use super::{Call, Sidecar};
use crate::service::served::ServedPolicy;
use crate::service::turning_points::RESET_SIGNAL;
use crate::service::{packed_memory, panics, standing, subjects};
use crate::store::{Entry, EntryKind, instant};
use bytes::Bytes;
use rollgate::input::Document;
use rollgate::json::{AppliedPart, Failure, Kind};
use rollgate::policy::SubjectState;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::value::RawValue;

/// An answer, and the memory that must be stored before anyone acts on it.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Stepped {
    /// For the next call. It is the string that was sent if nothing has changed.
    memory: String,
    /// Of the worst compartment.
    state: SubjectState,
    /// The reason code that goes with the state.
    reason: String,
    /// As `apply` gives it, without a revision.
    #[schemars(with = "serde_json::Value")]
    answer: Box<RawValue>,
}

impl Sidecar {
    /// `packed` is empty for a subject that is new, and `subject` for a call that names none.
    pub(crate) fn step(
        &self,
        served: &ServedPolicy,
        subject: &str,
        packed: &str,
        body: &Document,
    ) -> Result<Stepped, Failure> {
        let policy = served.policy;
        let before = if packed.is_empty() { None } else { Some(packed_memory::unpack(policy, packed)?) };
        let call = self.begin_call(served, subject)?;
        let now = self.host.store.now();
        let result = panics::contain(|| call.plugin.at(instant(now)).step(body, before.as_deref())).flatten();
        let applied = result.map_err(|failure| {
            self.note_failure(&call, Bytes::copy_from_slice(failure.recalled().unwrap_or_default()), &failure);
            // A memory that cannot be read passes for a failure of the store, but this one came from the caller.
            let suspect = before.as_deref().filter(|_| failure.kind == Kind::Unavailable);
            suspect.and_then(|memory| policy.import(memory).err()).unwrap_or(failure)
        })?;

        let is_unchanged = before.as_deref() == Some(&applied.memory);
        let memory = if is_unchanged { packed.into() } else { packed_memory::pack(policy, &applied.memory)? };
        let standing = standing::after_step(&applied.parts, &applied.memory, now);
        let answer = serde_json::from_slice(&applied.json).expect("an answer is JSON");
        self.note_named_call(&call, Some(standing.state));
        let turns = self.stepped.note(&call.plugin, subject, &applied.parts, &standing);
        self.note_parts(&call, applied.parts, turns, now);
        Ok(Stepped { memory, state: standing.state, reason: standing.reason, answer })
    }

    /// `turns` says for each part whether it is a turning point.
    fn note_parts(&self, call: &Call, parts: Vec<AppliedPart>, turns: Vec<bool>, at: u64) {
        let policy = call.served.policy.name;
        call.warn_about(parts.iter().map(|part| &part.answer));
        if parts.iter().any(|part| part.answer.signals.contains(&RESET_SIGNAL)) {
            self.record_named(call.subject, subjects::new_generation(policy));
        }
        for (part, is_turning_point) in parts.into_iter().zip(turns) {
            let (snapshot, state) = (Bytes::from(part.snapshot), part.answer.state);
            let answer = self.note_decision(call, &snapshot, part.answer);
            let entry = subjects::call(EntryKind::Decide, &call.plugin, snapshot, answer);
            let entry = subjects::with_halted_state(entry, state).in_compartment(part.compartment.as_deref());
            self.record_named(call.subject, Entry { at, is_turning_point, ..entry });
        }
    }

    /// The memory with its stops and counters cleared, in one compartment or in all.
    pub(crate) fn reset_memory(
        &self,
        served: &ServedPolicy,
        subject: &str,
        packed: &str,
        compartment: Option<&str>,
    ) -> Result<String, Failure> {
        let policy = served.policy;
        let memory = policy.import(&packed_memory::unpack(policy, packed)?)?;
        let packed = packed_memory::pack(policy, &policy.reset(&memory, compartment)?)?;
        self.record_named(subject, Entry::new(EntryKind::Reset, policy.name, "").in_compartment(compartment));
        Ok(packed)
    }
}
