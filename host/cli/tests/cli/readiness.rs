//! A server is live at once, ready when it can decide, and neither a file nor a policy can take that from it.

use crate::harness::*;
use serde_json::json;

/// With these limits a call that spins outlasts the test, so whatever answers has not waited for it.
const ENDLESS: &str = "--fuel 1000000000000000 --deadline 1h";

/// A folder whose plugin never comes out of the gate. Returns the options that serve it.
fn endless_examination(dir: &TestDir) -> String {
    dir.variant("saboteur", 1, "plugins/gate.wasm");
    dir.write(
        "spin.json",
        json!({"name": "spin", "policy": "revert-gate", "snapshot": window(SPINS), "expect": {}}).to_string(),
    );
    format!("--plugins plugins --cases spin.json {ENDLESS}")
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_server_whose_limits_let_no_plugin_decide_is_not_ready_and_swap_judges_by_them() {
    let dir = TestDir::new();
    for (limit, why) in [("--max-memory 64KiB", "memory"), ("--fuel 100", "out of fuel")] {
        let server = dir.serve_unready(limit);
        eventually("it says why", || {
            let status = server.get("/v1/status").json(200);
            status["policies"][1]["load_error"].as_str().is_some_and(|error| error.contains(why))
        });
        assert_eq!(["/healthz", "/readyz"].map(|probe| server.get(probe).status), [200, 503]);
        assert_eq!(server.post("/v1/decide/rebaseline", fleet(0)).json(502)["error"]["kind"], "fault");
        dir.run("rollgate swap $P/spinning-rebaseline.wasm --max-memory 1GiB").says(1, why);
    }
    assert!(dir.on_terminal("rollgate swap $P/spinning-rebaseline.wasm").contains("the servers' limits: --fuel 100,"));

    // Those servers were killed. Their limits go when the next one starts.
    let server = dir.serve("");
    let swapped = dir.run("rollgate swap $P/spinning-rebaseline.wasm --max-memory 64KiB").json(0);
    eventually("it decides", || {
        server.post("/v1/decide/rebaseline", fleet(0)).json(200)["plugin"] == swapped["plugin"]
    });
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_slow_file_at_the_start_delays_readiness_and_the_built_in_plugins_alone() {
    let dir = TestDir::new();
    let ours = dir.run("rollgate swap $P/spinning-rebaseline.wasm").json(0)["plugin"].clone();
    let server = dir.serve_unready(&endless_examination(&dir));
    assert_eq!(["/healthz", "/readyz"].map(|probe| server.get(probe).status), [200, 503]);
    eventually("a plugin from the store decides", || server.post("/v1/decide/rebaseline", fleet(1)).status == 200);
    assert_eq!(
        column(server.get("/v1/status").json(200)["policies"].as_array().unwrap(), "/active"),
        format!("null {} null", ours.as_str().unwrap())
    );
    assert!(server.decide(0).json(503)["error"]["message"].as_str().unwrap().contains("starting"));
    server.stop();
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_file_that_the_server_keeps_dying_over_is_left_alone() {
    let dir = TestDir::new();
    dir.serve("").stop();
    let options = endless_examination(&dir);
    for death in 1..=3 {
        let mut server = dir.shell(&format!("exec rollgate serve --listen 127.0.0.1:0 {options}")).spawn().unwrap();
        let begun = || dir.sqlite().query_row("SELECT begun FROM rollgate_examinations", [], |row| row.get(0));
        eventually("it examines the file", || begun() == Ok(death));
        server.kill().unwrap();
        server.wait().unwrap();
    }
    let server = dir.serve(&options);
    assert!(server.logged("plugin file refused")[0]["refusal"].as_str().unwrap().contains("ended again and again"));
    assert_eq!(server.decide(0).json(200)["plugin"], builtin_digest());
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn two_policies_that_spin_do_not_hold_up_the_third() {
    let dir = TestDir::new();
    dir.run("rollgate swap $P/saboteur.wasm && rollgate swap $P/spinning-rebaseline.wasm").exits(0);
    let server = dir.serve(&format!("{ENDLESS} --max-queue 0"));
    let fleet = json!({"members": [{"name": "spin", "status": "waiting"}], "budget": {"count": 1}});
    let mut spinning = Vec::new();
    for (policy, body) in [("revert-gate", window(SPINS).to_string()), ("rebaseline", fleet.to_string())] {
        // Two calls fill each queue's quarter of the sandbox, and the third finds no room.
        for route in [format!("decide/{policy}"), format!("apply/{policy}/s")].iter().flat_map(|route| [route; 3]) {
            let mut client = server.connect();
            client.send(&(client::head(&format!("POST /v1/{route}"), body.len()) + &body)).unwrap();
            spinning.push(client);
        }
        let overflowed = format!(r#"errors_total{{policy="{policy}",kind="unavailable"}}"#);
        eventually("both queues are full", || server.metric(&overflowed) == 2.0);
    }
    let stream = std::fs::read_to_string(project("fixtures/streams/supersession.jsonl")).unwrap();
    for route in ["decide/supersession", "apply/supersession/s"] {
        assert_eq!(server.post(&format!("/v1/{route}"), stream.lines().next().unwrap()).status, 200);
    }
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_file_that_would_crash_the_compiler_is_refused_and_the_folder_goes_on() {
    let dir = TestDir::new();
    let loops = "(loop (br_if 0 (local.get 0)))".repeat(48_000);
    let heavy = wat::parse_str(format!("(component (core module (func (param i32) {loops})))")).unwrap();
    let composed = wat::parse_file(project("fixtures/inputs/composed.wat")).unwrap();
    for (name, wasm) in [("composed", &composed), ("heavy", &heavy)] {
        dir.write(&format!("plugins/{name}.wasm"), wasm);
        dir.run(&format!("rollgate swap plugins/{name}.wasm")).says(1, "would not load");
        dir.run(&format!("rollgate replay plugins/{name}.wasm")).says(3, "would not load");
    }

    let server = dir.serve("--plugins plugins");
    dir.write("plugins/later.wasm", composed);
    server.await_active(&dir.variant("saboteur", 1, "plugins/sound.wasm"));
    let refused = server.get("/v1/status").json(200)["refused_files"].as_array().unwrap().clone();
    assert_eq!(column(&refused, "/name"), "composed.wasm heavy.wasm later.wasm");
    assert!(refused[1]["refusal"].as_str().unwrap().contains("too complex to compile"));
    assert!(!server.log().contains("panicked") && server.peak_kib() < 300 << 10, "{}", server.log());
}
