//! One configuration of the rollout, and those of each preset.

use super::state::{NodeSet, Place};
use crate::options::Preset;
use rollgate::rebaseline::Strategy;
use std::fmt;

/// Not `a` and `b`, which are the compartments.
const NAMES: [&str; 3] = ["x", "y", "z"];
const FIRST_CAP: u32 = 2;

#[derive(Clone)]
pub struct Rollout {
    /// Of the nodes, in the order of their indexes.
    pub(super) names: Vec<String>,
    pub(super) compartments: &'static [Place],
    pub(super) events: Events,
    pub(super) budget: u32,
    pub(super) failure_threshold: u32,
    pub(super) safety_limit: u32,
    pub(super) strategy: Option<Strategy>,
    /// The most that `batches` is stored as.
    pub(super) cap: u32,
}

/// Which steps a configuration has. Each has those of the one before.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Events {
    Churn,
    Retries,
    All,
}

impl fmt::Display for Events {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Churn => "work and churn",
            Self::Retries => "work, churn and retries",
            Self::All => "every step",
        })
    }
}

impl Rollout {
    /// In compartment A alone, on a budget of 2, and stopped by its first failed batch.
    pub fn new(nodes: usize, events: Events) -> Self {
        Self {
            names: NAMES.iter().take(nodes).map(|&name| name.into()).collect(),
            compartments: &[Place::A],
            events,
            budget: 2,
            failure_threshold: 1,
            safety_limit: 100,
            strategy: None,
            cap: FIRST_CAP,
        }
    }

    pub fn budget(self, budget: u32) -> Self {
        Self { budget, ..self }
    }

    pub fn failure_threshold(self, failure_threshold: u32) -> Self {
        Self { failure_threshold, ..self }
    }

    pub fn safety_limit(self, safety_limit: u32) -> Self {
        Self { safety_limit, ..self }
    }

    pub(super) fn two_compartments(self) -> Self {
        Self { compartments: &[Place::A, Place::B], ..self }
    }

    fn strategy(self, strategy: Strategy) -> Self {
        Self { strategy: Some(strategy), ..self }
    }

    /// A name that no node has is left out.
    pub(super) fn nodes_named<'a>(&self, names: impl IntoIterator<Item = &'a String>) -> NodeSet {
        names.into_iter().filter_map(|name| self.names.iter().position(|known| known == name)).collect()
    }

    pub(super) fn names_of(&self, nodes: NodeSet) -> String {
        nodes.indexes().map(|index| self.names[index].as_str()).collect::<Vec<_>>().join(" and ")
    }

    pub(super) fn settings_in_words(&self) -> String {
        let Self { budget, failure_threshold, safety_limit, .. } = self;
        let mut words = format!("budget {budget}, failure_threshold {failure_threshold}, safety_limit {safety_limit}");
        if let Some(strategy) = self.strategy {
            words += &format!(", {strategy} strategy");
        }
        words
    }
}

/// The cheapest come first, and give the plainest traces.
pub fn of_preset(preset: Preset) -> Vec<Rollout> {
    use Events::{All, Churn, Retries};

    // Two nodes can exceed only a budget of one.
    let mut worlds = vec![
        Rollout::new(2, Churn).budget(1).safety_limit(50),
        Rollout::new(2, Retries),
        Rollout::new(2, Retries).budget(1).failure_threshold(2),
        Rollout::new(1, All).budget(1),
    ];
    if preset != Preset::Gate {
        worlds.extend([
            Rollout::new(2, All),
            Rollout::new(2, All).failure_threshold(2),
            Rollout::new(3, Churn).safety_limit(50),
            Rollout::new(2, Churn).two_compartments(),
            Rollout::new(2, Churn).two_compartments().failure_threshold(2),
        ]);
    }
    if preset == Preset::Deep {
        worlds.extend([
            Rollout::new(3, Churn).failure_threshold(2),
            Rollout::new(2, All).budget(1).failure_threshold(2),
            Rollout::new(2, Retries).two_compartments(),
            Rollout::new(3, Churn).failure_threshold(2).strategy(Strategy::Linear),
            Rollout::new(3, Churn).failure_threshold(2).strategy(Strategy::Exponential),
        ]);
    }
    worlds
}
