//! The crate's own binary gets the commands and routes for a decision that Rollgate has never heard of.

use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use tempfile::TempDir;

const WEEKLY: &str = "../../../target/plugins/retention-weekly.wasm";
const BY_AGE: &str = "../../../target/plugins/retention-by-age.wasm";

/// The binary, with a store of its own.
struct Host {
    binary: &'static str,
    folder: TempDir,
}

impl Host {
    fn new() -> Self {
        Self { binary: env!("CARGO_BIN_EXE_own-policy"), folder: TempDir::new().unwrap() }
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(self.binary);
        command.args(arguments).current_dir(env!("CARGO_MANIFEST_DIR"));
        command.env("ROLLGATE_STORE", self.folder.path().join("store.db"));
        command
    }

    fn text(&self, arguments: &[&str], exit_code: i32) -> String {
        let output = self.command(arguments).output().unwrap();
        assert_eq!(output.status.code(), Some(exit_code), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    fn json(&self, arguments: &[&str], exit_code: i32) -> Value {
        serde_json::from_str(&self.text(arguments, exit_code)).unwrap()
    }

    fn serve(&self) -> Server {
        let child = self.command(&["serve", "--listen", "127.0.0.1:0"]).stderr(Stdio::piped()).spawn().unwrap();
        let mut server = Server { child, address: String::new() };
        let log = BufReader::new(server.child.stderr.as_mut().unwrap()).lines().map(Result::unwrap);
        let mut entries = log.map(|line| serde_json::from_str::<Value>(&line).expect(&line));
        let listening = entries.find(|entry| entry["message"] == "listening").expect("the server ended");
        server.address = listening["address"].as_str().unwrap().into();
        server
    }
}

struct Server {
    child: Child,
    address: String,
}

impl Server {
    fn post_snapshot(&self, route: &str) -> Value {
        let body = include_str!("../snapshot.json");
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
        let headers = format!("Host: {}\r\nConnection: close\r\nContent-Length: {}", self.address, body.len());
        stream.write_all(format!("POST {route} HTTP/1.1\r\n{headers}\r\n\r\n{body}").as_bytes()).unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        assert!(response.starts_with("HTTP/1.1 200"), "{response}");
        serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[test]
fn eval_gives_the_decision_and_its_effects() {
    let answer = Host::new().json(&["eval", "retention", "snapshot.json"], 0);
    assert_eq!(answer["decision"]["delete"], json!(["a", "b"]));
    assert_eq!(answer["effects"][0], json!({"kind": "withdraw", "id": "a"}));
    assert_eq!(answer["effects"][1], json!({"kind": "delete", "id": "a"}));
}

#[test]
fn a_setup_that_the_world_cannot_use_is_no_pass() {
    let host = Host::new();
    let file = host.folder.path().join("setup.yaml");
    for (setup, cause) in [("item_labels: [{a: b}]", "nothing to label"), ("instants: [1772488800]", "has no `now`")] {
        std::fs::write(&file, setup).unwrap();
        let report = host.json(&["verify", "retention", "--setup", file.to_str().unwrap()], 1);
        assert!(report["cut_short"].as_str().unwrap().contains(cause), "{report}");
    }
}

#[test]
fn input_is_as_tolerant_and_as_strict_as_for_any_policy() {
    let host = Host::new();
    let file = host.folder.path().join("snapshot.yaml");
    let eval = |yaml: &str, exit_code| {
        std::fs::write(&file, yaml).unwrap();
        host.json(&["eval", "retention", file.to_str().unwrap()], exit_code)
    };
    let backup = "{ID: a, day: '8', restorable: false}";
    let answer = eval(&format!("today: 9\nsettings: {{keepDays: 1}}\nbackups: [{backup}]"), 0);
    assert_eq!(answer["decision"]["delete"], json!(["a"]));
    assert_eq!(eval("today: 9\nbakups: []", 2)["error"]["kind"], "malformed");
    let error = &eval(&format!("today: 9\nbackups: [{backup}, {backup}]"), 2)["error"];
    assert_eq!((&error["kind"], &error["field"]), (&json!("invalid"), &json!("backups[1].id")));
}

#[test]
fn its_cases_pass() {
    assert_eq!(Host::new().text(&["test", "cases.json"], 0).trim(), "8 passed, 0 failed");
}

#[test]
fn the_command_and_the_sidecar_commit_to_one_subject() {
    let host = Host::new();
    let first = host.json(&["apply", "retention", "snapshot.json", "--subject", "orders"], 0);
    let second = host.serve().post_snapshot("/v1/apply/retention/orders");
    assert_eq!((&first["revision"], &second["revision"]), (&json!(1), &json!(2)));
    assert_eq!(second["decision"]["delete"], json!(["a", "b"]));
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_running_sidecar_follows_a_swap() {
    let host = Host::new();
    let server = host.serve();
    let decide = || server.post_snapshot("/v1/decide/retention");
    assert_eq!(decide()["decision"]["delete"], json!(["a", "b"]));

    let swapped = host.json(&["swap", WEEKLY], 0);
    assert_eq!((&swapped["policy"], &swapped["changed"]), (&json!("retention"), &json!(true)));
    assert!(swapped["verify"]["states"].as_u64().unwrap() > 100, "{swapped}");
    let deadline = Instant::now() + Duration::from_secs(60);
    while decide()["plugin"] != swapped["plugin"] {
        assert!(Instant::now() < deadline, "the server kept the old plugin");
        std::thread::sleep(Duration::from_millis(20));
    }
    assert_eq!(decide()["decision"]["delete"], json!(["b"]));
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_plugin_that_breaks_its_guard_is_forbidden_and_kept_out() {
    let host = Host::new();
    let error = &host.json(&["eval", "retention", "snapshot.json", "--plugin", BY_AGE], 4)["error"];
    assert_eq!(error["rules"], json!(["retention.last_good_is_kept"]));

    let refused = host.json(&["swap", BY_AGE], 1);
    assert!(refused["refusal"].as_str().unwrap().contains("retention.last_good_is_kept"), "{refused}");
    let answer = host.json(&["apply", "retention", "snapshot.json", "--subject", "orders"], 0);
    assert_eq!(answer["plugin"], rollgate::digest(include_bytes!("../retention.wasm")));
}

#[test]
fn the_built_in_passes_in_the_policys_own_world() {
    let report = Host::new().json(&["verify", "retention"], 0);
    assert_eq!((&report["policy"], &report["complete"]), (&json!("retention"), &json!(true)));
    assert!(report["states"].as_u64().unwrap() > 100, "{report}");
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn the_search_finds_the_harm_that_the_guard_prevents_and_simulate_replays_it() {
    let host = Host::new();
    let scenario = host.folder.path().join("scenario.json");
    let scenario = scenario.to_str().unwrap();
    let finding = &host.json(&["verify", BY_AGE, "--no-guard", "--save", scenario], 1)["findings"][0];
    assert_eq!(finding["property"], "a_restore_is_possible");
    assert_eq!(finding["scenario"]["steps"], json!(["good backup", "prune"]));

    let replay = host.json(&["simulate", scenario, "--plugin", BY_AGE, "--no-guard"], 1);
    assert_eq!(replay["broken"], json!(["a_restore_is_possible"]));
    assert_eq!(host.json(&["simulate", scenario], 0)["passed"], true);
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn without_a_world_verify_and_swap_say_so_whatever_the_store_has_cached() {
    let host = Host::new();
    assert_eq!(host.json(&["swap", WEEKLY, "--shadow"], 0)["no_world"], Value::Null);

    let host = Host { binary: env!("CARGO_BIN_EXE_without-world"), ..host };
    let no_world = json!({"cause": "missing", "policy": "retention"});
    let answer = host.json(&["verify", "retention"], 2);
    assert_eq!((&answer["passed"], &answer["no_world"]), (&json!(false), &no_world));
    let swapped = host.json(&["swap", WEEKLY], 0);
    assert_eq!((&swapped["verify"], &swapped["no_world"]), (&Value::Null, &no_world));
}
