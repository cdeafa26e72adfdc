//! `--setup`, and the examples' broken twins at the gate.

use crate::harness::*;
use serde_json::{Value, json};

/// The option for an example's own setup.
pub fn setup_of(example: &str) -> String {
    format!("--setup $F/../guests/examples/fixtures/{example}.setup.yaml")
}

#[track_caller]
fn assert_refused(ran: Ran, lines: &[&str]) {
    let answer = ran.json(1);
    let refusal = answer["refusal"].as_str().unwrap();
    for line in lines {
        assert!(refusal.contains(line), "no {line:?} in {refusal}");
    }
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_soak_that_never_ends_is_refused_only_with_labels() {
    let dir = TestDir::new();
    dir.run("rollgate swap $P/endless-soak.wasm").exits(0);
    dir.write("zones.yaml", "item_labels: [{zone: a}, {zone: b}]");
    assert_refused(
        dir.run("rollgate swap $P/endless-soak.wasm --setup zones.yaml"),
        &["liveness finding, drains", "x is erroring", "x has {zone: a}; y has {zone: b}", "[soaking]"],
    );
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_window_that_strands_a_cutover_is_found_and_its_scenario_needs_no_setup_file() {
    let dir = TestDir::new();
    dir.run("rollgate verify $P/stranded-cutover.wasm --preset gate").exits(0);
    let verify = format!("rollgate verify $P/stranded-cutover.wasm --preset gate {}", setup_of("maintenance-window"));
    let report = dir.run(&format!("{verify} --save stall.json")).json(1);
    assert_eq!(column(report["findings"].as_array().unwrap(), "/property"), "comes_to_rest");
    let trace = report["findings"][0]["trace"].to_string();
    for line in ["custom is {hours: 2, opens_at: 22}", "clock: moves to Mon 2026-03-02T23:00:00Z", "[outside_window]"] {
        assert!(trace.contains(line), "no {line:?} in {trace}");
    }

    let both = "rollgate simulate stall.json --plugin $P/maintenance-window.wasm --plugin $P/stranded-cutover.wasm";
    assert_eq!(column(&dir.run(both).lines(1), "/broken/0"), "null comes_to_rest");
    dir.write("other.yaml", "custom: [{hours: 6, note: <b>}]\ninstants: [2026-03-02T23:00:00Z]");
    dir.run(&format!("{both} --setup other.yaml --html page.html")).exits(0);
    assert!(std::fs::read_to_string(dir.path("page.html")).unwrap().contains("note: &lt;b&gt;"));
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_freeze_that_leaks_breaks_the_teams_rules_under_the_setup_that_was_stored() {
    let dir = TestDir::new();
    let setup = setup_of("change-freeze");
    let trace = [
        "rules finding, no_creation_in_freeze",
        "the time is Sun 2026-12-20T23:59:59Z",
        "clock: moves to Mon 2026-12-21T00:00:00Z",
        "plugin: create i1",
    ];
    dir.run("rollgate swap $P/leaky-freeze.wasm --rules $P/freeze-rules.wasm --dry-run").exits(0);

    // The active plugin gets its setup afterwards, and new rules are checked under it.
    dir.run("rollgate swap $P/leaky-freeze.wasm").exits(0);
    dir.run(&format!("rollgate swap $P/leaky-freeze.wasm {setup}")).says(0, "the new setup is kept with it");
    assert_refused(dir.run("rollgate swap $P/freeze-rules.wasm"), &trace);

    dir.run(&format!("rollgate swap $P/change-freeze.wasm --rules $P/freeze-rules.wasm {setup}")).exits(0);
    dir.run("rollgate rollback supersession").says(4, "no_creation_in_freeze");
    // Offering the same rules again does not take their setup away.
    assert_refused(dir.run("rollgate swap $P/leaky-freeze.wasm --rules $P/freeze-rules.wasm"), &trace);
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_setup_keys_the_model_check_and_is_stored_but_no_live_call_gets_it() {
    let dir = TestDir::new();
    let setup = json!({
        "instants": ["2026-12-21T12:00:00Z", "2026-12-22T12:00:00Z"], "custom": [{"freeze": "2026-12-21"}],
    });
    dir.write("setup.json", setup.to_string());
    dir.write("same.yaml", "custom: [{freeze: 2026-12-21}]\ninstants: [2026-12-21T13:00:00+01:00, 1797940800]");
    let swap =
        |option: &str| dir.run(&format!("rollgate swap $P/change-freeze.wasm {option}")).json(0)["verify"].clone();
    let reaches_freeze = |verify: &Value| verify["reasons"].as_array().unwrap().contains(&json!("change_freeze"));
    let checks = ["--setup setup.json", "", "--setup same.yaml"].map(swap);
    assert_eq!(column(&checks, "/cached"), "false false true");
    assert_eq!(checks.each_ref().map(reaches_freeze), [true, false, true]);

    let version = &dir.run("rollgate status").json(0)["policies"][0]["version"];
    assert_eq!([&version["setup"], &version["tunables"]], [&setup, &json!([])]);
    let snapshot = json!({
        "desired": {"release": "r1", "digest": "d1"}, "frozen": false, "capacity": 1, "term": 1, "fence": 1,
        "now": "2026-12-21T12:00:00Z",
    });
    assert_eq!(
        dir.feed("rollgate apply supersession --subject pool", snapshot).json(0)["decision"]["may_create"],
        true
    );
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_folder_takes_the_setup_beside_a_plugin_and_tries_again_when_it_changes() {
    let dir = TestDir::new();
    let digest = dir.variant("change-freeze", 1, "plugins/pool.wasm");
    dir.write("plugins/pool.setup.yaml", "instant: []");
    let _server = dir.serve("--plugins plugins");
    let status = || dir.run("rollgate status").json(0);
    let await_refusal = |text: &str| eventually(text, || status()["refused_files"].to_string().contains(text));
    await_refusal("pool.setup.yaml: instant");

    dir.write("plugins/pool.setup.yaml", "custom: [{freeze: soon}]");
    await_refusal("custom is {freeze: soon}");
    dir.write("plugins/pool.setup.json", r#"{"custom": [{"freeze": "2026-12-21"}]}"#);
    await_refusal("are both its setup");
    std::fs::remove_file(dir.path("plugins/pool.setup.yaml")).unwrap();
    eventually("it is admitted", || status()["policies"][0]["active"] == digest);
    assert_eq!(status()["policies"][0]["version"]["setup"], json!({"custom": [{"freeze": "2026-12-21"}]}));
}

#[test]
fn verify_shows_the_setup_and_the_reasons_that_it_reached() {
    let dir = TestDir::new();
    dir.write("setup.yaml", "snapshot_labels: [{tier: \"\\e[2J\"}]\ninstants: [2026-03-02T12:00:00Z]");
    let text = dir.on_terminal("rollgate verify supersession --preset gate --setup setup.yaml");
    let setup = "setup\n  the snapshot has {tier: \\u{1b}[2J}\n  the clock shows Mon 2026-03-02T12:00:00Z\n";
    assert!(text.contains(setup), "{text}");
    let (_, reasons) = text.split_once("reasons reached\n").expect(&text);
    assert!(reasons.contains("settled") && reasons.contains("superseded"), "{text}");
}

#[test]
fn a_bad_setup_is_bad_usage_and_changes_nothing() {
    let dir = TestDir::new();
    dir.write("typo.yaml", "item_lables: []");
    for command in [
        "verify rebaseline",
        "simulate $F/scenarios/$(ls $F/scenarios | head -n 1)",
        "swap $F/released/plugins/rebaseline.wasm",
    ] {
        dir.run(&format!("rollgate {command} --setup typo.yaml")).says(2, "typo.yaml").says(2, "item_labels");
        dir.run(&format!("rollgate {command} --setup gone.yaml")).says(2, "cannot read gone.yaml");
    }
    assert!(!dir.path("rollgate.db").exists());
}
