//! The body of an `apply`: one snapshot, or several compartments.

use crate::input::{Cursor, Document, Malformed, near_name, same_name};
use indexmap::IndexMap;
use rollgate_core::{DEFAULT_COMPARTMENT, Policy, Timestamp};
use schemars::JsonSchema;
use serde::Deserialize;

const MAX_NAME_BYTES: usize = 1024;

/// Several compartments in one transaction.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline, bound = "T: JsonSchema")]
pub struct Compartments<T> {
    #[schemars(with = "std::collections::BTreeMap<String, T>")]
    compartments: IndexMap<String, T>,
    /// For each compartment that has no `now` of its own.
    now: Option<Timestamp>,
    /// For each compartment that has no `generation` of its own.
    generation: Option<u64>,
}

pub struct Body<P: Policy> {
    /// False for a lone snapshot, which is the compartment `default`.
    pub names_compartments: bool,
    pub snapshots: Vec<(String, P::Snapshot)>,
}

impl<P: Policy> Body<P> {
    pub fn read(document: &Document, now: Option<Timestamp>) -> Result<Self, Malformed> {
        if !P::COMPARTMENTS || !names_compartments(document) {
            let mut snapshot = document.parse_without(P::REMEMBERED)?;
            stamp::<P>(&mut snapshot, now);
            return Ok(Self { names_compartments: false, snapshots: vec![(DEFAULT_COMPARTMENT.into(), snapshot)] });
        }
        let mut body: Compartments<P::Snapshot> = document.parse_without(P::REMEMBERED)?;
        if body.compartments.is_empty() {
            return Err(Malformed::new("name at least one compartment").inside("compartments"));
        }
        for (name, snapshot) in &mut body.compartments {
            if name.len() > MAX_NAME_BYTES {
                let problem = format!("a compartment's name is at most {MAX_NAME_BYTES} bytes");
                return Err(Malformed::new(problem).inside(name).inside("compartments"));
            }
            stamp::<P>(snapshot, body.now.or(now));
            if let Some(generation) = P::generation_mut(snapshot) {
                *generation = generation.or(body.generation);
            }
        }
        Ok(Self { names_compartments: true, snapshots: body.compartments.into_iter().collect() })
    }
}

/// Gives the snapshot this time, unless it has one.
pub fn stamp<P: Policy>(snapshot: &mut P::Snapshot, now: Option<Timestamp>) {
    if let Some(given) = P::now_mut(snapshot) {
        *given = given.or(now);
    }
}

/// Told by the first key that only one of the two forms has.
fn names_compartments(document: &Document) -> bool {
    let (mut reader, mut cursor) = (document.reader(), Cursor::default());
    while let Ok(Some(key)) = reader.key(&mut cursor) {
        let is_in_both = same_name(&key, "now") || same_name(&key, "generation");
        if !is_in_both || reader.raw().is_err() {
            // A misspelt key counts too, so that the error suggests the spelling.
            return near_name(&key, "compartments");
        }
    }
    false
}
