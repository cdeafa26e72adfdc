//! Turns what was recorded of a subject into cases.
//!
//! A record holds the snapshot that the plugin saw, with its remembered fields filled in. It becomes a tick only if
//! `apply`, after the ticks before it, would fill in the very same. So every case passes on the plugin that decided,
//! whatever has been lost from the records.

use crate::input::{Document, MAX_DOCUMENT_BYTES};
use crate::json::{Failure, Kind};
use crate::policy::tuned;
use crate::{DEFAULT_COMPARTMENT, Policy, Tunable, apply_unguarded};
use serde_json::{Map, Value, json};

/// Something that happened to a subject.
#[derive(Debug)]
pub enum Record {
    /// One call, with a part for each compartment.
    Call(Vec<RecordedPart>),
    /// An operator's reset.
    Reset {
        /// None for all.
        compartment: Option<String>,
    },
}

/// What a plugin decided for one compartment.
#[derive(Debug)]
pub struct RecordedPart {
    /// The number under which it was recorded.
    pub id: u64,
    /// None for a lone snapshot.
    pub compartment: Option<String>,
    /// With its remembered fields.
    pub snapshot: Document<'static>,
    /// Those that the plugin had.
    pub tunables: Vec<Tunable>,
    /// The answer's `decision`.
    pub decision: Value,
}

/// Each case lacks its `policy` and its `why`. A whole history gives one.
pub fn cases_of<P: Policy>(records: &mut dyn Iterator<Item = Record>) -> Result<Vec<Value>, Failure> {
    let mut history = History::<P> { cases: Vec::new(), memory: None };
    let mut bytes = 0;
    for record in records {
        match record {
            Record::Reset { compartment } => history.add_reset(compartment),
            Record::Call(parts) => {
                let parts = parts.into_iter().map(Part::read).collect::<Result<Vec<_>, _>>()?;
                bytes += parts.iter().map(|part| part.seen.len() + part.expect.to_string().len()).sum::<usize>();
                if bytes > MAX_DOCUMENT_BYTES / 2 {
                    let limit = MAX_DOCUMENT_BYTES / 2 / (1 << 20);
                    return Err(Failure::new(Kind::TooLarge, format!("the history is over {limit} MiB as a case")));
                }
                history.add_call(&parts);
            }
        }
    }
    Ok(history.cases)
}

struct Part<P: Policy> {
    id: u64,
    compartment: Option<String>,
    snapshot: P::Snapshot,
    /// The JSON of `snapshot`.
    seen: String,
    decision: P::Decision,
    expect: Value,
}

impl<P: Policy> Part<P> {
    fn read(recorded: RecordedPart) -> Result<Self, Failure> {
        let RecordedPart { id, compartment, snapshot, tunables, decision: mut expect } = recorded;
        let snapshot = tuned::<P>(&snapshot.parse()?, &tunables).into_owned();
        let decision = Document::json(expect.to_string().into_bytes()).parse()?;
        drop_messages(&mut expect);
        Ok(Self { id, compartment, seen: json!(snapshot).to_string(), snapshot, decision, expect })
    }

    fn name(&self) -> &str {
        self.compartment.as_deref().unwrap_or(DEFAULT_COMPARTMENT)
    }

    /// A case without ticks, which brings its remembered fields with it.
    fn as_lone_case(&self) -> Value {
        json!({"name": format!("recorded_{}", self.id), "snapshot": self.snapshot, "expect": self.expect})
    }

    /// As a controller sends it to `apply`. Recalling from an empty memory blanks the remembered fields.
    fn sent(&self) -> P::Snapshot {
        let mut snapshot = self.snapshot.clone();
        P::recall(&P::Memory::default(), self.name(), &mut snapshot);
        snapshot
    }
}

/// A plugin that words things otherwise decides the same.
fn drop_messages(decision: &mut Value) {
    match decision {
        Value::Object(fields) => {
            fields.shift_remove("message");
            fields.values_mut().for_each(drop_messages);
        }
        Value::Array(elements) => elements.iter_mut().for_each(drop_messages),
        _ => {}
    }
}

struct History<P: Policy> {
    cases: Vec<Value>,
    /// As the ticks of the last case leave it. None if that case takes no more.
    memory: Option<P::Memory>,
}

impl<P: Policy> History<P> {
    fn add_call(&mut self, parts: &[Part<P>]) {
        let Some(first) = parts.first() else { return };
        self.memory = self.memory.take().and_then(|memory| replay(memory, parts));
        if self.memory.is_none() {
            self.memory = replay(P::Memory::default(), parts);
            if self.memory.is_none() {
                self.cases.extend(parts.iter().map(Part::as_lone_case));
                return;
            }
            self.cases.push(json!({"name": format!("recorded_from_{}", first.id), "ticks": []}));
        }
        let each = |value: fn(&Part<P>) -> Value| match first.compartment {
            None => value(first),
            Some(_) => {
                let values: Map<_, _> = parts.iter().map(|part| (part.name().to_owned(), value(part))).collect();
                json!({"compartments": values})
            }
        };
        self.add_tick(json!({"snapshot": each(|part| json!(part.sent())), "expect": each(|part| part.expect.clone())}));
    }

    fn add_reset(&mut self, compartment: Option<String>) {
        if self.memory.as_mut().is_some_and(|memory| P::reset(memory, compartment.as_deref()).is_ok()) {
            self.add_tick(match compartment {
                Some(name) => json!({"reset": true, "compartment": name}),
                None => json!({"reset": true}),
            });
        }
    }

    fn add_tick(&mut self, tick: Value) {
        if let Some(ticks) = self.cases.last_mut().and_then(|case| case["ticks"].as_array_mut()) {
            ticks.push(tick);
        }
    }
}

/// The memory after the call. None unless `memory` shows the plugin what it saw then.
fn replay<P: Policy>(mut memory: P::Memory, parts: &[Part<P>]) -> Option<P::Memory> {
    let mut sent: Vec<_> = parts.iter().map(Part::sent).collect();
    let mut unasked = parts.iter();
    let decide = |snapshot: &P::Snapshot| match unasked.next() {
        Some(part) if json!(snapshot).to_string().as_str() == part.seen.as_str() => Ok(part.decision.clone()),
        _ => Err(crate::Invalid::new("", "it is not the recorded snapshot").into()),
    };
    apply_unguarded::<P>(&mut memory, parts.iter().map(Part::name).zip(&mut sent).collect(), decide).ok()?;
    // A call that `apply` holds back reaches no plugin.
    unasked.next().is_none().then_some(memory)
}
