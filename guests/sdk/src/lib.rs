//! What a Rollgate plugin needs. Each policy has a module with its types and its `plugin!` macro:
//!
//! ```
//! use rollgate_sdk::rebaseline::{Decision, Invalid, Snapshot, plugin};
//!
//! plugin!(decide);
//!
//! fn decide(snapshot: Snapshot) -> Result<Decision, Invalid> {
//!     let zone: Option<String> = rollgate_sdk::tunable(&snapshot.settings.custom, "zone", "text")?;
//!     todo!("choose the nodes of {zone:?}")
//! }
//! ```
//!
//! The feature `bump` replaces Rust's allocator with a faster one that never frees. All that a call ever
//! allocates then counts toward the memory limit, so leave it off if you make many temporary values.
#![warn(missing_docs, missing_debug_implementations, clippy::missing_errors_doc, clippy::unwrap_used)]

#[cfg(all(feature = "bump", target_arch = "wasm32"))]
mod bump;
mod export;
pub mod rebaseline;
pub mod revert_gate;
pub mod supersession;
mod types;

pub use types::{Invalid, Label, Tunable, label, tunable};
