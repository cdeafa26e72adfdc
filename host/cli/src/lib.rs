//! The `rollgate` command and sidecar, as a library so that a team can add decisions of its own.
//!
//! Modules point one way: `commands` -> `http` -> `service` -> `store`.

mod commands;
mod files;
mod http;
mod output;
mod service;
mod store;

/// Runs the command line of this process for the policies in `catalog`.
pub fn main(catalog: rollgate::json::Catalog) -> std::process::ExitCode {
    commands::run(catalog)
}
