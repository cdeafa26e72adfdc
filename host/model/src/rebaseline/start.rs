//! The `start` of a rollout's scenario.

use super::state::{MAX_NODES, Node, Place, State};
use super::{Events, Rollout};
use crate::ScenarioError;
use crate::script::same_words;
use rollgate::rebaseline::{Status, Strategy};
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Start {
    nodes: Vec<Named>,
    compartments: Option<u8>,
    budget: Option<u32>,
    failure_threshold: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    strategy: Option<Strategy>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Named {
    name: String,
    status: Option<Status>,
    place: Option<Place>,
}

pub fn describe(world: &Rollout, state: &State) -> Start {
    let named = |(name, it): (&str, &Node)| Named { name: name.into(), status: Some(it.status), place: Some(it.place) };
    Start {
        nodes: world.nodes(state).map(named).collect(),
        compartments: Some(world.compartments.len() as u8),
        budget: Some(world.budget),
        failure_threshold: Some(world.failure_threshold),
        strategy: world.strategy,
    }
}

pub fn build(start: &Start) -> Result<(Rollout, State), ScenarioError> {
    let refuse = |field: &str, problem: &str| Err(ScenarioError::new(format!("start.{field}"), problem));
    let world = Rollout::new(0, Events::All, start.budget.unwrap_or(2), start.failure_threshold.unwrap_or(1));
    let mut world = match start.compartments {
        _ if !(1..=MAX_NODES).contains(&start.nodes.len()) => {
            return refuse("nodes", &format!("list 1 to {MAX_NODES} nodes"));
        }
        _ if world.budget == 0 => return refuse("budget", "must be at least 1"),
        _ if world.failure_threshold == 0 => return refuse("failure_threshold", "must be at least 1"),
        None | Some(1) => world,
        Some(2) => world.with_b(),
        Some(_) => return refuse("compartments", "must be 1 or 2"),
    };
    world.strategy = start.strategy;

    let mut state = State::EMPTY;
    for (i, Named { name, status, place }) in start.nodes.iter().enumerate() {
        let node = Node::new(place.unwrap_or(Place::A), status.unwrap_or(Status::Waiting));
        if same_words(name, "") || world.names.iter().any(|earlier| same_words(earlier, name)) {
            return refuse(&format!("nodes[{i}].name"), "the name is empty, or like an earlier one");
        }
        if matches!(node.status, Status::Unknown | Status::Paused | Status::Disabled) {
            return refuse(
                &format!("nodes[{i}].status"),
                "must be waiting, in_progress, complete, erroring or blocked",
            );
        }
        if node.place == Place::B && world.compartments.len() == 1 {
            return refuse(&format!("nodes[{i}].place"), "B needs `compartments` to be 2");
        }
        world.names.push(name.clone());
        state.nodes[i] = node;
    }
    Ok((world, state))
}
