//! `apply`, `reset` and `log` on SQLite.

use crate::harness::*;
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};

fn stream(dir: &TestDir, policy: &str) -> Vec<Value> {
    dir.run(&format!("rollgate apply {policy} $F/streams/{policy}.jsonl --subject demo")).lines(0)
}

#[test]
fn a_stuck_candidate_is_replaced() {
    let dir = TestDir::new();
    for first in [1, 15] {
        let lines = stream(&dir, "supersession");
        assert_eq!(lines[0]["revision"], first);
        let actions = "null create register wait wait fail delete free_slot null create register validate admit null";
        assert_eq!(column(&lines, "/decision/verdicts/0/action"), actions);
        assert_eq!(column(&lines[2..6], "/decision/verdicts/0/blocked_ticks"), "0 1 2 0");
        assert_eq!(lines[4]["effects"], json!([{"kind": "end_term", "term": 1, "cause": "stuck"}]));
    }
}

#[test]
fn a_failure_under_churn_stops_the_rollout_until_it_is_reset() {
    let dir = TestDir::new();
    let lines = stream(&dir, "rebaseline");
    assert_eq!(column(&lines[3..], "/decision/reason"), "batch_open failure_threshold_reached stopped");
    assert_eq!(lines[4]["decision"]["outcome"], json!({"succeeded": 1, "failed": 1, "passed": false}));

    dir.run("rollgate reset rebaseline --subject nobody").says(2, "no subject");
    dir.run("rollgate reset rebaseline --subject demo --compartment other").says(2, "there is no");
    assert_eq!(dir.run("rollgate reset rebaseline --subject demo").json(0)["revision"], 7);
    let next = dir.run("tail -1 $F/streams/rebaseline.jsonl | rollgate apply rebaseline --subject demo").json(0);
    assert_eq!(next["effects"], json!([{"kind": "dispatch", "nodes": ["c", "d"]}]));

    let log = dir.run("rollgate log -n 4").lines(0);
    assert_eq!([column(&log, "/revision"), column(&log, "/kind")], ["5 6 7 8", "apply apply reset apply"]);
    assert_eq!((&log[0]["plugin"], &log[0]["decision"]), (&lines[4]["plugin"], &lines[4]["decision"]));
    assert_eq!(
        log[0]["snapshot"]["members"][0],
        json!({"name": "b", "status": "complete", "previous": "in_progress", "age_seconds": 0})
    );
    assert!(dir.on_terminal("rollgate log").contains("failure_threshold_reached (succeeded=1 failed=1 passed=false)"));
}

#[test]
fn a_cancel_is_refused_and_the_window_closes_by_itself() {
    let lines = stream(&TestDir::new(), "revert-gate");
    assert_eq!(lines[3]["decision"]["verdicts"][0]["status"], "failed");
    assert_eq!(column(&lines[3..], "/decision/command"), "null null skip_revert null null");
    assert_eq!(column(&lines[6..], "/decision/next"), "keep_driving stand_down");
    assert_eq!(lines[7]["decision"]["new_state"], "completed");
}

#[test]
fn compartments_are_one_transaction() {
    let dir = TestDir::new();
    let one = |node: &str| json!({"members": [{"name": node, "status": "waiting"}], "budget": {"count": 1}});
    let apply =
        |a, b| dir.feed("rollgate apply rebaseline --subject r", json!({"compartments": {"A": one(a), "B": one(b)}}));
    assert_eq!(apply("a", "").json(2)["error"]["field"], "compartments.B.members");
    let answer = apply("a", "b").json(0);
    assert_eq!(answer.as_object().unwrap().keys().collect::<Vec<_>>(), ["plugin", "revision", "compartments"]);
    assert_eq!((&answer["revision"], &answer["compartments"]["B"]["effects"][0]["nodes"]), (&json!(1), &json!(["b"])));
    assert_eq!(column(&dir.run("rollgate log").lines(0), "/compartment"), "A B");
    dir.feed("rollgate apply rebaseline --subject r", json!({"compartmnts": {}})).says(2, "mean `compartments`?");
}

#[test]
fn apply_stops_at_the_first_error_and_honours_if_revision() {
    let (dir, good) = (TestDir::new(), window(0));
    let apply = |options: &str, input| dir.feed(&format!("rollgate apply revert-gate --subject s {options}"), input);
    assert_eq!(
        column(&apply("--if-revision 0", format!("{good}{good}\n{{}}\n{good}")).lines(2), "/revision"),
        "1 2 null"
    );
    assert_eq!(apply("--if-revision 1", good.to_string()).json(5)["error"]["kind"], "conflict");
    assert_eq!(apply("--if-revision 2", good.to_string()).json(0)["revision"], 3);
    dir.run("rollgate reset revert-gate --subject s").says(2, "nothing to reset");
}

#[test]
fn a_subjects_name_stays_text() {
    let dir = TestDir::new();
    dir.write("name", "x'); DROP TABLE rollgate_subjects; --\x1b[2J\n$1 ?2 %");
    for _ in 0..2 {
        dir.feed(r#"rollgate apply revert-gate --subject "$(cat name)""#, window(0)).exits(0);
    }
    assert_eq!(column(&dir.run(r#"rollgate log --subject "$(cat name)""#).lines(0), "/revision"), "1 2");
    assert!(dir.on_terminal("rollgate log").contains(r"--\u{1b}[2J\n$1"));
    dir.feed("rollgate apply revert-gate --subject ''", window(0)).says(2, "subject");
}

#[test]
fn writers_at_once_never_commit_the_same_revision() {
    let dir = TestDir::new();
    let input = format!("{}\n", window(0)).repeat(40);
    let runs: Vec<Ran> = std::thread::scope(|scope| {
        let writers: Vec<_> =
            (0..6).map(|_| scope.spawn(|| dir.feed("rollgate apply revert-gate --subject s", &input))).collect();
        writers.into_iter().map(|writer| writer.join().unwrap()).collect()
    });
    assert!(runs.iter().all(|ran| ran.code == 0 || ran.code == 5 && ran.out.contains("\"conflict\"")));
    let answers = runs.iter().flat_map(|ran| ran.out.lines()).map(|line| line.parse::<Value>().unwrap());
    let mut revisions: Vec<u64> = answers.filter_map(|answer| answer["revision"].as_u64()).collect();
    revisions.sort();
    assert_eq!(revisions, (1..=dir.run("rollgate log").lines(0).len() as u64).collect::<Vec<_>>());
}

#[test]
fn a_kill_at_any_moment_leaves_the_old_revision_or_the_new() {
    let (dir, mut stored) = (TestDir::new(), 0);
    for round in 0..12 {
        let mut child = dir.shell("exec rollgate apply rebaseline --subject s").spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        std::thread::spawn(move || while writeln!(stdin, "{}", fleet(20)).is_ok() {});
        let mut answers = BufReader::new(child.stdout.take().unwrap()).lines();
        // The first rounds are killed while they may still be creating the store.
        let before = if round < 4 { 0 } else { answers.by_ref().take(2).count() };
        std::thread::sleep(std::time::Duration::from_micros(round * if round < 4 { 4000 } else { 170 }));
        child.kill().unwrap();
        child.wait().unwrap();
        let acknowledged = stored + before + answers.count();
        stored = dir.run("rollgate log").lines(0).len();
        assert!((acknowledged..=acknowledged + 1).contains(&stored));
    }
    dir.feed(&format!("rollgate apply rebaseline --subject s --if-revision {stored}"), fleet(20)).exits(0);
}

#[test]
fn what_is_not_a_store_of_this_version_is_left_as_it_was() {
    let dir = TestDir::new();
    dir.write("one-byte", "x");
    dir.write("text", "not a database\n".repeat(500));
    rusqlite::Connection::open(dir.path("other")).unwrap().execute_batch("CREATE TABLE mine (a)").unwrap();
    dir.feed("rollgate apply revert-gate --subject s --store newer", window(0)).exits(0);
    rusqlite::Connection::open(dir.path("newer")).unwrap().execute_batch("PRAGMA user_version = 99").unwrap();
    for (file, text) in [
        ("one-byte", "not a Rollgate store"),
        ("text", "not a Rollgate store"),
        ("other", "not a Rollgate store"),
        ("newer", "format 99"),
    ] {
        let before = std::fs::read(dir.path(file)).unwrap();
        for command in ["apply revert-gate --subject s", "log", "serve --listen 127.0.0.1:0"] {
            dir.feed(&format!("rollgate {command} --store {file}"), window(0)).says(5, text);
        }
        assert!(std::fs::read(dir.path(file)).unwrap() == before, "{file} was changed");
    }
    dir.run("rollgate log && rollgate status").says(0, "there is no store");
    assert_eq!(dir.run("ls").out, "newer\none-byte\nother\ntext\n");
}

#[test]
fn a_write_that_does_not_fit_is_an_error_and_loses_nothing() {
    let dir = TestDir::new();
    dir.feed("rollgate apply rebaseline --subject s", fleet(3)).exits(0);
    // A limit on file size fails writes as a full disk does, and needs no mount.
    dir.feed("trap '' XFSZ; ulimit -f 256; rollgate apply rebaseline --subject s", fleet(30_000)).says(5, "full");
    assert_eq!(dir.run("rollgate log").lines(0).len(), 1);
    assert_eq!(dir.feed("rollgate apply rebaseline --subject s", fleet(3)).json(0)["revision"], 2);
}

#[test]
fn a_hundred_thousand_nodes_are_dispatched_at_once_in_under_300_mib() {
    let dir = TestDir::new();
    let mut child = dir.shell("exec rollgate apply rebaseline --subject s").spawn().unwrap();
    let mut answers = BufReader::new(child.stdout.take().unwrap()).lines();
    let waiting = fleet(100_000).replace(".ec2.internal", ".eu-central-1.compute.internal.cluster.example");
    let mut apply = |snapshot: &str| {
        writeln!(child.stdin.as_mut().unwrap(), "{snapshot}").unwrap();
        answers.next().unwrap().unwrap().parse::<Value>().unwrap()
    };
    for _ in 0..2 {
        assert_eq!(apply(&waiting)["effects"][0]["nodes"].as_array().unwrap().len(), 100_000);
    }
    assert_eq!(apply(&waiting.replace("waiting", "complete"))["decision"]["outcome"]["succeeded"], 100_000);
    let peak = memory_kib(child.id(), "VmHWM:");
    assert!(child.wait().unwrap().success());
    assert!(peak < 300 << 10, "{peak} KiB");
}
