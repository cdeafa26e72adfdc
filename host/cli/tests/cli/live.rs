//! Changing plugins under a running sidecar.

use crate::harness::*;
use std::collections::HashSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

/// Runs `work` while `callers` threads repeat `call`.
fn under_load(callers: usize, call: impl Fn() + Sync, work: impl FnOnce()) {
    struct Stop<'a>(&'a AtomicBool);
    impl Drop for Stop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Relaxed);
        }
    }
    let stopped = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let _even_on_a_panic = Stop(&stopped);
        for _ in 0..callers {
            scope.spawn(|| {
                while !stopped.load(Relaxed) {
                    call()
                }
            });
        }
        work();
    });
}

#[test]
#[ignore = "needs target/plugins, and takes a while; run ./dev test"]
fn five_hundred_changes_under_load_fail_no_call_and_leak_no_memory() {
    let dir = TestDir::new();
    // Six versions are more than a server keeps compiled, so each step forward compiles one and frees one.
    let plugins = ["saboteur", "skip-outranks-revert"];
    let digests: Vec<_> = (0..6).map(|tag| dir.variant(plugins[tag % 2], tag as u8, &format!("{tag}.wasm"))).collect();
    let states: Vec<String> = (0..6)
        .map(|tag| {
            dir.run(&format!("rollgate swap {tag}.wasm")).exits(0);
            let store = rusqlite::Connection::open(dir.path("rollgate.db")).unwrap();
            store.query_row("SELECT state FROM rollgate_versions", [], |row| row.get(0)).unwrap()
        })
        .collect();

    let (server, seen) = (dir.serve("--journal-limit 1MiB"), Mutex::new(HashSet::new()));
    let call = || {
        let mut client = server.connect();
        for _ in 0..100 {
            let answer = client.call("POST /v1/decide/revert-gate", &window(DISAGREES).to_string()).unwrap().json(200);
            let version = digests.iter().position(|digest| answer["plugin"] == *digest).unwrap();
            let sabotaged =
                [answer["decision"]["message"] == "Decided by the saboteur.", answer["effects"][0].is_null()];
            assert_eq!(sabotaged, [version % 2 == 0; 2], "{answer}");
            seen.lock().unwrap().insert(version);
            std::thread::sleep(std::time::Duration::from_millis(2));
        }
    };
    under_load(3, call, || {
        // The states that those swaps wrote are put back in turn, which spares 500 runs of the gate.
        let store = rusqlite::Connection::open(dir.path("rollgate.db")).unwrap();
        let mut warmed_up = 0;
        for change in 0..500 {
            // 0, 1, 2, then 1, 2, 3, and so on.
            let version = (change / 3 + change % 3) % 6;
            store
                .execute(
                    "UPDATE rollgate_versions SET generation = generation + 1, state = ? WHERE policy = 'revert-gate'",
                    [&states[version]],
                )
                .unwrap();
            server.await_active(&digests[version]);
            warmed_up = if change == 50 { server.resident_kib() } else { warmed_up };
        }
        assert!(server.resident_kib() <= warmed_up * 12 / 10, "from {warmed_up} to {} KiB", server.resident_kib());
    });
    assert_eq!(seen.into_inner().unwrap().len(), 6);
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn while_callers_spin_health_other_policies_and_a_rollback_answer() {
    let dir = TestDir::new();
    dir.run("rollgate swap $P/saboteur.wasm").exits(0);
    // With these limits a call spins for longer than the test lasts, so whatever answers has not waited for one.
    let server = dir.serve("--fuel 1000000000000000 --deadline 1h --max-queue 2");
    let body = window(SPINS).to_string();
    let _spinning: Vec<_> = ["decide/revert-gate", "apply/revert-gate/s"]
        .repeat(8)
        .iter()
        .map(|route| {
            let mut client = server.connect();
            client.send(&(client::head(&format!("POST /v1/{route}"), body.len()) + &body)).unwrap();
            client
        })
        .collect();
    eventually("the queues overflow", || {
        server.metric(r#"errors_total{policy="revert-gate",kind="unavailable"}"#) >= 8.0
    });

    assert_eq!(server.get("/healthz").status, 200);
    assert_eq!(
        ["decide/rebaseline", "apply/rebaseline/s"]
            .map(|route| server.post(&format!("/v1/{route}"), fleet(500)).status),
        [200; 2]
    );
    dir.run("rollgate rollback revert-gate").exits(0);
    eventually("the server follows", || {
        server.get("/v1/status").json(200)["policies"][2]["active"] == builtin_digest()
    });
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_shadow_changes_nothing_and_its_disagreements_are_recorded() {
    let dir = TestDir::new();
    let (server, shadow) = (dir.serve(""), dir.variant("saboteur", 0, "next.wasm"));
    dir.run("rollgate swap next.wasm --shadow").exits(0);
    eventually("the server has the shadow", || {
        server.get("/v1/status").json(200)["policies"][2]["shadow"]["digest"] == shadow
    });

    for age in [1800, DISAGREES, PANICS, SPINS, STANDS_DOWN] {
        let expected = dir.feed("rollgate eval revert-gate", window(age)).json(0);
        assert_eq!(server.decide(age).json(200), expected);
        assert_eq!(server.post("/v1/apply/revert-gate/s", window(age)).json(200)["effects"], expected["effects"]);
    }
    eventually("all are recorded", || dir.run("rollgate log --kind disagreement").lines(0).len() == 8);
    let log = dir.run("rollgate log --kind disagreement --subject s").lines(0);
    assert_eq!(column(&log, "/error/kind"), "null fault fault forbidden");
    assert_eq!(
        [&log[0]["plugin"], &log[0]["fields"][0], &log[0]["active"]["decision"]["command"]],
        [&*shadow, "command", "skip_revert"]
    );
    assert_eq!([server.metric("shadow_disagreements_total"), server.metric("faults_total")], [8.0, 0.0]);

    dir.run("rollgate promote revert-gate").says(0, "failed on a live snapshot");
    server.await_active(&shadow);
    dir.run("rollgate rollback revert-gate --shadow").says(2, "no shadow");
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_new_plugin_that_keeps_failing_is_rolled_back_loudly() {
    let dir = TestDir::new();
    let before = dir.variant("revert-gate", 0, "good.wasm");
    dir.run("rollgate swap good.wasm && rollgate swap $P/saboteur.wasm").exits(0);
    let server = dir.serve("");
    assert_eq!(server.post("/v1/apply/revert-gate/s", window(STANDS_DOWN)).json(502)["error"]["kind"], "forbidden");
    assert_eq!([PANICS, 0, STANDS_DOWN].map(|age| server.decide(age).status), [502, 200, 502]);
    server.await_active(&before);

    assert_eq!(server.post("/v1/apply/revert-gate/s", window(STANDS_DOWN)).json(200)["revision"], 1);
    eventually("it is logged", || server.logged("automatic rollback").iter().any(|line| line["level"] == "ERROR"));
    assert_eq!(server.logged("no decision")[0]["subject"], "s");
    assert_eq!(dir.status()["last_change"]["kind"], "auto_rollback");
    assert_eq!(dir.run("rollgate log --kind auto_rollback").json(0)["plugin"], before);
    let refusals = r#"guard_refusals_total{policy="revert-gate",rule="revert-gate.no_stand_down_in_revert_phase"}"#;
    assert_eq!(["auto_rollbacks_total", "faults_total", refusals].map(|series| server.metric(series)), [1.0, 1.0, 2.0]);
    dir.run("rollgate swap $P/saboteur.wasm").says(1, "on a recorded snapshot");
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn neither_a_deadline_nor_a_failure_that_the_predecessor_shares_is_a_strike() {
    let dir = TestDir::new();
    dir.run("rollgate swap $P/saboteur.wasm").exits(0);
    let apply =
        |age| dir.feed("rollgate apply revert-gate --subject s --fuel 1000000000000000 --deadline 200ms", window(age));
    apply(OUTLASTS_DEADLINE).says(3, "deadline");
    assert_eq!(dir.status()["strikes"], 0);
    dir.variant("saboteur", 1, "twin.wasm");
    dir.run("rollgate swap twin.wasm").exits(0);
    apply(PANICS).exits(3);
    assert_eq!(dir.status()["strikes"], 0);
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_plugin_cannot_grow_the_label_set_without_bound() {
    let dir = TestDir::new();
    dir.run("rollgate swap $P/saboteur.wasm").exits(0);
    let (server, calls) = (dir.serve(""), AtomicU32::new(0));
    let call = || assert_eq!(server.decide(NEW_REASONS + calls.fetch_add(1, Relaxed) % 1000).status, 200);
    under_load(2, call, || eventually("300 calls", || calls.load(Relaxed) > 300));
    assert_eq!(server.get("/metrics").body.matches("rollgate_decisions_total{").count(), 49);
    assert_eq!(server.metric("decisions_total"), f64::from(calls.load(Relaxed)));
    dir.run("rollgate rollback revert-gate").exits(0);
    server.await_active(&builtin_digest());
    assert!(server.metric(r#"decisions_total{policy="revert-gate",reason="watching_revert_phase"}"#) > 0.0);
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_stored_plugin_that_will_not_load_is_never_replaced_in_silence() {
    let dir = TestDir::new();
    dir.run("rollgate swap $P/saboteur.wasm").exits(0);
    rusqlite::Connection::open(dir.path("rollgate.db"))
        .unwrap()
        .execute("UPDATE rollgate_plugins SET wasm = x''", [])
        .unwrap();
    let server = dir.serve_unready("");
    eventually("it is logged", || server.log().contains("cannot load the store's active plugin"));
    assert!(server.decide(0).json(503)["error"]["message"].as_str().unwrap().contains("damaged"));
    assert_eq!((server.post("/v1/decide/rebaseline", fleet(1)).status, server.metric("stale_plugins")), (200, 1.0));
    dir.run("rollgate swap $P/saboteur.wasm").exits(0);
    eventually("swapping it again repairs it", || server.decide(0).status == 200);
}
