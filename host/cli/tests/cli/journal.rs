//! What the journal keeps of real calls.

use crate::harness::*;
use serde_json::{Value, json};

/// A fleet whose first nodes are complete, and whose next have the status `current`.
fn rollout(nodes: usize, complete: usize, current: &[&str]) -> Value {
    let member = |index: usize| {
        let status =
            index.checked_sub(complete).map_or("complete", |next| current.get(next).copied().unwrap_or("waiting"));
        json!({"name": format!("i-{:016x}", (index as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15)), "status": status})
    };
    json!({"members": (0..nodes).map(member).collect::<Value>(), "budget": {"count": 2}})
}

#[test]
fn an_unchanged_tick_writes_next_to_nothing_and_still_gets_its_answer() {
    let dir = TestDir::new();
    let (server, body) = (dir.serve(""), fleet(5000));
    let tick = |key: usize| server.post(&format!("/v1/apply/rebaseline/s\nIdempotency-Key: {key}"), &body);
    let first: Vec<String> = (0..3).map(|key| tick(key).body).collect();
    let log_bytes = || dir.path("rollgate.db-wal").metadata().unwrap().len();
    let (before, journal_before) = (log_bytes(), server.get("/v1/status").json(200)["journal_bytes"].as_u64().unwrap());
    for key in 3..13 {
        let answer = tick(key).json(200);
        assert_eq!(
            (&answer["revision"], answer["effects"][0]["nodes"].as_array().unwrap().len()),
            (&json!(key + 1), 5000)
        );
    }
    // The log is not emptied this early, so its growth is what was written. Emptying it writes no more than that again.
    let written = (log_bytes() - before) / 10;
    assert!((4096..24 << 10).contains(&written), "{written} bytes for each tick");
    assert!(server.get("/v1/status").json(200)["journal_bytes"].as_u64().unwrap() - journal_before < 3000);
    assert!((0..3).all(|key| tick(key).body == first[key]));

    let last = dir.run("rollgate log -n 1").json(0);
    assert_eq!(
        [&last["revision"], &last["reason"], &last["unchanged"]],
        [&json!(13), &json!("batch_open"), &json!(true)]
    );
    assert!(last["snapshot"].is_null() && last["turning_point"] == false);
}

#[test]
fn turning_points_are_replayed_and_exported_from_their_deltas() {
    let dir = TestDir::new();
    let steps: [&[&str]; 4] = [&[], &[], &["in_progress"], &["complete", "in_progress"]];
    let stream: Vec<Value> = (0..3).flat_map(|batch| steps.map(|current| rollout(1000, 2 * batch, current))).collect();
    dir.feed("rollgate apply rebaseline --subject s", json!(stream)).exits(0);

    let turns = dir.run("rollgate log --turning-points").lines(0);
    assert_eq!(column(&turns, "/revision"), "1 2 5 6 9 10");
    assert_eq!(column(&turns[2..4], "/decision/reason"), "batch_started batch_open");
    assert_eq!(turns[4]["decision"]["outcome"]["succeeded"], 2);
    assert_eq!(column(&turns[4]["snapshot"]["members"].as_array().unwrap()[3..5], "/status"), "complete waiting");
    let bytes = dir.run("rollgate status").json(0)["journal_bytes"].as_u64().unwrap();
    assert!(bytes < 4 * 18_000, "{bytes} bytes, where the names in one snapshot take 18,000");

    dir.write("builtin.wasm", <rollgate::rebaseline::Rebaseline as rollgate::Policy>::BUILTIN);
    assert_eq!(dir.run("rollgate replay builtin.wasm").json(0)["replayed"], 12);
    dir.run(&format!("rollgate log --export {} >case.json; rollgate test case.json", turns[4]["id"]))
        .says(0, "1 passed");
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_flood_erases_neither_a_stop_nor_what_the_gate_refused_a_plugin_for() {
    let dir = TestDir::new();
    let server = dir.serve("--journal-limit 200KiB");
    dir.run("rollgate apply rebaseline $F/streams/rebaseline.jsonl --subject failed").exits(0);
    assert_eq!(server.decide(PANICS).status, 200);
    eventually("it is recorded", || !dir.run("rollgate log --kind decide").out.is_empty());
    let history = || dir.run("rollgate log --subject failed --turning-points").out;
    let before = history();
    assert!(before.contains("failure_threshold_reached"));

    for batch in 0..30 {
        let mut neighbour = rollout(1000, 2 * batch, &[]);
        neighbour["members"].as_array_mut().unwrap().rotate_left(batch * 31);
        let renamed = neighbour.to_string().replace("i-", &format!("i{batch}-"));
        assert_eq!(server.post("/v1/apply/rebaseline/busy", renamed).status, 200);
        (0..10).for_each(|age| assert_eq!(server.decide(age).status, 200));
    }
    server.stop();
    assert!(dir.run("rollgate status").json(0)["journal_bytes"].as_u64().unwrap() <= 200 << 10);
    assert!(dir.run("rollgate log --subject busy").lines(0).len() < 30);
    assert_eq!(history(), before);
    assert!(!dir.run("rollgate log revert-gate").out.contains(&format!("\"age_seconds\":{PANICS}")));
    dir.run("rollgate swap $P/saboteur.wasm").says(1, "on a recorded snapshot");
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn an_entry_that_cannot_be_read_is_skipped_with_a_warning() {
    let dir = TestDir::new();
    dir.run("rollgate apply revert-gate $F/streams/revert-gate.jsonl --subject s").exits(0);
    let damage = "UPDATE rollgate_journal SET snapshot = x'0105000000ff' WHERE id = 2;
                  UPDATE rollgate_journal SET detail = '{' WHERE id = 3;
                  UPDATE rollgate_journal SET kind = CAST(x'ff' AS TEXT) WHERE id = 4;
                  UPDATE rollgate_journal SET answer = 7, base = 1 WHERE id = 8;
                  UPDATE rollgate_sample SET snapshot = x'02'";
    rusqlite::Connection::open(dir.path("rollgate.db")).unwrap().execute_batch(damage).unwrap();

    assert_eq!(column(&dir.run("rollgate log").says(0, "entry 4 cannot be read").lines(0), "/id"), "1 5 6 7");
    assert_eq!(dir.run("rollgate log -n 2").json(0)["id"], 7);
    assert_eq!(dir.run("rollgate replay $P/revert-gate.wasm").says(0, "skipped").json(0)["replayed"], 4);
    dir.run("rollgate log --export 2").says(5, "entry 2 cannot be read");
    dir.variant("revert-gate", 0, "next.wasm");
    assert_eq!(dir.run("rollgate swap next.wasm").says(0, "entry 3 cannot be read").json(0)["changed"], true);
}

#[test]
fn the_passing_of_time_changes_nothing_but_a_new_generation_is_a_reset() {
    let dir = TestDir::new();
    let tick = |now: u64, generation: u64| {
        let mut body = rollout(500, 0, &["in_progress"]);
        (body["now"], body["generation"]) = (json!(1_800_000_000 + now), json!(generation));
        body
    };
    let stream = json!([tick(0, 1), tick(5, 1), tick(10, 1), tick(86_400, 1), tick(86_405, 2), tick(86_410, 3)]);
    dir.feed("rollgate apply rebaseline --subject s", stream).exits(0);
    let log = dir.run("rollgate log").lines(0);
    assert_eq!(column(&log[2..], "/kind"), "apply apply reset apply reset apply");
    assert_eq!(column(&log[2..4], "/unchanged"), "true true");
    assert_eq!(column(&log[2..], "/turning_point"), "false false true true true true");
    assert_eq!(log[5]["snapshot"]["members"][499]["age_seconds"], 86_405);
}

#[test]
fn compartments_that_came_and_went_leave_nothing_behind() {
    let dir = TestDir::new();
    let compartments = |members: &dyn Fn(usize) -> Value| {
        let mut all: serde_json::Map<_, _> = (0..300)
            .map(|index| (format!("c{index}"), json!({"members": members(index), "budget": {"count": 1}})))
            .collect();
        all.insert("stays".into(), rollout(1, 1, &[]));
        json!({"compartments": all})
    };
    let server = dir.serve("");
    let one_complete_node = |index| json!([{"name": format!("n{index}"), "status": "complete"}]);
    for body in [compartments(&one_complete_node), compartments(&|_| json!([]))] {
        assert_eq!(server.post("/v1/apply/rebaseline/s", body).status, 200);
    }
    let memory = server.get("/v1/subjects/rebaseline/s").json(200)["memory"].take();
    assert_eq!(memory["compartments"].as_object().unwrap().keys().collect::<Vec<_>>(), ["stays"]);
}
