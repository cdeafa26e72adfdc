//! The small Rollgate host: it runs a policy plugin in a sandbox, checks the decision against a guard that no
//! plugin can get round, and releases the effects in order.
//!
//! ```text
//! snapshot -> recall -> plugin (sandbox) -> guard -> the team's rules -> effects + memory -> commit -> the controller acts
//! ```
//!
//! It is synchronous, and touches no file, network or calendar clock. Any error means "change nothing".
//!
//! ```
//! use rollgate_core::rebaseline::{Budget, Effect, Member, Memory, Rebaseline, Snapshot, Status};
//! use rollgate_core::{Plugin, Sandbox, Setback};
//!
//! let plugin = Plugin::<Rebaseline>::builtin(&Sandbox::new(Default::default())?)?;
//! let mut memory = Memory::default(); // read from the controller's storage
//!
//! let members = vec![Member::new("a", Status::Waiting), Member::new("b", Status::Waiting)];
//! let approved = plugin.apply(&mut memory, &mut Snapshot::new(members, Budget::Count(1)))?;
//!
//! // Store `memory`, then act.
//! let mut started = Vec::new();
//! let setbacks = approved.execute(&mut |effect: &Effect| -> Result<(), Setback<String>> {
//!     if let Effect::Dispatch { nodes } = effect {
//!         started.extend(nodes.clone());
//!     }
//!     Ok(())
//! });
//! assert!(setbacks.is_empty());
//! assert_eq!(started, ["a"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_docs, missing_debug_implementations, clippy::missing_errors_doc, clippy::unwrap_used)]

#[macro_use]
mod macros;

mod branch;
pub mod contract;
mod execute;
mod plugin;
pub mod policy;
pub mod rebaseline;
pub mod revert_gate;
mod rules;
mod sandbox;
mod step;
mod step_error;
pub mod supersession;
mod values;
mod violation;

pub use contract::Correction;
pub use execute::{Controller, Execution, Setback};
pub use plugin::Plugin;
pub use policy::{Conflict, Policy};
pub use rules::Rules;
pub use sandbox::{Cause, Compiled, Fault, Limits, Sandbox, SetupError, digest};
pub use step::{Approved, DEFAULT_COMPARTMENT};
pub use step_error::{CompartmentError, StepError};
pub use values::{Invalid, Labels, Name, Timestamp, Tunable};
pub use violation::{RuleViolation, Violation};
/// For the derives on the types of an outside [`Policy`].
pub use {schemars, wasmtime};
#[doc(hidden)]
pub use {step::apply_unguarded, values::quote};
