//! Checks a Rollgate plugin against every order of events, and replays one order as a timeline.
//!
//! A policy is checked in its [`World`]: a small model of its controller and of all that the controller
//! talks to, faults included. The world calls the real component through `apply`, and performs the
//! library's real effects. [`Worlds`] holds the worlds of the built-in policies, and any that you add.
//!
//! ```
//! use rollgate::{Plugin, Sandbox, v2::supersession::Supersession};
//! use rollgate_model::{Options, Worlds};
//!
//! let plugin = Plugin::<Supersession>::builtin(&Sandbox::new(Default::default())?)?;
//! let report = Worlds::default().verify(&plugin.into(), &Options::gate(), |_progress| {})?;
//! assert!(report.passed(), "{report}");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_docs, missing_debug_implementations, clippy::missing_errors_doc, clippy::unwrap_used)]

mod adversary;
mod builtin;
mod clock;
mod context;
mod decider;
mod effects;
mod event;
mod graph;
mod html;
mod memories;
mod options;
mod page;
mod player;
mod property;
mod rebaseline;
mod registry;
mod report;
mod revert_gate;
mod scenario;
mod script;
mod search;
mod simulate;
mod stepper;
mod supersession;
mod text;
mod timeline;
mod with_setup;
mod world;

#[doc(hidden)]
pub use adversary::verify_guard;
#[doc(hidden)]
pub use builtin::verify_native;
pub use builtin::{gate_check, gate_check_with, simulate, verify};
pub use context::Context;
pub use decider::Answer;
pub use effects::EffectsId;
pub use event::PLUGIN_LANE;
pub use html::html;
pub use memories::MemoryId;
pub use options::{Options, Preset, Progress};
#[doc(hidden)]
pub use page::page;
pub use property::{Kind, PropertyDef};
pub use registry::{NoWorld, Worlds};
pub use report::{Finding, Property, Report};
pub use scenario::{Scenario, ScenarioError};
#[doc(hidden)]
pub use text::{markup, printable, printable_json};
pub use timeline::Timeline;
pub use world::World;

/// Rises whenever the same plugin could get another report: a change to the search, or to a built-in
/// world, property, preset or guard. [`Worlds::version`] includes it.
pub const CHECKER_VERSION: u32 = 5;
