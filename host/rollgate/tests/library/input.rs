use rollgate::Tunable;
use rollgate::input::{Document, Documents, InputError, parse_tunable, read_tunables};
use rollgate::rebaseline::{self, Budget, Member, Snapshot, Status};
use rollgate::supersession::{Attempt, Settings, Spec};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use std::collections::BTreeMap;
use std::io::Read;

const CLEAN: &str = r#"{"members":[{"name":"é😀","status":"in_progress"}],"budget":{"count":3}}"#;
const YAML: &str = "members:\n- name: é😀\n  status: in-progress\n  previous:\nbudget: {count: 3}\n";

fn clean() -> Snapshot {
    Snapshot::new(vec![Member::new("é😀", Status::InProgress)], Budget::Count(3))
}

fn read<T: DeserializeOwned>(input: impl Read) -> Vec<Result<T, String>> {
    let parse = |document: Result<Document, InputError>| Ok::<_, InputError>(document?.parse()?);
    Documents::new(input).unwrap().map(|document| parse(document).map_err(|error| error.to_string())).collect()
}

fn one<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    let mut all = read(text.as_bytes());
    assert_eq!(all.len(), 1, "{text}");
    all.remove(0)
}

fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(unit).collect()
}

#[test]
fn every_accepted_spelling_gives_the_same_snapshot() {
    for text in [
        r#"{"MEMBERS":[{"Name":"é😀","status":"InProgress","previous":""}],"Budget":{"COUNT":"3"},"settings":null,"state":null}"#,
        r#"{"members":[{"name":"é😀","status":"IN-PROGRESS"}],"budget":{"count":3.0},"settings":{"strategy":"","custom":null,"initialBatch":null}}"#,
        r#"{"members":[{"name":"\u00e9\ud83d\ude00","status":"inprogress"}],"budget":{"count":0.3e1}}"#,
        "{members: [{name: é😀, status: in_progress}], budget: {count: '3.0'}}",
        "%YAML 1.2\n---\n# a comment\nmembers: [{name: é😀, status: in_progress, previous: ''}]\nbudget:\n  count: 3\n...\n",
        YAML,
    ] {
        assert_eq!(one(text), Ok(clean()), "{text}");
    }
}

#[test]
fn every_file_form_and_encoding_gives_the_same_snapshots() {
    let pretty = serde_json::to_string_pretty(&clean()).unwrap();
    let listed = format!("- {}", YAML.trim().replace('\n', "\n  "));
    for text in [
        format!("{CLEAN}\n\n{CLEAN}"),
        format!("\n [{CLEAN},\n{CLEAN}]\n"),
        format!("{pretty}\n{}", pretty.replace("  ", "")),
        format!("{CLEAN}\n---\n\u{feff}{CLEAN}"),
        format!("---\n{YAML}---\n{YAML}---\n"),
        format!("{listed}\n{listed}"),
    ] {
        let crlf = text.replace('\n', "\r\n");
        let encodings = [
            utf16(&crlf, u16::to_le_bytes),
            utf16(&text, u16::to_be_bytes),
            format!("\u{feff}{crlf}").into(),
            text.clone().into(),
        ];
        for bytes in encodings {
            assert_eq!(read(&*bytes), [Ok(clean()), Ok(clean())], "{text}");
        }
    }
    assert_eq!(Document::json(utf16(CLEAN, u16::to_le_bytes)).parse::<Snapshot>().unwrap(), clean());
}

#[test]
fn free_text_is_never_changed() {
    for (text, release, digest) in [
        ("release: 1.10\ndigest: 0x1F", "1.10", "0x1F"),
        ("release: True\ndigest: 1e3", "True", "1e3"),
        ("release: 2026-01-02\ndigest: 007", "2026-01-02", "007"),
        ("release: 'null'\ndigest: no", "null", "no"),
        (r#"{"release": " A-b ", "digest": ""}"#, " A-b ", ""),
    ] {
        assert_eq!(one(text), Ok(Spec { release: release.into(), digest: digest.into() }));
    }
    let mut lone_surrogate = utf16(r#"{"release":"X","digest":""}"#, u16::to_le_bytes);
    lone_surrogate[26..28].copy_from_slice(&[0x00, 0xDC]);
    assert!(read::<Spec>(&*lone_surrogate)[0].as_ref().is_err_and(|error| error.starts_with("release: ")));
}

#[test]
fn numbers_are_exact_and_an_optional_list_keeps_none_apart_from_empty() {
    assert_eq!(one::<Attempt>(r#"{"term": 18446744073709551615.0}"#).unwrap().term, u64::MAX);
    assert_eq!(one::<Attempt>(r#"{"term": "9007199254740993"}"#).unwrap().term, 9_007_199_254_740_993);
    assert_eq!(one::<Settings>(r#"{"definitive_refusals": null}"#).unwrap().definitive_refusals, None);
    assert_eq!(one::<Settings>(r#"{"definitive_refusals": []}"#).unwrap().definitive_refusals, Some(vec![]));
}

#[test]
fn a_refusal_names_the_field() {
    let with = |from, to| one::<Snapshot>(&CLEAN.replace(from, to)).unwrap_err();
    assert_eq!(with("status", "statsu"), r#"members[0].statsu: unknown field "statsu"; did you mean `status`?"#);
    assert_eq!(
        with("in_progress", "in_progres"),
        r#"members[0].status: unknown value "in_progres"; did you mean `in_progress`?"#
    );
    assert_eq!(with(r#""status""#, r#""NAME":"b","status""#), "members[0].name: the field is given twice");
    assert_eq!(with(r#","status":"in_progress""#, ""), "members[0].status: a required field is missing");
    assert_eq!(with(r#""é😀""#, "1.10"), "members[0].name: expected text in quotes, found a number");
    assert_eq!(with("3", "2.5"), r#"budget.count: "2.5" has a fraction, and a whole number is needed"#);
    assert_eq!(with("3", "4294967296"), r#"budget.count: "4294967296" is out of range (0 to 4294967295)"#);
    assert_eq!(with("3", "3,\"percent\":1"), "budget: expected exactly one of count, percent");
    for (from, to, field) in [
        ("3", "-1", "budget.count:"),
        ("3", "1e999999999999", "budget.count:"),
        ("3", "true", "budget.count:"),
        ("3", "\"\"", "budget.count:"),
        ("3", "NaN", "budget.count:"),
        (r#""count":3"#, "", "budget:"),
        (r#"{"count":3}"#, "\"count\"", "budget:"),
        (r#""in_progress""#, "\"\"", "members[0].status:"),
        (r#""in_progress""#, "null", "members[0].status:"),
        ("}}", r#"},"state":""}"#, "state:"),
        ("}}", r#"},"settings":{"delta":""}}"#, "settings.delta:"),
        ("}}", r#"},"settings":[]}"#, "settings:"),
    ] {
        assert!(with(from, to).starts_with(field), "{}", with(from, to));
    }
    assert_eq!(one::<Spec>("release: a\nrelease: b").unwrap_err(), "release: the field is given twice");
    assert!(Document::json(format!("{CLEAN} {CLEAN}").into_bytes()).parse::<Snapshot>().is_err());
}

#[test]
fn a_line_cut_anywhere_costs_no_other_line() {
    for cut in 1..CLEAN.len() {
        for rest in 1..=2 {
            let input =
                [CLEAN.as_bytes(), b"\n", &CLEAN.as_bytes()[..cut], format!("\n{CLEAN}").repeat(rest).as_bytes()]
                    .concat();
            let read: Vec<_> = read::<Snapshot>(&*input).iter().map(Result::is_ok).collect();
            assert_eq!(read, [true, false, true, true][..2 + rest], "cut at {cut}");
        }
    }
}

#[test]
fn other_broken_documents_are_errors_and_the_next_follows() {
    for (text, expected) in [
        (format!("not json\n{CLEAN}"), vec![false, true]),
        (format!("[{CLEAN}, 7, null, {CLEAN}]"), vec![true, false, false, true]),
        (format!("[{CLEAN}"), vec![true, false]),
        (format!("[{CLEAN},]"), vec![true, false]),
        (format!("[{CLEAN}\n{CLEAN}"), vec![true, false, true]),
        (format!("{{\"a\":{}\n{CLEAN}", "[".repeat(100_000)), vec![false, true]),
        (format!("members: [\n---\n{YAML}"), vec![false, true]),
    ] {
        assert_eq!(
            read::<Snapshot>(text.as_bytes()).iter().map(Result::is_ok).collect::<Vec<_>>(),
            expected,
            "{text:.200}"
        );
    }
    for deep in
        [format!("{{\"a\":{}{}}}", "[".repeat(64), "]".repeat(64)), format!("a: {}{}", "[".repeat(64), "]".repeat(64))]
    {
        assert_eq!(one::<Snapshot>(&deep).unwrap_err(), "nested deeper than 64 levels");
    }
}

#[test]
fn a_document_is_handed_over_without_waiting_for_more() {
    struct Stalled;
    impl Read for Stalled {
        fn read(&mut self, _: &mut [u8]) -> std::io::Result<usize> {
            panic!("read past the document");
        }
    }
    for bytes in [CLEAN.into(), utf16(CLEAN, u16::to_le_bytes), format!("{YAML}---\n").into_bytes()] {
        let first = Documents::new(bytes.chain(Stalled)).unwrap().next();
        assert_eq!(first.unwrap().unwrap().parse::<Snapshot>().unwrap(), clean());
    }
}

#[test]
fn too_much_input_is_refused_before_it_is_read_whole() {
    for start in [r#"{"members":[{"name":""#, "members: "] {
        let mut endless = Documents::new(start.as_bytes().chain(std::io::repeat(b'a'))).unwrap();
        assert!(matches!(endless.next(), Some(Err(InputError::TooLarge))));
    }
    let bomb = (1..40).fold("a0: &a0 [x]\n".to_owned(), |text, i| format!("{text}a{i}: &a{i} [*a{0}, *a{0}]\n", i - 1));
    assert!(matches!(Documents::new(bomb.as_bytes()).unwrap().next(), Some(Err(InputError::TooLarge))));
}

#[test]
fn yaml_anchors_and_merges_are_expanded() {
    let read = read::<Spec>("- &base {release: 1.10, digest: a}\n- *base\n- {digest: b, <<: *base}\n".as_bytes());
    let spec = |digest: &str| Ok(Spec { release: "1.10".into(), digest: digest.into() });
    assert_eq!(read, [spec("a"), spec("a"), spec("b")]);
}

#[test]
fn a_syntax_error_gives_its_place() {
    let text = "{\"members\":[{\"name\":\"a\",\"status\":\"waiting\"}],\n\"budget\":{\"count\":3,}}";
    let error = Document::json(text.as_bytes()).parse::<Snapshot>().unwrap_err();
    let place = format!("at byte {} of the document, on its line 2", text.len() - 2);
    assert_eq!(error.to_string(), format!("budget: not valid JSON: trailing comma, {place}"));
}

fn fixture(name: &str) -> String {
    std::fs::read_to_string(crate::project("fixtures/inputs").join(name)).unwrap()
}

#[test]
fn a_budget_is_read_as_kubernetes_and_go_write_it() {
    let snapshots = read::<Snapshot>(fixture("budgets.yaml").as_bytes());
    let budgets: Vec<_> = snapshots.into_iter().map(|snapshot| snapshot.unwrap().budget).collect();
    assert_eq!(budgets, [Budget::Percent(25), Budget::Count(2), Budget::Percent(25), Budget::Percent(25)]);

    let budget = |json: &str| Document::json(json.as_bytes()).parse::<Budget>().map_err(|error| error.to_string());
    for json in ["2", "2.0", r#""2""#, r#"{"count": 2, "percent": null}"#, r#"{"Percent": null, "Count": "2"}"#] {
        assert_eq!(budget(json), Ok(Budget::Count(2)), "{json}");
    }
    for json in [r#""25%""#, r#""25 %""#, r#""25.0%""#, r#"{"percent": "25%"}"#] {
        assert_eq!(budget(json), Ok(Budget::Percent(25)), "{json}");
    }
    for json in ["0.25", r#""12.5%""#, r#""%""#, r#""percent""#, "-1", "true", "null", "[2]"] {
        assert!(budget(json).unwrap_err().ends_with(r#"a percentage as "25%" or {"percent": 25}"#), "{json}");
    }
    for json in [r#"{"count": null, "percent": null}"#, r#"{"count": 0, "percent": 25}"#] {
        assert_eq!(budget(json).unwrap_err(), "expected exactly one of count, percent");
    }
    assert_eq!(budget(r#"{"count": "25%"}"#).unwrap_err(), r#"count: "25%" is not a whole number"#);
    assert_eq!(budget(r#"{"count": null}"#).unwrap_err(), "count: a required field is missing");
}

#[test]
fn only_a_percentage_may_carry_a_percent_sign() {
    let settings = one::<rebaseline::Settings>("batch_threshold: 80%\nsafetyLimit: '50%'").unwrap();
    assert_eq!((settings.batch_threshold, settings.safety_limit), (Some(80), Some(50)));
    let error = one::<rebaseline::Settings>("initial_batch: 10%").unwrap_err();
    assert_eq!(error, r#"initial_batch: "10%" is not a whole number"#);
}

#[test]
fn yaml_has_all_its_words_for_true_and_false() {
    let flags = |text: &str| one::<BTreeMap<String, Vec<bool>>>(text).map(|mut map| map.remove("frozen").unwrap());
    assert_eq!(flags("frozen: [no, No, OFF, n, False]"), Ok(vec![false; 5]));
    assert_eq!(flags("frozen: [yes, YES, on, Y, true]"), Ok(vec![true; 5]));
    assert_eq!(flags("frozen: [maybe]").unwrap_err(), r#"frozen[0]: expected true or false, found "maybe""#);
}

#[test]
fn a_custom_value_is_the_text_that_was_written() {
    let custom = |text: &str| one::<Settings>(text).map(|settings| settings.custom);
    let expected = [Tunable::new("b", "1.10"), Tunable::new("a", "true")];
    for text in [
        r#"{"custom": [{"name": "b", "value": 1.10}, {"value": true, "name": "a"}]}"#,
        r#"{"custom": {"b": 1.10, "a": true}}"#,
        "custom:\n  b: 1.10\n  a: true",
    ] {
        assert_eq!(custom(text).unwrap(), expected, "{text}");
    }
    assert_eq!(custom(r#"{"custom": {}}"#), Ok(Vec::new()));
    for (text, error) in [
        (r#"{"custom": {"a": 1, "a": 2}}"#, "custom.a: the name is given twice"),
        (r#"{"custom": {"a": [1]}}"#, "custom.a: expected text in quotes, found a list"),
        (r#"{"custom": {"a": NaN}}"#, "custom.a: not valid JSON"),
        (r#"{"custom": [{"name": 1, "value": 1}]}"#, "custom[0].name: expected text in quotes, found a number"),
        ("custom: {name: a, value: 1}", "custom: this is one entry of a list"),
        (r#"{"definitive_refusals": {}}"#, "definitive_refusals: expected a list, found an object"),
    ] {
        assert!(custom(text).unwrap_err().starts_with(error), "{:?}", custom(text));
    }
    let error = one::<Snapshot>("members: {}\nbudget: 1").unwrap_err();
    assert_eq!(error, "members: expected a list, found an object");
}

#[test]
fn a_map_of_text_and_a_scalar_of_several_kinds_need_no_attributes() {
    #[derive(Debug, PartialEq, Deserialize)]
    #[serde(untagged)]
    enum Time {
        Seconds(u64),
        Fraction(f64),
        Text(String),
    }
    #[derive(Debug, PartialEq, Deserialize)]
    struct Labels(BTreeMap<String, String>);
    #[derive(Debug, PartialEq, Deserialize)]
    struct Item {
        labels: Labels,
        now: Option<Time>,
    }

    let labels = || Labels([("gpu".into(), "true".into()), ("rack".into(), "1.10".into())].into());
    let item = |labels, now| Ok(Item { labels, now });
    assert_eq!(
        one(r#"{"labels": {"gpu": true, "rack": 1.10}, "now": 17e8}"#),
        item(labels(), Some(Time::Seconds(1_700_000_000)))
    );
    assert_eq!(one("labels: {gpu: true, rack: 1.10}\nnow: 17"), item(labels(), Some(Time::Text("17".into()))));
    assert_eq!(one(r#"{"labels": null, "now": 1.5}"#), item(Labels(BTreeMap::new()), Some(Time::Fraction(1.5))));
    assert_eq!(one("{}"), item(Labels(BTreeMap::new()), None));
}

#[test]
fn a_slip_on_the_first_line_of_yaml_is_one_error_about_yaml() {
    let error = one::<Snapshot>(&fixture("typo.yaml.bad")).unwrap_err();
    assert!(error.starts_with("not valid YAML at line 2: ") && error.ends_with("line 1 may lack a colon"), "{error}");
    for first_line in ["members;", "\n\nmembers =", "members []"] {
        let error = one::<Snapshot>(&format!("{first_line}\nbudget: 1\n")).unwrap_err();
        assert!(error.starts_with("not valid YAML at line "), "{error}");
    }
    assert!(one::<Spec>("release: a\ndigest:\u{a0}b\n").unwrap_err().ends_with("has a no-break space"));
    assert_eq!(read::<Spec>(&b"release: a\ndigest: \xE9\n"[..]), [Err("the text is not UTF-8 at line 2".into())]);
}

#[test]
fn a_yaml_tag_is_refused_by_name_unless_it_changes_nothing() {
    for (text, tag, line) in [
        (&*fixture("tagged.yaml.bad"), "!secret", 2),
        ("members: !include [a.yaml]", "!include", 1),
        ("!Snapshot\nmembers: []", "!Snapshot", 1),
        ("!Ref members: []", "!Ref", 1),
        ("members: []\nbudget: !percent 25", "!percent", 2),
        ("members: [{name: !!binary YQ==}]", "!!binary", 1),
    ] {
        let expected = format!("the YAML tag \"{tag}\" at line {line} is not supported; write the value itself");
        assert_eq!(one::<Snapshot>(text), Err(expected));
    }
    assert_eq!(one("release: !!str null\ndigest: ! 1.10"), Ok(Spec { release: "null".into(), digest: "1.10".into() }));
    assert_eq!(one::<Settings>("max_blocked_ticks: !!null ''").unwrap().max_blocked_ticks, None);
}

#[test]
fn what_is_not_json_is_refused_by_its_cause() {
    let comment = "not valid JSON: comments are not allowed";
    let error = one::<Snapshot>(&fixture("commented.json.bad")).unwrap_err();
    assert_eq!(error, format!("{comment}, at byte 53 of the document, on its line 2"));

    let no_mark = |unit: fn(u16) -> [u8; 2]| utf16(CLEAN, unit)[2..].to_vec();
    for (bytes, cause) in [
        (format!("// note: one node\n{CLEAN}").into_bytes(), comment),
        (format!("/*\nnote: one node\n*/\n{CLEAN}").into_bytes(), comment),
        (CLEAN.replace(":3", ": /* three */ 3").into_bytes(), comment),
        (CLEAN.replace("}}", "} # three\n}").into_bytes(), comment),
        (CLEAN.replace(r#""count""#, "“count”").into_bytes(), "straight double quotes"),
        (b"\x1F\x8B\x08\0a: b\n{".to_vec(), "compressed with gzip"),
        (no_mark(u16::to_le_bytes), "UTF-16 with no byte order mark"),
        (no_mark(u16::to_be_bytes), "UTF-16 with no byte order mark"),
    ] {
        let as_a_file = read::<Snapshot>(&*bytes).remove(0).unwrap_err();
        let as_a_body = Document::json(&*bytes).parse::<Snapshot>().unwrap_err().to_string();
        assert!(as_a_file.contains(cause) && as_a_body.contains(cause), "{cause}: {as_a_file}; {as_a_body}");
    }
    let in_an_array = read::<Snapshot>(format!("[{CLEAN} // one\n]").as_bytes());
    assert!(matches!(&in_an_array[..], [Ok(_), Err(error)] if error.contains(comment)), "{in_an_array:?}");
    for yaml in [YAML, "---\nbudget: 1", "{members: [], budget: 1}"] {
        let error = Document::json(yaml.as_bytes()).parse::<Snapshot>().unwrap_err();
        assert!(error.to_string().contains("this looks like YAML"), "{error}");
    }
}

#[test]
fn a_set_file_is_read_as_an_env_file_but_a_dollar_stays_text() {
    let expected = [
        ("ramp_percent", "10"),
        ("max-zones", "2"),
        ("note", "two words"),
        ("colour", "#ff0000"),
        ("zones", r#"["a", "b"]"#),
        ("quoted", "a # b"),
        ("escaped", r#"say "hi""#),
        ("home", "$HOME"),
        ("path", "${PATH}:$HOME"),
        ("empty", ""),
    ]
    .map(|(name, value)| Tunable::new(name, value));
    let text = fixture("ramp.set");
    let windows = text.replace('\n', "\r\n");
    for bytes in [text.into_bytes(), utf16(&windows, u16::to_le_bytes), format!("\u{feff}{windows}").into_bytes()] {
        assert_eq!(read_tunables(&*bytes).unwrap(), expected);
    }
    assert_eq!(parse_tunable("ramp_percent = 10").unwrap(), Tunable::new("ramp_percent", "10"));
    assert_eq!(parse_tunable("note= 'a' # b").unwrap(), Tunable::new("note", " 'a' # b"));
}

#[test]
fn a_line_that_sets_nothing_is_refused_with_its_number() {
    for line in ["a: 1", "=1", "set a=1", "\"a\"=1", "a\u{200b}=1", "a=\"open", "a='1' 2", "[section]"] {
        let error = read_tunables(format!("b=2\n\n{line}\n").as_bytes()).unwrap_err().to_string();
        assert!(error.starts_with("line 3: "), "{line}: {error}");
    }
    assert!(read_tunables(std::io::repeat(b'#')).unwrap_err().to_string().contains("1 MiB"));
    assert!(read_tunables(&b"a\0=\x001\0"[..]).unwrap_err().to_string().contains("not UTF-8"));
}

#[test]
fn an_option_with_a_reader_of_its_own_may_be_left_out_of_every_element() {
    #[derive(Debug, Deserialize, PartialEq)]
    struct Member {
        #[serde(deserialize_with = "Option::deserialize")]
        owner: Option<String>,
    }
    let read: Vec<Member> = Document::json(&b"[{}, {}]"[..]).parse().unwrap();
    assert_eq!(read, [Member { owner: None }, Member { owner: None }]);
}
