use crate::{Approved, Correction, Policy};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

/// A guarded decision and its effects.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Answer {
    /// `{"plugin": …, "decision": …, "effects": …}`, with `revision` if it is to be stored.
    pub json: Vec<u8>,
    pub reason: String,
    /// The names of the [`Policy::SIGNALS`] raised.
    pub signals: Vec<&'static str>,
    /// As [`Approved::corrections`].
    pub corrections: Vec<Correction>,
}

/// What one `apply` must commit in one transaction, before anyone sees the answer.
#[derive(Debug)]
#[non_exhaustive]
pub struct Applied {
    /// The answer to the whole call.
    pub json: Vec<u8>,
    pub memory: Vec<u8>,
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
    effects: &'a [E],
    /// What the host changed in the answer of a plugin that was written for an earlier release.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    corrections: &'a [Correction],
}

impl<'a, D, E> Decided<'a, D, E> {
    pub fn of<P: Policy<Decision = D, Effect = E>>(approved: &'a Approved<P>) -> Self {
        Self { decision: approved.decision(), effects: approved.effects(), corrections: approved.corrections() }
    }
}

/// Several compartments in one transaction.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline, bound = "T: JsonSchema")]
pub(super) struct Compartments<T> {
    #[schemars(with = "std::collections::BTreeMap<String, T>")]
    pub compartments: IndexMap<String, T>,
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
        let raised = P::SIGNALS.iter().filter(|signal| (signal.raised)(snapshot, approved.decision()));
        Self {
            json: to_json(&Envelope { plugin, revision, body: Decided::of(approved) }),
            reason: P::summary(approved.decision()).0.into(),
            signals: raised.map(|signal| signal.name).collect(),
            corrections: approved.corrections().to_vec(),
        }
    }

    /// The fields in which the decision differs from that of another answer's JSON. Wording, the
    /// `message`, is no difference.
    pub fn differences(&self, other: &[u8]) -> Vec<String> {
        #[derive(Default, Deserialize)]
        struct Fields<'a> {
            #[serde(borrow)]
            decision: IndexMap<String, &'a RawValue>,
        }
        let [ours, theirs] = [&self.json, other].map(|json| serde_json::from_slice::<Fields>(json).unwrap_or_default());
        let differs = |(name, value): &(String, &RawValue)| {
            name != "message" && theirs.decision.get(name).map(|it| it.get()) != Some(value.get())
        };
        ours.decision.into_iter().filter(differs).map(|(name, _)| name).collect()
    }
}
