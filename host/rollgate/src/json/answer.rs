//! What `decide` and `apply` give back.

use indexmap::IndexMap;
use rollgate_core::policy::{Branch, Progress, SubjectState};
use rollgate_core::{Approved, Correction, Policy};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

/// A guarded decision and its effects.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Answer {
    /// `{"plugin": …, "decision": …, "effects": …}`, with `revision` if it is to be stored.
    pub json: Vec<u8>,
    /// The decision's reason code.
    pub reason: String,
    /// The names of the [`Policy::SIGNALS`] raised.
    pub signals: Vec<&'static str>,
    /// As [`Approved::corrections`].
    pub corrections: Vec<Correction>,
    /// How the subject stands. None if the call was [held](Approved::is_held), so that it stands as before.
    pub state: Option<SubjectState>,
}

/// What one `apply` must commit in one transaction, before anyone sees the answer.
#[derive(Debug)]
#[non_exhaustive]
pub struct Applied {
    /// The answer to the whole call.
    pub json: Vec<u8>,
    /// What the next call must be given.
    pub memory: Vec<u8>,
    /// One for each compartment, in the body's order.
    pub parts: Vec<AppliedPart>,
}

/// One compartment of an `apply`.
#[derive(Debug)]
#[non_exhaustive]
pub struct AppliedPart {
    /// None for a lone snapshot.
    pub compartment: Option<String>,
    /// With its remembered fields filled in. Empty if the call was [held](Approved::is_held), so no plugin saw it.
    pub snapshot: Vec<u8>,
    /// The answer for this compartment alone.
    pub answer: Answer,
}

/// An answer, naming the plugin that gave it.
#[derive(Serialize, JsonSchema)]
#[schemars(inline)]
pub(super) struct Envelope<'a, T> {
    /// The digest of the plugin that decided.
    pub plugin: &'a str,
    /// The subject's revision, if the answer was stored.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<u64>,
    #[serde(flatten)]
    pub body: T,
}

#[derive(Serialize, JsonSchema)]
#[schemars(inline)]
pub(super) struct Decided<'a, D, E> {
    decision: &'a D,
    /// What the controller must now do, in order.
    effects: Vec<Branched<'a, E>>,
    /// What the host changed in the answer of a plugin that was written for an earlier contract.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    corrections: &'a [Correction],
    #[serde(flatten)]
    progress: Option<&'a Progress>,
}

/// An effect as it goes on the wire.
#[derive(Serialize, JsonSchema)]
#[schemars(inline)]
struct Branched<'a, E> {
    #[serde(flatten)]
    effect: &'a E,
    /// What the effect belongs to and when it runs. Without it, a setback abandons all that remain.
    #[serde(skip_serializing_if = "Branch::is_default")]
    branch: Branch<'a, E>,
}

impl<'a, D, E> Decided<'a, D, E> {
    pub fn of<P: Policy<Decision = D, Effect = E>>(approved: &'a Approved<P>) -> Self {
        Self {
            decision: approved.decision(),
            effects: approved.effects().iter().map(|effect| Branched { effect, branch: P::branch(effect) }).collect(),
            corrections: approved.corrections(),
            progress: approved.progress(),
        }
    }
}

/// The answers for several compartments.
#[derive(Serialize, JsonSchema)]
#[schemars(inline, bound = "T: JsonSchema")]
pub(super) struct ByCompartment<'a, T> {
    #[schemars(with = "std::collections::BTreeMap<String, T>")]
    pub compartments: IndexMap<&'a str, T>,
}

pub(super) fn to_json(value: &impl Serialize) -> Vec<u8> {
    let mut json = Vec::with_capacity(1024);
    serde_json::to_writer(&mut json, value).expect("a policy's types serialize as JSON");
    json
}

impl Answer {
    pub(super) fn new<P: Policy>(
        plugin: &str,
        revision: Option<u64>,
        snapshot: &P::Snapshot,
        approved: &Approved<P>,
    ) -> Self {
        let decision = approved.decision();
        let raised = P::SIGNALS.iter().filter(|signal| !approved.is_held() && (signal.raised)(snapshot, decision));
        let (reason, _) = P::summary(decision);
        Self {
            json: to_json(&Envelope { plugin, revision, body: Decided::of(approved) }),
            reason: reason.into(),
            signals: raised.map(|signal| signal.name).collect(),
            corrections: approved.corrections().to_vec(),
            state: (!approved.is_held()).then(|| P::subject_state(snapshot, decision)),
        }
    }

    /// The fields in which the decision differs from that of another answer's JSON.
    /// Advice is no difference: a `message`, or `recheck_after_seconds`.
    pub fn differences(&self, other: &[u8]) -> Vec<String> {
        let (ours, theirs) = (fields_of_decision(&self.json), fields_of_decision(other));
        let differs = |name: &str, value: &RawValue| match theirs.get(name) {
            Some(other) => other.get() != value.get() && without_advice(other) != without_advice(value),
            None => true,
        };
        ours.into_iter()
            .filter(|(name, value)| !is_advice(name) && differs(name, value))
            .map(|(name, _)| name)
            .collect()
    }
}

fn fields_of_decision(answer: &[u8]) -> IndexMap<String, &RawValue> {
    #[derive(Default, Deserialize)]
    struct Fields<'a> {
        #[serde(borrow)]
        decision: IndexMap<String, &'a RawValue>,
    }
    serde_json::from_slice::<Fields>(answer).unwrap_or_default().decision
}

fn is_advice(field: &str) -> bool {
    matches!(field, "message" | "recheck_after_seconds")
}

/// A field's value, without the advice in its elements, such as each verdict's message.
fn without_advice(field: &RawValue) -> Value {
    let mut value: Value = serde_json::from_str(field.get()).unwrap_or_default();
    for element in value.as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut) {
        element.retain(|name, _| !is_advice(name));
    }
    value
}
