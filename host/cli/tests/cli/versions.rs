//! Commands that name a version, and the record of every change.

use crate::harness::*;
use serde_json::json;

/// Fails three times on a snapshot that the built-in rules decide.
fn strike_out(dir: &TestDir) -> Ran {
    dir.feed("cat >bad.json; for i in 1 2 3; do rollgate apply revert-gate bad.json --subject s; done", window(PANICS))
        .exits(3)
}

/// The kinds of the journal's entries, but for those of calls.
fn changes(dir: &TestDir) -> String {
    let mut log = dir.run("rollgate log").lines(0);
    log.retain(|entry| entry["snapshot"].is_null());
    column(&log, "/kind")
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_rollback_after_the_automatic_one_is_refused_and_no_bytes_are_lost() {
    let dir = TestDir::new();
    let (good, bad) = (dir.variant("revert-gate", 1, "good.wasm"), dir.variant("saboteur", 2, "bad.wasm"));
    dir.run("rollgate swap good.wasm && rollgate swap bad.wasm && rm *.wasm").exits(0);
    strike_out(&dir);

    let refusal = dir.run("rollgate rollback revert-gate").says(5, "automatic rollback from bad.wasm");
    assert_eq!(refusal.says(5, &format!("--from {good:.19}")).json(5)["error"]["kind"], "conflict");
    dir.run(&format!("rollgate rollback revert-gate --from {bad}")).says(5, "not the version named");
    let status = dir.status();
    assert_eq!([&status["active"], &status["rolled_back"][0]["digest"]], [&good, &bad]);
    assert!(status["why_active"].as_str().unwrap().contains("automatic rollback from bad.wasm"));
    assert!(dir.on_terminal("rollgate status").contains(&format!("rolled back {bad:.19}  bad.wasm")));

    let server = dir.serve("");
    for (arguments, active) in [
        (format!("--from {good:.19}"), builtin_digest()),
        (format!("--to {good}"), good.clone()),
        (format!("--from {good} --to {}", &bad[7..15]), bad.clone()),
        ("--to builtin".into(), builtin_digest()),
    ] {
        assert_eq!(dir.run(&format!("rollgate rollback revert-gate {arguments}")).json(0)["active"], active);
        server.await_active(&active);
    }
    dir.run("rollgate rollback revert-gate --to 00000000").says(2, "no such version");
    dir.run("rollgate rollback revert-gate --to v1").says(2, "hex digits");
    assert_eq!(changes(&dir), "swap swap auto_rollback rollback rollback rollback rollback");
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn of_commands_that_expect_the_same_version_one_wins() {
    let dir = TestDir::new();
    let [one, two] = [1, 2].map(|tag| dir.variant("saboteur", tag, &format!("{tag}.wasm")));
    dir.run("rollgate swap 1.wasm --from builtin && rollgate swap 2.wasm").exits(0);
    let race =
        format!("for i in 1 2 3 4 5 6; do rollgate rollback revert-gate --from {two} >$i.out & done; wait; cat *.out");
    let outcomes = dir.run(&race).lines(0);
    assert_eq!(column(&outcomes, "/error/kind").matches("conflict").count(), 5, "{outcomes:?}");
    dir.run("rollgate swap 2.wasm --from builtin").says(5, "not the version named");
    assert_eq!(dir.status()["active"], one);
    assert_eq!(changes(&dir), "swap swap rollback");
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn promote_checks_the_shadow_and_warns_before_it_acts() {
    let dir = TestDir::new();
    let (server, shadow) = (dir.serve(""), dir.variant("saboteur", 1, "next.wasm"));
    dir.run("rollgate swap next.wasm --shadow").exits(0);
    assert_eq!(dir.status()["why_active"], "no plugin of the team's is swapped in");
    eventually("the shadow's failure is noted", || {
        assert_eq!(server.decide(PANICS).status, 200);
        dir.status()["shadow_failure"].is_string()
    });
    server.stop();
    for command in ["promote revert-gate --digest", "rollback revert-gate --shadow --from"] {
        dir.run(&format!("rollgate {command} {}", builtin_digest())).says(5, "another shadow: next.wasm");
    }

    // The store refuses the promotion, so a warning that came after it would never be printed.
    let store = dir.sqlite();
    store
        .execute_batch("CREATE TRIGGER no BEFORE UPDATE ON rollgate_versions BEGIN SELECT RAISE(ABORT, 'no'); END")
        .unwrap();
    let promote = format!("rollgate promote revert-gate --digest {shadow}");
    dir.run(&promote).says(5, "failed on a live snapshot: the plugin panicked");
    store.execute_batch("DROP TRIGGER no").unwrap();

    assert_eq!(dir.run(&promote).json(0)["active"], shadow);
    assert_eq!(dir.status()["shadow_failure"], json!(null));
    dir.run(&promote).says(5, "has no shadow");
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_required_policy_is_never_decided_by_the_built_in_plugin() {
    let dir = TestDir::new();
    dir.write("plugins/gate.wasm", "refused");
    dir.run("rollgate serve --require nonesuch").says(2, "there is no policy");
    let server = dir.serve_unready("--require revert-gate --plugins plugins");
    let has_no_plugin = || {
        eventually("it says so", || server.decide(0).body.contains("--require revert-gate"));
        assert_eq!(["/healthz", "/readyz"].map(|probe| server.get(probe).status), [200, 503]);
        assert_eq!(server.post("/v1/apply/revert-gate/s", window(0)).json(503)["error"]["kind"], "unavailable");
        dir.feed("rollgate apply revert-gate --subject s", window(0)).says(5, "--require revert-gate");
        assert_eq!((&dir.status()["active"], server.metric("missing_plugins")), (&json!(null), 1.0));
    };
    has_no_plugin();
    assert_eq!(server.post("/v1/decide/rebaseline", fleet(1)).status, 200);

    let ours = dir.variant("saboteur", 1, "plugins/gate.wasm");
    eventually("it is ready", || server.get("/readyz").status == 200);
    // Neither the server nor a command rolls the team's oldest version back.
    assert_eq!([PANICS; 3].map(|age| server.decide(age).status), [502; 3]);
    eventually("it says why it stays", || server.log().contains("has three strikes"));
    strike_out(&dir);
    assert_eq!([&dir.status()["active"], &server.decide(0).json(200)["plugin"]], [&ours; 2]);

    dir.run("rollgate rollback revert-gate").says(0, "no plugin decides until the next swap");
    has_no_plugin();
    assert_eq!(changes(&dir), "swap rollback");
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn automatic_rollback_can_be_switched_off_for_the_whole_store() {
    let dir = TestDir::new();
    let ours = dir.variant("saboteur", 1, "ours.wasm");
    dir.run("rollgate swap ours.wasm").exits(0);
    let (switched_off, other) = (dir.serve("--no-auto-rollback"), dir.serve(""));
    eventually("the store knows of both", || dir.run("rollgate status").json(0)["servers"]["auto_rollback"] == false);
    assert_eq!([PANICS; 3].map(|age| other.decide(age).status), [502; 3]);
    eventually("it says why it stays", || other.log().contains("has three strikes"));
    assert_eq!([&dir.status()["active"], &dir.status()["strikes"]], [&json!(ours), &json!(3)]);

    switched_off.stop();
    assert_eq!(other.decide(PANICS).status, 502);
    other.await_active(&builtin_digest());
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_plugin_that_refuses_its_own_setting_has_failed() {
    let dir = TestDir::new();
    dir.run("rollgate swap $P/saboteur.wasm --set team=ours").exits(0);
    let server = dir.serve("");
    let mut with_entry = window(REFUSES_SETTINGS);
    with_entry["settings"] = json!({"custom": [{"name": "sent", "value": "by the controller"}]});
    assert_eq!(server.post("/v1/decide/revert-gate", with_entry).status, 422);

    assert_eq!(server.decide(REFUSES_SETTINGS).json(502)["error"]["kind"], "fault");
    dir.feed("rollgate apply revert-gate --subject s", window(REFUSES_SETTINGS)).says(3, "settings.custom");
    assert_eq!(server.post("/v1/apply/revert-gate/s", window(REFUSES_SETTINGS)).status, 502);
    server.await_active(&builtin_digest());
    eventually("each is recorded", || dir.run("rollgate log --kind error").lines(0).len() == 3);
    assert_eq!((server.metric("faults_total"), server.logged("no decision").len()), (2.0, 2));
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn an_active_plugin_that_spins_does_not_hold_up_its_replacement() {
    let dir = TestDir::new();
    dir.run("rollgate swap $P/saboteur.wasm").exits(0);
    let server = dir.serve("--no-auto-rollback --fuel 5000000");
    for variety in 0..10 {
        let mut snapshot = window(SPINS);
        snapshot["settings"] = json!({"window_seconds": 1000 + variety});
        assert_eq!(server.post("/v1/decide/revert-gate", snapshot).status, 502);
    }
    server.stop();
    let swapped = dir.run("rollgate swap $P/revert-gate.wasm").json(0);
    assert_eq!([&swapped["differences"][0]["count"], &swapped["not_compared"]], [3, 7], "{swapped}");
}

#[test]
fn the_built_in_plugin_of_another_build_is_a_change_on_record() {
    let dir = TestDir::new();
    dir.serve("").stop();
    let earlier = rollgate::digest(b"an earlier built-in");
    dir.sqlite().execute("UPDATE rollgate_versions SET builtin = ? WHERE policy = 'revert-gate'", [&earlier]).unwrap();
    for _restart in 0..2 {
        dir.serve("").stop();
    }
    let entry = dir.run("rollgate log").json(0);
    assert_eq!([&entry["kind"], &entry["plugin"]], ["upgrade", &builtin_digest()]);
    assert!(dir.status()["why_active"].as_str().unwrap().contains(&earlier[..19]));
}

#[test]
fn an_automatic_rollback_in_a_store_of_format_1_still_protects_the_predecessor() {
    let dir = TestDir::new();
    dir.run("cp $F/stores/format-1.db rollgate.db").exits(0);
    let edit = r#"UPDATE rollgate_rosters SET roster = replace(roster, '"kind":"swap"', '"kind":"auto_rollback"')"#;
    dir.sqlite().execute(edit, []).unwrap();
    dir.run("rollgate rollback supersession").says(5, "was rolled back already");
}
