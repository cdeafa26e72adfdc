//! The journal as case files: one entry, or a subject's whole history.

use super::{clean_snapshot, is_readable};
use crate::commands::options::Context;
use crate::output::note;
use anyhow::{Context as _, Result, ensure};
use rollgate::Tunable;
use rollgate::cases::{Record, RecordedPart};
use rollgate::input::Document;
use rollgate_server::store::{Entry, EntryKind, Filter, Order, Store, timestamp};
use serde::Deserialize;
use serde_json::{Value, json};
use std::iter::Peekable;
use std::process::ExitCode;

pub fn entry(context: &Context, store: &Store, id: u64) -> Result<ExitCode> {
    let entry = store.entry(id)?.with_context(|| format!("the journal has no entry {id}"))?;
    let snapshot = clean_snapshot(context, &entry, &tunables_of(&entry)?)?;
    let snapshot = snapshot.with_context(|| format!("entry {id} holds no snapshot"))?;
    // A call that the plugin failed becomes a case that any guarded decision passes.
    let mut expect = entry.decision().as_object().cloned().unwrap_or_default();
    expect.shift_remove("message");
    let why = format!("Recorded at {} from {}.", timestamp(entry.at), entry.plugin);
    let case = json!({"name": format!("recorded_{id}"), "policy": entry.policy, "why": why, "snapshot": snapshot, "expect": expect});
    context.out.value(&case)?;
    Ok(ExitCode::SUCCESS)
}

/// The history of the subject that `filter` names, from the entry `first` on.
pub fn history(context: &Context, store: &Store, filter: Filter, first: u64) -> Result<ExitCode> {
    ensure!(!filter.subject.is_empty(), "--subject needs a name");
    let (mut plugins, mut failure) = (Vec::new(), None);
    let entries = store.journal(filter, Order::From(first))?.filter(is_readable);
    let cases = {
        let entries = entries.map_while(|entry| entry.map_err(|error| failure = Some(error)).ok());
        let entries = entries.filter(|entry| entry.kind == EntryKind::Reset || is_decided(entry)).inspect(|entry| {
            if is_decided(entry) && !plugins.contains(&entry.plugin) {
                plugins.push(entry.plugin.clone());
            }
        });
        let mut entries = entries.peekable();
        context.policy(filter.policy)?.cases_of(&mut std::iter::from_fn(|| next_record(&mut entries)))
    };
    failure.map_or(Ok(()), Err)?;
    let cases = cases.context("cannot export the history; take its latest entries with -n")?;
    ensure!(!cases.is_empty(), "the journal has no decision for the subject {:?}", filter.subject);

    if cases.len() > 1 || cases[0].get("ticks").is_none() {
        note(format!(
            "these calls are not one unbroken run of `apply` from its start, so they make {} case(s)",
            cases.len()
        ));
    }
    if plugins.len() > 1 {
        note(format!("warning: {} plugins decided these calls, so no one plugin may pass them all", plugins.len()));
    }
    let why = format!("Recorded for {} from {}.", filter.subject, plugins.join(" and "));
    for mut case in cases {
        if let Value::Object(fields) = &mut case {
            fields.shift_insert(1, "policy".into(), filter.policy.into());
            fields.shift_insert(2, "why".into(), why.as_str().into());
        }
        context.out.value(&case)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn is_decided(entry: &Entry) -> bool {
    matches!(entry.kind, EntryKind::Apply | EntryKind::Decide) && !entry.snapshot.is_empty()
}

/// The compartments of one call are neighbours in the journal, with one revision.
fn next_record(entries: &mut Peekable<impl Iterator<Item = Entry>>) -> Option<Record> {
    let mut first = entries.next()?;
    let revision = first.revision;
    if first.kind == EntryKind::Reset {
        // A reset in the same revision as a call is that call's own doing: it began a new generation.
        match entries.next_if(|call| is_decided(call) && call.revision == revision && revision > 0) {
            Some(call) => first = call,
            None => return Some(Record::Reset { compartment: first.compartment().map(String::from) }),
        }
    }
    let mut parts = vec![part_of(first)];
    while let Some(entry) =
        entries.next_if(|entry| is_decided(entry) && entry.revision == revision && is_another(entry, &parts))
    {
        parts.push(part_of(entry));
    }
    Some(Record::Call(parts))
}

fn is_another(entry: &Entry, parts: &[RecordedPart]) -> bool {
    let compartment = entry.compartment();
    compartment.is_some()
        && parts.iter().all(|part| part.compartment.is_some() && part.compartment.as_deref() != compartment)
}

fn part_of(entry: Entry) -> RecordedPart {
    RecordedPart {
        id: entry.id,
        compartment: entry.compartment().map(String::from),
        tunables: tunables_of(&entry).unwrap_or_default(),
        decision: entry.decision(),
        snapshot: Document::json(entry.snapshot.to_vec()),
    }
}

fn tunables_of(entry: &Entry) -> Result<Vec<Tunable>> {
    Ok(entry.detail.get("tunables").map(Vec::deserialize).transpose()?.unwrap_or_default())
}
