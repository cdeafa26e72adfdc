//! The ages that `apply` keeps, and the labels and times that it reads.

use crate::subject::Subject;
use crate::{REBASELINE, REVERT_GATE, SUPERSESSION};
use rollgate::Timestamp;
use rollgate::input::Document;
use rollgate::json::{AnyPlugin, Kind};
use rollgate::policy::SubjectState;
use serde_json::{Value, json};

fn fleet(members: Value) -> Value {
    json!({"members": members, "budget": {"count": 1}})
}

fn statuses(b: &str, a: &str) -> Value {
    fleet(json!([{"name": "b", "status": b}, {"name": "a", "status": a}]))
}

#[test]
fn a_member_ages_from_first_sight_in_each_status_and_time_alone_stores_nothing() {
    let mut subject = Subject::new(REBASELINE.clone());
    let mut ages = |seconds, body: Value| {
        let snapshot = subject.apply(seconds, &body).snapshot();
        ([0, 1].map(|index| snapshot["members"][index]["age_seconds"].as_u64().unwrap()), subject.memory.clone())
    };
    assert_eq!(ages(1000, statuses("in_progress", "waiting")).0, [0, 0]);
    let (at_change, memory) = ages(1060, statuses("in_progress", "paused"));
    assert_eq!(at_change, [60, 0]);
    assert_eq!(ages(1100, statuses("in_progress", "paused")), ([100, 40], memory.clone()));
    assert_eq!(ages(1030, statuses("in_progress", "paused")), ([30, 0], memory));
    assert_eq!(ages(1200, statuses("complete", "paused")).0, [0, 140]);

    let given =
        fleet(json!([{"name": "b", "status": "complete"}, {"name": "a", "status": "blocked", "age_seconds": 50}]));
    assert_eq!(ages(1300, given).0, [100, 50]);
    assert_eq!(ages(1310, statuses("complete", "blocked")).0, [110, 60]);
}

#[test]
fn ages_survive_a_store_that_reorders_keys() {
    let mut subject = Subject::new(REBASELINE.clone());
    subject.apply(0, &statuses("blocked", "blocked"));
    subject.apply(10, &statuses("complete", "blocked"));
    let mut memory: Value = serde_json::from_slice(subject.memory.as_ref().unwrap()).unwrap();
    memory["previous"] = json!({"b": "complete", "a": "blocked"});
    subject.memory = Some(memory.to_string().into_bytes());
    let members = &subject.apply(15, &statuses("complete", "blocked")).snapshot()["members"];
    assert_eq!([&members[0]["age_seconds"], &members[1]["age_seconds"]], [5, 15]);
}

#[test]
fn a_deadline_leaves_frozen_time_out() {
    let pool = |frozen: bool| {
        let spec = json!({"release": "r", "digest": "d"});
        let instance = json!({"id": "a", "phase": "creating", "spec": spec, "registered": false, "member": "not_found", "resources": "unready"});
        json!({"desired": spec, "frozen": frozen, "capacity": 1, "term": 1, "fence": 1, "instances": [instance], "settings": {"progress_deadline_seconds": 1200}})
    };
    let mut subject = Subject::new(SUPERSESSION.clone());
    for (seconds, frozen) in [(0, false), (200, true), (3000, true), (5200, false), (5300, true), (5400, false)] {
        assert_eq!(subject.apply(seconds, &pool(frozen)).decision()["verdicts"][0]["action"], "wait");
    }
    let memory = subject.memory.clone();
    assert_eq!(subject.apply(6299, &pool(false)).decision()["recheck_after_seconds"], 1);
    assert_eq!(subject.memory, memory);
    assert_eq!(subject.apply(6300, &pool(false)).decision()["verdicts"][0]["reason"], "deadline_exceeded");

    // A call with no time ends a freeze too.
    let mut subject = Subject::new(SUPERSESSION.clone());
    subject.apply(0, &pool(true));
    subject.apply_with_no_time(&pool(false));
    assert_eq!(subject.apply(1200, &pool(false)).decision()["verdicts"][0]["reason"], "deadline_exceeded");
}

#[test]
fn a_request_that_stays_unanswered_makes_its_subject_stuck() {
    let round = |answer: &str| {
        json!({
            "state": "waiting_for_cutover", "engine": "waiting_for_cutover",
            "drive": {"mode": "grouped", "claim": "fresh", "scope": "whole_apply"},
            "requests": [{"action": "cutover", "reply": {"answer": answer, "age_seconds": 1}}],
        })
    };
    let mut subject = Subject::new(REVERT_GATE.clone());
    subject.memory = Some(b"null".into());
    let mut state = |seconds, answer| {
        let tick = subject.apply(seconds, &round(answer));
        (tick.0.parts[0].answer.state.unwrap(), tick.signals().len())
    };
    assert_eq!(state(0, "unanswered"), (SubjectState::Working, 0));
    assert_eq!(state(179, "unanswered"), (SubjectState::Working, 0));
    assert_eq!(state(180, "unanswered"), (SubjectState::Stuck, 1));
    // The refusal resolves it, so the next request is a new one.
    assert_eq!(state(200, "refused"), (SubjectState::Working, 0));
    assert_eq!(state(900, "unanswered"), (SubjectState::Working, 0));

    // So does a refusal in a call with no time.
    subject.apply_with_no_time(&round("refused"));
    assert_eq!(subject.apply(2000, &round("unanswered")).snapshot()["requests"][0]["age_seconds"], 0);
}

#[test]
fn a_time_is_read_as_programs_write_it_or_refused_by_name() {
    let read = |now: Value| {
        let mut body = statuses("waiting", "waiting");
        body["now"] = now;
        Subject::new(REBASELINE.clone()).try_apply(7, &body).map(|tick| tick.snapshot()["now"].take())
    };
    for now in [
        json!(1767225600),
        json!(1767225600.75),
        json!("1767225600"),
        json!("2026-01-01T00:00:00Z"),
        json!("2026-01-01 01:00:00.123456789+01:00"),
    ] {
        assert_eq!(read(now).unwrap(), 1767225600);
    }
    assert_eq!(read(json!(null)).unwrap(), 7);
    for (now, problem) in [
        (json!(1767225600000_u64), "not milliseconds"),
        (json!("0001-01-01T00:00:00Z"), "before 1970"),
        (json!("2026-01-01T00:00:00"), "with its offset"),
        (json!("NaN"), "is not a time"),
    ] {
        let failure = read(now).unwrap_err();
        assert!(failure.field.as_deref() == Some("now") && failure.message.contains(problem), "{failure}");
    }
}

#[test]
fn the_recorded_stamp_is_the_time_that_the_plugin_saw() {
    let policy = AnyPlugin::from(REBASELINE.clone()).policy();
    let stamped = |json: &str| {
        let stamped = policy.stamped(&Document::json(json.as_bytes()), Timestamp::from_seconds(7));
        stamped.map(|json| String::from_utf8(json).unwrap())
    };
    assert_eq!(stamped(r#"{"budget": 1, "Now": null}"#).unwrap(), r#"{"now":7,"budget":1}"#);
    assert_eq!(stamped(r#"{"budget": 1, "now": 3}"#), None);
}

#[test]
fn labels_are_sorted_text_within_stated_limits() {
    let read = |labels: Value| {
        let body =
            fleet(json!([{"name": "a", "status": "waiting"}, {"name": "b", "status": "waiting", "labels": labels}]));
        Subject::new(REBASELINE.clone())
            .try_apply(0, &body)
            .map(|tick| tick.snapshot()["members"][1]["labels"].to_string())
    };
    assert_eq!(
        read(json!({"zone": "a", "rack": 7, "gpu": true, "": ""})).unwrap(),
        r#"{"":"","gpu":"true","rack":"7","zone":"a"}"#
    );
    assert_eq!(read(json!(null)).unwrap(), "null");
    let many = |count: usize| (0..count).map(|index| (index.to_string(), json!("x"))).collect::<Value>();
    assert!(read(many(512)).is_ok());
    for (labels, field) in [
        (many(513), "members[1].labels"),
        (json!({"n".repeat(513): "x"}), "members[1].labels"),
        (json!({"zone": "v".repeat(4097)}), "members[1].labels.zone"),
    ] {
        assert_eq!(read(labels).unwrap_err().field.as_deref(), Some(field));
    }
}

#[test]
fn a_call_has_stated_limits_on_elements_compartments_and_their_names() {
    let failure = |body: Value| Subject::new(REBASELINE.clone()).try_apply(0, &body).err().unwrap();
    let compartments = (0..10_001).map(|index| (format!("{index:05}"), fleet(json!([])))).collect::<Value>();
    assert_eq!(failure(json!({"compartments": compartments})).kind, Kind::TooLarge);
    assert!(failure(json!({"compartments": {"n".repeat(1 << 20): fleet(json!([]))}})).message.len() < 400);

    let tasks = format!(r#"{{"tasks": [{}"running"]}}"#, r#""running","#.repeat(500_000));
    let failure = AnyPlugin::from(REVERT_GATE.clone()).decide(&Document::json(tasks.into_bytes())).unwrap_err();
    assert_eq!((failure.kind, failure.field.as_deref()), (Kind::TooLarge, Some("tasks")));
}
