//! Each buggy variant is convicted by search alone, within the swap gate's bounds.

use crate::plugins::{parse, plugin, properties, report};
use rollgate_model::{Kind, Preset, gate_check, simulate};

/// `unguarded` is what the bug breaks, and `guarded` is all that the guard then refuses.
fn convict(name: &str, unguarded: &[&str], guarded: &[&str]) {
    let variant = plugin(name);
    let [off, on] = [false, true].map(|guard| report(&variant, Preset::Gate, guard));
    assert!(unguarded.iter().all(|property| properties(&off).contains(property)), "{off}");

    assert!(on.complete && !on.passed(), "{on}");
    assert!(on.findings.iter().all(|finding| finding.kind != Kind::Safety), "{on}");
    let refusals = on.findings.iter().filter(|finding| finding.kind == Kind::Refusal);
    let mut rules: Vec<_> = refusals.filter_map(|finding| Some(finding.property.split_once('.')?.1)).collect();
    rules.sort_unstable();
    assert_eq!(rules, guarded, "{on}");

    for report in [off, on] {
        for finding in &report.findings {
            let saved = parse(&serde_json::to_string(&finding.scenario).unwrap()).unwrap();
            let replay = simulate(&variant, &saved, report.guard).unwrap();
            assert!(replay.broken.contains(&finding.property), "{finding}\n{replay}");
            assert!(!replay.to_string().contains("skipped"), "{replay}");
            let sound = simulate(&plugin(&report.policy), &saved, report.guard).unwrap();
            assert!(sound.passed(), "{sound}");
        }
    }
}

macro_rules! convictions {
    ($($variant:ident: $unguarded:expr, $guarded:expr;)*) => {$(
        #[test]
        #[ignore = "needs target/plugins: run ./dev test"]
        fn $variant() {
            convict(&stringify!($variant).replace('_', "-"), &$unguarded, &$guarded);
        }
    )*};
}

const MISCOUNTS: [&str; 2] = ["outcomes_are_true", "no_result_left_behind"];
const COUNTING_RULES: [&str; 4] =
    ["no_double_count", "no_lost_failure", "no_phantom_success", "verdict_before_admission"];

convictions! {
    ready_first: ["recovers"], [];
    skips_pending: ["recovers"], [];
    no_escape: ["recovers"], [];
    refusal_is_unknown: ["no_needless_handoff"], ["end_term_needs_cause"];
    trusts_not_found: ["no_orphan_member"], ["no_open_attempt"];
    never_rebaseline: MISCOUNTS, COUNTING_RULES;
    count_rebaseline: MISCOUNTS, COUNTING_RULES;
    reset_every_call: MISCOUNTS, COUNTING_RULES;
    refusal_stands_down: ["storage_matches_engine"],
        ["no_stand_down_in_revert_phase", "revert_phase_owns_outcome", "sequential_resume_fails_closed"];
    accepted_means_stopped: ["storage_matches_engine"], ["halt_before_record", "state_needs_evidence"];
    outrun_reported_done: ["effects_are_real"], ["honest_verdicts"];
    stop_blocks_expiry: ["comes_to_rest"], [];
    budget_refusal_is_unknown: ["no_needless_handoff"], ["end_term_needs_cause"];
    failure_is_progress: ["stops_when_due"], ["stop_at_threshold"];
    forgets_the_missing: MISCOUNTS, ["no_lost_failure", "verdict_before_admission"];
    completes_over_failure: ["tasks_are_respected"], ["state_needs_evidence"];
    starts_over_failure: ["tasks_are_respected"], ["no_start_over_failed_task"];
    watches_lost_window: ["comes_to_rest"], [];
    blocks_the_retry: ["comes_to_rest"], [];
    never_cuts_over: ["comes_to_rest"], [];
    ignores_the_limit: ["damage_is_limited"], ["within_max_unavailable"];
    blocked_is_harmless: ["damage_is_limited"], ["no_early_verdict", "within_max_unavailable"];
    strands_the_cordoned: ["drains"], ["honest_entries"];
    no_grace: ["damage_is_limited"], ["no_early_verdict", "within_max_unavailable"];
    adopts_nobody: ["budget_kept"], ["no_early_verdict", "within_budget", "within_max_unavailable"];
    ignores_unfit: ["recovers"], [];
    unfit_goes_at_once: ["no_orphan_member"], ["no_open_attempt"];
    ignores_deadline: ["recovers"], [];
    frozen_time_counts: ["given_up_with_cause"], ["only_superseded"];
}

#[test]
#[ignore = "needs target/plugins: run ./dev test"]
fn a_counterexample_is_the_shortest() {
    let steps = |name| report(&plugin(name), Preset::Gate, false).findings.remove(0).scenario.steps;
    assert_eq!(steps("ready-first"), ["tick", "tick", "publish B"]);
    assert_eq!(steps("never-rebaseline"), ["call omits y", "call omits x"]);
    assert_eq!(steps("outrun-reported-done"), ["engine fails", "request cancel", "round"]);
}

#[test]
#[ignore = "needs target/plugins: run ./dev test"]
fn the_gate_says_what_it_found() {
    let refusal = gate_check(&plugin("ready-first")).unwrap_err();
    assert!(refusal.contains("liveness finding, recovers") && refusal.contains("publishes spec B"), "{refusal}");
}
