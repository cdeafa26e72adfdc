//! One case, as it is written.

use super::layout;
use super::tick::{self, Tick, inside_tick};
use crate::Timestamp;
use crate::input::{Document, Malformed, Raw};
use serde::Deserialize;

/// A snapshot or a run of them, and what a plugin or the guard must make of it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Case {
    /// What a report calls it.
    pub name: String,
    /// The name of its policy, which may not exist.
    pub policy: String,
    /// Shown when the case fails.
    pub why: Option<String>,
    /// Not read until the case runs, since its type is the policy's. In a case of several ticks, it is the first.
    pub snapshot: Document<'static>,
    pub(super) check: Check,
}

#[derive(Clone, Debug)]
pub(super) enum Check {
    /// The plugin's decision, and perhaps its effects, match these.
    Decision { expect: Document<'static>, effects: Option<Document<'static>> },
    /// The plugin calls this field invalid.
    Invalid { field: String },
    /// The guard finds this rule broken by this decision, or answers `pass`.
    Guard { decision: Document<'static>, rule: String },
    /// Each of these goes through `apply` in turn, and is decided as it expects.
    Ticks(Vec<Tick>),
}

#[derive(Deserialize)]
struct Written {
    name: String,
    policy: String,
    why: Option<String>,
    snapshot: Option<Raw>,
    ticks: Option<Vec<tick::Written>>,
    expect: Option<Raw>,
    expect_effects: Option<Raw>,
    expect_invalid: Option<ExpectInvalid>,
    decision: Option<Raw>,
    expect_guard: Option<String>,
}

#[derive(Deserialize)]
struct ExpectInvalid {
    field: String,
}

impl Case {
    /// The `now` of a snapshot that has none: 2026-01-01T00:00:00Z.
    pub const TIME: Timestamp = Timestamp::from_seconds(1_767_225_600);

    /// Reads a document that is one case.
    ///
    /// # Errors
    /// If a key is unknown or missing, or the case does not expect exactly one thing.
    pub fn parse(document: &Document) -> Result<Self, Malformed> {
        let mut written: Written = document.parse()?;
        if let Some(ticks) = written.ticks.take() {
            return Self::of_ticks(written, ticks, document);
        }
        let Written {
            name, policy, why, snapshot, expect, expect_effects, expect_invalid, decision, expect_guard, ..
        } = written;
        let snapshot = snapshot.ok_or_else(|| Malformed::new("a required field is missing").inside("snapshot"))?;
        if expect_effects.is_some() && expect.is_none() {
            return Err(Malformed::new("needs an `expect` beside it").inside("expect_effects"));
        }
        let effects = expect_effects.map(|effects| document.part(effects));
        let check = match (expect, expect_invalid, decision, expect_guard) {
            (Some(expect), None, None, None) => Check::Decision { expect: document.part(expect), effects },
            (None, Some(ExpectInvalid { field }), None, None) => Check::Invalid { field },
            (None, None, Some(decision), Some(rule)) => Check::Guard { decision: document.part(decision), rule },
            _ => {
                let problem = "a case has exactly one of `expect`, `expect_invalid`, or `decision` with `expect_guard`";
                return Err(Malformed::new(problem));
            }
        };
        Ok(Self { name, policy, why, snapshot: document.part(snapshot), check })
    }

    fn of_ticks(written: Written, ticks: Vec<tick::Written>, document: &Document) -> Result<Self, Malformed> {
        let parts = [&written.snapshot, &written.expect, &written.expect_effects, &written.decision];
        if parts.iter().any(|part| part.is_some()) || written.expect_invalid.is_some() || written.expect_guard.is_some()
        {
            return Err(Malformed::new("a case with `ticks` has its snapshots and expectations inside them"));
        }
        let read = |(index, tick)| Tick::new(tick, document).map_err(|error| inside_tick(error, index));
        let ticks = ticks.into_iter().enumerate().map(read).collect::<Result<Vec<_>, _>>()?;
        let Some(Tick::Apply(tick::Call { body: Some(snapshot), .. })) = ticks.first().cloned() else {
            return Err(Malformed::new("the first tick needs a `snapshot`").inside("ticks"));
        };
        let Written { name, policy, why, .. } = written;
        Ok(Self { name, policy, why, snapshot, check: Check::Ticks(ticks) })
    }

    /// Reads one of the [`Documents`](crate::input::Documents) of a case file: a case, or a list of them under
    /// `cases` or `tests`. Each that cannot be read is an error in its place, and so are cases laid out otherwise.
    pub fn parse_all(document: &Document) -> Vec<Result<Self, Malformed>> {
        match layout::wrapped_list(document) {
            Ok(None) => vec![Self::parse(document)],
            Ok(Some(list)) => {
                let cases = list.cases.iter().enumerate().map(|(index, case)| {
                    Self::parse(case).map_err(|error| error.inside(&format!("[{index}]")).inside(&list.key))
                });
                cases.collect()
            }
            Err(error) => vec![Err(error)],
        }
    }

    /// False for a document that is plainly something else, such as a snapshot or a scenario.
    /// True for one that is broken, or that holds something like a case at any depth.
    pub fn resembles(document: &Document) -> bool {
        layout::resembles_cases(document)
    }
}
