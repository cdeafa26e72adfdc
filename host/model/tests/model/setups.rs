//! Searches and scenarios under a setup. The command line's tests put the examples and their twins through the gate.

use crate::plugins::{ROOT, SANDBOX, options, parse, plugin, properties, report, tuned};
use rollgate::Setup;
use rollgate::json::AnyPlugin;
use rollgate_model::{Kind, Preset, Report, gate_check_with, simulate, verify};

fn read(text: &str) -> Setup {
    Setup::read(text.as_bytes()).unwrap()
}

fn report_under(setup: &str, plugin: &AnyPlugin, guard: bool) -> Report {
    let mut options = options(Preset::Gate, guard);
    options.setup = read(setup);
    verify(plugin, &options, |_| {}).unwrap()
}

/// Supersession remembers when a freeze began, so a clock that reached the memory would add states or break a deadline.
#[test]
fn the_clock_changes_no_age_and_nothing_that_is_remembered() {
    let builtin = plugin("supersession");
    let plain = report(&builtin, Preset::Gate, true);
    let timed = report_under("instants: [2030-01-01T00:00:00Z, 1990-01-01T00:00:00Z]", &builtin, true);
    assert!(timed.passed(), "{timed}");
    assert_eq!((timed.states, timed.reasons), (2 * plain.states, plain.reasons));
}

#[test]
#[ignore = "needs target/plugins: run ./dev test"]
fn a_freeze_is_a_stall_only_if_the_clock_never_leaves_it() {
    let frozen = "custom: [{freeze: 2026-12-21}]\ninstants: [2026-12-21T12:00:00Z";
    let plugin = plugin("change-freeze");
    assert!(!report(&plugin, Preset::Gate, true).reasons.contains(&"change_freeze".into()));
    let refusal = gate_check_with(read(&format!("{frozen}]")))(&plugin).unwrap_err();
    assert!(refusal.contains("liveness finding, recovers") && refusal.contains("[change_freeze]"), "{refusal}");

    let unguarded = report_under(&format!("{frozen}, 2026-12-22T12:00:00Z]"), &plugin, false);
    assert!(unguarded.passed() && unguarded.reasons.contains(&"change_freeze".into()), "{unguarded}");
}

#[test]
#[ignore = "needs target/plugins: run ./dev test"]
fn only_a_failure_domain_lets_a_node_wait_for_a_failed_one() {
    let outcome = |plugin_name: &str, setup: &str| {
        let start = "{nodes: [{name: x, status: erroring}, {name: y}], failure_threshold: 2}";
        let scenario = parse(&format!("policy: rebaseline\nsetup: {{{setup}}}\nstart: {start}\nsteps: [call]"));
        simulate(&plugin(plugin_name), &scenario.unwrap(), true).unwrap()
    };
    assert_eq!(outcome("zone-by-zone", "item_labels: [{rack: r1}]").broken, ["drains"]);
    let excused = outcome("zone-by-zone", "item_labels: [{rack: r1}], failure_domain: rack");
    assert!(excused.passed() && excused.to_string().contains("in the same failure domain"), "{excused}");

    // The first variation passes, so the second is the one shown.
    let other_rack =
        outcome("endless-soak", "item_labels: [{zone: b, rack: r2}, {zone: a, rack: r1}], failure_domain: rack");
    assert_eq!(other_rack.broken, ["drains"]);
    assert!(other_rack.to_string().contains("x has {rack: r1, zone: a}; y has {rack: r2, zone: b}"), "{other_rack}");
}

#[test]
#[ignore = "needs target/plugins: run ./dev test"]
fn a_tunable_is_checked_although_the_setup_has_another_value() {
    let report = report_under("custom: [{freeze: 2026-12-21}]", &tuned("change-freeze", "freeze", "soon"), true);
    assert_eq!(properties(&report), ["always_decides", "recovers"], "{report}");
    assert_eq!(report.findings[0].trace[1], "From the setup: custom is {freeze: soon}.");
}

#[test]
#[ignore = "needs target/plugins: run ./dev test"]
fn a_scenario_moves_the_clock_and_labels_a_request() {
    let play = |steps: &str| {
        let setup = "{instants: [2026-03-02T12:00:00Z, 2026-03-02T23:00:00Z], item_labels: [{approvers: 'ada,grace'}]}";
        let text = format!("policy: revert-gate\nsetup: {setup}\nstart: {{defers_cutover: true}}\nsteps: [{steps}]");
        simulate(&plugin("maintenance-window"), &parse(&text).unwrap(), true).unwrap().to_string()
    };
    let cutover = play("engine advances, request cutover, round, clock moves, round");
    let (shut, open) = cutover.split_once("clock: moves to Mon 2026-03-02T23:00:00Z").expect(&cutover);
    assert!(shut.contains("[outside_window]") && !shut.contains("send cutover"), "{cutover}");
    assert!(open.contains("send cutover") && open.ends_with("passed"), "{cutover}");
    assert!(play("request cancel, round").contains("send cancel"));
}

fn under_rules(plugin: &AnyPlugin, name: &str) -> AnyPlugin {
    let wasm = std::fs::read(format!("{ROOT}/target/plugins/{name}.wasm")).unwrap();
    plugin.with_rules(Some(&plugin.policy().load_rules(&SANDBOX, &wasm).unwrap())).unwrap()
}

#[test]
#[ignore = "needs target/plugins: run ./dev test"]
fn a_setup_does_not_show_the_rules_a_tunable_of_the_plugin() {
    let always_open = under_rules(&tuned("maintenance-window", "hours", "24"), "window-rules");
    let setup = "{instants: [2026-03-02T12:00:00Z], custom: [{hours: 24}]}";
    let steps = "[engine advances, request cutover, round]";
    let scenario =
        parse(&format!("policy: revert-gate\nsetup: {setup}\nstart: {{defers_cutover: true}}\nsteps: {steps}"));
    let timeline = simulate(&always_open, &scenario.unwrap(), true).unwrap();
    assert!(timeline.broken.contains(&"cutover_in_window".into()), "{timeline}");
}

#[test]
#[ignore = "needs target/plugins: run ./dev test"]
fn a_rule_with_the_name_of_a_property_does_not_break_that_property() {
    let plugin = under_rules(&plugin("revert-gate"), "saboteur-rules");
    let report = report_under("snapshot_labels: [{rules: namesake}]", &plugin, true);
    let finding = report.findings.iter().find(|finding| finding.property == "storage_matches_engine").unwrap();
    assert_eq!(finding.kind, Kind::Rules);
    assert!(report.to_string().contains("holds   storage_matches_engine:"), "{report}");
}
