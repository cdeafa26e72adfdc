//! Plugins of both contracts under a running server: labels, time and generations.

use crate::harness::*;
use crate::setups::setup_of;
use serde_json::{Value, json};

/// Swaps an example in under a running server. Returns the answers to its stream before and after.
/// With its setup, the gate must reach the `reasons` of its own.
fn before_and_after(example: &str, policy: &str, reasons: &[&str]) -> [Vec<Value>; 2] {
    let dir = TestDir::new();
    let server = dir.serve("");
    let stream = std::fs::read_to_string(project(&format!("guests/examples/fixtures/{example}.jsonl"))).unwrap();
    let answers = |subject: &str| -> Vec<Value> {
        stream.lines().map(|line| server.post(&format!("/v1/apply/{policy}/{subject}"), line).json(200)).collect()
    };
    let before = answers("before");

    let (wasm, cases) = (format!("$P/{example}.wasm"), format!("$F/../guests/examples/fixtures/{example}.json"));
    dir.run(&format!("rollgate test {cases} --plugin {wasm}")).says(0, " passed, 0 failed");
    let swapped = dir.run(&format!("rollgate swap {wasm} --cases {cases} {}", setup_of(example))).json(0);
    let reached = &swapped["verify"]["reasons"];
    assert!(reasons.iter().all(|&reason| reached.as_array().unwrap().contains(&json!(reason))), "{reached}");
    assert_eq!(swapped["contract"]["not_honoured"], json!([]));
    eventually("the server follows", || server.get("/metrics").body.contains(swapped["plugin"].as_str().unwrap()));
    [before, answers("after")]
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn zone_by_zone_takes_one_zone_at_a_time_and_soaks() {
    let [before, after] = before_and_after("zone-by-zone", "rebaseline", &["soaking"])
        .map(|answers| column(&answers, "/decision/dispatch"));
    assert!(before.starts_with(r#"["a1","a2","a3","b1"] "#), "{before}");
    assert_eq!(after, r#"["a1","a3"] [] [] ["a2"] [] ["b1"]"#);
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn change_freeze_creates_nothing_on_its_dates() {
    let [before, after] = before_and_after("change-freeze", "supersession", &["change_freeze"])
        .map(|answers| column(&answers, "/decision/reason"));
    assert_eq!([before, after], ["settled settled settled", "settled change_freeze settled"]);
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn maintenance_window_holds_a_cutover_until_the_window_opens() {
    let [before, after] =
        before_and_after("maintenance-window", "revert-gate", &["outside_window", "needs_two_approvers"])
            .map(|answers| column(&answers, "/decision/command"));
    assert_eq!([before, after], ["cutover cancel cutover", "null null cutover"]);
}

#[test]
fn swap_and_status_say_what_a_plugin_of_contract_1_cannot_honour() {
    let dir = TestDir::new();
    let contract = |status: Value, policy: usize| status["policies"][policy]["contract"].clone();
    // This store has a plugin of supersession, and a shadow of revert-gate, from before contracts were recorded.
    dir.run("cp $F/stores/format-1.db rollgate.db").exits(0);
    let status = || dir.run("rollgate status").json(0);
    assert_eq!(contract(status(), 0)["interface"], "rollgate:policy/supersession@1.0.0");
    assert_eq!(dir.status()["shadow_contract"]["interface"], "rollgate:policy/revert-gate@1.0.0");
    assert_eq!(contract(status(), 1)["not_honoured"], json!([]));

    let swap = "rollgate swap $F/released/plugins/rebaseline.wasm";
    let of_swap = dir.run(swap).json(0)["contract"].clone();
    let expected = json!({
        "interface": "rollgate:policy/rebaseline@1.0.0",
        "enforced_by_host": ["max_unavailable", "departure_grace_seconds"],
        "not_honoured": ["labels", "now", "age_seconds"],
    });
    assert_eq!(
        [of_swap, contract(status(), 1), contract(dir.serve("").get("/v1/status").json(200), 1)],
        [(); 3].map(|()| expected.clone())
    );
    for command in [swap, "rollgate status"] {
        let text = dir.on_terminal(command);
        assert!(text.contains("it cannot honour labels, now, age_seconds"), "{text}");
        assert!(text.contains("the host holds it to max_unavailable, departure_grace_seconds"), "{text}");
    }
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_call_without_a_time_is_stamped_and_its_replay_repeats() {
    let dir = TestDir::new();
    dir.run("rollgate swap $P/maintenance-window.wasm").exits(0);
    let stream = std::fs::read_to_string(project("guests/examples/fixtures/maintenance-window.jsonl")).unwrap();
    let mut snapshot: Value = serde_json::from_str(stream.lines().next().unwrap()).unwrap();
    snapshot.as_object_mut().unwrap().remove("now").unwrap();

    let seconds = || std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let (began, server) = (seconds(), dir.serve(""));
    for route in ["decide/revert-gate", "apply/revert-gate/s"] {
        assert_eq!(server.post(&format!("/v1/{route}"), &snapshot).status, 200);
    }
    server.stop();
    dir.feed("rollgate apply revert-gate --subject other", &snapshot).exits(0);
    let calls: Vec<_> = dir.run("rollgate log").lines(0).into_iter().filter(|entry| entry["kind"] != "swap").collect();
    assert_eq!(calls.len(), 3);
    for call in calls {
        let stamp: rollgate::Timestamp = serde_json::from_value(call["snapshot"]["now"].clone()).unwrap();
        assert!((began..=seconds()).contains(&stamp.seconds()), "{call}");
    }
    // The plugin's answers say how long it is until the window opens or closes, so a later time would show.
    let stamped = seconds();
    eventually("the clock has moved on", || seconds() > stamped);
    let summary = dir.run("rollgate replay $P/maintenance-window.wasm").json(0);
    assert_eq!([&summary["replayed"], &summary["differing"]], [3, 0]);
}

/// One node of two, in a rollout whose budget is one.
fn rollout(status: &str, settings: Value) -> Value {
    let members = json!([{"name": "a", "status": status}, {"name": "b", "status": "waiting"}]);
    json!({"members": members, "budget": {"count": 1}, "settings": settings})
}

#[test]
fn a_higher_generation_is_a_reset_on_record_and_a_lower_one_a_conflict() {
    let dir = TestDir::new();
    let server = dir.serve("");
    let apply = |generation: u32, status| {
        let mut body = rollout(status, json!({"failure_threshold": 1, "safety_limit": 100}));
        body["generation"] = generation.into();
        server.post("/v1/apply/rebaseline/s", body)
    };
    let stopped = [(7, "waiting"), (7, "erroring"), (7, "waiting"), (8, "waiting")]
        .map(|(generation, status)| apply(generation, status).json(200)["decision"]["state"]["stopped"].clone());
    assert_eq!(stopped, [false, true, true, false]);
    assert_eq!(apply(7, "waiting").json(409)["error"]["kind"], "conflict");
    let reset = dir.run("rollgate log --kind reset").json(0);
    assert_eq!([&reset["subject"], &reset["revision"]], [&json!("s"), &json!(4)]);
}

#[test]
fn a_rollout_with_no_bound_gets_one_warning_at_its_first_failed_batch() {
    let dir = TestDir::new();
    let statuses = ["waiting", "erroring", "erroring", "waiting", "in_progress", "erroring"];
    let server = dir.serve("");
    for (subject, settings) in [
        ("unbounded", json!({})),
        ("threshold", json!({"failure_threshold": 5})),
        ("unavailable", json!({"max_unavailable": {"count": 2}})),
    ] {
        for status in statuses {
            server.post(&format!("/v1/apply/rebaseline/{subject}"), rollout(status, settings.clone())).json(200);
        }
    }
    server.signal("TERM");
    eventually("its log is complete", || server.log().contains("shutting down"));
    assert_eq!(column(&server.logged("set max_unavailable or failure_threshold"), "/subject"), "unbounded");

    let stream = json!(statuses.map(|status| rollout(status, json!({}))));
    let applied = dir.feed("rollgate apply rebaseline --subject command", stream).exits(0);
    assert_eq!(applied.err.matches("set max_unavailable or failure_threshold").count(), 1);
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn neither_the_shadow_nor_the_gate_sees_a_call_that_the_host_held() {
    let dir = TestDir::new();
    let tried = || dir.run("rollgate swap $P/canary-ramp.wasm --shadow").json(0)["snapshots"].as_u64().unwrap();
    let (of_cases, server) = (tried(), dir.serve(""));
    // The empty list is held. The shadow starts one node where the built-in starts all, and sees calls in order.
    for (subject, nodes) in [("s", 5), ("s", 0), ("last", 6)] {
        assert_eq!(server.post(&format!("/v1/apply/rebaseline/{subject}"), fleet(nodes)).status, 200);
    }
    let disagreements = || column(&dir.run("rollgate log --kind disagreement").lines(0), "/subject");
    eventually("the shadow has caught up", || disagreements().ends_with("last"));
    assert_eq!((disagreements().as_str(), tried()), ("s last", of_cases + 2));
}
