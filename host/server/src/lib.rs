//! The Rollgate sidecar and its store. It parses no command line and prints nothing: it returns values and
//! errors, and reports through `tracing`.
//!
//! Modules point one way: [`http`] -> [`service`] -> [`store`].
//!
//! **This API is not stable.** It serves the `rollgate` command, and may change in any release. To run a server with
//! policies of your own, call `rollgate_cli::main`.
//!
//! Two features are on by default: `postgres` adds PostgreSQL as a store beside SQLite, and `oci` adds registries as
//! a [`source`] of plugins.

#![warn(missing_docs, missing_debug_implementations, clippy::missing_errors_doc, clippy::unwrap_used)]

pub mod component;
pub mod files;
pub mod http;
pub mod service;
pub mod source;
pub mod store;
