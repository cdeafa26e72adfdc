//! `decide` and `apply`, from JSON to JSON.

use super::answer::{Answer, Applied, AppliedPart, ByCompartment, Decided, Envelope, to_json};
use super::body::{Body, stamp};
use super::failure::{Failure, Kind};
use crate::input::{Document, join_path, quote};
use rollgate_core::{CompartmentError, Invalid, Plugin, Policy, StepError, Timestamp};

pub fn decide<P: Policy>(plugin: &Plugin<P>, snapshot: &Document, now: Option<Timestamp>) -> Result<Answer, Failure> {
    let mut snapshot = snapshot.parse()?;
    stamp::<P>(&mut snapshot, now);
    let approved = plugin.decide(&snapshot)?;
    Ok(Answer::new(plugin.digest(), None, &snapshot, &approved))
}

pub fn apply<P: Policy>(
    plugin: &Plugin<P>,
    body: &Document,
    memory: Option<&[u8]>,
    revision: Option<u64>,
    now: Option<Timestamp>,
) -> Result<Applied, Failure> {
    let mut body = Body::<P>::read(body, now)?;
    let mut memory = read_memory::<P>(memory)?;
    let approved = plugin.apply_all(&mut memory, &mut body.snapshots).map_err(|error| failure_of(error, &body))?;

    let plugin = plugin.digest();
    let decided = || body.snapshots.iter().zip(&approved);
    let parts = decided().map(|((name, snapshot), approved)| AppliedPart {
        compartment: body.names_compartments.then(|| name.clone()),
        snapshot: if approved.is_held() { Vec::new() } else { to_json(snapshot) },
        answer: Answer::new(plugin, revision, snapshot, approved),
    });
    let parts: Vec<_> = parts.collect();
    let json = if body.names_compartments {
        let compartments = decided().map(|((name, _), approved)| (name.as_str(), Decided::of(approved))).collect();
        to_json(&Envelope { plugin, revision, body: ByCompartment { compartments } })
    } else {
        parts[0].answer.json.clone()
    };
    Ok(Applied { json, memory: to_json(&memory), parts })
}

pub fn snapshot_json<P: Policy>(snapshot: &P::Snapshot) -> Document<'static> {
    Document::json(to_json(snapshot))
}

pub fn read_memory<P: Policy>(json: Option<&[u8]>) -> Result<P::Memory, Failure> {
    let Some(json) = json else { return Ok(P::Memory::default()) };
    serde_json::from_slice(json)
        .map_err(|error| Failure::new(Kind::Unavailable, format!("the subject's stored memory is damaged: {error}")))
}

fn failure_of<P: Policy>(failed: CompartmentError, body: &Body<P>) -> Failure {
    let CompartmentError { compartment, error, .. } = failed;
    let snapshot = body.snapshots.iter().find(|(name, _)| *name == compartment);
    let recalled =
        snapshot.filter(|_| error.blames_plugin() || error.blames_rules()).map(|(_, snapshot)| to_json(snapshot));
    let failure = match error {
        error if !body.names_compartments => error.into(),
        error @ StepError::Conflict(_) => error.into(),
        StepError::Invalid(Invalid { field, problem }) => {
            Invalid { field: join_path(&join_path("compartments", &compartment), &field), problem }.into()
        }
        error => {
            let mut failure = Failure::from(error);
            failure.message = format!("compartment {}: {}", quote(&compartment), failure.message);
            failure
        }
    };
    failure.with_recalled(recalled)
}
