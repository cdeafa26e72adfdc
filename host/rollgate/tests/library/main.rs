//! The library through its public API and real components.

mod cases;
mod damage;
mod debug;
mod executor;
mod faulty;
mod input;
mod memory;
mod properties;
mod released;
mod rollouts;
mod rules;
mod sandbox;
mod setup;
mod subject;
mod swap;
mod time;
mod versions;

use rollgate::input::Document;
use rollgate::rebaseline::Rebaseline;
use rollgate::revert_gate::RevertGate;
use rollgate::supersession::Supersession;
use rollgate::{Limits, Plugin, Sandbox};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

static SANDBOX: LazyLock<Sandbox> = LazyLock::new(|| {
    let mut limits = Limits::default();
    // On a busy machine, a sound plugin can miss the default deadline.
    limits.deadline = Duration::from_secs(600);
    Sandbox::new(limits).unwrap()
});
static SUPERSESSION: LazyLock<Plugin<Supersession>> = LazyLock::new(|| Plugin::builtin(&SANDBOX).unwrap());
static REBASELINE: LazyLock<Plugin<Rebaseline>> = LazyLock::new(|| Plugin::builtin(&SANDBOX).unwrap());
static REVERT_GATE: LazyLock<Plugin<RevertGate>> = LazyLock::new(|| Plugin::builtin(&SANDBOX).unwrap());

fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

fn built(name: &str) -> Vec<u8> {
    std::fs::read(project(&format!("target/plugins/{name}.wasm"))).expect("run ./dev guests")
}

fn typed<T: serde::de::DeserializeOwned>(json: serde_json::Value) -> T {
    Document::json(json.to_string().into_bytes()).parse().unwrap()
}

/// A revert window of this age, with no request.
fn window(age: u32) -> rollgate::revert_gate::Snapshot {
    typed(serde_json::json!({
        "state": "revert_window", "engine": "revert_window", "window": {"age_seconds": age},
        "drive": {"mode": "grouped", "claim": "fresh", "scope": "whole_apply"},
    }))
}
