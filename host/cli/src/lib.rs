//! The `rollgate` command and sidecar, as a library so that a team can add decisions of its own.
//!
//! This crate is only commands and their output. The work is done in `rollgate-server` and below.

mod case_files;
mod commands;
mod files;
mod logging;
mod output;

/// Runs the command line of this process for the policies in `catalog`. Only the built-in ones have a world.
pub fn main(catalog: rollgate::json::Catalog) -> std::process::ExitCode {
    main_with(catalog, rollgate_model::Worlds::default())
}

/// As [`main`], with the worlds in which `verify`, `simulate` and the swap gate check plugins.
pub fn main_with(catalog: rollgate::json::Catalog, worlds: rollgate_model::Worlds) -> std::process::ExitCode {
    commands::run(catalog, worlds)
}
