use rollgate::input::{Document, Documents, InputError};
use rollgate::rebaseline::{Budget, Member, Snapshot, Status};
use rollgate::supersession::{Attempt, Settings, Spec};
use serde::de::DeserializeOwned;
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
