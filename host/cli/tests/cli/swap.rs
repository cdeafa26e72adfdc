//! The gate, rollback and replay, through the store alone.

use crate::harness::*;
use serde_json::json;

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_refusal_says_why_and_changes_nothing() {
    let dir = TestDir::new();
    dir.feed("rollgate apply revert-gate --subject s", window(SPINS)).exits(0);
    let case = json!({"name": "ours", "policy": "revert-gate", "snapshot": window(0), "expect": {"reason": "other"}});
    dir.write("ours.json", case.to_string());
    dir.write("half.wasm", &built("revert-gate")[..9000]);
    let before = dir.run("rollgate status; rollgate log").out;
    for (arguments, why) in [
        ("half.wasm", "would not load"),
        ("$P/revert-gate.wasm --max-plugin-size 1KiB", "size limit"),
        (&format!("$P/revert-gate.wasm --digest {}", "0".repeat(64)), "the file's digest is sha256:"),
        ("$P/refusal-stands-down.wasm --allow-stall", "revert-gate.no_stand_down_in_revert_phase"),
        ("$P/saboteur.wasm", "on a recorded snapshot: the plugin"),
        ("$P/saboteur.wasm --shadow", "on a recorded snapshot: the plugin"),
        ("$P/revert-gate.wasm --cases ours.json", "case \"ours\" fails: reason"),
        ("$P/canary-ramp.wasm --set ramp_percent=lots", "ramp_percent must be 1 to 100"),
    ] {
        let refusal = dir.run(&format!("rollgate swap {arguments}")).json(1);
        assert!(refusal["refusal"].as_str().unwrap().contains(why), "{refusal}");
    }
    dir.run("rollgate swap $P/rebaseline.wasm --cases ours.json").says(2, "found no case of rebaseline");
    dir.run("rollgate swap missing.wasm").says(2, "cannot read");
    assert_eq!(dir.run("rollgate swap $P/grace-period.wasm --dry-run").json(0)["changed"], false);
    assert_eq!(dir.run("rollgate status; rollgate log").out, before);
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_plugin_may_answer_differently_and_keeps_its_settings() {
    let dir = TestDir::new();
    let swapped = dir.run("rollgate swap $P/grace-period.wasm --set grace_ticks=1").json(0);
    assert_eq!([&swapped["differences"][0]["was"], &swapped["differences"][0]["now"]], ["retiring", "grace_period"]);
    let superseded = "sed -n 6p $F/streams/supersession.jsonl";
    let lines = dir.run(&format!("({superseded}; {superseded}) | rollgate apply supersession --subject s")).lines(0);
    assert_eq!(column(&lines, "/decision/verdicts/0/action"), "wait fail");

    let id = &dir.run("rollgate log -n 1").json(0)["id"];
    dir.run(&format!("rollgate log --export {id} >case.json; rollgate test case.json --plugin $P/grace-period.wasm"))
        .says(0, "1 passed");
    dir.run("rollgate log --export 1").says(2, "holds no snapshot");
    assert!(dir.on_terminal("rollgate status").contains("grace_ticks=1"));
    dir.run("rollgate rollback supersession").says(0, ", grace_ticks=1) to the built-in plugin");
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn versions_outlive_their_files_and_roll_back_in_order() {
    let dir = TestDir::new();
    let [one, two] = [1, 2].map(|tag| dir.variant("saboteur", tag, &format!("{tag}.wasm")));
    dir.run(&format!("rollgate swap 1.wasm --digest {one} && rollgate swap 2.wasm")).exits(0);
    assert_eq!(dir.run("rollgate swap 2.wasm && rm *.wasm").json(0)["changed"], false);
    for expected in [two, one] {
        assert_eq!(dir.serve("").decide(0).json(200)["plugin"], expected);
        dir.run("rollgate rollback revert-gate").exits(0);
    }
    assert_eq!(dir.status()["active"], builtin_digest());
    dir.run("rollgate rollback revert-gate").says(2, "nothing to roll back");
    dir.run("rollgate promote revert-gate").says(2, "no shadow");
    assert_eq!(
        column(&dir.run("rollgate log | grep -v '\"decide\"'").lines(0), "/kind"),
        "swap swap rollback rollback"
    );
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn strikes_add_up_across_separate_applies() {
    let dir = TestDir::new();
    dir.run("rollgate swap $P/saboteur.wasm").exits(0);
    let apply = || dir.feed("rollgate apply revert-gate --subject s", window(STANDS_DOWN));
    apply().exits(4);
    apply().exits(4);
    assert_eq!(dir.status()["strikes"], 2);
    apply().says(4, "automatic rollback");
    assert_eq!(apply().json(0)["revision"], 1);
    let errors = dir.run("rollgate log --kind error").lines(0);
    assert_eq!(column(&errors, "/error/kind"), "forbidden forbidden forbidden");
    assert_eq!(errors[0]["snapshot"]["window"]["age_seconds"], STANDS_DOWN);
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_file_that_the_gate_skips_is_named() {
    let dir = TestDir::new();
    dir.write("snapshot.json", fleet(1));
    dir.run("cp -R $F/cases . && mv snapshot.json cases").exits(0);
    dir.run("rollgate swap $P/supersession.wasm --cases cases --dry-run")
        .says(0, "not a case file: cases/snapshot.json");
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn replay_shows_what_would_differ() {
    let dir = TestDir::new();
    dir.feed("rollgate apply revert-gate --subject s", json!([0, DISAGREES, PANICS].map(window))).exits(0);
    dir.run("rollgate apply rebaseline $F/streams/rebaseline.jsonl --subject s").exits(0);
    assert_eq!(dir.run("rollgate replay $P/rebaseline.wasm").json(0)["replayed"], 6);
    dir.run("rollgate replay $P/rebaseline.wasm --subject typo").says(0, "no snapshot to replay");
    let lines = dir.run("rollgate replay $P/saboteur.wasm").lines(1);
    assert_eq!((&lines[0]["id"], &lines[0]["fields"]), (&json!(2), &json!(["command"])));
    assert_eq!(lines[1]["now"]["error"]["kind"], "fault");
    assert_eq!([&lines[2]["replayed"], &lines[2]["differing"], &lines[2]["failed"]], [3, 2, 1]);
    assert!(
        dir.on_terminal("rollgate replay $P/saboteur.wasm").contains("  - command: skip_revert\n  + command: null")
    );
}
