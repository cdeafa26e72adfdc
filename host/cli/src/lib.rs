//! The `rollgate` command and sidecar, as a library so that a team can add decisions of its own.
//!
//! This crate is only commands and their output. The work is done in `rollgate-server` and below.

mod commands;
mod files;
mod logging;
mod output;

/// Runs the command line of this process for the policies in `catalog`.
pub fn main(catalog: rollgate::json::Catalog) -> std::process::ExitCode {
    commands::run(catalog)
}
