//! No policy that passes a guard breaks a safety property, and each property can break once a rule is gone.

use crate::plugins::properties;
use rollgate_model::verify_guard;

fn assert_holds(policy: &str) {
    let report = verify_guard(policy, None).unwrap();
    assert!(report.passed(), "{report}");
}

fn assert_needed(rule: &'static str, property: &str) {
    let (policy, _) = rule.split_once('.').unwrap();
    let report = verify_guard(policy, Some(rule)).unwrap();
    assert!(properties(&report).contains(&property), "without {rule}: {report}");
}

#[test]
#[ignore = "slow: run ./dev test"]
fn the_supersession_guard_keeps_any_policy_safe() {
    assert_holds("supersession");
}

#[test]
#[ignore = "slow: run ./dev test"]
fn the_rebaseline_guard_keeps_any_policy_safe() {
    assert_holds("rebaseline");
}

#[test]
#[ignore = "slow: run ./dev test"]
fn the_revert_gate_guard_keeps_any_policy_safe() {
    assert_holds("revert-gate");
}

#[test]
#[ignore = "slow: run ./dev test"]
fn each_supersession_property_rests_on_a_rule() {
    assert_needed("supersession.no_open_attempt", "no_orphan_member");
    assert_needed("supersession.absent_before_free", "capacity_kept");
    assert_needed("supersession.admission_kept", "admitted_never_failed");
    assert_needed("supersession.only_superseded", "given_up_with_cause");
    assert_needed("supersession.end_term_needs_cause", "no_needless_handoff");
}

#[test]
#[ignore = "slow: run ./dev test"]
fn stops_limits_and_refusals_rest_on_a_rule() {
    assert_needed("rebaseline.stop_at_threshold", "stops_when_due");
    assert_needed("rebaseline.within_budget", "budget_kept");
    assert_needed("rebaseline.within_max_unavailable", "damage_is_limited");
    assert_needed("revert-gate.refusal_is_final", "refusal_heard_once");
}

#[test]
#[ignore = "slow: run ./dev test"]
fn a_failed_task_and_a_lost_window_rest_on_a_rule() {
    assert_needed("revert-gate.no_start_over_failed_task", "tasks_are_respected");
    assert_needed("revert-gate.state_needs_evidence", "tasks_are_respected");
    assert_needed("revert-gate.no_stand_down_over_live_work", "no_abandoned_work");
    assert_needed("revert-gate.no_stand_down_in_revert_phase", "no_abandoned_work");
}
