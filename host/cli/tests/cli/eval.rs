//! `eval`, `test` and the other commands that need no store.

use crate::harness::*;
use serde_json::json;

#[test]
fn eval_answers_each_snapshot_and_exits_with_the_first_error() {
    let dir = TestDir::new();
    let (mut invalid, good) = (window(0), window(1800));
    invalid["settings"] = json!({"resend_after_seconds": 0});
    let lines = dir.feed("rollgate eval revert-gate", format!("{good}\n{{\"stat\": 1}}\n{invalid}\n{good}")).lines(2);
    assert_eq!(column(&lines, "/error/kind"), "null malformed invalid null");
    assert_eq!(column(&lines, "/error/field"), "null stat settings.resend_after_seconds null");
    assert_eq!(lines[3]["plugin"], builtin_digest());
    let branch = json!({"group": "", "when": "in_turn", "on_setback": "go_on", "if_fenced": {"kind": "abort"}});
    assert_eq!(
        lines[3]["effects"][1],
        json!({"kind": "send", "command": "skip_revert", "reply_to": "window", "branch": branch})
    );
    assert_eq!(dir.run("ls").out, "", "eval stores nothing");
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn each_kind_of_error_has_its_exit_code() {
    let dir = TestDir::new();
    let eval =
        |ages: [u32; 2]| dir.feed("rollgate eval revert-gate --plugin $P/saboteur.wasm", json!(ages.map(window)));
    assert_eq!(column(&eval([PANICS, STANDS_DOWN]).lines(3), "/error/kind"), "fault forbidden");
    assert_eq!(
        eval([STANDS_DOWN, SPINS]).lines(4)[0]["error"]["rules"],
        json!(["revert-gate.no_stand_down_in_revert_phase"])
    );
    eval([0, PANICS]).says(3, "panicked");
    dir.feed("rollgate eval rebaseline --plugin $P/saboteur.wasm", fleet(1))
        .says(3, "exports [rollgate:revert-gate/policy");
    dir.feed("rollgate eval rebaseline --plugin $P/rebaseline.wasm --max-plugin-size 1KiB", fleet(1))
        .says(3, "--max-plugin-size");
    dir.feed("rollgate eval rebaseline --max-memory 2MiB", fleet(20_000)).says(3, "memory limit");
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn set_gives_a_plugin_what_the_snapshot_lacks() {
    let dir = TestDir::new();
    let eval = |set: &str, custom| {
        let mut snapshot: serde_json::Value = fleet(10).parse().unwrap();
        snapshot["state"] = json!({"baseline": {"members": 0, "completed": 0, "failed": 0}, "batches": 1, "last_size": 1, "consecutive_failures": 0, "stopped": false});
        snapshot["settings"] = json!({"custom": custom});
        dir.feed(&format!("rollgate eval rebaseline --plugin $P/canary-ramp.wasm {set}"), snapshot)
    };
    let dispatched = |ran: Ran| ran.json(0)["decision"]["dispatch"].as_array().unwrap().len();
    assert_eq!(dispatched(eval("", json!([]))), 3);
    assert_eq!(dispatched(eval("--set ramp_percent=50", json!([]))), 5);
    assert_eq!(dispatched(eval("--set ramp_percent=50", json!([{"name": "ramp_percent", "value": "70"}]))), 7);
    assert_eq!(eval("--set ramp_percent=lots", json!([])).json(2)["error"]["field"], "settings.custom[0].value");
    eval("--set a=1 --set a=2", json!([])).says(2, "given twice");
}

#[test]
fn usage_errors_exit_2() {
    let dir = TestDir::new();
    dir.run("rollgate eval nonesuch").says(2, "expected one of supersession, rebaseline, revert-gate");
    dir.run("rollgate eval rebaseline missing.json").says(2, "cannot read missing.json");
    dir.run("rollgate eval rebaseline").says(2, "no snapshot");
    dir.run("rollgate eval rebaseline --set novalue").says(2, "NAME=VALUE");
    dir.run("rollgate test .").says(2, "found no case");
    dir.run("(echo -n '{\"a\":\"'; yes | tr -d '\\n') | rollgate eval rebaseline").says(2, "too_large");
}

#[test]
fn test_runs_the_fixtures_folder() {
    let ran = TestDir::new().run("rollgate test $F").says(0, "not a case file");
    let (passed, rest) = ran.out.lines().last().unwrap().split_once(' ').unwrap();
    assert!(passed.parse::<u32>().unwrap() >= 194 && rest == "passed, 0 failed");
}

#[test]
fn a_failing_case_shows_a_diff_and_its_why() {
    let dir = TestDir::new();
    let case = |expect| json!({"name": "closes", "policy": "revert-gate", "why": "It ran out.\x1b[2J", "snapshot": window(5), "expect": expect});
    dir.write("cases/a.json", format!("[{},\n{}]", case(json!({})), case(json!({"command": "skip_revert"}))));
    let expected = "FAIL closes  cases/a.json:2\n  why: It ran out.\\u{1b}[2J\n  command\n    - expected \"skip_revert\"\n    + actual   null\n  | decided watching_revert_phase: The change is live. The drive stays until it is kept or undone.\n\n1 passed, 1 failed\n";
    assert_eq!(dir.run("rollgate test cases").exits(1).out, expected);

    dir.write("cases/b.yaml", format!("---\n{}", case(json!({"comand": null}))));
    dir.write("cases/c.json", "{\"name\": ");
    dir.run("rollgate test cases")
        .says(2, "did you mean `command`?")
        .says(2, "FAIL cases/c.json:1")
        .says(2, "1 passed, 3 failed");
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn with_a_plugin_only_its_policys_cases_run() {
    let dir = TestDir::new();
    dir.run("rollgate test $F/cases/{rebaseline,supersession}.json --plugin $P/supersession.wasm")
        .says(0, "52 passed, 0 failed");
    dir.run("rollgate test $F --plugin $P/ready-first.wasm").says(1, "why: ");
    dir.run("rollgate test $F/cases/rebaseline.json --plugin $P/ready-first.wasm").says(2, "found no case");
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_terminal_gets_a_timeline_in_which_text_stays_text() {
    let dir = TestDir::new();
    dir.write("in.jsonl", format!("{}\n{{}}", window(FORGES_TEXT)));
    let expected = r"#1  window_expired  \u{1b}[2J<b>\r\nforged line
    command    skip_revert
    next       keep_driving
    effect 1   store state=revert_window
    effect 2   send command=skip_revert reply_to=window
#2  malformed  line 2: state: a required field is missing
";
    assert_eq!(dir.on_terminal("rollgate eval revert-gate in.jsonl --plugin $P/saboteur.wasm"), expected);
    assert!(dir.on_terminal("rollgate eval revert-gate in.jsonl --json").starts_with("{\"plugin\""));
}

#[test]
fn completions_name_the_commands() {
    TestDir::new().run("rollgate completions bash").says(0, "rollback");
}
