//! A schema change's story: its phases, and what became of each request.

use super::{Event, EventKind, Narrator, Node, Present, Problem, began, decision_of, snapshot_of};
use crate::store::Entry;
use rollgate::Policy;
use rollgate::policy::SubjectState;
use rollgate::v2::revert_gate::{Answer, Decision, Next, Reply, Request, RevertGate, Snapshot, Status, Verdict};

pub struct SchemaChange;

impl Narrator for SchemaChange {
    fn events(&self, call: &Entry, _before: Option<&Entry>) -> Option<Vec<Event>> {
        let (snapshot, decision): (Snapshot, Decision) = (snapshot_of(call)?, decision_of(call)?);
        let resolved = decision.verdicts.iter().filter(|verdict| verdict.status != Status::Pending);
        let mut events: Vec<Event> = resolved.map(|verdict| request_resolved(call, verdict)).collect();
        let round = Event::in_plugins_words(call);
        events.push(Event {
            text: format!("{}: {}", decision.new_state.unwrap_or(snapshot.state), round.text),
            nodes: decision.command.iter().map(ToString::to_string).collect(),
            ..round
        });
        Some(events)
    }

    fn present(&self, call: &Entry, _was_reset: bool, _history: &[&Event]) -> Option<Present> {
        let (snapshot, decision): (Snapshot, Decision) = (snapshot_of(call)?, decision_of(call)?);
        let problem = match RevertGate::subject_state(&snapshot, &decision) {
            SubjectState::Stopped => Some(Problem::new(
                "The schema change has been stopped, and its engine has halted.".into(),
                Vec::new(),
                "Ask the controller to start it, or to cancel it.",
            )),
            SubjectState::Stuck if decision.next == Next::Abort => Some(Problem::new(
                format!("The drive aborts: {} ({})", decision.message, decision.reason),
                Vec::new(),
                "No drive watches this change. Finish or revert it in the engine, which must then report the outcome.",
            )),
            SubjectState::Stuck => Some(unanswered_requests(&snapshot)),
            _ => None,
        };
        let node = |(request, verdict): (&Request, &Verdict)| {
            let since = began(call, request.age_seconds);
            Node::new(&request.action.to_string(), verdict.status, since, why(request, verdict))
        };
        Some(Present {
            summary: summary(&snapshot, &decision),
            counts: None,
            problem,
            nodes: snapshot.requests.iter().zip(&decision.verdicts).map(node).collect(),
        })
    }

    fn why(&self, state: SubjectState, reason: &str) -> Option<&'static str> {
        match (state, reason) {
            (SubjectState::Stopped, _) => Some("it was stopped, and waits for a start"),
            (SubjectState::Stuck, "sequential_resume_refused" | "revert_phase_lost") => Some("the drive aborts"),
            (SubjectState::Stuck, _) => Some("the engine does not answer, or the drive aborts"),
            _ => None,
        }
    }
}

fn in_words(verdict: &Verdict) -> String {
    match &verdict.message {
        Some(message) => format!("{message} ({})", verdict.reason),
        None => verdict.reason.clone(),
    }
}

fn request_resolved(call: &Entry, verdict: &Verdict) -> Event {
    let kind = if verdict.status == Status::Failed { EventKind::Failed } else { EventKind::Decision };
    let text = format!("the {} request {}: {}", verdict.action, verdict.status, in_words(verdict));
    Event { nodes: vec![verdict.action.to_string()], ..Event::new(call, kind, text) }
}

fn summary(snapshot: &Snapshot, decision: &Decision) -> String {
    let state = decision.new_state.unwrap_or(snapshot.state);
    match snapshot.engine {
        Some(phase) => format!("it is {state}, and the engine says {phase}"),
        None => format!("it is {state}, and the engine could not be polled"),
    }
}

fn engines_words(reply: &Reply) -> String {
    reply.message.as_ref().map_or(String::new(), |message| format!(" ({message})"))
}

fn why(request: &Request, verdict: &Verdict) -> String {
    let sent = match &request.reply {
        Some(reply) => format!("Its last command was {}{}.", reply.answer, engines_words(reply)),
        None => "No command has been sent for it.".into(),
    };
    format!("{sent} The verdict: {}", in_words(verdict))
}

fn unanswered_requests(snapshot: &Snapshot) -> Problem {
    let mut actions = Vec::new();
    let mut sentences = Vec::new();
    for request in &snapshot.requests {
        if let Some(reply) = request.reply.as_ref().filter(|reply| reply.answer == Answer::Unanswered) {
            actions.push(request.action.to_string());
            sentences.push(format!("The engine does not answer the {}{}.", request.action, engines_words(reply)));
        }
    }
    let remedy = "Mend the engine, or the way to it. The command is sent again by itself, and may have landed already.";
    Problem::new(sentences.join(" "), actions, remedy)
}
