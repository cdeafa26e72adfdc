//! `rollgate new`, and the core modules that its projects build. scripts/test-packaging.sh builds the projects.

use crate::harness::*;

#[test]
fn a_project_is_a_few_lines_over_the_vendored_rules() {
    let dir = TestDir::new();
    assert_eq!(dir.run("rollgate new revert-gate 'Our Gate'").json(0)["crate"], "our-gate");
    let listing =
        dir.run("cd 'Our Gate'; export LC_ALL=C; ls -A . fixtures src vendor/guests vendor/wit | xargs").exits(0).out;
    let expected = ".: .github .gitignore Cargo.toml README.md ci.sh fixtures setup.yaml src vendor \
                    fixtures: ours.yaml revert-gate.json src: lib.rs \
                    vendor/guests: Cargo.toml revert-gate sdk vendor/wit: v2\n";
    assert_eq!(listing, expected);
    dir.run("grep -rE '[{][{](name|wasm|policy)' 'Our Gate'").exits(1);
    dir.run("rollgate test 'Our Gate/fixtures/revert-gate.json'").says(0, " 0 failed");
    dir.run("rollgate new rebaseline 'Our Gate'").says(2, "not an empty folder");
}

#[test]
fn a_project_for_rules_has_the_sdk_and_cases_that_only_its_rule_passes() {
    let dir = TestDir::new();
    for policy in ["supersession", "rebaseline", "revert-gate"] {
        dir.run(&format!("rollgate new {policy} {policy} --rules --lang rust")).exits(0);
        let listing =
            dir.run(&format!("cd {policy}; ls fixtures vendor/guests .github/workflows | xargs")).exits(0).out;
        assert!(listing.contains("fixtures: ours.yaml ") && listing.contains("rollgate.yml"), "{listing}");
        assert!(listing.ends_with("vendor/guests: Cargo.toml sdk\n"), "{listing}");
        dir.run(&format!("rollgate test {policy}/fixtures")).says(1, "+ actual   pass").says(1, "1 passed, 1 failed");
    }
}

#[test]
fn each_project_has_a_case_that_only_its_own_rule_passes() {
    let dir = TestDir::new();
    for policy in ["supersession", "rebaseline", "revert-gate"] {
        dir.run(&format!("rollgate new {policy} {policy}")).exits(0);
        dir.run(&format!("rollgate test {policy}/fixtures/ours.yaml")).says(1, " 1 failed");
    }
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_core_module_is_taken_wherever_a_component_is() {
    let dir = TestDir::new();
    let module = built("modules/saboteur");
    assert!(module.starts_with(b"\0asm\x01\0\0\0"), "it is a component");
    dir.write("plugins/gate.wasm", &module);

    let answer = dir.feed("rollgate eval revert-gate --plugin plugins/gate.wasm", window(0)).json(0);
    assert_eq!(answer["decision"]["message"], "Decided by the saboteur.");
    let server = dir.serve("--plugins plugins");
    assert_eq!(server.decide(0).json(200), answer);
    assert_eq!(dir.run("rollgate swap plugins/gate.wasm").json(0)["plugin"], answer["plugin"]);
    let pinned = dir.run(&format!("rollgate swap plugins/gate.wasm --digest {}", rollgate::digest(&module))).json(1);
    assert!(pinned["refusal"].as_str().unwrap().contains("the component around it"), "{pinned}");
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_core_module_that_is_no_plugin_is_refused() {
    let dir = TestDir::new();
    dir.write("bare.wasm", b"\0asm\x01\0\0\0");
    dir.feed("rollgate eval revert-gate --plugin bare.wasm", window(0)).says(3, "it is a core module");

    let mut module = built("modules/saboteur");
    for start in 0..module.len() {
        if module[start..].starts_with(b"#decide") {
            module[start + 1] = b'x';
        }
    }
    dir.write("renamed.wasm", module);
    dir.feed("rollgate eval revert-gate --plugin renamed.wasm", window(0)).says(3, "the plugin would not load");
}
