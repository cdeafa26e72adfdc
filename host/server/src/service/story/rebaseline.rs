//! A rollout's story: its batches, the nodes that failed, and what each node waits for.

use super::{Action, Counts, Event, EventKind, Narrator, Node, Present, Problem};
use super::{began, decision_of, halted_state, list, snapshot_of};
use crate::store::{Entry, EntryKind};
use rollgate::Policy;
use rollgate::policy::SubjectState;
use rollgate::v2::rebaseline::{Decision, Mark, Member, Outcome, Rebaseline, Snapshot, State, Status};
use std::collections::{BTreeMap, HashMap, HashSet};

const UNAVAILABLE_LIMIT: &str = "unavailable_limit";

pub struct Rollout;

impl Narrator for Rollout {
    fn needs_snapshot(&self, call: &Entry) -> bool {
        decision_of::<Decision>(call).and_then(|decision| decision.outcome).is_some_and(|outcome| outcome.failed > 0)
    }

    fn events(&self, call: &Entry, before: Option<&Entry>) -> Option<Vec<Event>> {
        let decision: Decision = decision_of(call)?;
        let earlier: Decision = before.and_then(decision_of).unwrap_or_default();
        let earlier_batch: HashSet<&str> = earlier.state.batch.iter().map(|entry| entry.name.as_str()).collect();
        // A batch whose nodes have all left ends with no outcome.
        let goes_on = decision.state.batch.iter().any(|entry| earlier_batch.contains(entry.name.as_str()));
        let is_open = !decision.state.batch.is_empty();

        let mut events = Vec::new();
        if let Some(outcome) = decision.outcome {
            events.push(batch_ended(call, &decision.state, outcome));
        }
        if is_open && (decision.outcome.is_some() || !goes_on) {
            let nodes: Vec<String> = decision.state.batch.iter().map(|entry| entry.name.clone()).collect();
            let text = format!("batch {} started: {}", open_batch_number(&decision.state), list(&nodes));
            events.push(Event { nodes, ..Event::new(call, EventKind::Started, text) });
        }
        // That a batch is still open, or that a stop still holds, is no news.
        let is_news = match (before.and_then(halted_state), halted_state(call)) {
            (was, Some(is)) => was != Some(is),
            (Some(_), None) if events.is_empty() => true,
            (_, None) => !is_open,
        };
        if is_news {
            events.push(Event::in_plugins_words(call));
        }
        for event in &mut events {
            event.counts = Some(counts_of(&decision.state));
        }
        Some(events)
    }

    fn present(&self, call: &Entry, was_reset: bool, history: &[&Event]) -> Option<Present> {
        let (snapshot, decision): (Snapshot, Decision) = (snapshot_of(call)?, decision_of(call)?);
        let compartment = Compartment::new(&snapshot, &decision, was_reset);
        let problem = match Rebaseline::subject_state(&snapshot, &decision) {
            SubjectState::Stopped if !was_reset => Some(compartment.stop(history, call.kind == EntryKind::Decide)),
            SubjectState::Stuck => Some(compartment.stuck()),
            _ => None,
        };
        let node = |member: &Member| {
            let status = if member.missing { "missing".into() } else { member.status.to_string() };
            Node::new(member.name.as_str(), status, began(call, member.age_seconds), compartment.why(member))
        };
        Some(Present {
            summary: compartment.summary(),
            counts: Some(compartment.counts()),
            problem,
            nodes: snapshot.members.iter().map(node).collect(),
        })
    }

    fn why(&self, state: SubjectState, reason: &str) -> Option<&'static str> {
        match state {
            SubjectState::Stopped => Some("nodes failed, and it waits for a reset"),
            SubjectState::Stuck if reason == UNAVAILABLE_LIMIT => Some("too many nodes are out of service"),
            SubjectState::Stuck => Some("a node of the open batch has not come back"),
            _ => None,
        }
    }
}

fn open_batch_number(state: &State) -> u64 {
    u64::from(state.batches) + 1
}

/// From the plugin's own census, which spares reading every snapshot of a large fleet.
fn counts_of(state: &State) -> Counts {
    let marked = |marks: &[Mark]| state.batch.iter().filter(|entry| marks.contains(&entry.mark)).count() as u64;
    Counts {
        members: state.baseline.members.into(),
        complete: u64::from(state.baseline.completed) + marked(&[Mark::Succeeded]),
        failed: u64::from(state.baseline.failed) + marked(&[Mark::Failed]),
        at_work: marked(&[Mark::Pending, Mark::Retrying]),
    }
}

fn batch_ended(call: &Entry, state: &State, outcome: Outcome) -> Event {
    let (kind, verdict) = if outcome.passed { (EventKind::Passed, "passed") } else { (EventKind::Failed, "failed") };
    let mut text = format!("batch {} {verdict}: {} succeeded", state.batches, outcome.succeeded);
    if outcome.failed > 0 {
        text += &format!(", {} failed", outcome.failed);
    }
    let nodes = snapshot_of(call).map_or(Vec::new(), |snapshot| failed_in_batch(&snapshot));
    if !nodes.is_empty() {
        text += &format!(" ({})", list(&nodes));
    }
    Event { nodes, ..Event::new(call, kind, text) }
}

/// The nodes that count as failed in the batch that ends with this snapshot, also those that have left since.
fn failed_in_batch(snapshot: &Snapshot) -> Vec<String> {
    let batch = snapshot.state.as_ref().map_or(&[][..], |state| &state.batch);
    let statuses: HashMap<&str, Status> =
        snapshot.members.iter().map(|member| (member.name.as_str(), member.status)).collect();
    let failed_entries = batch.iter().filter(|entry| match (entry.mark, statuses.get(entry.name.as_str())) {
        (Mark::Retrying, _) | (_, Some(Status::Complete)) => false,
        (Mark::Failed, _) | (_, Some(Status::Erroring)) => true,
        _ => false,
    });
    let in_batch: HashSet<&str> = batch.iter().map(|entry| entry.name.as_str()).collect();
    let failed_outside = snapshot.members.iter().filter(|member| {
        let had_failed = matches!(member.previous, None | Some(Status::Erroring | Status::Paused | Status::Disabled));
        member.status == Status::Erroring && !had_failed && !in_batch.contains(member.name.as_str())
    });
    let names = failed_entries.map(|entry| entry.name.as_str());
    names.chain(failed_outside.map(|member| member.name.as_str())).map(String::from).collect()
}

/// A stop, with the remedy that suits whoever keeps the rollout's memory.
pub fn stop(cause: String, nodes: Vec<String>, is_kept_by_controller: bool) -> Problem {
    if is_kept_by_controller {
        let remedy = "Mend what made the nodes fail. The controller keeps this rollout's memory, so use the \
                      controller's own way to reset it, or publish a new version.";
        return Problem::new(cause, nodes, remedy);
    }
    let remedy =
        "Mend what made the nodes fail, then reset. A failed node runs again only if the controller retries it.";
    Problem { action: Some(Action::Reset), ..Problem::new(cause, nodes, remedy) }
}

/// One compartment at its latest call.
struct Compartment<'a> {
    snapshot: &'a Snapshot,
    decision: &'a Decision,
    was_reset: bool,
    in_batch: HashSet<&'a str>,
    dispatched: HashSet<&'a str>,
    /// What the idle nodes outside the open batch wait for.
    why_idle: String,
}

impl<'a> Compartment<'a> {
    fn new(snapshot: &'a Snapshot, decision: &'a Decision, was_reset: bool) -> Self {
        let mut compartment = Self {
            snapshot,
            decision,
            was_reset,
            in_batch: decision.state.batch.iter().map(|entry| entry.name.as_str()).collect(),
            dispatched: decision.dispatch.iter().map(String::as_str).collect(),
            why_idle: String::new(),
        };
        compartment.why_idle = compartment.why_idle();
        compartment
    }

    fn names(&self, is_wanted: impl Fn(&Member) -> bool) -> Vec<String> {
        let wanted = self.snapshot.members.iter().filter(|member| is_wanted(member));
        wanted.map(|member| member.name.as_str().into()).collect()
    }

    fn holds_batch_open(&self, member: &Member) -> bool {
        let is_unfinished = match member.status {
            Status::Complete | Status::Erroring => false,
            Status::Blocked => member.is_unavailable(),
            _ => true,
        };
        is_unfinished && self.in_batch.contains(member.name.as_str())
    }

    fn counts(&self) -> Counts {
        let members = &self.snapshot.members;
        let with_status = |status| members.iter().filter(|member| member.status == status).count() as u64;
        Counts {
            members: members.len() as u64,
            complete: with_status(Status::Complete),
            failed: with_status(Status::Erroring),
            at_work: members.iter().filter(|member| self.holds_batch_open(member)).count() as u64,
        }
    }

    fn summary(&self) -> String {
        let mut by_status: BTreeMap<Status, usize> = BTreeMap::new();
        for member in &self.snapshot.members {
            *by_status.entry(member.status).or_default() += 1;
        }
        let complete = by_status.remove(&Status::Complete).unwrap_or(0);
        let others: String = by_status.iter().rev().map(|(status, count)| format!(", {count} {status}")).collect();
        format!("{complete} of {} nodes complete{others}", self.snapshot.members.len())
    }

    /// Names the nodes of the failed batches in a row that led to the stop.
    fn stop(&self, history: &[&Event], is_kept_by_controller: bool) -> Problem {
        let stopped_at = history.iter().rposition(|event| event.kind == EventKind::Stopped).unwrap_or(history.len());
        let before_stop = history[..stopped_at].iter().rev();
        let in_a_row = before_stop.take_while(|event| !matches!(event.kind, EventKind::Passed | EventKind::Operator));
        let failed_batches: Vec<_> = in_a_row.filter(|event| event.kind == EventKind::Failed).collect();

        let mut seen = HashSet::new();
        let failed = failed_batches.iter().rev().flat_map(|event| &event.nodes);
        let mut nodes: Vec<String> = failed.filter(|name| seen.insert(*name)).cloned().collect();
        if nodes.is_empty() {
            nodes = self.names(|member| member.status == Status::Erroring);
        }
        let cause = history.get(stopped_at).map_or(&self.decision.message, |event| &event.text);
        stop(cause.clone(), nodes, is_kept_by_controller)
    }

    fn stuck(&self) -> Problem {
        if self.decision.reason == UNAVAILABLE_LIMIT {
            return Problem::new(
                "The nodes that are out of service use up max_unavailable, so no other may start.".into(),
                self.names(Member::is_unavailable),
                "Bring them back into service or take them out of the rollout, or raise max_unavailable. \
                 The rollout then goes on by itself.",
            );
        }
        Problem::new(
            format!("Batch {} waits for a node that went down and has not come back.", self.batch_number()),
            self.names(|member| member.status == Status::Blocked && self.holds_batch_open(member)),
            "Bring the node back, or take it out of the rollout. The rollout then goes on by itself.",
        )
    }

    fn batch_number(&self) -> u64 {
        open_batch_number(&self.decision.state)
    }

    fn why_idle(&self) -> String {
        let state = &self.decision.state;
        if state.stopped && self.was_reset {
            "The stop has been reset, and the controller has made no call since.".into()
        } else if state.stopped {
            "The rollout is stopped, and starts no node until it is reset.".into()
        } else if !state.batch.is_empty() {
            let unfinished = self.names(|member| self.holds_batch_open(member));
            format!("It waits for batch {} to end, which waits for {}.", self.batch_number(), list(&unfinished))
        } else if self.decision.reason == UNAVAILABLE_LIMIT {
            format!("It waits for room under max_unavailable, held by {}.", list(&self.names(Member::is_unavailable)))
        } else {
            format!("The plugin holds it back: {} ({})", self.decision.message, self.decision.reason)
        }
    }

    fn why(&self, member: &Member) -> String {
        let batch = self.batch_number();
        let holds_batch_open = self.holds_batch_open(member);
        match member.status {
            _ if member.missing => {
                format!("The controller does not list it. It holds batch {batch} open until its departure grace ends.")
            }
            Status::Complete => "It is done.".into(),
            Status::Erroring => "It failed, and runs again only if the controller retries it.".into(),
            Status::InProgress => format!("It is at work in batch {batch}."),
            Status::Blocked if holds_batch_open => format!("It is down, and holds batch {batch} open."),
            Status::Paused | Status::Disabled if holds_batch_open => {
                format!("The controller reports it {}, and it holds batch {batch} open.", member.status)
            }
            Status::Blocked | Status::Paused | Status::Disabled => {
                format!("The controller reports it {}. Only a node that is waiting can start.", member.status)
            }
            _ if self.dispatched.contains(member.name.as_str()) => {
                format!("It is dispatched in batch {batch}, and the controller has yet to start it.")
            }
            _ if holds_batch_open && !self.decision.state.stopped => {
                format!("It is in batch {batch}, and waits for room in the budget or under max_unavailable.")
            }
            _ => self.why_idle.clone(),
        }
    }
}
