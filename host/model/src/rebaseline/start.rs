//! The `start` of a rollout's scenario.

use super::config::{Events, Rollout};
use super::state::{MAX_NODES, Node, Place, State};
use crate::scenario::ScenarioError;
use crate::text::same_words;
use rollgate::v2::rebaseline::{Status, Strategy};
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Start {
    nodes: Vec<StartNode>,
    compartments: Option<u8>,
    budget: Option<u32>,
    failure_threshold: Option<u32>,
    safety_limit: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    strategy: Option<Strategy>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_unavailable: Option<u32>,
    departure_grace: Option<bool>,
    timed: Option<bool>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct StartNode {
    name: String,
    status: Option<Status>,
    place: Option<Place>,
}

pub fn describe(world: &Rollout, state: &State) -> Start {
    let nodes = world.names.iter().zip(&state.nodes).map(|(name, node)| StartNode {
        name: name.clone(),
        status: Some(node.status),
        place: Some(node.place),
    });
    Start {
        nodes: nodes.collect(),
        compartments: Some(world.compartments.len() as u8),
        budget: Some(world.budget),
        failure_threshold: Some(world.failure_threshold),
        safety_limit: Some(world.safety_limit),
        strategy: world.strategy,
        max_unavailable: world.max_unavailable,
        departure_grace: Some(world.has_grace),
        timed: Some(world.is_timed),
    }
}

pub fn build(start: &Start) -> Result<(Rollout, State), ScenarioError> {
    ensure((1..=MAX_NODES).contains(&start.nodes.len()), "nodes", &format!("list 1 to {MAX_NODES} nodes"))?;
    let mut world = configure(start)?;
    let mut state = State::EMPTY;
    for (index, StartNode { name, status, place }) in start.nodes.iter().enumerate() {
        let node = Node::new(place.unwrap_or(Place::A), status.unwrap_or(Status::Waiting));
        let field = |name: &str| format!("nodes[{index}].{name}");

        let is_new = !same_words(name, "") && !world.names.iter().any(|earlier| same_words(earlier, name));
        ensure(is_new, &field("name"), "the name is empty, or like an earlier one")?;
        let is_modelled = !matches!(node.status, Status::Unknown | Status::Paused | Status::Disabled);
        ensure(is_modelled, &field("status"), "must be waiting, in_progress, complete, erroring or blocked")?;
        let has_place = node.place != Place::B || world.compartments.len() == 2;
        ensure(has_place, &field("place"), "B needs `compartments` to be 2")?;

        world.names.push(name.clone());
        state.nodes[index] = node;
    }
    Ok((world, state))
}

/// The configuration, without its nodes.
fn configure(start: &Start) -> Result<Rollout, ScenarioError> {
    let mut world = Rollout::new(0, Events::All).hangs().generations();
    world.budget = start.budget.unwrap_or(world.budget);
    world.failure_threshold = start.failure_threshold.unwrap_or(world.failure_threshold);
    world.safety_limit = start.safety_limit.unwrap_or(world.safety_limit);
    world.strategy = start.strategy;
    world.max_unavailable = start.max_unavailable;
    world.has_grace = start.departure_grace == Some(true);
    world.is_timed = world.has_grace || start.timed == Some(true);
    ensure(world.max_unavailable != Some(0), "max_unavailable", "must be at least 1")?;
    ensure(world.budget >= 1, "budget", "must be at least 1")?;
    ensure(world.failure_threshold >= 1, "failure_threshold", "must be at least 1")?;
    ensure((1..=100).contains(&world.safety_limit), "safety_limit", "must be 1 to 100")?;
    ensure(matches!(start.compartments, None | Some(1 | 2)), "compartments", "must be 1 or 2")?;
    Ok(if start.compartments == Some(2) { world.two_compartments() } else { world })
}

fn ensure(is_valid: bool, field: &str, problem: &str) -> Result<(), ScenarioError> {
    if is_valid { Ok(()) } else { Err(ScenarioError::new(format!("start.{field}"), problem)) }
}
