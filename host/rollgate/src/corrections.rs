//! Answers that were right when a plugin was released, and are now known to do harm or to wait for ever.
//!
//! Each is corrected before the guard sees it, so that the plugin is neither refused nor left stuck.
//! A correction touches only what the released guard passed: any other mistake is still refused.

pub mod rebaseline;
pub mod revert_gate;
pub mod supersession;

use schemars::JsonSchema;
use serde::Serialize;

/// A change that the host made to a plugin's decision. Rebuilding the plugin on today's rules ends it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Correction {
    /// A stable id, such as `rebaseline.missed_stop`.
    pub id: &'static str,
    /// What the plugin said, and what is done instead.
    pub message: &'static str,
}
