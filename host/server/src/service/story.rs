//! One subject's story: what holds it up, what to do about it, and how it came there. It is told from the journal.

mod calls;
mod plugins;
mod rebaseline;
mod revert_gate;
mod supersession;
mod types;

pub use types::*;

use super::lifecycle::{self, Listed};
use crate::store::{Entry, EntryKind, Store, timestamp};
use calls::Calls;
use plugins::{Plugins, failure_of};
use rollgate::json::{AnyPolicy, Failure};
use rollgate::policy::SubjectState;
use serde::Deserialize;
use serde::de::DeserializeOwned;

/// A list of names in a sentence ends in a count once it has this many bytes.
const MAX_LIST_BYTES: usize = 50;

/// Puts one policy's calls into words. A team's own policy gets the defaults, which use its plugin's words.
trait Narrator {
    /// Whether [`events`](Self::events) reads the snapshot of this call.
    fn needs_snapshot(&self, _call: &Entry) -> bool {
        true
    }

    /// What was new in a call, given the turning point before it in the same compartment.
    /// None if the call cannot be read.
    fn events(&self, _call: &Entry, _before: Option<&Entry>) -> Option<Vec<Event>> {
        None
    }

    /// How a compartment stands after its latest call. `history` is that compartment's.
    fn present(&self, _call: &Entry, _was_reset: bool, _history: &[&Event]) -> Option<Present> {
        None
    }

    /// See [`why`].
    fn why(&self, _state: SubjectState, _reason: &str) -> Option<&'static str> {
        None
    }
}

struct OwnPolicy;

impl Narrator for OwnPolicy {}

/// What a compartment's latest call adds to the story.
struct Present {
    summary: String,
    counts: Option<Counts>,
    problem: Option<Problem>,
    nodes: Vec<Node>,
}

fn narrator(policy: &str) -> &'static dyn Narrator {
    match policy {
        "rebaseline" => &rebaseline::Rollout,
        "supersession" => &supersession::Pool,
        "revert-gate" => &revert_gate::SchemaChange,
        _ => &OwnPolicy,
    }
}

/// Why a subject is stopped or stuck, in a few words. None for any other subject, and for a team's own policy.
pub fn why(subject: &Listed) -> Option<&'static str> {
    narrator(&subject.policy).why(subject.position.state, &subject.position.reason)
}

/// Reads a subject's story.
///
/// # Errors
/// `not_found`, or `unavailable` if the store fails.
pub fn tell(store: &Store, policy: AnyPolicy, subject: &str) -> Result<Story, Failure> {
    let subject = lifecycle::find(store, policy, subject)?;
    let narrator = narrator(policy.name);
    let calls = Calls::read(store, &subject, narrator)?;
    let plugins = Plugins::read(store, policy)?;
    let mut story = Story {
        last_call: calls.last.as_ref().map(|call| timestamp(call.at)),
        plugin: calls.last.as_ref().map(|call| plugins.named(&call.plugin)),
        history: history(&calls.turning_points, narrator, &plugins),
        history_is_cut: calls.is_cut,
        problems: calls.failing.iter().map(|call| plugins.problem_of(call)).collect(),
        compartments: Vec::new(),
        nodes: Vec::new(),
        subject,
    };
    let problems_before = story.problems.len();
    for (name, call) in &calls.latest {
        let history: Vec<&Event> = story.history.iter().filter(|event| event.concerns(name.as_deref())).collect();
        let Some(present) = narrator.present(call, calls.was_reset_since(call), &history) else { continue };
        story.problems.extend(present.problem.map(|problem| Problem { compartment: name.clone(), ..problem }));
        story.nodes.extend(present.nodes.into_iter().map(|node| Node { compartment: name.clone(), ..node }));
        let (summary, counts) = (present.summary, present.counts);
        story.compartments.push(Compartment { name: name.clone(), seen_at: timestamp(call.at), summary, counts });
    }
    if story.subject.position.state >= SubjectState::Stuck && story.problems.len() == problems_before {
        story.problems.push(problem_without_details(&story.subject));
    }
    Ok(story)
}

fn history(turning_points: &[Entry], narrator: &dyn Narrator, plugins: &Plugins) -> Vec<Event> {
    let mut events = Vec::new();
    let mut calls_before = std::collections::HashMap::new();
    let mut deciding = None;
    for entry in turning_points {
        if entry.kind.is_call() && deciding.replace(&entry.plugin).is_some_and(|before| *before != entry.plugin) {
            let text = format!("{} decides from here on", plugins.named(&entry.plugin));
            events.push(Event { compartment: None, ..Event::new(entry, EventKind::Plugin, text) });
        }
        match entry.kind {
            EntryKind::Apply | EntryKind::Decide => {
                let before = calls_before.insert(entry.compartment(), entry);
                events.extend(narrator.events(entry, before).unwrap_or_else(|| vec![Event::in_plugins_words(entry)]));
            }
            EntryKind::Error => events.push(Event::new(entry, EventKind::Error, failure_of(entry))),
            EntryKind::Reset | EntryKind::Import | EntryKind::Forget => {
                let act = entry.kind.name();
                let text = detail(entry, "message").map_or(act.into(), |message| format!("{act}: {message}"));
                events.push(Event::new(entry, EventKind::Operator, text));
                calls_before.retain(|name, _| entry.compartment().is_some_and(|edited| Some(edited) != *name));
            }
            _ => {}
        }
    }
    events
}

/// For a team's own policy, and for a subject whose calls the journal does not have.
fn problem_without_details(subject: &Listed) -> Problem {
    let cause = format!("Its reason is {}. The journal says no more.", subject.position.reason);
    if subject.policy == "rebaseline" && subject.position.state == SubjectState::Stopped {
        return rebaseline::stop(cause, Vec::new(), subject.is_kept_by_controller());
    }
    Problem::new(cause, Vec::new(), "Read the controller's log.")
}

fn detail<'a>(entry: &'a Entry, name: &str) -> Option<&'a str> {
    entry.detail.get(name)?.as_str()
}

/// The state that a turning point brought, if it is stopped or stuck.
fn halted_state(call: &Entry) -> Option<SubjectState> {
    SubjectState::named(detail(call, "state")?)
}

fn snapshot_of<S: DeserializeOwned>(call: &Entry) -> Option<S> {
    serde_json::from_slice(&call.snapshot).ok()
}

fn decision_of<D: DeserializeOwned>(call: &Entry) -> Option<D> {
    #[derive(Deserialize)]
    struct Answer<D> {
        decision: D,
    }
    serde_json::from_slice::<Answer<D>>(&call.answer).ok().map(|answer| answer.decision)
}

/// When something began that had this age at a call.
fn began(call: &Entry, age_seconds: Option<u32>) -> Option<String> {
    age_seconds.map(|age| timestamp(call.at.saturating_sub(u64::from(age) * 1000)))
}

/// The first few names, and how many more there are.
pub fn list(names: &[impl AsRef<str>]) -> String {
    let mut text = String::new();
    for (index, name) in names.iter().enumerate() {
        if text.len() >= MAX_LIST_BYTES {
            return format!("{text} and {} more", names.len() - index);
        }
        text += if index == 0 { "" } else { ", " };
        text += name.as_ref();
    }
    text
}

impl Event {
    fn new(entry: &Entry, kind: EventKind, text: String) -> Self {
        Self {
            at: timestamp(entry.at),
            entry: entry.id,
            compartment: entry.compartment().map(String::from),
            kind,
            text,
            nodes: Vec::new(),
            counts: None,
        }
    }

    fn in_plugins_words(call: &Entry) -> Self {
        let decision = call.decision();
        let [reason, message] = ["reason", "message"].map(|field| decision[field].as_str().unwrap_or_default());
        let kind = match halted_state(call) {
            Some(SubjectState::Stopped) => EventKind::Stopped,
            Some(_) => EventKind::Stuck,
            None => EventKind::Decision,
        };
        Self::new(call, kind, if message.is_empty() { reason.into() } else { format!("{message} ({reason})") })
    }

    fn concerns(&self, compartment: Option<&str>) -> bool {
        self.compartment.is_none() || self.compartment.as_deref() == compartment
    }
}

impl Problem {
    fn new(cause: String, nodes: Vec<String>, remedy: &str) -> Self {
        Self { compartment: None, cause, nodes, remedy: remedy.into(), action: None, command: None }
    }
}

impl Node {
    fn new(name: &str, status: impl ToString, since: Option<String>, why: String) -> Self {
        Self { name: name.into(), compartment: None, status: status.to_string(), since, why }
    }
}
