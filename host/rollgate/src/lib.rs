//! Sandboxed WebAssembly policy plugins for controllers, behind a guard that no plugin can get round.
//!
//! This crate is [`rollgate_core`], which decides, and what a larger host needs beside it: tolerant [`input`],
//! policies behind [`json`], [`cases`], and [`swap`]ping a plugin while it is being called.
//!
//! ```
//! use rollgate::v2::rebaseline::{Budget, Member, Memory, Rebaseline, Snapshot, Status};
//! use rollgate::{Plugin, Sandbox};
//!
//! let plugin = Plugin::<Rebaseline>::builtin(&Sandbox::new(Default::default())?)?;
//! let mut memory = Memory::default(); // read from the controller's storage
//!
//! let members = vec![Member::new("a", Status::Waiting), Member::new("b", Status::Waiting)];
//! let approved = plugin.apply(&mut memory, &mut Snapshot::new(members, Budget::Count(1)))?;
//!
//! // Store `memory`, then execute the effects.
//! assert_eq!(approved.decision().dispatch, ["a"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_docs, missing_debug_implementations, clippy::missing_errors_doc, clippy::unwrap_used)]

pub mod cases;
pub mod input;
pub mod json;
pub mod setup;
pub mod swap;
mod v1;

/// The three built-in policies, with the types of contract 2. They run plugins of either contract.
pub mod v2 {
    pub use rollgate_core::{rebaseline, revert_gate, supersession};
}

#[doc(hidden)]
pub use rollgate_core::apply_unguarded;
pub use rollgate_core::{
    Approved, Cause, CompartmentError, Conflict, Controller, Correction, DEFAULT_COMPARTMENT, Execution, Fault,
    Invalid, Labels, Limits, Name, Plugin, Policy, RuleViolation, Rules, Sandbox, Setback, SetupError, StepError,
    Timestamp, Tunable, Violation, contract, digest, policy, schemars, wasmtime,
};
pub use setup::Setup;
pub use v1::{rebaseline, revert_gate, supersession};
