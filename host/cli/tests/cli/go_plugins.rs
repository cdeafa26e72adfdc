//! Plugins in Go, as `rollgate build` makes them. Each takes seconds to load, so one `eval` tries many snapshots.
//! scripts/test-packaging.sh builds the new projects, and takes the zone example through the gate.

use crate::harness::*;
use serde_json::{Value, json};

const SABOTEUR: &str = include_str!("../../../../guests/go/testing/saboteur/plugin.go");

fn snapshot(mischief: &str) -> Value {
    json!({
        "now": "2027-01-15T08:00:00Z", "labels": {"environment": "production"},
        "members": [
            {"name": "a", "status": "waiting", "previous": "erroring", "unavailable": true, "resumed": true,
             "missing": false, "age_seconds": 7, "labels": {"rack": "r1", "zone": "é"}},
            {"name": "b", "status": "complete", "unavailable": false, "resumed": false, "missing": false},
        ],
        "budget": {"percent": 50},
        "settings": {"strategy": "linear", "max_unavailable": {"count": 2},
                     "custom": [{"name": "mischief", "value": mischief}]},
    })
}

/// Where the saboteur's source has this comment.
fn place(comment: &str) -> String {
    let index = SABOTEUR.lines().position(|line| line.ends_with(&format!("// {comment}"))).unwrap();
    format!("saboteur/plugin.go:{}", index + 1)
}

#[test]
#[ignore = "needs Go; run ./dev test"]
fn a_go_plugin_sees_its_snapshot_alone_and_says_what_went_wrong() {
    let dir = TestDir::new();
    let source = project("guests/go/testing/saboteur");
    let built = dir.run(&format!("rollgate build '{}' --output saboteur.wasm", source.display())).json(0);
    let room = rollgate::Limits::default().plugin_bytes as u64 * 3 / 4;
    assert!(built["bytes"].as_u64().unwrap() < room, "{built}");

    let faults = [
        ("index", format!("{}: runtime error: index out of range [7] with length 1", place("index"))),
        ("nil", format!("{}: runtime error: invalid memory address or nil pointer", place("nil"))),
        ("library", format!("(called from rollgate.example/sdk/testing/{})", place("library"))),
        ("goroutine", "panic: elsewhere".into()),
        ("deadlock", "all goroutines are asleep".into()),
        ("spin", "units) in main.decide".into()),
        ("error", "panicked: it returned an error: no luck".into()),
        ("refuse", "mischief must be harmless".into()),
        ("negative", "panicked: Decision.RecheckAfterSeconds: -5 is not from 0 to".into()),
        ("no mark", r#"Entry.Mark: "" is none of ["pending""#.into()),
    ];
    let sound = ["echo", "look around", "look around", "print", "collect"];
    let mischiefs = sound.into_iter().chain(faults.iter().map(|(mischief, _)| *mischief));
    let input = Value::from_iter(mischiefs.map(snapshot));
    let ran = dir.feed("rollgate eval rebaseline --plugin saboteur.wasm --fuel 400000000", input);
    let debug_lines = ran.err.clone();
    let answers = ran.lines(3);
    assert_eq!(answers.len(), sound.len() + faults.len());

    let message = |index: usize| answers[index]["decision"]["message"].as_str().expect(&debug_lines);
    assert_eq!(serde_json::from_str::<Value>(message(0)).unwrap(), snapshot("echo"));
    assert_eq!([message(1), message(2)], ["1 12 9 1970 [GOGC=off] true\n"; 2]);
    let builtin = dir.feed("rollgate eval rebaseline", snapshot("")).json(0);
    for answer in &answers[3..5] {
        assert_eq!(answer["decision"], builtin["decision"], "{answer}");
    }
    for line in ["two", "lines", "logged", "in 3 parts", &format!("{}…", "€".repeat(341)), "no newline"] {
        assert!(debug_lines.contains(&format!("debug: {line}\n")), "no {line:?} in {debug_lines}");
    }
    for ((mischief, expected), answer) in faults.iter().zip(&answers[sound.len()..]) {
        assert!(answer["error"]["message"].as_str().unwrap().contains(expected), "{mischief}: {answer}");
    }
}

#[test]
#[ignore = "needs Go; run ./dev test"]
fn build_says_why_it_makes_no_plugin() {
    let dir = TestDir::new();
    dir.run("rollgate build").says(2, "no Cargo.toml and no Go files");
    dir.run("rollgate build absent").says(2, "cannot read absent");
    dir.write("go.mod", "module ours\n\ngo 1.24\n");
    dir.write("main.go", "package main\n\nfunc main() { missing() }\n");
    dir.run("rollgate build").says(2, "main.go:3:15: undefined: missing");
    dir.run(&format!("PATH=/nowhere '{BINARY}' build")).says(2, "needs Go 1.24 or later");
    dir.write("main.go", "package main\n\nfunc main() {}\n");
    dir.run("rollgate build").says(2, "an `init` function must call `Plugin` or `Rules`");
    assert!(!dir.path("plugin.wasm").exists());
}

#[test]
#[ignore = "needs Go; run ./dev test"]
fn each_new_project_passes_its_own_go_test_offline() {
    let dir = TestDir::new();
    for policy in ["supersession", "rebaseline", "revert-gate"] {
        for flag in ["", "--rules"] {
            dir.run(&format!("rollgate new {policy} 'Our {policy}{flag}' --lang go {flag}")).exits(0);
            dir.run(&format!("cd 'Our {policy}{flag}' && GOPROXY=off go test .")).says(0, "ok  \tlocal/our-");
        }
    }
    let listing = dir.run("cd 'Our rebaseline'; export LC_ALL=C; ls -A . sdk sdk/internal | xargs").exits(0).out;
    let expected = ".: .github .gitignore README.md ci.sh fixtures go.mod plugin.go plugin_test.go sdk setup.yaml \
                    sdk: go.mod internal rebaseline revertgate sdk.go supersession sdk/internal: abi guest\n";
    assert_eq!(listing, expected);
}
