//! `verify`, `simulate`, and the swap gate's use of them.

use crate::harness::*;
use serde_json::json;

#[test]
fn a_pass_states_its_bounds_and_a_search_cut_short_is_none() {
    let dir = TestDir::new();
    let report = dir.run("rollgate verify supersession --preset gate --save s.json").says(0, "was not written").json(0);
    assert_eq!([&report["passed"], &report["complete"], &report["guard"]], [true; 3]);
    assert!(report["states"].as_u64().unwrap() > 1000 && report["bounds"][0].is_string(), "{report}");

    let cut = dir.run("rollgate verify rebaseline --time-limit 0s").json(1);
    assert_eq!([&cut["passed"], &cut["complete"], &cut["findings"]], [&json!(false), &json!(false), &json!([])]);
    assert!(dir.on_terminal("rollgate verify rebaseline --time-limit 0s").contains("NOT VERIFIED"));
    dir.run("rollgate verify rebaselin").says(2, "expected one of supersession");
    dir.run("rollgate verify gone.wasm").says(2, "cannot read gone.wasm");
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_saved_counterexample_plays_against_any_plugin() {
    let dir = TestDir::new();
    let report = dir.run("rollgate verify $P/trusts-not-found.wasm --preset gate --no-guard --save s.json").json(1);
    assert_eq!([&report["findings"][0]["kind"], &report["findings"][0]["property"]], ["safety", "no_orphan_member"]);

    assert_eq!(dir.run("rollgate simulate s.json").json(0)["label"], "built-in");
    let guarded = dir.run("rollgate simulate s.json --plugin $P/trusts-not-found.wasm").json(1);
    assert_eq!(guarded["broken"][0], "supersession.no_open_attempt");
    dir.variant("trusts-not-found", 0, "<b>.wasm");
    let both = dir.run("rollgate simulate s.json --no-guard --plugin supersession --plugin '<b>.wasm' --html p.html");
    assert_eq!(column(&both.lines(1), "/broken/0"), "null no_orphan_member");
    let page = std::fs::read_to_string(dir.path("p.html")).unwrap();
    assert!(page.contains("built-in") && page.contains("&lt;b&gt;.wasm"), "{page}");
}

#[test]
fn a_bad_scenario_names_its_field() {
    let dir = TestDir::new();
    for (arguments, scenario, field) in [
        ("", r#"{"policy": "supersession", "steps": ["tick", "tock"]}"#, "steps[1]"),
        ("--plugin rebaseline", "policy: supersession\nsteps: [tick]", "policy"),
        ("", "", ""),
        ("", &r#"{"policy": "supersession"}"#.repeat(2), ""),
    ] {
        let error = &dir.feed(&format!("rollgate simulate - {arguments}"), scenario).json(2)["error"];
        assert_eq!([&error["kind"], &error["field"]], ["malformed", field]);
    }
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn only_a_stall_can_be_overridden_and_that_is_recorded() {
    let dir = TestDir::new();
    dir.run("rollgate swap $P/stop-blocks-expiry.wasm").says(1, "liveness finding, comes_to_rest");
    dir.run("rollgate swap $P/trusts-not-found.wasm --allow-stall").says(1, "supersession.no_open_attempt");
    assert_eq!(dir.run("rollgate log").out, "");

    let admitted = dir.run("rollgate swap $P/stop-blocks-expiry.wasm --allow-stall").json(0);
    assert_eq!(admitted["verify"]["cached"], true);
    assert_eq!(dir.status()["version"]["allowed_stalls"], json!(["comes_to_rest"]));
    dir.run("rollgate log").says(0, "--allow-stall overrode comes_to_rest");
    dir.run("rollgate swap $P/stop-blocks-expiry.wasm").says(1, "use --allow-stall");
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn the_alternatives_are_admitted_and_a_model_check_is_kept_by_digest_and_settings() {
    let dir = TestDir::new();
    let was_cached =
        |arguments: &str| dir.run(&format!("rollgate swap $P/{arguments}")).json(0)["verify"]["cached"].clone();
    for (arguments, cached) in [
        ("canary-ramp.wasm", false),
        ("skip-outranks-revert.wasm", false),
        ("grace-period.wasm --set grace_ticks=1 --dry-run", false),
        ("grace-period.wasm --set grace_ticks=1", false),
        ("grace-period.wasm --set grace_ticks=2", false),
        ("grace-period.wasm --set grace_ticks=1", true),
    ] {
        assert_eq!(was_cached(arguments), cached, "{arguments}");
    }
}
