//! A search says how far it has come, and one that is cut short never reads as a pass.

use crate::plugins::{options, plugin};
use rollgate_model::{Options, Preset, verify};
use std::time::Duration;

fn assert_cut_short(limit: impl FnOnce(&mut Options), reason: &str) {
    let mut options = options(Preset::Standard, true);
    limit(&mut options);
    let report = verify(&plugin("supersession"), &options, |_| {}).unwrap();
    assert!(!report.passed() && !report.complete, "{report}");
    assert_eq!(report.findings, [], "a state that was not followed is no stall");
    let text = report.to_string();
    assert!(text.contains("NOT VERIFIED") && text.contains("cut short") && text.contains(reason), "{text}");
    assert!(!text.contains("holds") && !text.contains("passed"), "{text}");
}

#[test]
fn the_time_limit_cuts_a_search_short() {
    assert_cut_short(|options| options.time_limit = Some(Duration::ZERO), "time limit");
}

#[test]
fn the_state_limit_cuts_a_search_short() {
    assert_cut_short(|options| options.max_states = 5, "over 5 states");
}

#[test]
fn ever_new_snapshots_cut_a_search_short() {
    assert_cut_short(|options| options.max_states = 3200, "over 100 different snapshots");
}

#[test]
fn progress_covers_every_configuration() {
    let mut seen = Vec::new();
    let report = verify(&plugin("supersession"), &options(Preset::Gate, true), |progress| seen.push(progress)).unwrap();
    assert!(seen.is_sorted_by_key(|progress| progress.states));
    assert!(seen.iter().all(|it| it.configurations == report.bounds.len() && it.states <= report.states));
    seen.dedup_by_key(|progress| progress.configuration);
    assert!(seen.iter().map(|progress| progress.configuration).eq(1..=report.bounds.len()));
}
