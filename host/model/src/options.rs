//! How far a search goes, and how far it has come.

use rollgate::Setup;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::time::Duration;

/// A set of bounds for each world. Each includes the one before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Preset {
    /// Small enough to run in every swap.
    Gate,
    /// For a plugin's own CI.
    #[default]
    Standard,
    /// For those with minutes to spare.
    Deep,
}

impl fmt::Display for Preset {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

/// How to search. Start from `Options::default()` and set what differs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The bounds.
    pub preset: Preset,
    /// Without the guard, the host's corrections and the team's rules, a search shows the harm that a plugin's own
    /// decisions would do.
    pub guard: bool,
    /// For the whole search. Reaching it cuts the search short.
    pub time_limit: Option<Duration>,
    /// For one configuration, which is what is held in memory. Reaching it cuts the search short.
    pub max_states: usize,
    /// Labels, instants and custom values. Each configuration is searched under each of its variations.
    pub setup: Setup,
}

impl Options {
    /// What the swap gate runs.
    pub fn gate() -> Self {
        Self { preset: Preset::Gate, time_limit: Some(Duration::from_secs(60)), ..Self::default() }
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            preset: Preset::default(),
            guard: true,
            time_limit: None,
            max_states: 8_000_000,
            setup: Setup::default(),
        }
    }
}

/// Given at the start of each configuration, and every few thousand states.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// The one being searched, from 1.
    pub configuration: usize,
    /// How many the preset has, times the variations of the setup.
    pub configurations: usize,
    /// In all configurations so far.
    pub states: u64,
}
