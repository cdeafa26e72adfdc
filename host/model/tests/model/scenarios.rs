//! Reading scenarios, and playing them.

use crate::plugins::{ROOT, parse, plugin, shipped};
use rollgate_model::simulate;

/// A scenario, the variant that it exposes, and what that breaks with the guard off.
const SHIPPED: [(&str, &str, &str); 15] = [
    ("supersession-broken-spec-keeps-the-slot", "ready-first", "BROKEN recovers"),
    ("supersession-registration-lands-late", "trusts-not-found", "BROKEN no_orphan_member"),
    ("rebaseline-complete-node-joins", "never-rebaseline", "a phantom success"),
    ("rebaseline-churn-nets-to-zero", "count-rebaseline", "a phantom success"),
    ("rebaseline-churn-two-arrivals", "count-rebaseline", "a phantom success"),
    ("rebaseline-churn-hides-a-failure", "count-rebaseline", "the failure of x is lost"),
    ("rebaseline-early-failure-is-forgotten", "reset-every-call", "a failure is lost"),
    ("revert-gate-stop-after-cutover", "refusal-stands-down", "BROKEN storage_matches_engine"),
    ("rebaseline-every-node-fails", "failure-is-progress", "BROKEN stops_when_due"),
    ("rebaseline-a-list-omits-a-node", "forgets-the-missing", "the failure of x is lost"),
    ("revert-gate-first-task-fails", "completes-over-failure", "BROKEN tasks_are_respected"),
    ("revert-gate-engine-loses-the-window", "watches-lost-window", "BROKEN comes_to_rest"),
    ("rebaseline-a-bad-package", "ignores-the-limit", "BROKEN damage_is_limited"),
    ("rebaseline-a-reboot-never-returns", "blocked-is-harmless", "BROKEN damage_is_limited"),
    ("supersession-a-candidate-hangs", "ignores-deadline", "BROKEN recovers"),
];

#[test]
fn the_built_ins_pass_every_shipped_scenario() {
    assert_eq!(std::fs::read_dir(format!("{ROOT}/fixtures/scenarios")).unwrap().count(), SHIPPED.len());
    for (name, ..) in SHIPPED {
        let scenario = shipped(name);
        let timeline = simulate(&plugin(&scenario.policy), &scenario, true).unwrap();
        let text = timeline.to_string();
        assert!(timeline.passed() && text.contains("SETTLED") && !text.contains("skipped"), "{text}");
    }
}

#[test]
#[ignore = "needs target/plugins: run ./dev test"]
fn each_shipped_scenario_shows_its_bug() {
    for (name, variant, harm) in SHIPPED {
        let [off, on] = [false, true].map(|guard| simulate(&plugin(variant), &shipped(name), guard).unwrap());
        assert!(!off.passed() && off.to_string().contains(harm), "{off}");
        let is_safe =
            |broken: &String| broken.contains('.') || ["recovers", "drains", "comes_to_rest"].contains(&&**broken);
        assert!(!on.passed() && on.broken.iter().all(is_safe), "{on}");
    }
}

#[test]
fn a_step_that_is_not_possible_is_skipped_and_changes_nothing() {
    let play = |steps: &str| {
        let scenario = parse(&format!("policy: supersession\nsteps: [{steps}]")).unwrap();
        serde_json::to_value(simulate(&plugin("supersession"), &scenario, true).unwrap()).unwrap()
    };
    let (with, without) = (play("tick, admit times out, tick"), play("tick, tick"));
    assert_eq!(with["steps"][1], serde_json::json!({"step": "admit times out", "skipped": true, "events": []}));
    assert_eq!(with["steps"][2], without["steps"][1]);
    assert_eq!(with["broken"], serde_json::json!([]));
}

#[test]
fn a_scenario_may_be_yaml_in_any_letter_case() {
    let yaml = "Policy: Revert_Gate\nstart:\n  canPause: false\n  mode: Sequential\nsteps:\n- Request Stop\n- round\n";
    let text = simulate(&plugin("revert-gate"), &parse(yaml).unwrap(), true).unwrap().to_string();
    assert!(text.contains("sequential") && text.contains("engine: refuses the stop"), "{text}");
}

#[test]
fn a_node_can_change_compartments() {
    let yaml = "policy: rebaseline\nstart: {compartments: 2, nodes: [{name: x}]}\n\
                steps: [call, x starts, x joins B, x fails, call]";
    let timeline = simulate(&plugin("rebaseline"), &parse(yaml).unwrap(), true).unwrap();
    assert!(timeline.passed() && timeline.to_string().contains("in B, the batch fails"), "{timeline}");
}

#[test]
fn an_error_names_the_field() {
    let nodes = |nodes: &str| format!("policy: rebaseline\nstart: {{nodes: [{nodes}]}}");
    let errors = [
        ("policy: supersession\nsteps: [tick, tick, tick, publish C]".into(), "steps[3]", "publish B"),
        ("policy: supersession\nsteps: [[tick]]".into(), "steps[0]", ""),
        ("policy: supersession\nstart: {spec_a: odd}".into(), "start.spec_a", "never_ready"),
        ("policy: supersession\nstep: [tick]".into(), "step", ""),
        ("policy: mystery".into(), "policy", "revert-gate"),
        ("steps: [tick]".into(), "policy", "missing"),
        ("policy: rebaseline".into(), "start.nodes", "1 to 6"),
        ("policy: revert-gate\nstart: {tasks: 3}".into(), "start.tasks", "1 or 2"),
        ("policy: rebaseline\nstart: {nodes: [{name: x}], safety_limit: 0}".into(), "start.safety_limit", "1 to 100"),
        (nodes("{name: x}, {name: X}"), "start.nodes[1].name", "earlier"),
        (nodes("{name: x, status: paused}"), "start.nodes[0].status", "waiting"),
        (nodes("{name: x, place: B}"), "start.nodes[0].place", "compartments"),
        (nodes("{name: x}") + "\nsteps: [z fails]", "steps[0]", "x fails"),
    ];
    for (text, field, hint) in errors {
        let error = parse(&text).unwrap_err();
        assert_eq!(error.field(), field, "{error}");
        assert!(error.to_string().starts_with(field) && error.to_string().contains(hint), "{error}");
    }
}

#[test]
fn a_plugin_of_another_policy_is_an_error() {
    let error = simulate(&plugin("rebaseline"), &shipped("revert-gate-stop-after-cutover"), true).unwrap_err();
    assert_eq!(error.to_string(), "policy: the scenario is for revert-gate, and the plugin for rebaseline");
}

#[test]
fn a_rollout_that_waits_at_its_unavailable_limit_is_no_stall() {
    let timeline = simulate(&plugin("rebaseline"), &shipped("rebaseline-a-bad-package"), true).unwrap();
    let text = timeline.to_string();
    assert!(timeline.passed() && text.contains("[unavailable_limit]") && text.contains("is no stall"), "{text}");
}

#[test]
fn a_new_generation_clears_a_stop() {
    let yaml =
        "policy: rebaseline\nstart: {nodes: [{name: x}]}\nsteps: [call, x starts, x fails, call, new generation]";
    let text = simulate(&plugin("rebaseline"), &parse(yaml).unwrap(), true).unwrap().to_string();
    let (before, after) = text.split_once("new generation").unwrap();
    assert!(before.contains("[failure_threshold_reached]") && after.contains("x completes"), "{text}");
}

#[test]
fn no_recovery_is_claimed_before_a_correction_is_published() {
    let scenario = parse("{policy: supersession, start: {spec_a: never_ready}, steps: [tick]}").unwrap();
    let text = simulate(&plugin("supersession"), &scenario, true).unwrap().to_string();
    assert!(text.contains("nothing to judge") && !text.contains("gets an admitted instance"), "{text}");
}
