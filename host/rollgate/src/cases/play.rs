//! Runs the ticks of a case through `apply`, with one memory and one clock.

use super::case::Case;
use super::expect::Expected;
use super::finding::Finding;
use super::observer::{Observer, describe};
use super::tick::{Call, Tick, inside_tick};
use crate::input::{Document, Malformed, Raw, join_path, quote};
use crate::json::Body;
use crate::{Plugin, Policy, Timestamp};
use indexmap::IndexMap;
use serde::Deserialize;

pub fn play<P: Policy>(
    plugin: &Plugin<P>,
    case: &Case,
    ticks: &[Tick],
    observer: Observer,
    has_time_left: &dyn Fn() -> bool,
) -> Result<(), Finding> {
    let mut subject = Subject { plugin, memory: P::Memory::default(), now: Case::TIME, last_body: &case.snapshot };
    for (index, tick) in ticks.iter().enumerate().take_while(|_| has_time_left()) {
        let number = index + 1;
        let result = match tick {
            Tick::Apply(call) => {
                subject.apply(call, &mut |decided| observer(&format!("tick {number} decided {decided}")))
            }
            Tick::Reset { compartment } => P::reset(&mut subject.memory, compartment.as_deref())
                .map_err(|invalid| Malformed::new(invalid.to_string()).inside("reset").into()),
        };
        result.map_err(|finding| match finding {
            Finding::Malformed(error) => Finding::Malformed(inside_tick(error, index)),
            finding => Finding::AtTick { number, finding: Box::new(finding) },
        })?;
    }
    Ok(())
}

struct Subject<'a, P: Policy> {
    plugin: &'a Plugin<P>,
    memory: P::Memory,
    now: Timestamp,
    last_body: &'a Document<'static>,
}

impl<'a, P: Policy> Subject<'a, P> {
    fn apply(&mut self, call: &'a Call, observer: Observer) -> Result<(), Finding> {
        let mut body = self.observe(call)?;
        let decisions = by_compartment(call.expect.as_ref(), &body).map_err(|error| error.inside("expect"))?;
        let effects =
            by_compartment(call.expect_effects.as_ref(), &body).map_err(|error| error.inside("expect_effects"))?;
        let expected = decisions.iter().zip(&effects);
        let expected = expected.map(|(decision, effects)| Expected::read::<P>(decision.as_ref(), effects.as_ref()));
        let expected = expected.collect::<Result<Vec<_>, _>>()?;

        let approved = self.plugin.apply_all(&mut self.memory, &mut body.snapshots).map_err(|failed| {
            if body.names_compartments {
                observer(&format!("nothing, because of compartment {}", quote(&failed.compartment)));
            }
            failed.error
        })?;
        let mut mismatches = Vec::new();
        for (((name, _), approved), expected) in body.snapshots.iter().zip(&approved).zip(expected) {
            if body.names_compartments {
                observer(&format!("[{name}] {}", describe(approved)));
                mismatches.extend(expected.compare(&join_path("compartments", name), approved));
            } else {
                observer(&describe(approved));
                mismatches.extend(expected.compare("", approved));
            }
        }
        if mismatches.is_empty() { Ok(()) } else { Err(Finding::Differs(mismatches)) }
    }

    /// Moves the clock on, and gives the call's body at that time. A snapshot's own `now` sets the clock.
    fn observe(&mut self, call: &'a Call) -> Result<Body<P>, Malformed> {
        self.last_body = call.body.as_ref().unwrap_or(self.last_body);
        self.now = Timestamp::from_seconds(self.now.seconds().saturating_add(call.after_seconds.unwrap_or(0).into()));
        let mut body = Body::<P>::read(self.last_body, None).map_err(|error| error.inside("snapshot"))?;
        for now in body.snapshots.iter_mut().filter_map(|(_, snapshot)| P::now_mut(snapshot)) {
            match now.filter(|_| call.body.is_some()) {
                Some(_) if call.after_seconds.is_some() => {
                    return Err(Malformed::new("cannot stand beside a snapshot that has `now`").inside("after_seconds"));
                }
                Some(given) => self.now = given,
                None => *now = Some(self.now),
            }
        }
        Ok(body)
    }
}

#[derive(Deserialize)]
struct Compartments {
    compartments: IndexMap<String, Raw>,
}

/// What is expected of each of the body's snapshots, in their order.
fn by_compartment<P: Policy>(
    expected: Option<&Document<'static>>,
    body: &Body<P>,
) -> Result<Vec<Option<Document<'static>>>, Malformed> {
    let Some(expected) = expected.filter(|_| body.names_compartments) else {
        return Ok(vec![expected.cloned(); body.snapshots.len()]);
    };
    let Compartments { mut compartments } = expected.parse()?;
    let parts = body.snapshots.iter().map(|(name, _)| Some(expected.part(compartments.swap_remove(name)?))).collect();
    match compartments.keys().next() {
        Some(name) => Err(Malformed::new(format!("the snapshot has no {}", quote(name))).inside("compartments")),
        None => Ok(parts),
    }
}
