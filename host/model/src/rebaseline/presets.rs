//! The configurations of each preset. The cheapest come first, and give the plainest traces.

use super::state::Place;
use super::step::Events::{self, All, Churn, Retries};
use super::{FIRST_CAP, Rollout};
use crate::Preset;
use rollgate::rebaseline::Strategy;

impl Rollout {
    /// In compartment A alone.
    pub fn new(nodes: usize, events: Events, budget: u32, failure_threshold: u32) -> Self {
        // Not `a` and `b`, which are the compartments.
        let names = ["x", "y", "z"].iter().take(nodes).map(|&name| name.into()).collect();
        Self { names, compartments: &[Place::A], events, budget, failure_threshold, strategy: None, cap: FIRST_CAP }
    }

    pub(super) fn with_b(self) -> Self {
        Self { compartments: &[Place::A, Place::B], ..self }
    }

    fn ramping(self, strategy: Strategy) -> Self {
        Self { strategy: Some(strategy), ..self }
    }
}

pub fn configurations(preset: Preset) -> Vec<Rollout> {
    let new = Rollout::new;
    // Two nodes can exceed only a budget of one.
    let mut worlds = vec![new(2, Retries, 2, 1), new(2, Retries, 1, 2), new(1, All, 1, 1)];
    if preset != Preset::Gate {
        worlds.extend([new(2, All, 2, 1), new(2, All, 2, 2), new(3, Churn, 2, 1), new(3, Churn, 2, 2)]);
        worlds.extend([1, 2].map(|threshold| new(2, Churn, 2, threshold).with_b()));
    }
    if preset == Preset::Deep {
        worlds.extend([new(2, All, 1, 2), new(2, Retries, 2, 1).with_b()]);
        worlds.extend([Strategy::Linear, Strategy::Exponential].map(|it| new(3, Churn, 2, 2).ramping(it)));
    }
    worlds
}
