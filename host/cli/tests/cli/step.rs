//! A controller that keeps the memory in its own object.

use crate::harness::client::Reply;
use crate::harness::*;
use base64::Engine;
use serde_json::{Value, json};

fn step(server: &Server, policy: &str, memory: &Value, snapshot: &Value) -> Reply {
    server.post(&format!("/v1/step/{policy}?subject=mine"), json!({"memory": memory, "snapshot": snapshot}))
}

fn two_nodes(first: &str, settings: &Value) -> Value {
    let members = json!([{"name": "a", "status": first}, {"name": "b", "status": "waiting"}]);
    json!({"members": members, "budget": 1, "settings": settings})
}

/// The last answer of a rollout whose first node fails.
fn fail_first_node(server: &Server, settings: &Value) -> Value {
    let mut last = json!({});
    for status in ["waiting", "in_progress", "erroring"] {
        last = step(server, "rebaseline", &last["memory"], &two_nodes(status, settings)).json(200);
    }
    last
}

fn packed(json: &[u8]) -> String {
    let compressed = miniz_oxide::deflate::compress_to_vec_zlib(json, 1);
    format!("v1.rebaseline.{}", base64::engine::general_purpose::URL_SAFE_NO_PAD.encode(compressed))
}

#[test]
fn a_step_answers_and_remembers_as_an_apply_does_and_stores_no_memory() {
    let (dir, other) = (TestDir::new(), TestDir::new());
    let (server, with_store) = (dir.serve(""), other.serve(""));
    for policy in ["rebaseline", "supersession", "revert-gate"] {
        let stream = std::fs::read_to_string(project(&format!("fixtures/streams/{policy}.jsonl"))).unwrap();
        let mut memory = Value::Null;
        for (tick, line) in stream.lines().enumerate() {
            let mut snapshot: Value = serde_json::from_str(line).unwrap();
            snapshot["now"] = json!(1_800_000_000 + 5 * tick);
            let mut applied = with_store.post(&format!("/v1/apply/{policy}/mine"), &snapshot).json(200);
            applied.as_object_mut().unwrap().remove("revision");
            let stored = with_store.get(&format!("/v1/subjects/{policy}/mine")).json(200);

            let stepped = step(&server, policy, &memory, &snapshot).json(200);
            memory = stepped["memory"].clone();
            let unpacked = server.post(&format!("/v1/memory/{policy}/unpack"), json!({"memory": memory})).json(200);
            assert_eq!(stepped["answer"], applied);
            assert_eq!([&stepped["state"], &stepped["reason"]], [&stored["state"], &stored["reason"]]);
            assert_eq!(unpacked["memory"], stored["memory"]);
            assert_eq!(server.post(&format!("/v1/memory/{policy}/pack"), unpacked).json(200)["memory"], memory);
        }
    }
    assert_eq!(server.get("/v1/subjects/rebaseline/mine").status, 404);
}

#[test]
fn time_alone_leaves_the_memory_as_it_was_sent() {
    let dir = TestDir::new();
    let server = dir.serve("");
    let mut snapshot = two_nodes("in_progress", &json!({}));
    let first = step(&server, "rebaseline", &json!(""), &snapshot).json(200);
    let unpacked = server.post("/v1/memory/rebaseline/unpack", json!({"memory": first["memory"]})).body;
    assert!(unpacked.contains("since"), "the call was not stamped: {unpacked}");

    // Another release may compress the same memory otherwise.
    let json = unpacked.strip_prefix(r#"{"memory":"#).unwrap().strip_suffix('}').unwrap();
    snapshot["now"] = json!(4_000_000_000_u64);
    for memory in [first["memory"].clone(), json!(packed(json.as_bytes()))] {
        assert_eq!(step(&server, "rebaseline", &memory, &snapshot).json(200)["memory"], memory);
    }
}

#[test]
fn a_stop_lasts_until_a_reset_or_a_new_generation() {
    let dir = TestDir::new();
    let (server, settings) = (dir.serve(""), json!({"failure_threshold": 1}));
    let stopped = fail_first_node(&server, &settings);
    assert_eq!([&stopped["state"], &stopped["reason"]], ["stopped", "failure_threshold_reached"]);

    let elsewhere = json!({"compartments": {"other": two_nodes("waiting", &settings)}});
    let left_out = step(&server, "rebaseline", &stopped["memory"], &elsewhere).json(200);
    assert_eq!(left_out["state"], "stopped");
    assert_eq!(left_out["answer"]["compartments"]["other"]["may_drive"], json!(["a"]));

    let reset =
        |query| server.post(&format!("/v1/memory/rebaseline/reset?{query}"), json!({"memory": stopped["memory"]}));
    assert_eq!(reset("compartment=none").json(422)["error"]["field"], "compartment");
    assert_eq!(reset("compartmnet=default").json(400)["error"]["field"], "query");
    let mut snapshot = two_nodes("erroring", &settings);
    let resumed = step(&server, "rebaseline", &reset("subject=mine").json(200)["memory"], &snapshot).json(200);
    assert_eq!(resumed["answer"]["decision"]["dispatch"], json!(["b"]));

    let mut memory = stopped["memory"].clone();
    for (generation, state) in [(1, "stopped"), (2, "working")] {
        snapshot["generation"] = json!(generation);
        let stepped = step(&server, "rebaseline", &memory, &snapshot).json(200);
        assert_eq!(stepped["state"], state);
        memory = stepped["memory"].clone();
    }
    snapshot["generation"] = json!(1);
    assert_eq!(step(&server, "rebaseline", &memory, &snapshot).json(409)["error"]["kind"], "conflict");
    eventually("both are on record", || dir.run("rollgate log --subject mine --kind reset").lines(0).len() == 2);
}

#[test]
fn a_damaged_memory_is_refused_and_never_taken_for_a_new_one() {
    let dir = TestDir::new();
    let (server, snapshot) = (dir.serve(""), two_nodes("waiting", &json!({})));
    let sound = step(&server, "rebaseline", &Value::Null, &snapshot).json(200)["memory"].as_str().unwrap().to_owned();
    let mut flipped = sound.clone();
    let middle = sound.len() / 2;
    flipped.replace_range(middle..=middle, if sound.as_bytes()[middle] == b'A' { "B" } else { "A" });

    for (memory, says) in [
        (sound[..sound.len() - 4].to_owned(), "damaged"),
        (flipped, "damaged"),
        ("v1.rebaseline.".into(), "damaged"),
        (sound.replacen("v1", "v2", 1), "format"),
        (sound.replacen("rebaseline", "supersession", 1), "belongs to"),
        ("{}".into(), "earlier call"),
        (packed(b"[7]"), "expected"),
    ] {
        let body = json!({"memory": memory});
        let (unpack, reset) = ("/v1/memory/rebaseline/unpack", "/v1/memory/rebaseline/reset");
        let stepped = step(&server, "rebaseline", &body["memory"], &snapshot);
        for reply in [stepped, server.post(unpack, &body), server.post(reset, &body)] {
            assert_eq!(reply.json(400)["error"]["field"], "memory");
            assert!(reply.body.contains(says), "{}", reply.body);
        }
    }
    let misspelt = server.post("/v1/step/rebaseline", json!({"memroy": sound, "snapshot": snapshot}));
    assert!(misspelt.json(400)["error"]["message"].as_str().unwrap().contains("memroy"));

    let huge = json!(packed(&vec![b' '; (64 << 20) + 1]));
    assert_eq!(step(&server, "rebaseline", &huge, &snapshot).json(413)["error"]["kind"], "too_large");
}

#[test]
fn a_named_call_is_in_the_journal_the_log_and_the_metrics() {
    let dir = TestDir::new();
    let server = dir.serve("");
    let failed = fail_first_node(&server, &json!({}));
    step(&server, "rebaseline", &failed["memory"], &two_nodes("erroring", &json!({}))).json(200);
    server.post("/v1/decide/revert-gate?other=1&subject=a%22%0Ab", window(0)).json(200);
    assert_eq!(server.post("/v1/decide/revert-gate?subject=%00", window(0)).json(400)["error"]["field"], "subject");

    eventually("the decide is recorded", || dir.run(r#"rollgate log --subject $'a"\nb'"#).lines(0).len() == 1);
    assert_eq!(column(&dir.run("rollgate log --subject mine").lines(0), "/kind"), "decide decide decide decide");
    eventually("the warning is logged", || !server.logged("set max_unavailable").is_empty());
    assert_eq!(column(&server.logged("set max_unavailable"), "/subject"), "mine");
    assert_eq!(server.metric(r#"subject_calls_total{policy="rebaseline",subject="mine",state="working"}"#), 4.0);
    assert_eq!(server.metric(r#"subject_calls_total{policy="revert-gate",subject="a\"\nb""#), 1.0);
    assert_eq!(server.metric("decisions_total"), 5.0);

    let mut client = server.connect();
    for name in 0..520 {
        client.call(&format!("POST /v1/decide/revert-gate?subject={name}"), &window(0).to_string()).unwrap().json(200);
    }
    assert_eq!(server.get("/metrics").body.matches("rollgate_subject_calls_total{").count(), 512);
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn steps_reach_the_shadow_and_earn_strikes() {
    let dir = TestDir::new();
    let good = dir.variant("revert-gate", 0, "good.wasm");
    dir.run("rollgate swap good.wasm && rollgate swap $P/saboteur.wasm --shadow").exits(0);
    let server = dir.serve("");
    let status_at = |age| step(&server, "revert-gate", &Value::Null, &window(age)).status;
    assert_eq!(status_at(DISAGREES), 200);
    eventually("it is recorded", || dir.run("rollgate log --kind disagreement --subject mine").lines(0).len() == 1);

    dir.run("rollgate promote revert-gate").exits(0);
    eventually("the saboteur decides", || server.decide(0).json(200)["plugin"] != good);
    assert_eq!([PANICS; 3].map(status_at), [502; 3]);
    server.await_active(&good);
}
