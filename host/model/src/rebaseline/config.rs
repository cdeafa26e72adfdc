//! One configuration of the rollout, and those of each preset.

use super::state::{NodeSet, Place};
use crate::options::Preset;
use rollgate::v2::rebaseline::Strategy;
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
    /// With it, nodes also stay cordoned between their stages.
    pub(super) max_unavailable: Option<u32>,
    /// A node may never return from a reboot.
    pub(super) has_hangs: bool,
    /// A running node that goes missing has a departure grace.
    pub(super) has_grace: bool,
    /// `apply` keeps the ages, and time passes as a step. Otherwise every status is old.
    pub(super) is_timed: bool,
    pub(super) has_generations: bool,
    /// The most that `batches` is stored as.
    pub(super) cap: u32,
}

/// Which steps a configuration has. Each has those of the one before.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Events {
    Work,
    Churn,
    Retries,
    All,
}

impl fmt::Display for Events {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Work => "work",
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
            max_unavailable: None,
            has_hangs: false,
            has_grace: false,
            is_timed: false,
            has_generations: false,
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

    pub fn max_unavailable(self, limit: u32) -> Self {
        Self { max_unavailable: Some(limit), ..self }
    }

    pub fn hangs(self) -> Self {
        Self { has_hangs: true, ..self }
    }

    pub fn grace(self) -> Self {
        Self { has_grace: true, is_timed: true, ..self }
    }

    pub fn generations(self) -> Self {
        Self { has_generations: true, ..self }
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

    pub(super) fn steps_in_words(&self) -> String {
        let hangs = if self.has_hangs { ", nodes that stay down" } else { "" };
        let generations = if self.has_generations { ", new generations" } else { "" };
        format!("{}{hangs}{generations}", self.events)
    }

    pub(super) fn settings_in_words(&self) -> String {
        let Self { budget, failure_threshold, safety_limit, .. } = self;
        let mut words = format!("budget {budget}, failure_threshold {failure_threshold}, safety_limit {safety_limit}");
        if let Some(limit) = self.max_unavailable {
            words += &format!(", max_unavailable {limit}");
        }
        if self.has_grace {
            words += ", a departure grace";
        }
        if let Some(strategy) = self.strategy {
            words += &format!(", {strategy} strategy");
        }
        words
    }
}

/// The cheapest come first, and give the plainest traces.
pub fn of_preset(preset: Preset) -> Vec<Rollout> {
    use Events::{All, Churn, Retries, Work};

    // Two nodes can exceed only a budget of one.
    let mut worlds = vec![
        Rollout::new(2, Churn).budget(1).safety_limit(50),
        Rollout::new(2, Retries),
        Rollout::new(2, Retries).budget(1).failure_threshold(2),
        Rollout::new(1, All).budget(1),
        Rollout::new(2, Work).budget(1).generations(),
        Rollout::new(2, Work).failure_threshold(2).max_unavailable(1).hangs().generations(),
        Rollout::new(2, Churn).max_unavailable(1).grace(),
    ];
    if preset != Preset::Gate {
        worlds.extend([
            Rollout::new(2, All),
            Rollout::new(3, Work).budget(3).failure_threshold(2).max_unavailable(2).hangs(),
            Rollout::new(2, Churn).max_unavailable(1).hangs().grace(),
            Rollout::new(2, Churn).failure_threshold(2).grace(),
            Rollout::new(3, Churn).safety_limit(50),
            Rollout::new(2, Churn).two_compartments(),
            Rollout::new(2, Churn).two_compartments().failure_threshold(2),
        ]);
    }
    if preset == Preset::Deep {
        worlds.extend([
            Rollout::new(2, All).failure_threshold(2),
            Rollout::new(3, Churn).failure_threshold(2),
            Rollout::new(2, All).budget(1).failure_threshold(2),
            Rollout::new(2, Retries).two_compartments(),
            Rollout::new(3, Churn).failure_threshold(2).strategy(Strategy::Linear),
            Rollout::new(3, Churn).failure_threshold(2).strategy(Strategy::Exponential),
        ]);
    }
    worlds
}
