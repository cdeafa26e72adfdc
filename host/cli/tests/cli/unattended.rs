//! What a server meets over months: rotated tokens, a stalled log, clients that hang and strange names.

use crate::harness::client::{Client, head};
use crate::harness::*;
use serde_json::{Value, json};
use std::io::{BufRead, BufReader};

#[test]
fn a_rewritten_token_replaces_the_old_one_and_refusals_are_counted() {
    let dir = TestDir::new();
    dir.write("token", "first\n");
    let server = dir.serve("--token-file token");
    let metrics = |token| server.get(&format!("/metrics\nAuthorization: Bearer {token}"));
    assert_eq!(metrics("second").status, 401);
    assert!(metrics("first").body.contains(r#"rollgate_errors_total{policy="",kind="unauthorized"} 1"#));

    dir.write("token", "");
    eventually("the blank file is noticed", || server.log().contains("keeping the last token"));
    assert_eq!([metrics("first").status, metrics("").status], [200, 401]);

    dir.write("token.new", "second\r\n");
    std::fs::rename(dir.path("token.new"), dir.path("token")).unwrap();
    eventually("the new token works", || metrics("second").status == 200);
    assert_eq!(metrics("first").status, 401);
}

#[test]
fn a_client_that_never_reads_loses_its_connection() {
    let dir = TestDir::new();
    let server = dir.serve("--max-connections 1 --read-timeout 2s");
    let mut deaf = server.connect();
    // Far more than the sockets' buffers hold.
    deaf.send(&head("GET /openapi.json", 0).repeat(400)).unwrap();
    let mut refusals = 0.0;
    let mut next = server.connect();
    eventually("its place is free", || {
        let served = next.call("GET /v1/status", "").is_ok_and(|reply| reply.status == 200);
        if !served {
            refusals += 1.0;
            next = server.connect();
        }
        served
    });
    let metrics = next.call("GET /metrics", "").unwrap().body;
    let counted = format!("rollgate_errors_total{{policy=\"\",kind=\"unavailable\"}} {refusals}\n");
    assert!(refusals > 0.0 && metrics.contains(&counted), "{refusals}: {metrics}");
}

#[test]
fn a_log_that_nobody_reads_holds_nothing_up() {
    let dir = TestDir::new();
    let mut child = dir.shell("exec rollgate serve --listen 127.0.0.1:0 --max-result 1 2>&1").spawn().unwrap();
    let mut log = BufReader::new(child.stdout.take().unwrap()).lines();
    let listening = log.find(|line| line.as_ref().unwrap().contains("listening")).unwrap().unwrap();
    let listening: Value = serde_json::from_str(&listening).unwrap();
    let mut client = Client::connect(listening["address"].as_str().unwrap()).unwrap();

    let snapshot = window(0).to_string();
    eventually("lines are dropped and counted", || {
        for _ in 0..500 {
            assert_eq!(client.call("POST /v1/decide/revert-gate", &snapshot).unwrap().status, 502);
        }
        !client.call("GET /metrics", "").unwrap().body.contains("rollgate_log_dropped_total 0\n")
    });
    assert_eq!(client.call("GET /healthz", "").unwrap().status, 200);
    dir.run(&format!("kill -TERM {}", child.id())).exits(0);
    eventually("it exits", || child.try_wait().unwrap().is_some());
    assert!(child.wait().unwrap().success());
}

/// PID 1 ignores a signal that it has no handler for. Exit code 0, and not death by the signal, shows the handler.
#[test]
fn sigterm_ends_a_server_that_does_not_listen_yet() {
    let dir = TestDir::new();
    // Opening the pipe returns once the server has opened it too. The server then waits for its token.
    dir.run(
        "mkfifo token; rollgate serve --listen 127.0.0.1:0 --token-file token & exec 3>token; kill -TERM $!; wait $!",
    )
    .exits(0);
}

#[test]
fn names_cannot_steer_a_terminal_through_the_log_or_json() {
    let (dir, name) = (TestDir::new(), "a\u{9b}2J\u{202e}b");
    let is_escaped = |text: &str| text.contains(r"a\u009b2J\u202eb") && !text.contains(['\u{9b}', '\u{202e}']);
    let snapshot = json!({"members": [{"name": name, "status": "waiting"}], "budget": {"count": 1}});
    dir.write("snapshot.json", snapshot.to_string());
    let shown = dir.on_terminal("rollgate eval rebaseline snapshot.json --json");
    assert!(is_escaped(&shown), "{shown}");
    assert_eq!(serde_json::from_str::<Value>(&shown).unwrap()["decision"]["dispatch"][0], name);

    let server = dir.serve("--max-result 1");
    assert_eq!(server.post("/v1/apply/revert-gate/a%C2%9B2J%E2%80%AEb", window(0)).status, 502);
    eventually("the failure is logged", || server.log().contains("no decision"));
    assert!(is_escaped(&server.log()), "{}", server.log());
    assert_eq!(server.logged("no decision")[0]["subject"], name);
}

fn compartments(count: usize) -> String {
    let empty: Vec<_> = (0..count).map(|name| format!(r#""{name}":{{"budget":1}}"#)).collect();
    format!(r#"{{"compartments":{{{}}}}}"#, empty.join(","))
}

#[test]
fn bodies_of_countless_entries_are_refused_before_they_take_the_memory() {
    let dir = TestDir::new();
    let server = dir.serve("--read-timeout 10m");
    let tasks =
        format!(r#"{{"tasks":[{}"running"],{}"#, r#""running","#.repeat(6_500_000), &window(0).to_string()[1..]);
    let before = server.peak_kib();
    for (path, body) in [
        ("/v1/apply/rebaseline/s", compartments(262_000)),
        ("/v1/apply/rebaseline/s", compartments(2_800_000)),
        ("/v1/decide/revert-gate", tasks),
        ("/v1/decide/rebaseline", fleet(950_000)),
    ] {
        assert!(body.len() <= 64 << 20);
        assert_eq!(server.post(path, body).json(413)["error"]["kind"], "too_large");
        let grown_mib = (server.peak_kib() - before) >> 10;
        assert!(grown_mib < 256, "{path}: {grown_mib} MiB");
    }
    assert_eq!(server.post("/v1/apply/rebaseline/s", compartments(100)).json(200)["revision"], 1);
}

#[test]
fn a_huge_name_is_cut_short_in_the_error_and_the_log() {
    let dir = TestDir::new();
    let server = dir.serve("--max-result 1");
    let name = "n".repeat(4 << 20);
    let member = json!({"name": name, "status": "waiting"});
    for body in [
        json!({"compartments": {&name: {"budget": 0}}}),
        json!({"compartments": {&name: {"budget": "none"}}}),
        json!({"compartments": {&name: {"budget": 1, "members": [member]}}}),
        json!({"budget": 1, "members": [member, member]}),
        json!({&name: 1}),
    ] {
        let reply = server.post("/v1/apply/rebaseline/s", body);
        assert!(reply.status >= 400 && reply.body.len() < 4096, "{}: {:.200}", reply.status, reply.body);
    }
    assert!(server.log().len() < 16 << 10);
}
