use crate::{REBASELINE, REVERT_GATE, SANDBOX, SUPERSESSION, built, project, typed};
use rollgate::cases::{Case, Finding};
use rollgate::input::{Document, Documents};
use rollgate::json::{AnyPlugin, Catalog};
use serde_json::{Value, json};
use std::collections::BTreeSet;

fn files() -> impl Iterator<Item = Vec<u8>> {
    let folders = ["fixtures/cases", "fixtures/effects"].map(|folder| std::fs::read_dir(project(folder)).unwrap());
    let paths = folders.into_iter().flatten().map(|file| file.unwrap().path());
    paths.filter(|path| path.is_file()).map(|path| std::fs::read(path).unwrap())
}

pub fn failures(plugin: &AnyPlugin) -> Vec<String> {
    let parse = |file: Vec<u8>| {
        Documents::new(&*file).unwrap().map(|it| Case::parse(&it.unwrap()).unwrap()).collect::<Vec<_>>()
    };
    let cases: Vec<Case> = files().flat_map(parse).filter(|case| case.policy == plugin.policy().name).collect();
    assert!(cases.len() > 60);
    cases.iter().filter_map(|case| Some(format!("{}: {}", case.name, plugin.test(case).err()?))).collect()
}

#[test]
fn the_embedded_plugins_pass_every_case() {
    for plugin in [SUPERSESSION.clone().into(), REBASELINE.clone().into(), AnyPlugin::from(REVERT_GATE.clone())] {
        assert_eq!(failures(&plugin), [""; 0]);
    }
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn freshly_built_plugins_pass_and_each_buggy_variant_fails() {
    let failures = |name: &str| failures(&Catalog::default().load(&SANDBOX, &built(name)).unwrap());
    for name in ["supersession", "rebaseline", "revert-gate"] {
        assert_eq!(failures(name), [""; 0]);
    }
    let files = std::fs::read_dir(project("guests/buggy")).unwrap().map(|file| file.unwrap().file_name());
    let variants: Vec<_> = files.filter_map(|name| Some(name.to_str()?.strip_suffix(".rs")?.to_owned())).collect();
    assert!(variants.len() >= 20);
    for name in variants {
        assert!(!failures(&name).is_empty(), "no case catches {name}");
    }
}

#[test]
fn each_of_the_44_guard_rules_has_a_case_that_breaks_it_alone() {
    let cases = files().flat_map(|file| serde_json::from_slice::<Vec<Value>>(&file).unwrap());
    let rules: BTreeSet<_> = cases.filter_map(|case| Some(case["expect_guard"].as_str()?.to_owned())).collect();
    assert_eq!(rules.iter().filter(|rule| *rule != "pass").count(), 44);
}

fn test(check: Value) -> Result<(), Finding> {
    let mut case = json!({"name": "n", "policy": "rebaseline", "snapshot": {"members": [{"name": "a", "status": "waiting"}], "budget": {"count": 1}}});
    case.as_object_mut().unwrap().extend(check.as_object().unwrap().clone());
    AnyPlugin::from(REBASELINE.clone()).test(&Case::parse(&Document::json(case.to_string().into_bytes()))?)
}

#[test]
fn a_violation_names_the_objects_at_fault() {
    use rollgate::Policy;
    let members: Value = (0..30).map(|index| json!({"name": index.to_string(), "status": "waiting"})).collect();
    let mut snapshot: rollgate::v2::rebaseline::Snapshot = typed(json!({"members": members, "budget": 30}));
    let plugin = AnyPlugin::from(REBASELINE.clone());
    let decision = plugin.downcast::<rollgate::v2::rebaseline::Rebaseline>().unwrap().ask(&snapshot).unwrap().unwrap();
    snapshot.settings.max_unavailable = Some(rollgate::rebaseline::Budget::Count(28));
    let broken = rollgate::v2::rebaseline::Rebaseline::guard(&snapshot, &decision).unwrap();
    let ending = r#"than max_unavailable allows), broken by "28", "29". To satisfy it, leave these nodes out of"#;
    assert!(broken[0].to_string().contains(ending), "{broken:?}");
}

#[test]
fn every_guard_rule_says_how_to_satisfy_it() {
    fn violations<P: rollgate::Policy>(cases: &[Value]) -> Vec<rollgate::Violation> {
        let guarded = cases.iter().filter(|case| case["policy"] == P::NAME && case["expect_guard"].is_string());
        let guard = |case: &Value| P::guard(&typed(case["snapshot"].clone()), &typed(case["decision"].clone()));
        guarded.flat_map(|case| guard(case).unwrap_or_default()).collect()
    }
    let cases: Vec<Value> = files().flat_map(|file| serde_json::from_slice::<Vec<Value>>(&file).unwrap()).collect();
    let mut broken = violations::<rollgate::v2::rebaseline::Rebaseline>(&cases);
    broken.extend(violations::<rollgate::v2::supersession::Supersession>(&cases));
    broken.extend(violations::<rollgate::v2::revert_gate::RevertGate>(&cases));
    let remedies: BTreeSet<_> = broken.iter().map(|violation| violation.remedy).collect();
    // The other three of the 44 are each policy's `valid_snapshot`, which no plugin can satisfy.
    assert_eq!(remedies.len(), 41);
    assert!(!remedies.contains(""));
}

#[test]
fn an_expectation_is_read_as_tolerantly_as_a_snapshot() {
    test(json!({"expect": {"State": {"lastSize": "0", "batch": [{"mark": "PENDING"}]}, "outcome": null}})).unwrap();
}

#[test]
fn a_case_that_does_not_hold_says_where() {
    for (check, message) in [
        (json!({"expect": {"state": {"batch": [{"name": "b"}]}}}), r#"state.batch[0].name: expected "b", got "a""#),
        (json!({"expect": {"dispatch": []}}), r#"dispatch: expected [], got ["a"]"#),
        (json!({"expect": {"outcome": {"passed": true}}}), r#"outcome: expected {"passed":true}, got null"#),
        (
            json!({"expect": {}, "expect_effects": [{}, {"nodes": ["b"]}]}),
            r#"effects[1].nodes[0]: expected "b", got "a""#,
        ),
        (
            json!({"expect_invalid": {"field": "budget"}}),
            "invalid field: expected budget, got a decision (batch_started)",
        ),
    ] {
        assert_eq!(test(check).unwrap_err().to_string(), message);
    }
}

#[test]
fn a_key_that_the_decision_cannot_have_is_an_error_even_under_a_null() {
    let Err(Finding::Malformed(error)) = test(json!({"expect": {"outcome": {"pased": true}}})) else { panic!() };
    assert_eq!(error.to_string(), r#"expect.outcome.pased: unknown field "pased"; did you mean `passed`?"#);
    for check in [json!({}), json!({"expect": {}, "expect_guard": "pass"}), json!({"expect_effects": []})] {
        assert!(matches!(test(check), Err(Finding::Malformed(_))));
    }
}
