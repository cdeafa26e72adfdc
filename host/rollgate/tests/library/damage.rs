//! What limits the damage of a rollout, under the built-in plugin and under the released one.

use crate::REBASELINE;
use crate::released::released;
use crate::subject::Subject;
use rollgate::json::Kind;
use rollgate::policy::SubjectState;
use rollgate::v2::rebaseline::Rebaseline;
use serde_json::{Value, json};

fn subjects() -> [Subject; 2] {
    [Subject::new(REBASELINE.clone()), Subject::new(released::<Rebaseline>("rebaseline"))]
}

/// Nodes named by their position. `gone` leaves one out, and `down` is blocked and unavailable.
fn fleet(statuses: &[&str], settings: Value) -> Value {
    let listed = statuses.iter().enumerate().filter(|(_, status)| **status != "gone");
    let members = listed.map(|(index, &status)| match status {
        "down" => json!({"name": index.to_string(), "status": "blocked", "unavailable": true}),
        _ => json!({"name": index.to_string(), "status": status}),
    });
    json!({"members": members.collect::<Value>(), "budget": {"count": 1}, "settings": settings})
}

#[test]
fn a_bad_package_takes_one_node_of_ten_and_so_does_a_reboot_that_never_ends() {
    for (fate, reason, state) in
        [("erroring", "unavailable_limit", SubjectState::Stuck), ("down", "batch_open", SubjectState::Working)]
    {
        for mut subject in subjects() {
            let mut nodes = ["waiting"; 10];
            for second in 0..30 {
                let mut body = fleet(&nodes, json!({"max_unavailable": 1}));
                body["budget"] = json!({"count": 5});
                let tick = subject.apply(second, &body);
                nodes.iter_mut().filter(|status| **status == "in_progress").for_each(|status| *status = fate);
                for name in tick.decision()["dispatch"].as_array().unwrap() {
                    nodes[name.as_str().unwrap().parse::<usize>().unwrap()] = "in_progress";
                }
                if second == 29 {
                    assert_eq!((&*tick.0.parts[0].answer.reason, tick.0.parts[0].answer.state), (reason, Some(state)));
                }
            }
            assert_eq!(nodes.iter().filter(|status| **status == "waiting").count(), 9);
        }
    }
}

#[test]
fn a_failure_is_scored_once_across_a_pause() {
    for mut subject in subjects() {
        let story = [
            "in_progress",
            "erroring",
            "paused",
            "waiting",
            "waiting",
            "in_progress",
            "paused",
            "waiting",
            "waiting",
            "erroring",
        ];
        let mut failures = 0;
        for status in story {
            let decision = subject.apply(0, &fleet(&[status, "complete"], json!({}))).decision();
            failures += decision["outcome"]["failed"].as_u64().unwrap_or(0);
            assert_eq!(decision["dispatch"] == json!(["0"]), status == "waiting");
        }
        assert_eq!(failures, 1);

        // Without a pause, `waiting` is an operator's retry, and its result counts.
        let _ = subject.apply(0, &fleet(&["waiting", "complete"], json!({})));
        assert_eq!(subject.apply(0, &fleet(&["erroring", "complete"], json!({}))).decision()["outcome"]["failed"], 1);
    }
}

#[test]
fn a_running_node_that_goes_missing_keeps_its_place_for_the_grace() {
    let grace = || json!({"departure_grace_seconds": 300});
    for mut subject in subjects() {
        subject.apply(0, &fleet(&["in_progress", "waiting"], grace()));
        let first = subject.apply(100, &fleet(&["gone", "waiting"], grace()));
        let memory = subject.memory.clone();
        let last = subject.apply(399, &fleet(&["gone", "waiting"], grace()));
        assert_eq!(subject.memory, memory);
        for tick in [first, last] {
            assert_eq!(tick.decision()["reason"], "batch_open");
            assert_eq!(tick.answer()["may_drive"], json!([]));
        }
        assert_eq!(subject.apply(400, &fleet(&["gone", "waiting"], grace())).decision()["dispatch"], json!(["1"]));
        let back = subject.apply(900, &fleet(&["erroring", "complete"], grace()));
        assert_eq!(back.decision()["outcome"], json!({"succeeded": 1, "failed": 1, "passed": false}));
    }
    // One that was dispatched may have started unseen.
    let mut subject = Subject::new(REBASELINE.clone());
    subject.apply(0, &fleet(&["waiting", "waiting"], grace()));
    subject.apply(100, &fleet(&["gone", "waiting"], grace()));
    assert_eq!(subject.apply(160, &fleet(&["gone", "waiting"], grace())).decision()["recheck_after_seconds"], 240);
}

#[test]
fn a_reboot_that_never_ends_makes_the_rollout_stuck() {
    let mut subject = Subject::new(REBASELINE.clone());
    subject.apply(0, &fleet(&["in_progress", "waiting"], json!({})));
    let states = [0, 1799, 1800]
        .map(|second| subject.apply(second, &fleet(&["down", "waiting"], json!({}))).0.parts[0].answer.state);
    assert_eq!(states, [SubjectState::Working, SubjectState::Working, SubjectState::Stuck].map(Some));
}

#[test]
fn a_node_that_moves_to_another_compartment_is_not_missing() {
    let both = |a: &[&str], b: &[&str]| {
        let grace = json!({"departure_grace_seconds": 300});
        json!({"compartments": {"a": fleet(a, grace.clone()), "b": fleet(b, grace)}})
    };
    let mut subject = Subject::new(REBASELINE.clone());
    subject.apply(0, &both(&["in_progress", "waiting"], &[]));
    let answer = subject.apply(1, &both(&["gone", "waiting"], &["in_progress"])).answer();
    assert_eq!(answer["compartments"]["a"]["decision"]["dispatch"], json!(["1"]));
}

#[test]
fn a_new_generation_starts_afresh_and_an_old_one_is_a_conflict() {
    let at = |generation: Value, nodes: &[&str]| json!({"generation": generation, "compartments": {"a": fleet(nodes, json!({"failure_threshold": 1}))}});
    let decision = |tick: &crate::subject::Tick| tick.answer()["compartments"]["a"]["decision"].take();
    for mut subject in subjects() {
        subject.apply(0, &at(json!(null), &["in_progress", "waiting", "waiting"]));
        subject.apply(1, &at(json!(null), &["erroring", "waiting", "waiting"]));
        for same in [json!(7), json!(7), json!(null)] {
            assert_eq!(
                decision(&subject.apply(2, &at(same, &["erroring", "in_progress", "in_progress"])))["reason"],
                "stopped"
            );
        }
        let afresh = subject.apply(3, &at(json!(8), &["waiting", "erroring", "in_progress"]));
        assert_eq!(afresh.signals(), ["generation_reset"]);
        let state = &decision(&afresh)["state"];
        assert_eq!((&state["stopped"], &state["batches"]), (&json!(false), &json!(0)));
        assert_eq!(state["batch"], json!([{"name": "2", "mark": "pending"}]));

        let stale = subject.try_apply(4, &at(json!(7), &["waiting"])).err().unwrap();
        assert_eq!(
            (stale.kind, &*stale.message),
            (Kind::Conflict, "the rollout is at generation 8, not 7; observe again")
        );
    }
}

#[test]
fn the_answer_says_how_far_the_rollout_is_and_what_may_be_driven() {
    let mut body = fleet(&["complete", "erroring", "in_progress", "waiting", "paused"], json!({}));
    body["budget"] = json!({"percent": 40});
    let answer = Subject::new(REBASELINE.clone()).apply(0, &body).answer();
    assert_eq!(
        [&answer["ceiling"], &answer["progress"], &answer["may_drive"]],
        [&json!(2), &json!(40), &json!(["1", "2"])]
    );
}

#[test]
fn a_rollout_with_no_bound_on_damage_is_reported_once() {
    let warnings = |settings: Value| {
        let mut subject = Subject::new(REBASELINE.clone());
        let story = ["waiting", "erroring", "waiting", "complete", "waiting", "erroring"];
        let ticks = story.map(|status| subject.apply(0, &fleet(&[status, "complete", "complete"], settings.clone())));
        ticks.iter().filter(|tick| tick.signals().contains(&"unbounded_failure")).count()
    };
    assert_eq!([json!({}), json!({"max_unavailable": 2}), json!({"failure_threshold": 9})].map(warnings), [1, 0, 0]);
}

#[test]
fn compartments_that_come_and_go_are_not_kept_for_ever() {
    let mut subject = Subject::new(REBASELINE.clone());
    let lone = |name: &str, status| json!({"compartments": {name: fleet(&[status], json!({"failure_threshold": 1}))}});
    subject.apply(0, &lone("failed", "in_progress"));
    subject.apply(0, &lone("failed", "erroring"));
    for index in 0..300 {
        subject.apply(0, &lone(&format!("idle {index}"), "blocked"));
        subject.apply(0, &lone(&format!("busy {index}"), "in_progress"));
    }
    let memory: Value = serde_json::from_slice(&subject.memory.unwrap()).unwrap();
    let kept = memory["compartments"].as_object().unwrap();
    assert_eq!(kept.len(), 1 + 256 + 1);
    assert_eq!(["failed", "busy 43", "busy 42"].map(|name| kept.contains_key(name)), [true, true, false]);
}
