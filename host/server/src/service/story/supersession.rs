//! A pool's story: what was done with each candidate, and what each waits for.

use super::{Event, EventKind, Narrator, Node, Present, Problem, began, decision_of, list, snapshot_of};
use crate::store::Entry;
use rollgate::Policy;
use rollgate::policy::SubjectState;
use rollgate::v2::supersession::{Action, Decision, Instance, Phase, Snapshot, Supersession, Verdict};
use std::collections::HashMap;

pub struct Pool;

impl Narrator for Pool {
    fn events(&self, call: &Entry, _before: Option<&Entry>) -> Option<Vec<Event>> {
        let (snapshot, decision): (Snapshot, Decision) = (snapshot_of(call)?, decision_of(call)?);
        let phases: HashMap<&str, Phase> =
            snapshot.instances.iter().map(|instance| (instance.id.as_str(), instance.phase)).collect();
        let event = |Verdict { id, action, reason, .. }: &Verdict| {
            let kind = if *action == Action::Fail { EventKind::Failed } else { EventKind::Decision };
            let text = format!("{id} is {}: {action} ({reason})", phases.get(id.as_str())?);
            Some(Event { nodes: vec![id.clone()], ..Event::new(call, kind, text) })
        };
        let acted_on = decision.verdicts.iter().filter(|verdict| verdict.action != Action::Wait);
        let mut events: Vec<Event> = acted_on.filter_map(event).collect();
        if events.is_empty() || decision.end_term {
            events.push(Event::in_plugins_words(call));
        }
        Some(events)
    }

    fn present(&self, call: &Entry, _was_reset: bool, _history: &[&Event]) -> Option<Present> {
        let (snapshot, decision): (Snapshot, Decision) = (snapshot_of(call)?, decision_of(call)?);
        let verdicts: HashMap<&str, &Verdict> =
            decision.verdicts.iter().map(|verdict| (verdict.id.as_str(), verdict)).collect();
        let node = |instance: &Instance| {
            let why = why(instance, verdicts.get(instance.id.as_str()).copied());
            Node::new(&instance.id, instance.phase, began(call, instance.age_seconds), why)
        };
        let is_stuck = Supersession::subject_state(&snapshot, &decision) == SubjectState::Stuck;
        Some(Present {
            summary: summary(&snapshot),
            counts: None,
            problem: is_stuck.then(|| unanswered_registration(&snapshot, &decision)),
            nodes: snapshot.instances.iter().map(node).collect(),
        })
    }

    fn why(&self, state: SubjectState, _reason: &str) -> Option<&'static str> {
        (state == SubjectState::Stuck).then_some("the Gateway has not answered a registration")
    }
}

fn summary(snapshot: &Snapshot) -> String {
    let instances: Vec<String> = snapshot
        .instances
        .iter()
        .map(|instance| format!("{} {} on {}", instance.id, instance.phase, instance.spec.release))
        .collect();
    let frozen = if snapshot.frozen { ", frozen" } else { "" };
    let instances = if instances.is_empty() { "no instance".into() } else { list(&instances) };
    format!("release {} wanted, term {}{frozen}; {instances}", snapshot.desired.release, snapshot.term)
}

fn why(instance: &Instance, verdict: Option<&Verdict>) -> String {
    let seen = format!("The Gateway says {}, and its resources are {}.", instance.member, instance.resources);
    match verdict {
        None => format!("It is no candidate, so nothing is decided for it. {seen}"),
        Some(Verdict { action: Action::Wait, reason, .. }) => format!("It waits ({reason}). {seen}"),
        Some(Verdict { action, reason, .. }) => format!("Its next step is {action} ({reason}). {seen}"),
    }
}

fn unanswered_registration(snapshot: &Snapshot, decision: &Decision) -> Problem {
    let blocked = decision.verdicts.iter().filter(|verdict| verdict.blocked_ticks > 0);
    Problem::new(
        format!("A registration in term {} got no clear answer from the Gateway, and may yet commit.", snapshot.term),
        blocked.map(|verdict| verdict.id.clone()).collect(),
        "A new term fences it off. If the term does not rise, restart the controller. If this recurs, mend the Gateway.",
    )
}
