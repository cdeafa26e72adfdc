//! `log`: prints the journal, or a part of it as cases.

mod export;

use super::options::{Context, StoreOption};
use crate::output::render::brief;
use crate::output::{Output, Style, note, plain};
use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use rollgate::Tunable;
use rollgate::input::Document;
use rollgate_server::store::{Entry, EntryKind, Filter, Order, Store, StoreError, timestamp};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use std::process::ExitCode;

const SHOWN_ON_A_TERMINAL: usize = 50;

#[derive(clap::Args)]
pub struct Log {
    /// Only this policy
    policy: Option<String>,
    /// Only this subject
    #[arg(long, value_name = "NAME")]
    subject: Option<String>,
    /// Only this kind of entry
    #[arg(long, value_parser = entry_kinds())]
    kind: Option<EntryKind>,
    /// Leave out routine calls
    #[arg(long)]
    turning_points: bool,
    /// Only the latest N [default: 50 on a terminal, else all]
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,
    /// Print the decision of entry ID as a case file
    #[arg(long, value_name = "ID", conflicts_with_all = ["policy", "subject", "kind", "turning_points", "limit"])]
    export: Option<u64>,
    /// Print the subject's calls as a case of several ticks
    #[arg(long, requires_all = ["policy", "subject"], conflicts_with_all = ["kind", "turning_points", "export"])]
    export_history: bool,
    #[command(flatten)]
    store: StoreOption,
}

/// An entry as it is printed.
#[derive(Serialize)]
struct Line<'a> {
    id: u64,
    at: String,
    kind: &'static str,
    policy: &'a str,
    subject: Option<&'a str>,
    revision: Option<u64>,
    plugin: Option<&'a str>,
    turning_point: bool,
    #[serde(flatten)]
    detail: &'a Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    snapshot: Option<Box<RawValue>>,
    #[serde(flatten)]
    answer: Option<Decided<'a>>,
}

#[derive(Serialize, Deserialize)]
struct Decided<'a> {
    #[serde(borrow)]
    decision: &'a RawValue,
    effects: &'a RawValue,
    #[serde(skip_serializing_if = "Option::is_none")]
    corrections: Option<&'a RawValue>,
}

fn entry_kinds() -> impl TypedValueParser<Value = EntryKind> {
    PossibleValuesParser::new(EntryKind::ALL.iter().map(|kind| kind.name())).try_map(|name| name.parse::<EntryKind>())
}

impl Log {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let (out, store) = (context.out, self.store.read()?);
        if let Some(id) = self.export {
            return export::entry(context, &store, id);
        }
        let policy =
            self.policy.as_ref().map(|name| context.policy(name)).transpose()?.map_or("", |policy| policy.name);
        let filter = Filter {
            policy,
            subject: self.subject.as_deref().unwrap_or_default(),
            kind: self.kind,
            only_turning_points: self.turning_points,
        };
        let mut first = 0;
        if let Some(limit) = self.limit.or((!out.json && !self.export_history).then_some(SHOWN_ON_A_TERMINAL)) {
            first = first_of_latest(&store, filter, limit)?;
        }
        if self.export_history {
            return export::history(context, &store, filter, first);
        }
        if !out.json {
            let header = columns(["ID", "TIME (UTC)", "KIND", "POLICY", "SUBJECT", "REV", "PLUGIN"]);
            out.text(out.paint(Style::Faint, header + "WHAT"))?;
        }
        for entry in store.journal(filter, Order::From(first))?.filter(is_readable) {
            let entry = entry?;
            if !out.json {
                out.text(row(out, &entry))?;
                continue;
            }
            match line(context, &entry) {
                Ok(line) => out.json_line(&serde_json::to_vec(&line)?)?,
                Err(problem) => warn_of(&StoreError::UnreadableEntry { id: entry.id, problem: problem.to_string() }),
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// The id from which there are `count` entries.
fn first_of_latest(store: &Store, filter: Filter, count: usize) -> Result<u64> {
    let mut first = u64::MAX;
    for entry in store.journal(filter, Order::NewestFirst)?.take(count) {
        first = match entry {
            Ok(Entry { id, .. }) | Err(StoreError::UnreadableEntry { id, .. }) => id,
            Err(error) => return Err(error.into()),
        };
    }
    Ok(first)
}

/// False, with a warning, for an entry that is damaged.
pub fn is_readable(entry: &Result<Entry, StoreError>) -> bool {
    let Err(error @ StoreError::UnreadableEntry { .. }) = entry else { return true };
    warn_of(error);
    false
}

fn warn_of(unreadable: &StoreError) {
    note(format!("warning: {unreadable}; it is skipped"));
}

/// A `decide` call is recorded as it came, in any spelling.
fn clean_snapshot(context: &Context, entry: &Entry, tunables: &[Tunable]) -> Result<Option<Box<RawValue>>> {
    let Some(policy) = context.catalog.find(&entry.policy).filter(|_| !entry.snapshot.is_empty()) else {
        return Ok(None);
    };
    Ok(Some(serde_json::from_slice(&policy.normalize(&Document::json(&*entry.snapshot), tunables)?)?))
}

fn line<'a>(context: &Context, entry: &'a Entry) -> Result<Line<'a>> {
    let given = |text: &'a str| Some(text).filter(|text| !text.is_empty());
    Ok(Line {
        id: entry.id,
        at: timestamp(entry.at),
        kind: entry.kind.name(),
        policy: &entry.policy,
        subject: given(&entry.subject),
        revision: Some(entry.revision).filter(|revision| *revision > 0),
        plugin: given(&entry.plugin),
        turning_point: entry.is_turning_point,
        detail: &entry.detail,
        snapshot: clean_snapshot(context, entry, &[])?,
        answer: (!entry.answer.is_empty()).then(|| serde_json::from_slice(&entry.answer)).transpose()?,
    })
}

fn columns([id, time, kind, policy, subject, revision, plugin]: [&str; 7]) -> String {
    format!("{id:>6}  {time:<19.19}  {kind:<13}  {policy:<12}  {subject:<12}  {revision:>4}  {plugin:<8.8}  ")
}

/// What an entry says, in the last column.
fn summary(entry: &Entry) -> String {
    let answer: Value = serde_json::from_slice(&entry.answer).unwrap_or_default();
    let detail = Value::from(entry.detail.clone());
    let each = |list: &str, field: &str| -> Value {
        answer[list].as_array().into_iter().flatten().map(|item| item[field].clone()).collect()
    };
    let mut parts = Vec::new();
    // The value takes the place of `{}`. An entry that lacks it lacks the whole part.
    let mut add = |template: &str, value: &Value| {
        if !value.is_null() && *value != json!([]) {
            parts.push(template.replace("{}", &brief(value)));
        }
    };
    add("[{}]", &detail["compartment"]);
    add("{}", &answer["decision"]["reason"]);
    add("{}", &detail["reason"]);
    add("({})", &answer["decision"]["outcome"]);
    add("-> {}", &each("effects", "kind"));
    add("(corrected: {})", &each("corrections", "id"));
    add("where the active plugin said {}", &detail["active"]["decision"]["reason"]);
    add("(differs in {})", &detail["fields"]);
    add("{}", &detail["error"]["message"]);
    add("{}", &detail["message"]);
    parts.join(" ")
}

fn row(out: Output, entry: &Entry) -> String {
    let revision = if entry.revision == 0 { String::new() } else { entry.revision.to_string() };
    let id = entry.id.to_string();
    let time = timestamp(entry.at).replace('T', " ");
    let plugin = entry.plugin.trim_start_matches("sha256:");
    let text = columns([&id, &time, entry.kind.name(), &entry.policy, &plain(&entry.subject), &revision, plugin])
        + &summary(entry);
    if matches!(entry.kind, EntryKind::Error | EntryKind::AutoRollback) {
        out.paint(Style::Bad, text)
    } else {
        plain(text)
    }
}
