//! What a plugin's author sees when it goes wrong.

use crate::harness::*;
use serde_json::json;

/// The window age at which guests/testing/saboteur.rs prints hostile text, and then panics with some.
const PRINTS_AND_PANICS: u32 = 666_008;
const PLANTED: &str = "testing/planted-mistakes.rs";

/// As `FILE:LINE`, the one line of a guest's source that has this text.
fn place_of(file: &str, text: &str) -> String {
    let source = std::fs::read_to_string(project("guests").join(file)).unwrap();
    format!("{file}:{}", source.lines().position(|line| line.contains(text)).unwrap() + 1)
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_planted_panic_is_found_from_the_output_alone() {
    let dir = TestDir::new();
    let message = format!("the plugin panicked: {}: every member has a zone", place_of(PLANTED, ".expect("));
    let snapshot = json!({"members": [{"name": "a", "status": "waiting"}], "budget": 1});
    let answer = dir.feed("rollgate eval rebaseline --plugin $P/planted-mistakes.wasm", &snapshot).json(3);
    assert_eq!(answer["error"]["message"], message);

    dir.write(
        "case.json",
        json!({"name": "n", "policy": "rebaseline", "snapshot": snapshot, "expect": {}}).to_string(),
    );
    dir.run("rollgate test case.json --plugin $P/planted-mistakes.wasm").says(1, &message);
    dir.run("rollgate swap $P/planted-mistakes.wasm").says(1, &message);
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_planted_logic_error_is_found_from_the_output_alone() {
    let dir = TestDir::new();
    let fleet = |statuses: [&str; 3]| {
        let member = |(name, status)| json!({"name": name, "status": status, "labels": {"zone": "z"}});
        let members: Vec<_> = ["a", "b", "c"].into_iter().zip(statuses).map(member).collect();
        json!({"members": members, "budget": 1})
    };
    let ticks = json!([
        {"snapshot": fleet(["complete", "waiting", "waiting"]), "expect": {"dispatch": []}},
        {"after_seconds": 600, "expect": {"dispatch": ["b"]}},
        {"after_seconds": 60, "snapshot": fleet(["complete", "complete", "waiting"]), "expect": {"dispatch": []}},
    ]);
    dir.write("soak.json", json!({"name": "soaks", "policy": "rebaseline", "ticks": ticks}).to_string());
    let debug = format!("debug: {}: the youngest finished member is", place_of(PLANTED, "debug!("));
    let expected = format!(
        r#"FAIL soaks  soak.json:1
  tick 3: dispatch
    - expected []
    + actual   ["c"]
  | {debug} Some(0) seconds old
  | tick 1 decided nothing_ready: No node can be worked on now.
  | {debug} Some(600) seconds old
  | tick 2 decided batch_started: A new batch starts.
  | {debug} Some(660) seconds old
  | tick 3 decided batch_started: A new batch starts.

0 passed, 1 failed
"#
    );
    assert_eq!(dir.run("rollgate test soak.json --plugin $P/planted-mistakes.wasm").exits(1).out, expected);

    dir.write("soak.json", json!({"name": "soaks", "policy": "rebaseline", "ticks": [ticks[0]]}).to_string());
    let quiet = dir.run("rollgate test soak.json --plugin $P/planted-mistakes.wasm").says(0, "--debug shows");
    assert!(!quiet.out.contains(&debug));
    dir.run("rollgate test soak.json --plugin $P/planted-mistakes.wasm --debug").says(0, "PASS soaks").says(0, &debug);
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn eval_shows_debug_lines_beside_its_json_as_bounded_text() {
    let ran = TestDir::new().feed("rollgate eval revert-gate --plugin $P/saboteur.wasm", window(PRINTS_AND_PANICS));
    let [hostile, long] = ran.err.lines().collect::<Vec<_>>()[..] else { panic!("{}", ran.err) };
    let place = place_of("testing/saboteur.rs", "<b>&");
    assert_eq!(hostile, format!("debug: {place}: \\u{{1b}}[2J<b>&\\u{{0}}\u{ffff}\\nforged line"));
    assert_eq!(long.len(), "debug: ".len() + 1024 + "…".len());
    assert!(ran.json(3)["error"]["message"].as_str().unwrap().ends_with("\u{1b}[2J]]>\nforged line"));
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_live_panic_reaches_the_log_and_the_journal_and_debug_lines_do_not() {
    let dir = TestDir::new();
    dir.run("rollgate swap $P/modules/saboteur.wasm").exits(0);
    let server = dir.serve("");
    let message = format!("the plugin panicked: {}: ", place_of("testing/saboteur.rs", "]]>"));
    assert!(server.decide(PRINTS_AND_PANICS).json(502)["error"]["message"].as_str().unwrap().starts_with(&message));
    eventually("the log has it", || server.log().contains(&message));
    eventually("the journal has it", || dir.run("rollgate log --kind error").out.contains(&message));

    let shown = dir.on_terminal("rollgate log --kind error");
    assert!(shown.contains(r"\u{1b}[2J]]>\nforged line"), "{shown}");
    let applied = dir.feed("rollgate apply revert-gate --subject s", window(PRINTS_AND_PANICS)).says(3, &message);
    for text in [server.log(), dir.run("rollgate log").out, applied.out, applied.err] {
        assert!(!text.contains("<b>&") && !text.contains('\u{1b}'), "{text}");
    }
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_refusal_says_how_to_satisfy_the_rule() {
    let ran = TestDir::new().feed("rollgate eval revert-gate --plugin $P/saboteur.wasm", window(STANDS_DOWN));
    let error = &ran.json(4)["error"];
    let remedy = "set `next` to `keep_driving` while the apply, a task or the engine is in a revert phase";
    assert_eq!(error["violations"][0]["remedy"], remedy);
    assert!(error["message"].as_str().unwrap().ends_with(&format!("To satisfy it, {remedy}")));
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn junit_has_every_case_and_its_text_stays_text() {
    let dir = TestDir::new();
    let case = |name: &str, age, expect| json!({"name": name, "policy": "revert-gate", "snapshot": window(age), "expect": expect});
    let cases = [
        case("passes <&\"\u{7}é", 5, json!({})),
        case("differs", 5, json!({"command": "revert"})),
        case("panics", PRINTS_AND_PANICS, json!({})),
        case("misspelt", 5, json!({"comand": null})),
        json!({"name": "other", "policy": "rebaseline", "snapshot": {}, "expect": {}}),
    ];
    dir.write("cases/a&b.jsonl", cases.map(|case| case.to_string()).join("\n"));
    dir.write("cases/broken.json", "{");
    dir.run("rollgate test cases --plugin $P/saboteur.wasm --junit out.xml").says(2, "1 passed, 4 failed");

    // Another XML parser than the writer's, and a strict one.
    dir.write(
        "read.py",
        "import json, xml.etree.ElementTree as tree
root = tree.parse('out.xml').getroot()
cases = [dict(case.attrib, parts={part.tag: part.text for part in case}) for case in root.iter('testcase')]
print(json.dumps({'all': root.attrib, 'suites': [suite.attrib for suite in root], 'cases': cases}))",
    );
    let report = dir.run("python3 read.py").json(0);
    assert_eq!(["tests", "failures", "errors", "skipped"].map(|count| &report["all"][count]), ["6", "2", "2", "1"]);
    assert_eq!(column(report["suites"].as_array().unwrap(), "/name"), "cases/a&b.jsonl cases/broken.json");
    let cases = report["cases"].as_array().unwrap();
    assert_eq!(column(cases, "/name"), r#"passes <&"\u{7}é differs panics misspelt other cases/broken.json:1"#);
    assert_eq!(column(cases, "/line"), "1 2 3 4 5 1");
    assert_eq!(cases[0]["parts"], json!({}));
    assert_eq!(cases[1]["parts"]["failure"], "command\n  - expected \"revert\"\n  + actual   null");
    assert!(cases[2]["parts"]["failure"].as_str().unwrap().ends_with(r"\u{1b}[2J]]>\nforged line"));
    assert!(cases[2]["parts"]["system-out"].as_str().unwrap().contains(r"<b>&\u{0}\u{ffff}\nforged line"));
    assert!(cases[3]["parts"]["error"].as_str().unwrap().contains("did you mean `command`?"));
    assert_eq!(cases[4]["parts"], json!({"skipped": null}));

    dir.run("rollgate test $F/ticks --junit nowhere/out.xml").says(2, "cannot write nowhere/out.xml");
}
