//! Files, variables and bodies as people and their tools write them.

use crate::harness::*;

const FAILING: &str =
    "{name: must_fail, policy: rebaseline, snapshot: {members: [], budget: 1}, expect: {reason: stopped}}";

#[test]
fn a_budget_may_be_a_number_or_a_percentage() {
    let answers = TestDir::new().run("rollgate eval rebaseline $F/inputs/budgets.yaml").lines(0);
    assert_eq!(column(&answers, "/decision/dispatch"), r#"["a"] ["a","b"] ["a"] ["a"]"#);
}

#[test]
fn apply_takes_yamls_no_as_a_remembered_field_left_out() {
    let apply = |stopped: &str| {
        let snapshot = format!("members: [{{name: a, status: waiting}}]\nbudget: 1\nstate: {{stopped: {stopped}}}");
        TestDir::new().feed("rollgate apply rebaseline --subject s", snapshot)
    };
    assert_eq!(apply("no").json(0)["revision"], 1);
    apply("yes").says(2, "`apply` remembers this field");
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_failing_case_under_a_cases_key_fails_the_run_and_the_swap() {
    let dir = TestDir::new();
    dir.run("mkdir cases; cp $F/inputs/good.yaml cases; cp $F/inputs/wrapped.yaml.bad cases/wrapped.yaml").exits(0);
    dir.run("rollgate test cases").says(1, "FAIL must_fail  cases/wrapped.yaml:1").says(1, "1 passed, 1 failed");
    dir.run("rollgate swap $P/rebaseline.wasm --cases cases").says(1, "must_fail");
}

#[test]
fn a_file_that_looks_like_cases_is_never_passed_over() {
    let dir = TestDir::new();
    let run = [
        ("beside.yaml", format!("description: ours\nTests: [{FAILING}]")),
        ("notepad.yaml.txt", FAILING.into()),
        ("no-extension", FAILING.into()),
    ];
    let refused = [
        ("by-name.yaml", format!("must_fail: {FAILING}")),
        ("map.yaml", format!("cases: {{must_fail: {FAILING}}}")),
        ("nested.yaml", format!("spec: {{suites: [{{checks: [{FAILING}]}}]}}")),
        ("two-lists.yaml", format!("cases: []\nmore: [{FAILING}]")),
        ("misspelt.yaml", FAILING.replace("snapshot", "snapshots").replace("expect", "expected")),
        ("commented.jsonc", "// ours\n[]".into()),
    ];
    let other = [("snapshot.yaml", "members: []\nbudget: 1".into()), ("NOTES", "Expect: nothing.\nSee {".into())];
    for (name, text) in run.iter().chain(&refused).chain(&other) {
        dir.write(&format!("cases/{name}"), text);
    }
    std::fs::copy(project("schemas/cases.json"), dir.path("cases/schema.json")).unwrap();

    let report = dir.run("rollgate test cases").exits(2).out;
    for (name, _) in run {
        assert!(report.contains(&format!("FAIL must_fail  cases/{name}:1")), "{name}: {report}");
    }
    for (name, _) in refused {
        assert!(report.contains(&format!("FAIL cases/{name}:1\n  malformed case")), "{name}: {report}");
    }
    let skipped: Vec<_> = report.lines().filter_map(|line| line.strip_prefix("not a case file: cases/")).collect();
    assert_eq!(skipped, ["NOTES", "schema.json", "snapshot.yaml"]);
}

#[test]
fn a_limit_is_read_as_helm_prints_it() {
    let dir = TestDir::new();
    let eval = |variables: &str| dir.feed(&format!("{variables} rollgate eval rebaseline"), fleet(1));
    eval("ROLLGATE_FUEL=2e+08 ROLLGATE_MAX_MEMORY=1.34217728e+08 ROLLGATE_MAX_RESULT=1Mi").exits(0);
    eval("ROLLGATE_MAX_MEMORY=1.31072e+05").says(3, "memory");
    eval("ROLLGATE_FUEL=2.5").says(2, "--fuel").says(2, "has a fraction");
    eval("ROLLGATE_FUEL=2e+20").says(2, "out of range (0 to 18446744073709551615)");
    eval("ROLLGATE_MAX_MEMORY=lots").says(2, "such as 128MiB");
}

#[test]
fn a_body_that_is_not_json_is_refused_by_its_header() {
    let dir = TestDir::new();
    let server = dir.serve("--journal-limit 6.7108864e+07 --max-queue 1e2");
    let post = |route: &str, header: &str, body: &str| {
        server.connect().call(&format!("POST /v1/{route}\n{header}"), body).unwrap()
    };
    for route in ["decide/rebaseline", "apply/rebaseline/s"] {
        for header in ["Content-Encoding: gzip", "Content-Encoding: br", "Content-Type: application/yaml"] {
            let error = &post(route, header, "members: []\nbudget: 1").json(400)["error"];
            let (name, value) = header.split_once(": ").unwrap();
            assert_eq!(error["field"], name);
            assert!(error["message"].as_str().unwrap().contains(value), "{error}");
            post(route, header, &fleet(1)).json(200);
        }
        assert!(post(route, "Content-Type: text/plain", "budget: 1").body.contains("looks like YAML"));
    }
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_set_file_reaches_its_plugin_or_the_plugin_is_refused() {
    let dir = TestDir::new();
    dir.run("mkdir plugins; cp $P/canary-ramp.wasm plugins/ramp.wasm; cp $F/inputs/ramp.set plugins").exits(0);
    dir.run("cp $P/grace-period.wasm plugins/grace.wasm; echo 'grace_ticks: 3' >plugins/grace.set").exits(0);
    let status = dir.serve("--plugins plugins").get("/v1/status").json(200);
    let tunables = status["policies"][1]["version"]["tunables"].as_array().unwrap();
    let value = |name: &str| &tunables.iter().find(|tunable| tunable["name"] == name).unwrap()["value"];
    assert_eq!([value("ramp_percent"), value("home")], ["10", "$HOME"]);
    let refusal = status["refused_files"][0]["refusal"].as_str().unwrap();
    assert!(refusal.ends_with("grace.set: line 1: expected NAME=VALUE"), "{refusal}");
}
