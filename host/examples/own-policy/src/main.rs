//! The whole `rollgate` command and sidecar, with one more decision.

mod guard;
mod policy;
mod types;

use rollgate::json::Catalog;

fn main() -> std::process::ExitCode {
    rollgate_cli::main(Catalog::default().with::<policy::Retention>())
}
