//! What a Rollgate plugin needs. Each policy has a module with its types and its `plugin!` macro:
//!
//! ```
//! use rollgate_sdk::rebaseline::{Decision, Invalid, Snapshot, plugin};
//!
//! plugin!(decide);
//!
//! fn decide(snapshot: Snapshot) -> Result<Decision, Invalid> {
//!     // A setting of your own, from `settings.custom` or `--set zone=a`.
//!     let zone: Option<String> = rollgate_sdk::tunable(&snapshot.settings.custom, "zone", "text")?;
//!
//!     // The labels of the snapshot, and those of a member.
//!     let is_production = rollgate_sdk::label(&snapshot.labels, "environment") == Some("production");
//!     let in_zone = snapshot.members.iter().filter(|member| snapshot.label_of(member, "zone") == zone.as_deref());
//!
//!     // The time, and how long a member has had its status.
//!     let hour_in_utc = snapshot.now.map(|seconds| seconds / 3600 % 24);
//!     let youngest = in_zone.filter_map(|member| member.age_seconds).min();
//!
//!     todo!("choose the nodes from {is_production}, {hour_in_utc:?} and {youngest:?}")
//! }
//! ```
//!
//! An instance or a request has its own `labels`, which [`label`] reads. Members share theirs, so they need
//! [`label_of`](rebaseline::Snapshot::label_of).
//!
//! A plugin has no clock and keeps no state. `now` and each `age_seconds` are none when the caller does not know
//! them, so choose what is safe then. A decision that waits for a time should set `recheck_after_seconds`, or a
//! controller that runs on events may not call again.
//!
//! A team's own safety rules are a second component, made with the module's [`rules!`](rebaseline::rules).
//!
//! A panic reaches the host with its file, line and message. `println!` is silent, so use [`debug!`].
//!
//! The feature `bump` replaces Rust's allocator with a faster one that never frees. All that a call ever
//! allocates then counts toward the memory limit, so leave it off if you make many temporary values.
#![warn(missing_docs, missing_debug_implementations, clippy::missing_errors_doc, clippy::unwrap_used)]

#[cfg(all(feature = "bump", target_arch = "wasm32"))]
mod bump;
#[doc(hidden)]
pub mod debug;
mod export;
pub mod rebaseline;
pub mod revert_gate;
pub mod supersession;
mod types;

pub use types::{Invalid, Label, Tunable, Violation, label, tunable};
