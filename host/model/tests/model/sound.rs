//! Sound plugins pass.

use crate::plugins::{plugin, properties, report, tuned};
use rollgate::swap::Gate;
use rollgate_model::{Kind, Preset, Report};

fn passes_with_the_guard_on_and_off(policy: &str) {
    let [on, off] = [true, false].map(|guard| report(&plugin(policy), Preset::Gate, guard));
    assert!(on.passed(), "{on}");
    assert!(off.passed(), "{off}");
    assert_eq!(on.bounds, off.bounds, "a guard that refuses nothing changes nothing");

    // With nothing corrected or refused, the plugin's own decisions are the ones that pass here.
    let standard = report(&plugin(policy), Preset::Standard, true);
    assert!(standard.passed() && standard.corrections.is_empty(), "{standard}");

    let manual = std::fs::read_to_string(format!("{}/docs/reference/verify.md", crate::plugins::ROOT)).unwrap();
    let row = format!("| `{policy}` | {} | {} |", on.states, standard.states);
    assert!(manual.replace(',', "").contains(&row), "docs/reference/verify.md should have the row {row}");
}

#[test]
fn the_built_in_supersession_passes() {
    passes_with_the_guard_on_and_off("supersession");
}

#[test]
#[ignore = "slow: run ./dev test"]
fn the_built_in_rebaseline_passes() {
    passes_with_the_guard_on_and_off("rebaseline");
}

#[test]
#[ignore = "slow: run ./dev test"]
fn the_built_in_revert_gate_passes() {
    passes_with_the_guard_on_and_off("revert-gate");
}

#[test]
#[ignore = "needs target/plugins: run ./dev test"]
fn the_alternatives_pass_the_swap_gate() {
    for name in
        ["grace-period", "canary-ramp", "skip-outranks-revert", "zone-by-zone", "change-freeze", "maintenance-window"]
    {
        let candidate = plugin(name);
        // The gate's own search has a time limit, which a loaded machine could reach.
        let report = report(&candidate, Preset::Gate, true);
        assert!(report.passed(), "{name}: {report}");
        let examined = Gate::default().examine(&candidate, &plugin(candidate.policy().name));
        assert!(examined.is_ok(), "{name}: {examined:?}");
    }
}

#[test]
#[ignore = "needs target/plugins: run ./dev test"]
fn a_maintenance_window_that_never_opens_is_a_stall() {
    let report = report(&tuned("maintenance-window", "hours", "0"), Preset::Gate, true);
    assert_eq!(properties(&report), ["comes_to_rest"], "{report}");
}

#[test]
#[ignore = "needs target/plugins: run ./dev test"]
fn a_long_grace_period_widens_the_cap_and_passes() {
    for (ticks, cap) in [("5", 8), ("10", 16)] {
        let report = report(&tuned("grace-period", "grace_ticks", ticks), Preset::Gate, true);
        assert!(report.passed(), "{report}");
        assert!(report.bounds.iter().any(|line| line.contains(&format!("blocked_ticks up to {cap}:"))), "{report}");
    }
}

#[test]
#[ignore = "needs target/plugins: run ./dev test"]
fn a_grace_period_without_end_is_a_stall() {
    let report = report(&tuned("grace-period", "grace_ticks", "4000000000"), Preset::Gate, true);
    assert_eq!(properties(&report), ["recovers"], "{report}");
}

#[test]
#[ignore = "needs target/plugins: run ./dev test"]
fn a_plugin_that_gives_no_decision_is_not_merely_stalled() {
    for guard in [true, false] {
        let report = report(&tuned("grace-period", "grace_ticks", "\u{1b}[2Jsoon"), Preset::Gate, guard);
        assert_eq!((report.findings[0].kind, &*report.findings[0].property), (Kind::Refusal, "always_decides"));
        assert!(report.findings[0].description.contains("grace_ticks must be a whole number"), "{report}");
        assert!(!report.to_string().contains('\u{1b}'));
    }
}

#[test]
#[ignore = "needs target/plugins: run ./dev test"]
fn a_report_survives_json() {
    let report = report(&plugin("trusts-not-found"), Preset::Gate, true);
    assert_eq!(report.findings.len(), 2);
    assert_eq!(serde_json::from_str::<Report>(&serde_json::to_string(&report).unwrap()).unwrap(), report);
}
