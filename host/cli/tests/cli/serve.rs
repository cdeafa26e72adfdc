//! The sidecar's routes and bounds.

use crate::harness::client::{Client, head};
use crate::harness::*;
use serde_json::json;

/// Returns once the server has taken up the call and waits for its body.
fn begin(client: &mut Client, request: &str, length: usize) {
    client.send(&head(&format!("{request}\nExpect: 100-continue"), length)).unwrap();
    assert_eq!(client.receive().unwrap().status, 100);
}

#[test]
fn decide_answers_as_eval_does_and_errors_have_their_status() {
    let dir = TestDir::new();
    let server = dir.serve("");
    assert_eq!(server.decide(1800).json(200), dir.feed("rollgate eval revert-gate", window(1800)).json(0));
    assert_eq!(
        server.post("/v1/decide/rebaseline", format!("\u{feff}{}", fleet(2000))).json(200)["decision"]["reason"],
        "batch_started"
    );
    for (path, body, status, kind) in [
        ("/v1/decide/rebaseline", "", 400, "malformed"),
        ("/v1/decide/rebaseline", &"[".repeat(100_000), 400, "malformed"),
        ("/v1/decide/rebaseline", r#"{"budget": {"count": 0}}"#, 422, "invalid"),
        ("/v1/decide/rebaseline", &" ".repeat((64 << 20) + 1), 413, "too_large"),
        ("/v1/decide/nonesuch", "{}", 404, "not_found"),
        ("/v1/apply/nonesuch/s", "{}", 404, "not_found"),
        ("/v1/apply/rebaseline/%00", "{}", 400, "malformed"),
        ("/v1/apply/rebaseline/%FF", "{}", 400, "malformed"),
        ("/v1/apply/rebaseline/s\nIf-Match: seven", "{}", 400, "malformed"),
        ("/v1/swap", "{}", 404, "not_found"),
        ("/v1/status", "{}", 405, "not_found"),
    ] {
        assert_eq!(server.post(path, body).json(status)["error"]["kind"], kind, "{path}");
    }
    for probe in ["/healthz", "/readyz"] {
        assert_eq!(server.get(probe).status, 200);
    }
    assert_eq!(server.get("/v1/status").json(200)["policies"], dir.run("rollgate status").json(0)["policies"]);
    assert_eq!(server.get("/openapi.json").json(200), dir.run("rollgate schema openapi").json(0));
}

#[test]
fn the_last_of_a_repeated_flag_counts() {
    let dir = TestDir::new();
    let server = dir.serve("--concurrency=5 --deadline 60s --concurrency=8 --deadline 90s");
    assert_eq!(server.get("/v1/status").json(200)["servers"]["deadline_millis"], 90_000);
}

#[test]
fn apply_is_conditional_and_repeatable() {
    let dir = TestDir::new();
    let server = dir.serve("");
    let apply =
        |headers: &str, nodes| server.post(&format!("/v1/apply/rebaseline/a%2Fb%20%C3%A9\n{headers}"), fleet(nodes));
    assert_eq!(server.get("/v1/subjects/rebaseline/a%2Fb%20%C3%A9").status, 404);

    let first = apply("Idempotency-Key: k\nIf-Match: 0", 1);
    assert!(first.head.contains("etag: \"1\"") && first.json(200)["decision"]["reason"] == "batch_started");
    assert_eq!(apply("If-Match: \"1\"", 1).json(200)["revision"], 2);
    assert_eq!(apply("If-Match: 1", 1).json(409)["error"]["kind"], "conflict");
    let again = apply("Idempotency-Key: k\nIf-Match: 0", 1);
    assert!(again.head.contains("etag: \"1\"") && again.body == first.body);
    assert_eq!(apply("Idempotency-Key: k", 2).status, 409);

    let subject = server.get("/v1/subjects/rebaseline/a%2Fb%20%C3%A9");
    assert!(subject.head.contains("etag: \"2\""));
    assert_eq!(subject.json(200)["memory"]["previous"], json!({"ip-10-0-0-0.ec2.internal": "waiting"}));
    assert_eq!(subject.json(200)["answer"]["decision"]["reason"], "batch_open");
    assert_eq!(dir.run("rollgate log --subject 'a/b é'").lines(0).len(), 2);

    let racing: Vec<_> = std::thread::scope(|scope| {
        let calls: Vec<_> = (0..8).map(|_| scope.spawn(|| apply("Idempotency-Key: race", 500).json(200))).collect();
        calls.into_iter().map(|call| call.join().unwrap()).collect()
    });
    assert_eq!(column(&racing, "/revision"), "3 3 3 3 3 3 3 3");
}

#[test]
fn any_address_but_loopback_needs_a_token() {
    let dir = TestDir::new();
    dir.run("rollgate serve --listen 0.0.0.0:0").says(2, "--token-file");
    dir.run("echo >blank; rollgate serve --token-file blank").says(2, "one line");
    dir.write("token", "open-sesame\n");
    let server = dir.serve("--token-file token");
    for (header, status) in [
        ("", 401),
        ("Authorization: Bearer open", 401),
        ("Authorization: Basic open-sesame", 401),
        ("Authorization: bearer open-sesame", 200),
    ] {
        assert_eq!(server.post(&format!("/v1/decide/revert-gate\n{header}"), window(0)).status, status);
    }
    assert_eq!(
        ["/healthz", "/readyz", "/metrics", "/v1/status"].map(|path| server.get(path).status),
        [200, 200, 401, 401]
    );
    assert!(!server.log().contains("sesame"));
}

#[test]
fn a_unix_socket_is_taken_over_only_from_a_dead_server() {
    let dir = TestDir::new();
    let line = "exec rollgate serve --listen unix:$PWD/gate.sock";
    let first = dir.start(line);
    dir.run(line).says(2, "another server listens");
    assert_eq!(first.decide(0).status, 200);
    drop(first);
    let second = dir.start(line);
    assert_eq!(second.decide(0).status, 200);
    second.stop();
    assert!(!dir.path("gate.sock").exists());
}

#[test]
fn slow_clients_are_cut_off() {
    let dir = TestDir::new();
    let server = dir.serve("--read-timeout 2s");
    let [mut no_headers, mut no_body] = ["POST /v1/dec", &head("POST /v1/decide/rebaseline", 100)].map(|text| {
        let mut client = server.connect();
        client.send(text).unwrap();
        client
    });
    assert!(no_headers.receive().is_err());
    assert_eq!(no_body.receive().unwrap().json(503)["error"]["kind"], "unavailable");
}

#[test]
fn past_its_bounds_the_server_says_so_and_stays_healthy() {
    let dir = TestDir::new();
    let server = dir.serve("--max-connections 5 --read-timeout 10m");
    let mut clients: Vec<Client> = (0..5).map(|_| server.connect()).collect();
    assert!(server.decide(0).head.contains("retry-after") && server.get("/healthz").status == 200);

    // Four bodies of the largest size use up the budget once they arrive, but not for small ones.
    for client in &mut clients[..4] {
        begin(client, "POST /v1/decide/rebaseline", 64 << 20);
    }
    assert_eq!(clients[4].call("POST /v1/decide/rebaseline", &fleet(2000)).unwrap().status, 200);
    for client in &mut clients[..4] {
        client.send(&" ".repeat(63 << 20)).unwrap();
    }
    assert_eq!(clients[4].call("POST /v1/decide/rebaseline", &fleet(8000)).unwrap().status, 503);
    assert_eq!(clients[4].call("POST /v1/decide/rebaseline", &fleet(2)).unwrap().status, 200);

    clients[4].send("POST /v1/decide/rebaseline HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n").unwrap();
    drop(clients);
    eventually("there is room again", || server.post("/v1/decide/rebaseline", fleet(2000)).status == 200);
    let mut chunked = server.connect();
    chunked.send("POST /v1/decide/rebaseline HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n").unwrap();
    chunked.send(&format!("100000\r\n{}\r\n", " ".repeat(1 << 20)).repeat(65)).unwrap();
    assert_eq!(chunked.receive().unwrap().status, 413);
}

#[test]
fn sigterm_finishes_the_call_under_way_and_records_it() {
    let dir = TestDir::new();
    let (server, body) = (dir.serve(""), window(0).to_string());
    let (_idle, mut client) = (server.connect(), server.connect());
    begin(&mut client, "POST /v1/decide/revert-gate", body.len());
    server.signal("TERM");
    eventually("it stops listening", || Client::connect(&server.address).is_err());
    client.send(&body).unwrap();
    assert_eq!(client.receive().unwrap().status, 200);
    server.stop();
    assert_eq!(column(&dir.run("rollgate log").lines(0), "/kind"), "decide");
}

#[test]
fn a_stuck_registration_and_a_stopped_rollout_each_have_a_signal() {
    let dir = TestDir::new();
    let server = dir.serve("");
    for series in ["rollout_stopped_total", r#"errors_total{policy="rebaseline",kind="forbidden"}"#] {
        assert!(server.get("/metrics").body.contains(&format!("rollgate_{series} 0")), "{series}");
    }
    for policy in ["supersession", "rebaseline"] {
        for line in std::fs::read_to_string(project(&format!("fixtures/streams/{policy}.jsonl"))).unwrap().lines() {
            assert_eq!(server.post(&format!("/v1/apply/{policy}/s"), line).status, 200);
        }
    }
    for (series, value) in [
        ("registration_stuck_total", 1.0),
        ("rollout_stopped_total", 2.0),
        (r#"decisions_total{policy="rebaseline",reason="batch_open"}"#, 3.0),
        ("call_duration_seconds_count", 20.0),
        (&format!(r#"active_plugin{{policy="revert-gate",digest="{}"}}"#, builtin_digest()), 1.0),
    ] {
        assert_eq!(server.metric(series), value, "{series}");
    }
}

#[test]
fn the_journal_is_bounded_and_pruning_loses_no_memory() {
    let dir = TestDir::new();
    let server = dir.serve("--journal-limit 20KiB");
    assert_eq!(server.post("/v1/apply/rebaseline/s\nIdempotency-Key: k", fleet(1)).status, 200);
    assert_eq!(server.post("/v1/decide/rebaseline", fleet(5000)).status, 200);
    eventually("an entry too large to keep is counted", || server.metric("journal_dropped_total") == 1.0);
    (0..200).for_each(|age| assert_eq!(server.decide(age).status, 200));
    eventually("the last call is recorded", || dir.run("rollgate log -n 1").out.contains(":199,"));

    assert!(dir.run("rollgate status").json(0)["journal_bytes"].as_u64().unwrap() <= 20 << 10);
    assert_eq!(dir.run("rollgate log rebaseline").json(0)["turning_point"], true);
    assert_eq!(server.post("/v1/apply/rebaseline/s\nIdempotency-Key: k", fleet(1)).json(200)["revision"], 1);
    assert_eq!(server.post("/v1/apply/rebaseline/s", fleet(1)).json(200)["decision"]["reason"], "batch_open");
}

#[test]
fn a_limit_of_zero_records_applies_alone() {
    let dir = TestDir::new();
    let server = dir.serve("--journal-limit 0");
    assert_eq!([server.decide(0).status, server.post("/v1/apply/revert-gate/s", window(0)).status], [200, 200]);
    server.stop();
    assert_eq!(column(&dir.run("rollgate log").lines(0), "/kind"), "apply");
}

#[test]
fn a_locked_store_does_not_hold_up_decide() {
    let dir = TestDir::new();
    let server = dir.serve("");
    let holder = rusqlite::Connection::open(dir.path("rollgate.db")).unwrap();
    holder.execute_batch("BEGIN IMMEDIATE").unwrap();
    (0..20).for_each(|age| assert_eq!(server.decide(age).status, 200));
    eventually("the calls are counted as dropped", || server.metric("journal_dropped_total") > 0.0);
}

#[test]
fn it_decides_within_4_gib_of_address_space() {
    let dir = TestDir::new();
    let server = dir.start("ulimit -v 4194304; exec rollgate serve --listen 127.0.0.1:0");
    std::thread::scope(|scope| {
        for i in 0..16 {
            let path = if i % 2 == 0 { "/v1/decide/rebaseline".into() } else { format!("/v1/apply/rebaseline/{i}") };
            let server = &server;
            scope.spawn(move || assert_eq!(server.post(&path, fleet(1000)).status, 200));
        }
    });
}

#[test]
fn kill_9_during_writes_loses_and_doubles_no_revision() {
    let dir = TestDir::new();
    let apply = |client: &mut Client, key: usize| {
        client.call(&format!("POST /v1/apply/revert-gate/s\nIdempotency-Key: {key}"), &window(key as u32).to_string())
    };
    let mut answers: Vec<String> = Vec::new();
    for round in 0..50 {
        let server = dir.serve("");
        let mut client = server.connect();
        if let Some(last) = answers.last() {
            assert_eq!(&apply(&mut client, answers.len() - 1).unwrap().body, last);
        }
        // The call that the kill cuts off is retried, with its key, in the next round.
        let mut write = || {
            apply(&mut client, answers.len()).map(|reply| {
                assert_eq!(reply.json(200)["revision"], answers.len() + 1);
                answers.push(reply.body);
            })
        };
        write().unwrap();
        std::thread::scope(|scope| {
            scope.spawn(|| {
                std::thread::sleep(std::time::Duration::from_micros(311 * round));
                server.signal("KILL");
            });
            while write().is_ok() {}
        });
    }
    let log = dir.run("rollgate log").lines(0);
    assert!((answers.len()..=answers.len() + 1).contains(&log.len()));
    assert!(
        log.iter()
            .zip(0..)
            .all(|(entry, i)| entry["revision"] == i + 1 && entry["snapshot"]["window"]["age_seconds"] == i)
    );
}
