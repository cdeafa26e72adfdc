//! `apply`, `reset` and `log` on SQLite.

use crate::harness::*;
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};

fn stream(desk: &Desk, policy: &str) -> Vec<Value> {
    desk.run(&format!("rollgate apply {policy} $F/streams/{policy}.jsonl --subject demo")).lines(0)
}

#[test]
fn a_stuck_candidate_is_replaced() {
    let desk = Desk::new();
    for first in [1, 15] {
        let lines = stream(&desk, "supersession");
        assert_eq!(lines[0]["revision"], first);
        let actions = "null create register wait wait fail delete free_slot null create register validate admit null";
        assert_eq!(column(&lines, "/decision/verdicts/0/action"), actions);
        assert_eq!(column(&lines[2..6], "/decision/verdicts/0/blocked_ticks"), "0 1 2 0");
        assert_eq!(lines[4]["effects"], json!([{"kind": "end_term", "term": 1, "cause": "stuck"}]));
    }
}

#[test]
fn a_failure_under_churn_stops_the_rollout_until_it_is_reset() {
    let desk = Desk::new();
    let lines = stream(&desk, "rebaseline");
    assert_eq!(column(&lines[3..], "/decision/reason"), "batch_open failure_threshold_reached stopped");
    assert_eq!(lines[4]["decision"]["outcome"], json!({"succeeded": 1, "failed": 1, "passed": false}));

    desk.run("rollgate reset rebaseline --subject nobody").says(2, "no subject");
    desk.run("rollgate reset rebaseline --subject demo --compartment other").says(2, "there is no");
    assert_eq!(desk.run("rollgate reset rebaseline --subject demo").json(0)["revision"], 7);
    let next = desk.run("tail -1 $F/streams/rebaseline.jsonl | rollgate apply rebaseline --subject demo").json(0);
    assert_eq!(next["effects"], json!([{"kind": "dispatch", "nodes": ["c", "d"]}]));

    let log = desk.run("rollgate log -n 4").lines(0);
    assert_eq!([column(&log, "/revision"), column(&log, "/kind")], ["5 6 7 8", "apply apply reset apply"]);
    assert_eq!((&log[0]["plugin"], &log[0]["decision"]), (&lines[4]["plugin"], &lines[4]["decision"]));
    assert_eq!(
        log[0]["snapshot"]["members"][0],
        json!({"name": "b", "status": "complete", "previous": "in_progress", "age_seconds": 0})
    );
    assert!(desk.on_terminal("rollgate log").contains("failure_threshold_reached (succeeded=1 failed=1 passed=false)"));
}

#[test]
fn a_cancel_is_refused_and_the_window_closes_by_itself() {
    let lines = stream(&Desk::new(), "revert-gate");
    assert_eq!(lines[3]["decision"]["verdicts"][0]["status"], "failed");
    assert_eq!(column(&lines[3..], "/decision/command"), "null null skip_revert null null");
    assert_eq!(column(&lines[6..], "/decision/next"), "keep_driving stand_down");
    assert_eq!(lines[7]["decision"]["new_state"], "completed");
}

#[test]
fn compartments_are_one_transaction() {
    let desk = Desk::new();
    let one = |node: &str| json!({"members": [{"name": node, "status": "waiting"}], "budget": {"count": 1}});
    let apply =
        |a, b| desk.feed("rollgate apply rebaseline --subject r", json!({"compartments": {"A": one(a), "B": one(b)}}));
    assert_eq!(apply("a", "").json(2)["error"]["field"], "compartments.B.members");
    let answer = apply("a", "b").json(0);
    assert_eq!(answer.as_object().unwrap().keys().collect::<Vec<_>>(), ["plugin", "revision", "compartments"]);
    assert_eq!((&answer["revision"], &answer["compartments"]["B"]["effects"][0]["nodes"]), (&json!(1), &json!(["b"])));
    assert_eq!(column(&desk.run("rollgate log").lines(0), "/compartment"), "A B");
    desk.feed("rollgate apply rebaseline --subject r", json!({"compartmnts": {}})).says(2, "mean `compartments`?");
}

#[test]
fn apply_stops_at_the_first_error_and_honours_if_revision() {
    let (desk, good) = (Desk::new(), window(0));
    let apply = |options: &str, input| desk.feed(&format!("rollgate apply revert-gate --subject s {options}"), input);
    assert_eq!(
        column(&apply("--if-revision 0", format!("{good}{good}\n{{}}\n{good}")).lines(2), "/revision"),
        "1 2 null"
    );
    assert_eq!(apply("--if-revision 1", good.to_string()).json(5)["error"]["kind"], "conflict");
    assert_eq!(apply("--if-revision 2", good.to_string()).json(0)["revision"], 3);
    desk.run("rollgate reset revert-gate --subject s").says(2, "nothing to reset");
}

#[test]
fn a_subjects_name_stays_text() {
    let desk = Desk::new();
    desk.write("name", "x'); DROP TABLE rollgate_subjects; --\x1b[2J\n$1 ?2 %");
    for _ in 0..2 {
        desk.feed(r#"rollgate apply revert-gate --subject "$(cat name)""#, window(0)).exits(0);
    }
    assert_eq!(column(&desk.run(r#"rollgate log --subject "$(cat name)""#).lines(0), "/revision"), "1 2");
    assert!(desk.on_terminal("rollgate log").contains(r"--\u{1b}[2J\n$1"));
    desk.feed("rollgate apply revert-gate --subject ''", window(0)).says(2, "subject");
}

#[test]
fn writers_at_once_never_commit_the_same_revision() {
    let desk = Desk::new();
    let input = format!("{}\n", window(0)).repeat(40);
    let runs: Vec<Ran> = std::thread::scope(|scope| {
        let writers: Vec<_> =
            (0..6).map(|_| scope.spawn(|| desk.feed("rollgate apply revert-gate --subject s", &input))).collect();
        writers.into_iter().map(|writer| writer.join().unwrap()).collect()
    });
    assert!(runs.iter().all(|ran| ran.code == 0 || ran.code == 5 && ran.out.contains("\"conflict\"")));
    let answers = runs.iter().flat_map(|ran| ran.out.lines()).map(|line| line.parse::<Value>().unwrap());
    let mut revisions: Vec<u64> = answers.filter_map(|answer| answer["revision"].as_u64()).collect();
    revisions.sort();
    assert_eq!(revisions, (1..=desk.run("rollgate log").lines(0).len() as u64).collect::<Vec<_>>());
}

#[test]
fn a_kill_at_any_moment_leaves_the_old_revision_or_the_new() {
    let (desk, mut stored) = (Desk::new(), 0);
    for round in 0..12 {
        let mut child = desk.shell("exec rollgate apply rebaseline --subject s").spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        std::thread::spawn(move || while writeln!(stdin, "{}", fleet(20)).is_ok() {});
        let mut answers = BufReader::new(child.stdout.take().unwrap()).lines();
        // The first rounds are killed while they may still be creating the store.
        let before = if round < 4 { 0 } else { answers.by_ref().take(2).count() };
        std::thread::sleep(std::time::Duration::from_micros(round * if round < 4 { 4000 } else { 170 }));
        child.kill().unwrap();
        child.wait().unwrap();
        let acknowledged = stored + before + answers.count();
        stored = desk.run("rollgate log").lines(0).len();
        assert!((acknowledged..=acknowledged + 1).contains(&stored));
    }
    desk.feed(&format!("rollgate apply rebaseline --subject s --if-revision {stored}"), fleet(20)).exits(0);
}

#[test]
fn what_is_not_a_store_of_this_version_is_left_as_it_was() {
    let desk = Desk::new();
    desk.write("one-byte", "x");
    desk.write("text", "not a database\n".repeat(500));
    rusqlite::Connection::open(desk.path("other")).unwrap().execute_batch("CREATE TABLE mine (a)").unwrap();
    desk.feed("rollgate apply revert-gate --subject s --store newer", window(0)).exits(0);
    rusqlite::Connection::open(desk.path("newer")).unwrap().execute_batch("PRAGMA user_version = 99").unwrap();
    for (file, text) in [
        ("one-byte", "not a Rollgate store"),
        ("text", "not a Rollgate store"),
        ("other", "not a Rollgate store"),
        ("newer", "format 99"),
    ] {
        let before = std::fs::read(desk.path(file)).unwrap();
        for command in ["apply revert-gate --subject s", "log", "serve --listen 127.0.0.1:0"] {
            desk.feed(&format!("rollgate {command} --store {file}"), window(0)).says(5, text);
        }
        assert!(std::fs::read(desk.path(file)).unwrap() == before, "{file} was changed");
    }
    desk.run("rollgate log && rollgate status").says(0, "there is no store");
    assert_eq!(desk.run("ls").out, "newer\none-byte\nother\ntext\n");
}

#[test]
fn a_write_that_does_not_fit_is_an_error_and_loses_nothing() {
    let desk = Desk::new();
    desk.feed("rollgate apply rebaseline --subject s", fleet(3)).exits(0);
    // A limit on file size fails writes as a full disk does, and needs no mount.
    desk.feed("trap '' XFSZ; ulimit -f 256; rollgate apply rebaseline --subject s", fleet(30_000)).says(5, "full");
    assert_eq!(desk.run("rollgate log").lines(0).len(), 1);
    assert_eq!(desk.feed("rollgate apply rebaseline --subject s", fleet(3)).json(0)["revision"], 2);
}

#[test]
fn a_hundred_thousand_nodes_are_dispatched_at_once_in_under_300_mib() {
    let desk = Desk::new();
    let mut child = desk.shell("exec rollgate apply rebaseline --subject s").spawn().unwrap();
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
