//! Sandboxed WebAssembly policy plugins for controllers, behind a guard that no plugin can get round.
//!
//! ```text
//! snapshot -> recall -> plugin (sandbox) -> guard -> effects + memory -> commit -> the controller acts
//! ```
//!
//! The library is synchronous, and touches no network or database. Any error means "change nothing".
//!
//! ```
//! use rollgate::rebaseline::{Budget, Effect, Member, Memory, Rebaseline, Snapshot, Status};
//! use rollgate::{Plugin, Sandbox, Setback};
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

#[macro_use]
mod macros;

pub mod cases;
mod corrections;
mod execute;
pub mod input;
pub mod json;
mod plugin;
pub mod policy;
pub mod rebaseline;
pub mod revert_gate;
mod sandbox;
mod step;
pub mod supersession;
pub mod swap;

pub use corrections::Correction;
pub use execute::{Controller, Execution, Setback};
pub use plugin::{Plugin, digest};
pub use policy::{Invalid, Policy, Tunable, Violation};
pub use sandbox::{Cause, Fault, Limits, Sandbox, SetupError};
pub use step::{Approved, CompartmentError, DEFAULT_COMPARTMENT, StepError};
/// For the derives on the types of an outside [`Policy`].
pub use {schemars, wasmtime};
