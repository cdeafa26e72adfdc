//! The whole `rollgate` command and sidecar, with one more decision.

use own_policy::{Nights, Retention};
use rollgate::json::Catalog;
use rollgate_model::Worlds;

fn main() -> std::process::ExitCode {
    rollgate_cli::main_with(Catalog::default().with::<Retention>(), Worlds::default().with::<Nights>())
}
