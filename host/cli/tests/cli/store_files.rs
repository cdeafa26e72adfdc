//! A store that is full, locked, replaced, read-only, backed up or migrated.

use crate::harness::postgres::Postgres;
use crate::harness::*;

const STOP: &str = "rollgate apply rebaseline $F/streams/rebaseline.jsonl --subject failed";

/// A fleet that shares no name with another seed's, so that nothing about it is stored as a delta.
fn new_fleet(seed: usize) -> String {
    fleet(2000).replace("ip-10", &format!("ip-{seed}"))
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_volume_smaller_than_the_limits_makes_room_by_itself_and_a_rollback_always_works() {
    let dir = TestDir::new();
    dir.run(&format!("rollgate swap $P/saboteur.wasm && {STOP}")).exits(0);
    // A limit on file size bounds the store as a small volume does, and needs no mount.
    let confined = "trap '' XFSZ; ulimit -f 1024; exec rollgate";
    let server = dir.start(&format!("{confined} serve --listen 127.0.0.1:0"));
    for key in 0..30 {
        server.post(&format!("/v1/apply/rebaseline/busy\nIdempotency-Key: {key}"), new_fleet(key)).json(200);
        server.connect().call("DELETE /v1/subjects/rebaseline/busy", "").unwrap().json(200);
    }
    assert!(dir.run("rollgate log --subject busy --kind apply").lines(0).len() < 30);
    assert!(dir.run("rollgate log --subject failed").out.contains("failure_threshold_reached"));

    // No subject is deleted to make room, so enough of them do fill it.
    let add = |subject: &usize| server.post(&format!("/v1/apply/rebaseline/{subject}"), new_fleet(*subject));
    let added = (0..100).take_while(|subject| add(subject).status == 200).count();
    assert!((5..100).contains(&added), "{added}");
    eventually("it is logged", || !server.logged("volume is full").is_empty());
    dir.run(&format!("{confined} rollback revert-gate")).exits(0);
    assert_eq!(server.post("/v1/subjects/rebaseline/failed/reset", "").status, 200);
    for subject in 0..5 {
        assert_eq!(
            server.connect().call(&format!("DELETE /v1/subjects/rebaseline/{subject}"), "").unwrap().status,
            200
        );
    }
    eventually("it recovers", || server.metric("store_up") == 1.0);
    assert_eq!(add(&100).status, 200);
}

#[test]
fn a_locked_file_is_an_outage_that_is_logged_once_and_ends_by_itself() {
    let dir = TestDir::new();
    let server = dir.serve("");
    let holder = rusqlite::Connection::open(dir.path("rollgate.db")).unwrap();
    holder.execute_batch("BEGIN IMMEDIATE").unwrap();
    std::thread::scope(|scope| {
        for subject in 0..8 {
            let server = &server;
            scope.spawn(move || server.post(&format!("/v1/apply/revert-gate/{subject}"), window(0)).json(503));
        }
    });
    assert_eq!(server.metric("store_up"), 0.0);
    assert!(server.get("/v1/status").json(200)["store_error"].as_str().unwrap().contains("locked"));
    assert_eq!(server.decide(0).status, 200);
    holder.execute_batch("ROLLBACK").unwrap();
    eventually("it is back without a call", || !server.logged("the store is back").is_empty());
    assert_eq!((server.metric("store_up"), server.logged("locked").len()), (1.0, 1));
    assert_eq!(server.post("/v1/apply/revert-gate/0", window(0)).json(200)["revision"], 1);
}

#[test]
#[ignore = "needs PostgreSQL; run ./dev test"]
fn a_database_that_only_reads_is_an_outage() {
    let (dir, postgres) = (TestDir::new(), Postgres::new());
    let url = postgres.url();
    let server = dir.serve(&format!("--store '{url}'"));
    let set_read_only = |value: &str| {
        let change =
            format!("-c 'ALTER SYSTEM SET default_transaction_read_only = {value}' -c 'SELECT pg_reload_conf()'");
        dir.run(&format!("psql '{url}' {change}")).exits(0);
    };
    set_read_only("on");
    eventually("apply fails", || server.post("/v1/apply/revert-gate/s", window(0)).status == 503);
    eventually("the gauge falls", || server.metric("store_up") == 0.0);
    dir.run(&format!("rollgate status --store '{url}' && rollgate log --store '{url}'")).exits(0);
    set_read_only("off");
    eventually("it is back", || server.metric("store_up") == 1.0);
    assert_eq!(server.logged("read-only").len(), 1);
}

#[test]
#[ignore = "needs sqlite3; run ./dev test"]
fn a_file_that_is_taken_away_or_restored_under_a_server_is_noticed() {
    for (mischief, subjects_after_restart) in [
        ("rm rollgate.db", ""),
        ("rm rollgate.db-wal", "early failed"),
        ("mv backup.db rollgate.db", "early"),
        ("cp backup.db rollgate.db", "early"),
        ("sqlite3 rollgate.db '.restore backup.db'", "early"),
    ] {
        let dir = TestDir::new();
        let server = dir.serve("");
        server.post("/v1/apply/rebaseline/early", fleet(1)).json(200);
        dir.run("sqlite3 rollgate.db '.backup backup.db'").exits(0);
        server.post("/v1/apply/rebaseline/failed", fleet(1)).json(200);

        dir.run(mischief).exits(0);
        let refusal = server.post("/v1/apply/rebaseline/failed", fleet(1));
        assert!(refusal.status == 503 && refusal.body.contains("restart Rollgate"), "{mischief}: {refusal:?}");
        eventually("the gauge falls", || server.metric("store_up") == 0.0);
        assert_eq!(server.decide(0).status, 200);
        server.stop();

        dir.feed("rollgate apply revert-gate --subject later", window(0)).exits(0);
        assert_eq!(column(&dir.run("rollgate subjects rebaseline").lines(0), "/subject"), subjects_after_restart);
        assert_eq!(dir.run("sqlite3 rollgate.db 'PRAGMA integrity_check'").out, "ok\n", "{mischief}");
    }
}

#[test]
#[ignore = "needs sqlite3; run ./dev test"]
fn a_checkpoint_or_a_vacuum_by_someone_else_is_no_restore() {
    let dir = TestDir::new();
    let server = dir.serve("");
    for statement in ["PRAGMA wal_checkpoint(TRUNCATE)", "VACUUM; PRAGMA wal_checkpoint(TRUNCATE)", "ANALYZE"] {
        server.post("/v1/apply/rebaseline/s", new_fleet(0)).json(200);
        dir.run("rollgate forget rebaseline --subject s && touch rollgate.db").exits(0);
        dir.run(&format!("sqlite3 -cmd '.timeout 60000' rollgate.db '{statement}'")).exits(0);
    }
    server.post("/v1/apply/rebaseline/s", fleet(1)).json(200);
}

#[test]
fn commands_that_read_write_nothing() {
    let dir = TestDir::new();
    dir.write("builtin.wasm", <rollgate::rebaseline::Rebaseline as rollgate::Policy>::BUILTIN);
    let setup =
        format!("mkdir backups && cd backups && {STOP} && cp $F/stores/format-1-busy.db old.db && touch empty.db");
    dir.run(&format!("{setup} && chmod a-w * .")).exits(0);
    let listing = || dir.run("sha256sum backups/*").out;
    let before = listing();
    for (store, stopped) in [("rollgate.db", 1), ("old.db", 1), ("empty.db", 0), ("missing.db", 0)] {
        let run = |command: &str| dir.run(&format!("rollgate {command} --store backups/{store}")).lines(0);
        assert_eq!(run("subjects --state stopped").len(), stopped, "{store}");
        assert_eq!(run("log").is_empty(), stopped == 0, "{store}");
        run("status");
        run("replay builtin.wasm");
    }
    assert_eq!(listing(), before);
    dir.run("chmod u+w backups").exits(0);
}

#[test]
fn a_migration_that_is_killed_leaves_one_format_or_the_other() {
    for round in 0..8 {
        let dir = TestDir::new();
        let history = dir.run("cp $F/stores/format-1-busy.db rollgate.db && rollgate log").exits(0).out;
        let mut migrating = dir.shell("exec rollgate forget rebaseline --subject nobody").spawn().unwrap();
        // The log appears as the store is opened, just before the migration begins.
        while !dir.path("rollgate.db-wal").exists() && migrating.try_wait().unwrap().is_none() {
            std::thread::yield_now();
        }
        std::thread::sleep(std::time::Duration::from_millis(2 * round));
        migrating.kill().unwrap();
        migrating.wait().unwrap();
        assert_eq!(dir.run("rollgate log").exits(0).out, history);
        assert_eq!(dir.run("rollgate reset rebaseline --subject stopped").json(0)["revision"], 7);
    }
}

#[test]
fn a_store_in_memory_leaves_no_file() {
    let dir = TestDir::new();
    let server = dir.serve("--store memory:");
    for revision in 1..3 {
        assert_eq!(server.post("/v1/apply/revert-gate/s", window(0)).json(200)["revision"], revision);
    }
    assert_eq!(dir.run("ls | grep -v server-").out, "");
}

/// The shell blocks under the manual's heading, in order.
fn documented_steps() -> Vec<String> {
    let page = std::fs::read_to_string(project("docs/store.md")).unwrap();
    let section = page.split("\n## ").find(|section| section.starts_with("Back up and restore")).unwrap();
    section.split("```sh\n").skip(1).map(|block| format!("set -e\n{}", block.split("```").next().unwrap())).collect()
}

/// `environment` is a line of shell that names the store.
fn back_up_and_restore(environment: &str, [back_up, restore]: &[String; 2]) {
    let dir = TestDir::new();
    let run = |line: &str| dir.run(&format!("{environment}\n{line}")).exits(0).out;
    let serve = || dir.start(&format!("{environment}\nexec rollgate serve --listen 127.0.0.1:0"));
    let keyed = |server: &Server| server.post("/v1/apply/rebaseline/s\nIdempotency-Key: k", fleet(1)).json(200);

    let server = serve();
    run(STOP);
    let (answer, then) = (keyed(&server), run("rollgate subjects; rollgate log"));
    run(back_up);
    run("rollgate forget rebaseline --subject failed");
    server.post("/v1/apply/rebaseline/s", fleet(1)).json(200);
    drop(server);

    run(restore);
    assert_eq!(run("rollgate subjects; rollgate log"), then);
    let server = serve();
    assert_eq!(keyed(&server), answer);
    assert_eq!(server.post("/v1/apply/rebaseline/failed", fleet(1)).json(200)["decision"]["reason"], "stopped");
}

#[test]
#[ignore = "needs sqlite3 and PostgreSQL; run ./dev test"]
fn the_documented_backup_and_restore_work() {
    let steps = documented_steps();
    let ([sqlite, postgresql], []) = steps.as_chunks() else { panic!("{steps:?}") };
    back_up_and_restore("", sqlite);
    let postgres = Postgres::new();
    back_up_and_restore(&format!("export ROLLGATE_STORE='{}'", postgres.url()), postgresql);
}
