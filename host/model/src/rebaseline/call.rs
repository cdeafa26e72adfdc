//! One call: decide every compartment from one list of nodes, commit, then dispatch.

use super::config::Rollout;
use super::memory::{GENERATION, GRACE_SECONDS};
use super::state::{Place, State};
use super::step::{CONTROLLER, Step};
use super::{audit, observe};
use crate::clock::{LONG_AGO, NOW};
use crate::context::Context;
use crate::effects::EffectsId;
use rollgate::policy::Ending;
use rollgate::setup::Variation;
use rollgate::v2::rebaseline::{Budget, Decision, Effect, Member, Outcome, Rebaseline, Snapshot, Status};

/// None if the step would leave out a node that is not there.
pub fn take(world: &Rollout, before: State, step: Step, context: &mut Context<Rebaseline>) -> Option<State> {
    // To a call, a node that its list leaves out is outside.
    let mut listed = before;
    match step {
        Step::CallOmitting(index) => {
            let index = usize::from(index);
            if before.nodes[index].place == Place::Outside {
                return None;
            }
            listed.nodes[index].place = Place::Outside;
            context.say_fault(CONTROLLER, || format!("gets a list that lacks {}", world.names[index]));
        }
        Step::CallListingNobody => {
            for node in &mut listed.nodes {
                node.place = Place::Outside;
            }
            context.say_fault(CONTROLLER, || "gets an empty list".into());
        }
        _ => {}
    }

    let Some(mut after) = call(world, listed, step == Step::Crash, context) else { return Some(before) };
    for (node, really) in after.nodes.iter_mut().zip(before.nodes) {
        node.place = really.place;
    }
    Some(after)
}

/// None if any compartment goes without a decision, which fails the whole call.
fn call(world: &Rollout, mut state: State, crashes: bool, context: &mut Context<Rebaseline>) -> Option<State> {
    let named_snapshot = |&compartment: &Place| {
        let name = if compartment == Place::A { "A" } else { "B" };
        (name.to_owned(), snapshot(world, context.variation(), &state, compartment))
    };
    let compartments = world.compartments.iter().map(named_snapshot).collect();
    let answers =
        context.apply_all(&mut state.memory, compartments, |index, decision| describe(world, index, decision))?;

    for node in &mut state.nodes {
        node.dispatched = false;
    }
    if crashes {
        context.say_fault(CONTROLLER, || "crashes before it dispatches".into());
    } else {
        for answer in &answers {
            perform(world, &mut state, answer.effects, context);
        }
    }

    observe::call(world, &mut state);
    for (&compartment, answer) in world.compartments.iter().zip(&answers) {
        audit::check(world, &mut state, compartment, &answer.decision, context);
        observe::choices(world, &mut state, &answer.decision);
    }
    Some(state)
}

fn snapshot(world: &Rollout, variation: &Variation, state: &State, compartment: Place) -> Snapshot {
    let members = world.names.iter().zip(&state.nodes).enumerate().filter(|(_, (_, node))| node.place == compartment);
    let members = members.map(|(index, (name, node))| {
        let mut member = Member::new(name.as_str(), if state.paused { Status::Paused } else { node.status });
        member.unavailable = node.cordoned.then_some(true);
        member.age_seconds = (!world.is_timed).then_some(LONG_AGO);
        member.labels = variation.labels_of(index);
        member
    });
    let mut snapshot = Snapshot::new(members.collect(), Budget::Count(world.budget));
    snapshot.now = Some(NOW);
    snapshot.labels = variation.snapshot_labels.clone();
    snapshot.generation = world.has_generations.then_some(GENERATION + u64::from(state.generation_rose));
    let settings = &mut snapshot.settings;
    settings.strategy = world.strategy;
    settings.failure_threshold = Some(world.failure_threshold);
    settings.safety_limit = Some(world.safety_limit);
    settings.max_unavailable = world.max_unavailable.map(Budget::Count);
    settings.departure_grace_seconds = world.has_grace.then_some(GRACE_SECONDS);
    snapshot
}

fn perform(world: &Rollout, state: &mut State, mut effects: EffectsId, context: &mut Context<Rebaseline>) {
    while let Some(effect) = context.next_effect(effects) {
        if let Effect::Dispatch { nodes } = &*effect {
            context.say(CONTROLLER, || format!("dispatches {}", nodes.join(", ")));
            for index in world.nodes_named(nodes).indexes() {
                state.nodes[index].dispatched = true;
            }
        }
        effects = context.effects_after(effects, Ending::Done);
    }
}

fn describe(world: &Rollout, compartment: usize, decision: &Decision) -> String {
    let mut parts = Vec::new();
    if let Some(Outcome { succeeded, failed, passed }) = decision.outcome {
        let result = if passed { "passes" } else { "fails" };
        parts.push(format!("the batch {result} with {succeeded} succeeded and {failed} failed"));
    }
    let entries: Vec<_> = decision.state.batch.iter().map(|entry| format!("{} {}", entry.name, entry.mark)).collect();
    parts.push(if entries.is_empty() { "no open batch".into() } else { format!("batch: {}", entries.join(", ")) });
    if decision.state.stopped {
        parts.push("stopped".into());
    }
    match world.compartments {
        [_] => parts.join("; "),
        several => format!("in {:?}, {}", several[compartment], parts.join("; ")),
    }
}
