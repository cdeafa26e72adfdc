//! `serve --plugins`.

use crate::harness::*;
use std::io::Write;

/// As the kubelet updates a ConfigMap volume.
fn publish(dir: &TestDir, tag: u8) -> String {
    let digest = dir.variant("saboteur", tag, &format!("plugins/..{tag}/gate.wasm"));
    dir.run(&format!(
        "cd plugins; ln -s ..{tag} ..new && mv -T ..new ..data; [ -L gate.wasm ] || ln -s ..data/gate.wasm"
    ))
    .exits(0);
    digest
}

fn refused(dir: &TestDir) -> String {
    column(dir.run("rollgate status").json(0)["refused_files"].as_array().unwrap(), "/name")
}

/// Returns once the server has examined all that changed before the call.
fn await_scan(dir: &TestDir) {
    dir.write("plugins/zz.wasm", "junk");
    eventually("the marker is refused", || refused(dir).contains("zz.wasm"));
    std::fs::remove_file(dir.path("plugins/zz.wasm")).unwrap();
    eventually("the marker is forgotten", || !refused(dir).contains("zz.wasm"));
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_config_map_is_followed_and_its_unchanged_file_does_not_undo_a_rollback() {
    let dir = TestDir::new();
    let first = publish(&dir, 1);
    let server = dir.serve("--plugins plugins");
    assert_eq!(server.decide(0).json(200)["plugin"], first, "the built-in plugin must not decide meanwhile");
    server.await_active(&publish(&dir, 2));

    dir.run("rollgate rollback revert-gate && touch plugins/gate.wasm").exits(0);
    await_scan(&dir);
    assert_eq!(dir.status()["active"], first);
    server.stop();
    let server = dir.serve("--plugins plugins");
    assert_eq!(server.decide(0).json(200)["plugin"], first);
    server.await_active(&publish(&dir, 3));
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_file_written_slowly_goes_live_only_when_whole() {
    let dir = TestDir::new();
    dir.run("mkdir plugins").exits(0);
    let (server, wasm) = (dir.serve("--plugins plugins"), built("saboteur"));
    let mut file = std::fs::File::create(dir.path("plugins/gate.wasm")).unwrap();
    file.write_all(&wasm[..wasm.len() / 2]).unwrap();
    eventually("the half is refused", || refused(&dir) == "gate.wasm");
    assert_eq!(server.decide(0).json(200)["plugin"], builtin_digest());
    file.write_all(&wasm[wasm.len() / 2..]).unwrap();
    server.await_active(&rollgate::digest(&wasm));
    assert_eq!(refused(&dir), "");
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn one_bad_file_stops_no_other_and_status_says_why() {
    let dir = TestDir::new();
    dir.write("plugins/a-bad.wasm", built("trusts-not-found"));
    dir.write("plugins/b-against-our-cases.wasm", built("skip-outranks-revert"));
    dir.write("plugins/ramp.wasm", built("canary-ramp"));
    dir.write("plugins/ramp.set", "# a tenth at a time\r\nramp_percent=10\r\n");
    dir.run("mkfifo plugins/c-pipe.wasm").exits(0);
    let server = dir.serve("--plugins plugins --cases $F/cases/revert-gate.json");
    let status = server.get("/v1/status").json(200);
    assert_eq!(refused(&dir), "a-bad.wasm b-against-our-cases.wasm c-pipe.wasm");
    assert!(status["refused_files"][0]["refusal"].as_str().unwrap().contains("supersession.no_open_attempt"));
    assert_eq!(status["policies"][1]["version"]["tunables"][0]["value"], "10");
    assert_eq!(server.metric("refused_files"), 3.0);

    dir.write("plugins/ramp.set", "ramp_percent=20");
    eventually("the new setting is live", || {
        server.get("/v1/status").json(200)["policies"][1]["version"]["tunables"][0]["value"] == "20"
    });
    dir.run("rollgate serve --plugins missing").says(2, "cannot read missing");
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_replica_with_an_old_folder_undoes_nothing_and_a_revert_still_takes_effect() {
    let dir = TestDir::new();
    let put = |tag, folder: &str| dir.variant("saboteur", tag, &format!("{folder}/gate.wasm"));
    let first = put(1, "plugins");
    put(1, "other");
    dir.serve("--plugins plugins").stop();
    let other = dir.serve("--plugins other");
    let second = put(2, "other");
    other.await_active(&second);

    let behind = dir.serve("--plugins plugins");
    assert_eq!(behind.decide(0).json(200)["plugin"], second);
    eventually("the gauge shows the difference", || behind.metric("inactive_files") == 1.0);
    assert_eq!(behind.get("/v1/status").json(200)["inactive_files"][0], "gate.wasm");

    // It catches up only after the other has gone on.
    let third = put(3, "other");
    behind.await_active(&third);
    put(2, "plugins");
    await_scan(&dir);
    assert_eq!(dir.status()["active"], third);

    put(1, "other");
    behind.await_active(&first);
    put(1, "plugins");
    eventually("folder and plugin agree", || behind.metric("inactive_files") == 0.0);
    assert_eq!(
        column(&dir.run("rollgate log --kind swap").lines(0), "/plugin"),
        format!("{first} {second} {third} {first}")
    );
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_restart_undoes_no_rollback_and_the_gauge_outlasts_it() {
    let dir = TestDir::new();
    dir.variant("saboteur", 1, "plugins/gate.wasm");
    dir.run("rollgate swap plugins/gate.wasm && rollgate rollback revert-gate").exits(0);
    let server = dir.serve("--plugins plugins");
    assert_eq!(server.decide(0).json(200)["plugin"], builtin_digest());
    eventually("the gauge shows the difference", || server.metric("inactive_files") == 1.0);
}
