//! Cases of several ticks: written by hand, and exported from a subject's history.

use crate::harness::*;
use serde_json::{Value, json};

#[test]
fn the_shipped_cases_of_several_ticks_pass_and_depend_on_their_time() {
    let dir = TestDir::new();
    dir.run("rollgate test $F/ticks").says(0, "4 passed, 0 failed");
    dir.run("sed 's/after_seconds: 299/after_seconds: 298/' $F/ticks/rebaseline.yaml >early.yaml").exits(0);
    dir.run("rollgate test early.yaml").says(1, "tick 4: dispatch").says(1, "2 passed, 1 failed");
    dir.run("sed 's/dispatch: .c2./dispatch: []/' $F/ticks/rebaseline.yaml >other.yaml").exits(0);
    dir.run("rollgate test other.yaml").says(1, "tick 2: compartments.cpu.dispatch");
    dir.run("sed 's/name: c2, status: waiting/name: c1, status: waiting/' $F/ticks/rebaseline.yaml >bad.yaml").exits(0);
    dir.run("rollgate test bad.yaml").says(1, r#"tick 1 decided nothing, because of compartment "cpu""#);
}

#[test]
fn a_mistake_in_the_ticks_is_named_and_never_passed_over() {
    let dir = TestDir::new();
    let snapshot = json!({"members": [], "budget": 1});
    let first = json!({"snapshot": snapshot});
    for (ticks, message) in [
        (json!([]), "ticks: the first tick needs a `snapshot`"),
        (json!([{"expect": {}}]), "ticks: the first tick needs a `snapshot`"),
        (json!([first, {"after_second": 1}]), "did you mean `after_seconds`?"),
        (json!([first, {"after_seconds": -1}]), "ticks[1].after_seconds"),
        (json!([first, {"expect": {"dispach": []}}]), "ticks[1].expect.dispach"),
        (json!([first, {"reset": true, "expect": {}}]), "ticks[1].reset: must be a tick of its own"),
        (json!([first, {"compartment": "a"}]), "ticks[1].compartment: needs `reset: true`"),
        (json!([first, {"reset": true, "compartment": "a"}]), r#"there is no "a""#),
        (json!([{"snapshot": {"budget": 1, "now": 1_800_000_000}, "after_seconds": 1}]), "ticks[0].after_seconds"),
        (json!([{"snapshot": {"budget": 1, "state": {"stopped": true}}}]), "ticks[0].snapshot.state"),
        (
            json!([{"snapshot": {"compartments": {"a": snapshot}}, "expect": {"compartments": {"b": {}}}}]),
            r#"ticks[0].expect.compartments: the snapshot has no "b""#,
        ),
    ] {
        dir.write("cases/case.json", json!({"name": "n", "policy": "rebaseline", "ticks": ticks}).to_string());
        dir.run("rollgate test cases").says(2, message);
    }
    dir.write(
        "cases/case.json",
        json!({"name": "n", "policy": "rebaseline", "ticks": [first], "expect": {}}).to_string(),
    );
    dir.run("rollgate test cases").says(2, "has its snapshots and expectations inside them");
}

/// The cases of the subject `s`, which are also written to history.json.
fn export(dir: &TestDir, policy: &str, options: &str) -> Vec<Value> {
    dir.run(&format!("rollgate log {policy} --subject s --export-history {options} | tee history.json")).lines(0)
}

fn tick_counts(cases: &[Value]) -> Vec<usize> {
    cases.iter().map(|case| case["ticks"].as_array().map_or(0, Vec::len)).collect()
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_history_passes_on_the_plugin_that_decided_it_and_fails_on_another() {
    for (policy, plugin, calls) in [
        ("rebaseline", "zone-by-zone", 6),
        ("supersession", "change-freeze", 3),
        ("revert-gate", "maintenance-window", 3),
    ] {
        let dir = TestDir::new();
        let stream = format!("$F/../guests/examples/fixtures/{plugin}.jsonl");
        dir.run(&format!("rollgate swap $P/{plugin}.wasm && rollgate apply {policy} {stream} --subject s")).exits(0);
        assert_eq!(tick_counts(&export(&dir, policy, "")), [calls]);
        dir.run(&format!("rollgate test history.json --plugin $P/{plugin}.wasm")).says(0, "1 passed, 0 failed");
        dir.run("rollgate test history.json").says(1, "  tick ");
    }
}

#[test]
fn a_history_keeps_its_compartments_resets_generations_and_missing_nodes() {
    let dir = TestDir::new();
    let apply = |generation: u32, gpu: &[(&str, &str)], cpu: &str| {
        let part = |members: &[(&str, &str)]| {
            let members: Vec<_> =
                members.iter().map(|(name, status)| json!({"name": name, "status": status})).collect();
            let settings = json!({"failure_threshold": 1, "safety_limit": 100, "departure_grace_seconds": 3600});
            json!({"members": members, "budget": 1, "settings": settings})
        };
        let body = json!({"generation": generation, "compartments": {"gpu": part(gpu), "cpu": part(&[("c", cpu)])}});
        dir.feed("rollgate apply rebaseline --subject s", body).exits(0);
    };
    apply(1, &[("a", "waiting"), ("b", "waiting")], "waiting");
    apply(1, &[("b", "waiting")], "in_progress");
    apply(1, &[("a", "erroring"), ("b", "waiting")], "complete");
    dir.run("rollgate reset rebaseline --subject s --compartment gpu").exits(0);
    apply(1, &[("a", "erroring"), ("b", "waiting")], "complete");
    apply(2, &[("a", "waiting"), ("b", "waiting")], "waiting");

    let cases = export(&dir, "rebaseline", "");
    assert_eq!(tick_counts(&cases), [6]);
    assert_eq!(cases[0]["ticks"][3], json!({"reset": true, "compartment": "gpu"}));
    assert_eq!(cases[0]["ticks"][4]["expect"]["compartments"]["gpu"]["dispatch"], json!(["b"]));
    dir.run("rollgate test history.json").says(0, "1 passed, 0 failed");
}

#[test]
fn calls_that_apply_cannot_repeat_become_cases_of_one_snapshot() {
    let dir = TestDir::new();
    let play = "rollgate apply rebaseline $F/streams/rebaseline.jsonl --subject s";
    dir.run(&format!("{play} && rollgate forget rebaseline --subject s && {play}")).exits(0);
    assert_eq!(tick_counts(&export(&dir, "rebaseline", "")), [6, 6]);
    dir.run("rollgate test history.json").says(0, "2 passed, 0 failed");

    // The first run has lost its beginning.
    assert_eq!(tick_counts(&export(&dir, "rebaseline", "-n 10")), [0, 0, 0, 6]);
    dir.run("rollgate test history.json").says(0, "4 passed, 0 failed");
    dir.run("rollgate log rebaseline --subject s --export-history -n 10").says(0, "not one unbroken run");
    dir.run("rollgate log rebaseline --subject other --export-history").says(2, "no decision for the subject");
    dir.run("rollgate log rebaseline --export-history").says(2, "--subject");
}
