//! What an engineer on call does: `subjects`, `show`, and the command that `show` gives.

use crate::harness::*;
use serde_json::{Value, json};

/// A stop by one failed batch, however late.
fn settings() -> Value {
    json!({"failure_threshold": 1, "safety_limit": 100})
}

/// The nodes n1, n2 and so on, with a budget of two. Each letter is the first of a status, and `-` a node that is gone.
/// `d` is a node that is down, and `D` one that has been down for an hour.
pub fn nodes(statuses: &str) -> Value {
    let member = |(letter, number): (char, u32)| {
        let mut member = match letter {
            'w' => json!({"status": "waiting"}),
            'i' => json!({"status": "in_progress"}),
            'c' => json!({"status": "complete"}),
            'e' => json!({"status": "erroring"}),
            'p' => json!({"status": "paused"}),
            'd' => json!({"status": "blocked", "unavailable": true}),
            'D' => json!({"status": "blocked", "unavailable": true, "age_seconds": 3600}),
            _ => return None,
        };
        member["name"] = format!("n{number}").into();
        Some(member)
    };
    let members: Vec<Value> = statuses.chars().zip(1..).filter_map(member).collect();
    json!({"members": members, "budget": 2, "settings": settings()})
}

/// n4 fails in the second batch.
pub const STOPS: &str = "wwwwww iiwwww ccwwww cciiww ccceww";
/// n2 never comes back from its reboot.
pub const STICKS: &str = "wwww iiww cdww cDww";

fn lines(ticks: &str) -> String {
    ticks.split(' ').map(|tick| format!("{}\n", nodes(tick))).collect()
}

pub fn apply(server: &Server, subject: &str, ticks: &str) {
    for tick in ticks.split(' ') {
        server.post(&format!("/v1/apply/rebaseline/{subject}"), nodes(tick)).json(200);
    }
}

fn show(dir: &TestDir, arguments: &str) -> Value {
    dir.run(&format!("rollgate show {arguments}")).json(0)
}

fn texts(story: &Value) -> Vec<&str> {
    story["history"].as_array().unwrap().iter().map(|event| event["text"].as_str().unwrap()).collect()
}

fn kinds(story: &Value) -> String {
    column(story["history"].as_array().unwrap(), "/kind")
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}

#[test]
fn of_ten_subjects_two_commands_give_the_subject_the_node_the_cause_and_the_remedy() {
    let dir = TestDir::new();
    let server = dir.serve("");
    apply(&server, "kernel", STOPS);
    apply(&server, "runtime", STICKS);
    for number in 0..4 {
        apply(&server, &format!("busy-{number}"), "www iiw");
        apply(&server, &format!("done-{number}"), "ww ii cc");
    }

    let list = dir.on_terminal("rollgate subjects");
    let rows: Vec<&str> = list.lines().collect();
    assert_has(rows[1], &["stopped", "kernel", "nodes failed"]);
    assert_has(rows[2], &["stuck", "runtime", "has not come back"]);
    assert_eq!(rows[12], "1 stopped, 1 stuck, 4 working, 4 settled");
    let story = dir.on_terminal(rows[13].strip_prefix("Next: ").unwrap());
    let reset = "rollgate reset rebaseline --subject kernel";
    assert_has(&story, &["kernel is stopped since", "failure_threshold_reached", "at fault  n4\n", reset, "built-in"]);
    let stuck = dir.on_terminal("rollgate show rebaseline --subject runtime");
    assert_has(&stuck, &["Batch 1 waits for a node that went down", "at fault  n2\n", "Bring the node back"]);

    // Once that node is taken out, the next batch starts.
    apply(&server, "runtime", "c-ww");
    assert_eq!(kinds(&show(&dir, "rebaseline --subject runtime")), "started stuck passed started");
    apply(&server, "busy-0", "--w");
    assert_eq!(texts(&show(&dir, "rebaseline --subject busy-0")), ["batch 1 started: n1, n2", "batch 1 started: n3"]);

    let story = show(&dir, "rebaseline --subject kernel");
    assert_eq!(kinds(&story), "started passed started failed stopped");
    assert_eq!(texts(&story)[2..4], ["batch 2 started: n3, n4", "batch 2 failed: 1 succeeded, 1 failed (n4)"]);
    assert_eq!(story["compartments"][0]["summary"], "3 of 6 nodes complete, 1 erroring, 2 waiting");
    assert_eq!(story["history"][3]["counts"], json!({"members": 6, "complete": 3, "failed": 1, "at_work": 0}));

    // The server tells the same, and its remedy goes to the server.
    let remote = format!("--server {}", server.address);
    assert_eq!(dir.run(&format!("rollgate subjects {remote}")).lines(0), dir.run("rollgate subjects").lines(0));
    let mut told = show(&dir, &format!("rebaseline --subject kernel {remote}"));
    let command = std::mem::replace(&mut told["problems"][0]["command"], reset.into());
    assert_eq!((&told, &command), (&story, &json!(format!("{reset} {remote}"))));
    TestDir::new().run(command.as_str().unwrap()).exits(0);
    let after = show(&dir, "rebaseline --subject kernel --node n5");
    assert_eq!([&after["state"], &after["problems"]], [&json!("working"), &json!([])]);
    assert_has(after["nodes"][0]["why"].as_str().unwrap(), &["has been reset"]);
    apply(&server, "kernel", "ccceww");
    assert_eq!(texts(&show(&dir, "rebaseline --subject kernel"))[5..], ["reset", "batch 1 started: n5, n6"]);
}

#[test]
fn each_node_says_what_it_waits_for() {
    let dir = TestDir::new();
    let why = |node: &str| show(&dir, &format!("rebaseline --subject s --node {node}"))["nodes"][0]["why"].to_string();
    let tick = |snapshot: Value| dir.feed("rollgate apply rebaseline --subject s", snapshot).exits(0);
    tick(nodes("wwwpw"));
    assert_has(&why("n1"), &["dispatched in batch 1"]);
    tick(nodes("ciwpw"));
    assert_has(&why("n3"), &["waits for batch 1 to end, which waits for n2."]);
    assert_has(&why("n4"), &["reports it paused"]);
    tick(nodes("cdwpw"));
    assert_has(&why("n2"), &["down, and holds batch 1 open"]);

    let mut limited = nodes("cewpw");
    limited["settings"] = json!({"max_unavailable": 1});
    tick(limited);
    assert_has(&why("n3"), &["room under max_unavailable, held by n2."]);
    let problem = &show(&dir, "rebaseline --subject s")["problems"][0];
    assert_eq!([&problem["nodes"], &problem["action"]], [&json!(["n2"]), &Value::Null]);
    dir.run("rollgate show rebaseline --subject s --node n9").says(2, "it has n1, n2");
    dir.run("rollgate show rebaseline --subject t").says(2, "no subject");
}

#[test]
fn a_stop_names_the_failures_that_caused_it_even_of_nodes_that_have_left() {
    let dir = TestDir::new();
    // n1 fails and is followed by a batch that passes. n5 leaves before its batch ends.
    let ticks =
        lines("wwwwwwwwww ecwwwwwwww ecccwwwwww eccceiwwww eccc-cwwww eccc-cceww").replace("old\":1", "old\":2");
    dir.feed("rollgate apply rebaseline --subject s", ticks).exits(0);
    assert_eq!(show(&dir, "rebaseline --subject s")["problems"][0]["nodes"], json!(["n5", "n8"]));
    let gone = dir.on_terminal("rollgate show rebaseline --subject s --node n5");
    assert_has(&gone, &["no longer lists it", "batch 3 failed: 1 succeeded, 1 failed (n5)"]);
    assert!(!gone.contains("batch 1"), "{gone}");
}

#[test]
fn the_remedy_is_exact_and_the_page_is_safe_whatever_the_names() {
    let dir = TestDir::new();
    let other = json!({"members": [{"name": "other", "status": "complete"}], "budget": 1});
    let tick = |statuses| json!({"compartments": {"it's <b>": nodes(statuses), "fine": other}}).to_string() + "\n";
    let mut ticks: String = STOPS.split(' ').map(tick).collect();
    // The last call leaves the stopped compartment out.
    ticks += &json!({"compartments": {"fine": other}}).to_string();
    let subject = r#"--store 'my store.db' --subject=$'-<script>\e[2J\'"é'"#;
    dir.feed(&format!("rollgate apply rebaseline {subject}"), ticks.replace("n4", "<img src=x>")).exits(0);

    let story = show(&dir, &format!("rebaseline {subject} --html page.html"));
    let problem = &story["problems"][0];
    assert_eq!([&problem["compartment"], &problem["nodes"][0]], ["it's <b>", "<img src=x>"]);
    let page = std::fs::read_to_string(dir.path("page.html")).unwrap();
    assert_eq!(dir.run(&format!("rollgate show rebaseline {subject} --html -")).out, page);
    assert_has(&page, &["<dd>&lt;img src=x&gt;</dd>", "<path class=\"failed\"", "default-src 'none'"]);
    assert!(!["<script", "<img", "<b>", "\x1b"].iter().any(|raw| page.contains(raw)), "{page}");
    dir.write("show.sh", format!("rollgate subjects --store 'my store.db'; rollgate show rebaseline {subject}"));
    let seen = dir.on_terminal("bash show.sh");
    assert!(seen.contains(problem["command"].as_str().unwrap()) && !seen.contains('\x1b'), "{seen}");

    assert_eq!(dir.run(problem["command"].as_str().unwrap()).json(0)["compartment"], "it's <b>");
    assert_eq!(show(&dir, &format!("rebaseline {subject}"))["problems"], json!([]));
    dir.run(&format!("rollgate show rebaseline {subject} --html no/page.html")).says(2, "cannot write no/page.html");
}

#[test]
fn a_pool_and_a_schema_change_have_stories_too() {
    let dir = TestDir::new();
    dir.run("head -5 $F/streams/supersession.jsonl | rollgate apply supersession --subject pool").exits(0);
    let pool = show(&dir, "supersession --subject pool --html pool.html");
    assert_eq!([&pool["state"], &pool["problems"][0]["nodes"][0]], ["stuck", "i-1"]);
    assert_has(&texts(&pool).join("\n"), &["i-1 is pending: create", "i-1 is creating: register"]);
    assert_has(&pool["nodes"][0]["why"].to_string(), &["It waits", "resources are unready"]);

    dir.run("head -4 $F/streams/revert-gate.jsonl | rollgate apply revert-gate --subject orders").exits(0);
    let orders = show(&dir, "revert-gate --subject orders");
    assert_has(&texts(&orders).join("\n"), &["waiting_for_cutover: ", "revert_window: ", "the cancel request failed"]);
    let reply = json!({"answer": "unanswered", "age_seconds": 0, "message": "connection refused"});
    let mut unanswered = window(60);
    unanswered["requests"] = json!([{"action": "revert", "age_seconds": 600, "reply": reply}]);
    dir.feed("rollgate apply revert-gate --subject orders", unanswered).exits(0);
    let stuck = dir.on_terminal("rollgate show revert-gate --subject orders --node revert");
    assert_has(&stuck, &["is stuck", "revert is pending since", "does not answer the revert (connection refused)"]);
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_plugin_that_fails_on_a_subject_is_named_with_its_rollback() {
    let dir = TestDir::new();
    let digest = dir.variant("saboteur", 1, "ours.wasm");
    let tick = |age| dir.feed("rollgate apply revert-gate --subject s", window(age));
    tick(0).exits(0);
    dir.run("rollgate swap ours.wasm").exits(0);
    tick(1).exits(0);
    tick(PANICS).exits(3);
    let story = show(&dir, "revert-gate --subject s");
    assert_eq!(story["plugin"], json!({"digest": digest, "name": "ours.wasm"}));
    assert_eq!(kinds(&story), "decision plugin decision error");
    dir.run(story["problems"][0]["command"].as_str().unwrap()).exits(0);
    tick(PANICS).exits(0);
    assert_eq!(show(&dir, "revert-gate --subject s")["problems"], json!([]));
}

/// A revert that is sent, with a wish for guests/testing/saboteur-rules.rs.
pub fn revert_with(wish: &str) -> Value {
    let mut snapshot = window(0);
    snapshot["requests"] = json!([{"action": "revert"}]);
    snapshot["labels"] = json!({"rules": wish});
    snapshot
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn rules_that_fault_get_a_rollback_and_rules_that_refuse_get_none() {
    let dir = TestDir::new();
    dir.run("rollgate swap $P/saboteur-rules.wasm").exits(0);
    let tick = |wish| dir.feed("rollgate apply revert-gate --subject s", revert_with(wish));
    let problem = || show(&dir, "revert-gate --subject s")["problems"][0].take();
    tick("").exits(0);
    tick("forbid").exits(4);
    let refused = problem();
    assert_has(&refused.to_string(), &["asked_to", "disagree"]);
    assert_eq!(refused["action"], Value::Null);
    tick("panic").exits(3);
    dir.run(problem()["command"].as_str().unwrap()).exits(0);
    tick("panic").exits(0);
}

#[test]
fn a_subject_whose_controller_keeps_its_memory_is_listed_and_shown() {
    let dir = TestDir::new();
    let mut memory = json!("");
    let mut step = |server: &Server, tick| {
        let body = json!({"memory": memory, "snapshot": nodes(tick)});
        memory = server.post("/v1/step/rebaseline?subject=mine", body).json(200)["memory"].take();
    };
    let server = dir.serve("");
    STOPS.split(' ').for_each(|tick| step(&server, tick));
    server.stop();
    let listed = dir.run("rollgate subjects").json(0);
    assert_eq!([&listed["state"], &listed["revision"]], [&json!("stopped"), &json!(0)]);

    let server = dir.serve("");
    assert_eq!(server.metric(r#"subjects{policy="rebaseline",state="stopped"}"#), 1.0);
    step(&server, "ccceww");
    server.stop();
    let story = show(&dir, "rebaseline --subject mine");
    assert_eq!((&story["since"], kinds(&story).as_str()), (&listed["since"], "started passed started failed stopped"));
    assert_eq!([&story["problems"][0]["nodes"], &story["problems"][0]["command"]], [&json!(["n4"]), &Value::Null]);
    dir.run("rollgate reset rebaseline --subject mine").says(2, "the controller keeps");
    dir.run("rollgate forget rebaseline --subject mine").exits(0);
    assert_eq!(dir.run("rollgate subjects").out, "");
}

#[test]
fn a_server_that_cannot_be_asked_says_why() {
    let dir = TestDir::new();
    dir.write("token", "secret\r\n");
    let server = dir.serve("--token-file token");
    let subjects = format!("rollgate subjects --server http://{}/", server.address);
    dir.run(&subjects).says(2, "give --token-file");
    dir.run(&format!("{subjects} --token-file token")).exits(0);
    let status = dir.run(&format!("rollgate status --server {} --token-file token", server.address)).json(0);
    assert_eq!(status["inactive_files"], json!([]), "only a server knows them");
    dir.run(&format!("{subjects} --store other.db")).says(2, "not both");
    dir.run("rollgate subjects --server unix:none.sock").says(5, "unix:none.sock: cannot connect");
}

#[test]
#[ignore = "needs user namespaces; run ./dev test"]
fn a_controllers_child_is_found_from_its_container_and_from_no_other() {
    let dir = TestDir::new();
    // The pod has a network of its own, in which the only child is this test's.
    let pod = r#"
        rollgate subjects --server child
        container() { unshare --pid --fork --kill-child bash -c "$1"; }
        container '
            (echo token; until test -e done; do sleep 0.05; done) |
                rollgate serve --supervised --store memory: --listen unix:@child 2>log &
            until grep -q listening log || test -z "$(jobs -r)"; do sleep 0.05; done 2>/dev/null
            rollgate subjects --server child && echo inside: let in
            touch ready; wait' &
        until test -e ready; do sleep 0.05; done
        container 'rollgate subjects --server child'
        touch done; wait"#;
    dir.write("pod.sh", pod);
    let ran = dir.run("unshare --map-root-user --net bash pod.sh").exits(0);
    assert!(ran.out.contains("inside: let in"), "{}", ran.err);
    assert_has(&ran.err, &["no Rollgate runs as a child here", "in its own container"]);
}
