//! The team's rules: in the commands, at the gate, and under live calls.

use crate::harness::*;
use serde_json::{Value, json};

const EXAMPLES: &str = "$F/../guests/examples/fixtures";

fn digest(name: &str) -> String {
    rollgate::digest(&built(name))
}

fn cutover_at(hour: u32) -> Value {
    json!({
        "now": format!("2026-03-02T{hour:02}:00:00Z"), "requests": [{"action": "cutover"}],
        "state": "waiting_for_cutover", "engine": "waiting_for_cutover",
        "drive": {"mode": "grouped", "claim": "fresh", "scope": "whole_apply"},
    })
}

/// With a wish for guests/testing/saboteur-rules.rs.
fn wishing(wish: &str, mut snapshot: Value) -> Value {
    snapshot["labels"] = json!({"rules": wish});
    snapshot
}

fn with_setup() -> TestDir {
    let dir = TestDir::new();
    dir.write("day.yaml", "instants: [2026-03-02T12:00:00Z, 2026-03-02T23:00:00Z]");
    dir
}

fn apply(dir: &TestDir, snapshot: Value) -> Ran {
    dir.feed("rollgate apply revert-gate --subject s", snapshot)
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn eval_and_test_apply_the_rules() {
    let dir = TestDir::new();
    let eval = |options: &str| dir.feed(&format!("rollgate eval revert-gate {options}"), cutover_at(12));
    let error = &eval("--rules $P/window-rules.wasm --set hours=24").json(4)["error"];
    assert_eq!((&error["kind"], &error["rules"]), (&json!("forbidden"), &json!(["cutover_in_window"])));
    assert_eq!(error["violations"][0]["objects"], json!(["cutover"]));
    eval("--rules $P/window-rules.wasm --rules-set hours=24").exits(0);
    eval("--rules $P/rack-rules.wasm").says(3, "it is for rebaseline, and the plugin for revert-gate");
    eval("--rules $P/revert-gate.wasm").says(3, "it is a plugin");

    dir.run(&format!("rollgate test {EXAMPLES}/rack-rules.yaml --rules $P/rack-rules.wasm")).says(0, "4 passed");
    dir.run(&format!("rollgate test {EXAMPLES}/*-rules.yaml --rules $P/window-rules.wasm")).says(0, "5 passed");
    dir.run(&format!("rollgate test {EXAMPLES}/window-rules.yaml")).says(1, "3 passed, 2 failed");
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn verify_finds_a_way_to_break_a_rule_and_simulate_plays_it() {
    let dir = with_setup();
    let rules = "--rules $P/window-rules.wasm";
    let report = dir.run(&format!("rollgate verify revert-gate --preset gate --setup day.yaml {rules} --save s.json"));
    let finding = &report.json(1)["findings"][0];
    assert_eq!([&finding["kind"], &finding["property"]], ["rules", "cutover_in_window"]);
    let broken = &dir.run(&format!("rollgate simulate s.json {rules}")).json(1)["broken"];
    assert_eq!(broken[0], "cutover_in_window");
    dir.run("rollgate simulate s.json").exits(0);
    dir.run(&format!("rollgate simulate s.json {rules} --no-guard")).says(2, "cannot be used with");
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn the_gate_refuses_a_plugin_that_breaks_a_rule_and_a_pair_leaves_only_when_told() {
    let dir = with_setup();
    let refusal = dir.run("rollgate swap $P/window-rules.wasm --setup day.yaml").json(1)["refusal"].to_string();
    for text in ["on built-in case", "REFUSED cutover_in_window", "swap PLUGIN --rules RULES"] {
        assert!(refusal.contains(text), "{refusal}");
    }
    assert_eq!(dir.status()["rules"], Value::Null);
    let pair =
        dir.run("rollgate swap $P/maintenance-window.wasm --rules $P/window-rules.wasm --setup day.yaml").json(0);
    assert_eq!([&pair["plugin"], &pair["rules"]], [&digest("maintenance-window"), &digest("window-rules")]);

    // Its own setup has only a time in the window, so it is that of the rules which shows the fault.
    dir.write("night.yaml", "instants: [2026-03-02T23:00:00Z]");
    dir.run("rollgate swap $P/revert-gate.wasm --setup night.yaml --allow-stall").says(1, "REFUSED cutover_in_window");

    dir.run("rollgate rollback revert-gate").says(4, "the built-in plugin does not pass the team's rules");
    assert_eq!(dir.status()["active"], digest("maintenance-window"));
    assert!(dir.on_terminal("rollgate status").contains("revert-gate rules\n  active      sha256:"));
    dir.run("rollgate rollback revert-gate --with-rules").exits(0);
    assert_eq!(apply(&dir, cutover_at(12)).json(0)["decision"]["command"], "cutover");
    let changes = dir.run("rollgate log | grep -v '\"apply\"'").lines(0);
    assert_eq!(column(&changes, "/kind"), "swap swap rollback rollback");
    assert_eq!(column(&changes, "/role"), "null rules null rules");
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_plugin_that_breaks_a_rule_on_live_input_is_forbidden_and_rolled_back_while_the_rules_stay() {
    let dir = TestDir::new();
    let server = dir.serve("");
    // Without a setup the gate tries no label, so it cannot tell that the second plugin ignores racks.
    dir.run("rollgate swap $P/zone-by-zone.wasm --rules $P/rack-rules.wasm").exits(0);
    dir.run("rollgate swap $P/rebaseline.wasm").exits(0);
    let status = || server.get("/v1/status").json(200)["policies"][1].clone();
    eventually("the server follows the swap", || status()["active"] == digest("rebaseline"));

    let node = |name| json!({"name": name, "status": "waiting", "labels": {"rack": "r1"}});
    let call = || server.post("/v1/apply/rebaseline/s", json!({"members": [node("a"), node("b")], "budget": 2}));
    for _ in 0..3 {
        let error = &call().json(502)["error"];
        assert_eq!((&error["kind"], &error["rules"]), (&json!("forbidden"), &json!(["one_node_per_rack"])));
    }
    eventually("the plugin is rolled back", || status()["active"] == digest("zone-by-zone"));
    let answer = call().json(200);
    assert_eq!((&answer["revision"], &answer["decision"]["dispatch"]), (&json!(1), &json!(["a"])));

    let rules = &status()["rules"];
    assert_eq!((&rules["active"], &rules["strikes"]), (&json!(digest("rack-rules")), &json!(0)));
    assert_eq!(server.metric("guard_refusals_total{policy=\"rebaseline\",rule=\"one_node_per_rack\"}"), 3.0);
    server.stop();
    assert_eq!(dir.run("rollgate log --kind error").lines(0)[0]["rules"], digest("rack-rules"));

    // A plugin is replayed under the active rules, and rules over the active plugin.
    let summary = |wasm: &str| dir.run(&format!("rollgate replay $P/{wasm}.wasm")).lines(1).pop().unwrap();
    let (of_plugin, of_rules) = (summary("rebaseline"), summary("rack-rules"));
    assert_eq!((&of_plugin["failed"], &of_plugin["rules"]), (&of_plugin["replayed"], &json!(digest("rack-rules"))));
    assert_eq!((&of_rules["failed"], &of_rules["plugin"]), (&json!(0), &json!(digest("zone-by-zone"))));
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn no_rollback_leads_to_a_plugin_that_fails_the_rules_unless_it_is_forced() {
    let dir = TestDir::new();
    dir.run("rollgate swap $P/saboteur.wasm --rules $P/saboteur-rules.wasm").exits(0);
    // Here the saboteur sends nothing, where the built-in plugin sends what the rules forbid.
    let telling = || wishing("forbid", window(DISAGREES));
    apply(&dir, telling()).exits(0);
    apply(&dir, window(PANICS)).exits(3);
    apply(&dir, window(PANICS)).exits(3);
    apply(&dir, window(PANICS)).says(3, "a rollback would leave a plugin that fails the rules");
    let status = dir.status();
    assert_eq!(status["active"], digest("saboteur"));
    assert!(status["rollback_refusal"].as_str().unwrap().contains("asked_to"), "{status}");

    dir.run("rollgate rollback revert-gate").says(4, "--force");
    assert_eq!(dir.run("rollgate rollback revert-gate --force").json(0)["rules"], digest("saboteur-rules"));
    assert_eq!(dir.status()["rollback_refusal"], Value::Null);
    apply(&dir, telling()).says(4, "asked_to");
    dir.run("rollgate rollback revert-gate --rules --to none").exits(0);
    apply(&dir, telling()).exits(0);
    let back = format!("rollgate rollback revert-gate --rules --to {}", digest("saboteur-rules"));
    dir.run(&back).says(4, "does not pass the team's rules");
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn rules_are_shadowed_and_promoted_and_their_faults_count_against_them() {
    let dir = TestDir::new();
    dir.run("rollgate swap $P/saboteur-rules.wasm --shadow").exits(0);
    let server = dir.serve("");
    let call = |wish| server.post("/v1/decide/revert-gate", wishing(wish, cutover_at(0)));
    let rules = || server.get("/v1/status").json(200)["policies"][2]["rules"].clone();
    call("forbid").json(200);
    eventually("the shadow's objection is noted", || rules()["shadow_failure"].is_string());
    eventually("it is on record", || dir.run("rollgate log --kind disagreement").out.contains("asked_to"));
    dir.run("rollgate promote revert-gate --rules").says(4, "does not pass the team's rules");

    dir.run("rollgate swap $P/saboteur-rules.wasm --shadow --set ignore=forbid").exits(0);
    dir.run("rollgate promote revert-gate --rules").exits(0);
    eventually("the server follows", || rules()["active"] == digest("saboteur-rules"));
    call("forbid").json(200);
    for _ in 0..3 {
        let error = &call("panic").json(502)["error"];
        assert_eq!(error["kind"], "fault");
        assert!(error["message"].as_str().unwrap().starts_with("the rules component panicked: "), "{error}");
    }
    eventually("the rules are rolled back", || rules()["active"].is_null());
    call("panic").json(200);
    assert_eq!(rules()["last_change"]["kind"], "auto_rollback");
    assert_eq!(dir.status()["last_change"], Value::Null);
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn rules_in_a_folder_apply_from_the_first_call_although_they_need_its_plugin() {
    let dir = with_setup();
    dir.run("mkdir p && cp $P/window-rules.wasm p/a.wasm && cp day.yaml p/a.setup.yaml").exits(0);
    dir.run("cp $P/maintenance-window.wasm p/b.wasm").exits(0);
    let server = dir.serve("--plugins p");
    let status = server.get("/v1/status").json(200);
    assert_eq!(status["policies"][2]["active"], digest("maintenance-window"));
    assert_eq!(status["policies"][2]["rules"]["active"], digest("window-rules"));
    assert_eq!((&status["refused_files"], &status["inactive_files"]), (&json!([]), &json!([])));
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn stored_rules_that_do_not_load_keep_no_file_of_the_folder_from_replacing_them() {
    let dir = TestDir::new();
    let earlier = dir.variant("saboteur", 2, "earlier.wasm");
    dir.run("rollgate swap earlier.wasm && rollgate swap $P/saboteur.wasm --rules $P/saboteur-rules.wasm").exits(0);
    let name_a_plugin_as_the_rules = "UPDATE rollgate_versions SET state = replace(state, ?1, ?2)";
    dir.sqlite().execute(name_a_plugin_as_the_rules, [digest("saboteur-rules"), earlier]).unwrap();

    let plugin = dir.variant("saboteur", 1, "p/a.wasm");
    let rules = dir.variant("saboteur-rules", 1, "p/b.wasm");
    let server = dir.serve_unready("--plugins p");
    eventually("both are active", || {
        let status = &server.get("/v1/status").json(200)["policies"][2];
        status["active"] == plugin && status["rules"]["active"] == rules
    });
}
