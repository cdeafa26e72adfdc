//! The released plugins pass, but only because the host corrects them.

use crate::plugins::{ROOT, SANDBOX, properties, report};
use rollgate::json::{AnyPlugin, Catalog};
use rollgate_model::Preset;

fn released(name: &str) -> AnyPlugin {
    let wasm = std::fs::read(format!("{ROOT}/fixtures/released/plugins/{name}.wasm")).unwrap();
    Catalog::default().load(&SANDBOX, &wasm).unwrap()
}

fn assert_corrected(name: &str, corrections: &[&str], harm_without_them: &str) {
    let plugin = released(name);
    let corrected = report(&plugin, Preset::Gate, true);
    assert!(corrected.passed(), "{corrected}");
    let ids: Vec<_> = corrected.corrections.iter().map(|id| id.split_once('.').unwrap().1).collect();
    assert_eq!(ids, corrections, "{corrected}");

    let alone = report(&plugin, Preset::Gate, false);
    assert!(properties(&alone).contains(&harm_without_them), "{alone}");
}

#[test]
fn supersession() {
    assert_corrected("supersession", &["refusal_taken_for_timeout"], "no_needless_handoff");
}

#[test]
#[ignore = "slow: run ./dev test"]
fn rebaseline() {
    assert_corrected("rebaseline", &["missed_stop", "trimmed_dispatch"], "stops_when_due");
}

#[test]
#[ignore = "slow: run ./dev test"]
fn revert_gate() {
    let corrections = ["completed_over_unfinished_task", "polled_idle_engine", "start_over_failed_task"];
    assert_corrected("revert-gate", &corrections, "tasks_are_respected");
}
