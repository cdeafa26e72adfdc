//! One tick of a case that runs through `apply`, as it is written.

use crate::input::{Document, Malformed, Raw};
use serde::Deserialize;

#[derive(Clone, Debug)]
pub enum Tick {
    Apply(Call),
    /// An operator's reset, of one compartment or of all.
    Reset {
        compartment: Option<String>,
    },
}

/// One `apply`, and what must come of it.
#[derive(Clone, Debug)]
pub struct Call {
    pub after_seconds: Option<u32>,
    /// None if the controller sees the same as before.
    pub body: Option<Document<'static>>,
    pub expect: Option<Document<'static>>,
    pub expect_effects: Option<Document<'static>>,
}

#[derive(Deserialize)]
pub struct Written {
    after_seconds: Option<u32>,
    snapshot: Option<Raw>,
    expect: Option<Raw>,
    expect_effects: Option<Raw>,
    reset: Option<bool>,
    compartment: Option<String>,
}

impl Tick {
    /// `case` is the document that the tick was read from.
    pub fn new(written: Written, case: &Document) -> Result<Self, Malformed> {
        let Written { after_seconds, snapshot, expect, expect_effects, reset, compartment } = written;
        let [body, expect, expect_effects] = [snapshot, expect, expect_effects].map(|raw| Some(case.part(raw?)));
        let is_call = after_seconds.is_some() || body.is_some() || expect.is_some() || expect_effects.is_some();
        match (reset, compartment) {
            (Some(true), _) if is_call => Err(Malformed::new("must be a tick of its own").inside("reset")),
            (Some(true), compartment) => Ok(Self::Reset { compartment }),
            (_, Some(_)) => Err(Malformed::new("needs `reset: true` beside it").inside("compartment")),
            (_, None) => Ok(Self::Apply(Call { after_seconds, body, expect, expect_effects })),
        }
    }
}

/// The same error, seen from the case.
pub fn inside_tick(error: Malformed, index: usize) -> Malformed {
    error.inside(&format!("[{index}]")).inside("ticks")
}
