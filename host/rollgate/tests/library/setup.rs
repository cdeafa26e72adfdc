//! Setup files, and what the gate makes of one.

use crate::{SANDBOX, built};
use rollgate::json::Catalog;
use rollgate::swap::Gate;
use rollgate::{Setup, Tunable};
use serde_json::json;

fn read(text: &str) -> Setup {
    Setup::read(text.as_bytes()).unwrap()
}

fn variations(text: &str, tunables: &[Tunable]) -> Vec<String> {
    read(text).variations(tunables).iter().map(|variation| variation.describe(&[], None)).collect()
}

#[test]
fn every_spelling_is_the_same_setup_and_it_survives_the_store() {
    let clean = json!({
        "item_labels": [{"rack": "1.10"}], "instants": ["2026-03-02T22:00:00Z"], "custom": [{"hours": "6"}],
        "failure_domain": "rack",
    });
    let yaml = "\u{feff}itemLabels:\r\n- rack: 1.10\r\ninstants: [2026-03-02T23:00:00+01:00]\r\n\
                custom: [{hours: 6}] # ours\r\nsnapshot_labels:\r\nfailure-domain: rack\r\n";
    let numbers = r#"{"item_labels": [{"rack": 1.10}], "instants": [1772488800], "custom": [{"hours": 6}], "failure_domain": "rack"}"#;
    let utf16: Vec<u8> = yaml.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for file in [yaml.as_bytes(), numbers.as_bytes(), &utf16] {
        let setup = Setup::read(file).unwrap();
        assert_eq!(json!(setup), clean);
        assert_eq!(serde_json::from_value::<Setup>(clean.clone()).unwrap(), setup);
    }
    assert!(read("{}").is_empty());
}

#[test]
fn a_mistake_is_named() {
    let many = format!("custom: [{}]\nitem_labels: [{}]", "{a: b},".repeat(13), "{a: b},".repeat(5));
    let large = format!("custom: [{{a: {}}}]", "b".repeat(17 << 10));
    for (file, message) in [
        ("instant: []", "instants"),
        ("instants: [22]", "instants[0]: 22 seconds since the epoch is before 1980"),
        ("instants: [2026-03-02]", "instants[0]: \"2026-03-02\" is not a time"),
        ("instants: [1772488800000]", "give seconds, not milliseconds"),
        ("custom: {hours: 6}", "custom: expected a list"),
        ("custom: [{hours: [2, 6]}]", "custom[0].hours"),
        ("item_labels: [{rack: r1}]\nfailure_domain: rak", "no set of item_labels has the label \"rak\""),
        ("# nothing yet\n", "holds no setup"),
        ("{} {}", "more than one setup"),
        (&many, "multiply to 65, over the limit of 64"),
        (&large, "over the limit of 16 KiB"),
    ] {
        let error = Setup::read(file.as_bytes()).unwrap_err().to_string();
        assert!(error.contains(message), "{file:.80}: {error}");
    }
    assert_eq!(Setup::read(std::io::repeat(b' ')).unwrap_err().to_string(), "the file is over the limit of 1 MiB");
}

#[test]
fn each_set_of_labels_comes_first_once_under_each_other_choice() {
    assert_eq!(
        variations("item_labels: [{zone: a}, {zone: b}]\nsnapshot_labels: [{tier: '1'}, {}]", &[]),
        [
            "the items have {zone: a}, {zone: b} in turn; the snapshot has {tier: 1}",
            "the items have {zone: b}, {zone: a} in turn; the snapshot has {tier: 1}",
            "the items have {zone: a}, {zone: b} in turn",
            "the items have {zone: b}, {zone: a} in turn",
        ]
    );
    let first = &read("item_labels: [{zone: a}, {zone: \"b\\n\"}]").variations(&[])[0];
    assert_eq!(first.describe(&["x", "y", "z"].map(String::from), None), r"x, z have {zone: a}; y has {zone: b\n}");
}

#[test]
fn a_setup_cannot_hide_the_value_that_a_plugin_has_in_service() {
    let setup = "custom: [{hours: 6, opens_at: 1}]";
    assert_eq!(variations(setup, &[Tunable::new("hours", "6")]), ["custom is {hours: 6, opens_at: 1}"]);
    assert_eq!(
        variations(setup, &[Tunable::new("hours", "0")]),
        ["custom is {hours: 6, opens_at: 1}", "custom is {hours: 0, opens_at: 1}"]
    );
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn the_gate_gives_the_built_in_snapshots_labels_instants_and_custom_values() {
    let catalog = Catalog::default();
    let examine = |name: &str, setup: &str| {
        let candidate = catalog.load(&SANDBOX, &built(name)).unwrap();
        let builtin = catalog.load(&SANDBOX, candidate.policy().builtin).unwrap();
        Gate::default().setup(read(setup)).examine(&candidate, &builtin)
    };
    let count = |name: &str, setup: &str, reason: &str| -> u64 {
        let differences = examine(name, setup).unwrap().differences;
        differences.iter().filter(|difference| difference.now == reason).map(|difference| difference.count).sum()
    };
    let freeze = |date: &str| format!("custom: [{{freeze: 2026-12-21}}]\ninstants: [{date}T12:00:00Z]");
    assert_eq!(count("change-freeze", &freeze("2026-12-20"), "change_freeze"), 0);
    assert!(count("change-freeze", &freeze("2026-12-21"), "change_freeze") > 0);

    let differences = |setup: &str| -> u64 {
        examine("zone-by-zone", setup).unwrap().differences.iter().map(|difference| difference.count).sum()
    };
    assert!(differences("item_labels: [{rack: r1}]") > differences("item_labels: [{zone: a}]"));

    let refusal = examine("change-freeze", "custom: [{freeze: soon}]").unwrap_err().to_string();
    assert!(refusal.contains("(custom is {freeze: soon})") && refusal.contains("freeze must be dates"), "{refusal}");
}
