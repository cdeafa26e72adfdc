//! Checks a Rollgate plugin against every order of events, and replays one order as a timeline.
//!
//! Each built-in policy has a *world*: a small model of its controller and of all that the controller
//! talks to, faults included. The world asks the real component and performs the library's real effects.
//!
//! ```
//! use rollgate::{Plugin, Sandbox, supersession::Supersession};
//!
//! let plugin = Plugin::<Supersession>::builtin(&Sandbox::new(Default::default())?)?;
//! rollgate_model::gate_check(&plugin.into())?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#[macro_use]
mod world;

mod adversary;
mod graph;
mod html;
mod options;
mod oracle;
mod plans;
mod player;
mod rebaseline;
mod report;
mod revert_gate;
mod run;
mod scenario;
mod script;
mod simulate;
mod supersession;
mod text;
mod timeline;
mod verify;

#[doc(hidden)]
pub use adversary::verify_guard;
pub use html::html;
pub use options::{Options, Preset, Progress};
pub use report::{Finding, Kind, Property, Report};
pub use scenario::{Scenario, ScenarioError};
pub use simulate::simulate;
#[doc(hidden)]
pub use text::{printable, printable_json};
pub use timeline::Timeline;
#[doc(hidden)]
pub use verify::verify_native;
pub use verify::{gate_check, verify};

/// Rises whenever the same plugin could get another report: a change to a world, a property, a preset
/// or a guard. Make it part of the key of a cached report.
pub const CHECKER_VERSION: u32 = 1;
