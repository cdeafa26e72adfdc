//! A subject's whole life: list, import, reset, delete and expire.

use crate::harness::client::Reply;
use crate::harness::*;
use serde_json::{Value, json};

fn call(server: &Server, request: &str, body: &str) -> Reply {
    server.connect().call(request, body).unwrap()
}

fn one_node(name: &str, status: &str) -> Value {
    let settings = json!({"failure_threshold": 1, "safety_limit": 100});
    json!({"members": [{"name": name, "status": status}], "budget": {"count": 1}, "settings": settings})
}

/// Leaves the compartment `bad` stopped, and `good` finished.
fn stop_one_of_two(server: &Server, subject: &str) {
    for (bad, good) in [("waiting", "waiting"), ("in_progress", "in_progress"), ("erroring", "complete")] {
        let mut body = json!({"compartments": {"bad": one_node("a", bad), "good": one_node("b", good)}});
        // A failure stops only what has nodes left.
        body["compartments"]["bad"]["members"].as_array_mut().unwrap().push(json!({"name": "c", "status": "waiting"}));
        assert_eq!(server.post(&format!("/v1/apply/rebaseline/{subject}"), body).status, 200);
    }
}

#[test]
fn subjects_are_listed_with_where_they_stand() {
    let dir = TestDir::new();
    let apply = |policy: &str, lines: u32, subject: &str| {
        let line = format!("head -{lines} $F/streams/{policy}.jsonl | rollgate apply {policy} --subject {subject}");
        dir.run(&line).exits(0);
    };
    apply("rebaseline", 6, "a/failed");
    apply("rebaseline", 2, "b-é");
    apply("revert-gate", 8, "done");
    apply("supersession", 5, "pool");

    let all = dir.run("rollgate subjects").lines(0);
    assert_eq!(column(&all, "/state"), "stopped working settled stuck");
    assert_eq!([column(&all, "/subject"), column(&all, "/revision")], ["a/failed b-é done pool", "6 2 8 5"]);
    assert_eq!(all[1]["reason"], "batch_open");
    let turns = dir.run("rollgate log --subject a/failed --turning-points").lines(0);
    let stop = turns.iter().find(|entry| entry["decision"]["reason"] == "failure_threshold_reached").unwrap();
    assert_eq!(all[0]["since"], stop["at"]);
    assert_eq!(dir.run("rollgate subjects rebaseline --state working").json(0), all[1]);
    assert!(dir.on_terminal("rollgate subjects --state stopped").contains("a/failed"));
    dir.run("rollgate subjects --state asleep").says(2, "settled");

    let server = dir.serve("");
    let (mut paged, mut after) = (Vec::new(), json!(""));
    while let Some(cursor) = after.as_str() {
        let page = server.get(&format!("/v1/subjects?limit=1&after={cursor}")).json(200);
        paged.push(page["subjects"][0].clone());
        after = page["next"].clone();
    }
    assert_eq!(paged, all);
    let filtered = server.get("/v1/subjects?policy=rebaseline&state=stopped").json(200);
    assert_eq!(filtered, json!({"subjects": [all[0]], "next": null}));
    for (query, status) in
        [("state=asleep", 400), ("limit=0", 400), ("after=x", 400), ("stat=x", 400), ("policy=x", 404)]
    {
        assert_eq!(server.get(&format!("/v1/subjects?{query}")).status, status, "{query}");
    }
}

#[test]
fn a_stop_holds_until_its_compartment_is_reset_or_forgotten() {
    let dir = TestDir::new();
    let server = dir.serve("");
    let state = |subject: &str| server.get(&format!("/v1/subjects/rebaseline/{subject}")).json(200)["state"].clone();
    stop_one_of_two(&server, "s");
    server.post("/v1/apply/rebaseline/s", json!({"compartments": {"good": one_node("b", "complete")}})).json(200);
    assert_eq!(state("s"), "stopped", "although the last call left that compartment out");

    let reset = |rest: &str, body| server.post(&format!("/v1/subjects/rebaseline/s/reset{rest}"), body);
    for (rest, body, status) in [
        ("?compartmnt=good", "", 400),
        ("", r#"{"compartmnt": "good"}"#, 400),
        ("?compartment=other", "", 422),
        ("\nIf-Match: 3", "", 409),
        ("", r#"{"compartment": "good"}"#, 200),
    ] {
        assert_eq!((reset(rest, body).status, state("s")), (status, json!("stopped")), "{rest} {body}");
    }
    assert_eq!(reset("?compartment=bad\nIf-Match: 5", "").json(200)["revision"], 6);
    assert_eq!(state("s"), "working");
    assert_eq!(server.post("/v1/subjects/rebaseline/nobody/reset", "").status, 404);

    stop_one_of_two(&server, "t");
    assert_eq!(dir.run("rollgate forget rebaseline --subject t --compartment bad").json(0)["revision"], 4);
    let memory = server.get("/v1/subjects/rebaseline/t").json(200)["memory"].take();
    assert_eq!(memory["compartments"].as_object().unwrap().keys().collect::<Vec<_>>(), ["good"]);
    assert_eq!(state("t"), "working");
    assert_eq!(dir.run("rollgate log --kind forget").json(0)["compartment"], "bad");
}

#[test]
fn a_rollout_moves_with_its_memory_and_is_deleted_on_record() {
    let dir = TestDir::new();
    let server = dir.serve("");
    dir.run("head -3 $F/streams/rebaseline.jsonl | rollgate apply rebaseline --subject old").exits(0);
    let exported = server.get("/v1/subjects/rebaseline/old").body;
    for body in ["", "{}", r#"{"memory": 7}"#, r#"{"memory": {"blocked_ticks": {}}}"#] {
        assert_eq!(call(&server, "PUT /v1/subjects/rebaseline/new", body).json(400)["error"]["field"], "memory");
    }
    assert_eq!(call(&server, "PUT /v1/subjects/rebaseline/new", &exported).json(200)["revision"], 1);
    assert_eq!(call(&server, "PUT /v1/subjects/rebaseline/new", &exported).status, 409);
    assert_eq!(server.get("/v1/subjects/rebaseline/new").json(200)["answer"], Value::Null);
    let go_on =
        |name| dir.run(&format!("tail -3 $F/streams/rebaseline.jsonl | rollgate apply rebaseline --subject {name}"));
    assert_eq!(column(&go_on("new").lines(0), "/decision"), column(&go_on("old").lines(0), "/decision"));

    let keyed = || server.post("/v1/apply/rebaseline/new\nIdempotency-Key: k", one_node("z", "waiting")).json(200);
    assert_eq!(keyed()["decision"]["reason"], "stopped");
    assert_eq!(call(&server, "DELETE /v1/subjects/rebaseline/new\nIf-Match: 1", "").status, 409);
    assert_eq!(call(&server, "DELETE /v1/subjects/rebaseline/new", "").json(200)["revision"], 0);
    assert_eq!(call(&server, "DELETE /v1/subjects/rebaseline/new", "").status, 404);
    let log = dir.run("rollgate log --subject new").lines(0);
    assert_eq!(column(&log, "/kind"), "import apply apply apply apply forget");
    assert_eq!(log[5]["state"], "stopped");
    let again = keyed();
    assert_eq!((&again["revision"], &again["decision"]["reason"]), (&json!(1), &json!("batch_started")));
}

#[test]
fn a_damaged_subject_can_still_be_listed_and_forgotten() {
    let dir = TestDir::new();
    dir.feed("rollgate apply rebaseline --subject s", fleet(1)).exits(0);
    let store = rusqlite::Connection::open(dir.path("rollgate.db")).unwrap();
    store.execute("UPDATE rollgate_documents SET content = x'ff'", []).unwrap();
    dir.feed("rollgate apply rebaseline --subject s", fleet(1)).says(5, "damaged");
    dir.run("rollgate subjects && rollgate forget rebaseline --subject s").says(0, "working");
    dir.run("rollgate forget rebaseline --subject s").says(2, "no subject");
    dir.feed("rollgate apply rebaseline --subject s", fleet(1)).exits(0);
}

#[test]
fn a_settled_subject_expires_and_a_stopped_one_never_does() {
    let dir = TestDir::new();
    dir.serve("--forget-settled-after 1ms --journal-limit 3MiB").stop();
    // The store keeps both settings for a server that is started without them.
    let server = dir.serve("");
    stop_one_of_two(&server, "failed");
    assert_eq!(server.post("/v1/apply/rebaseline/done", one_node("a", "complete")).status, 200);
    eventually("it expires", || server.get("/v1/subjects/rebaseline/done").status == 404);
    assert_eq!(dir.run("rollgate subjects").json(0)["subject"], "failed");
    assert_eq!(dir.run("rollgate log --kind forget").json(0)["subject"], "done");
    assert_eq!(dir.run("rollgate status").json(0)["journal_limit"], 3 << 20);
}
