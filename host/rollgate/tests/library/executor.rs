//! What the executor performs when an effect meets a setback.

use crate::{REBASELINE, REVERT_GATE, SUPERSESSION, typed};
use rollgate::{Approved, Policy, Setback};
use serde_json::json;

type Trouble = fn(()) -> Setback<()>;

/// The effects performed, as `kind` or `kind id`, when the one named `at` meets `trouble`.
fn performed<P: Policy>(approved: Approved<P>, at: &str, trouble: Trouble) -> String {
    let mut names = Vec::new();
    let setbacks = approved.execute(&mut |effect: &P::Effect| {
        let effect = json!(effect);
        let name = [&effect["kind"], &effect["id"]].iter().filter_map(|it| it.as_str()).collect::<Vec<_>>().join(" ");
        names.push(name.clone());
        if name == at { Err(trouble(())) } else { Ok(()) }
    });
    assert_eq!(setbacks.len(), usize::from(!at.is_empty()));
    names.join(", ")
}

#[test]
fn supersession_gives_up_one_instance_or_for_a_stale_term_the_term() {
    let spec = json!({"release": "r", "digest": "d"});
    let instance = |id, phase, blocked_ticks| json!({"id": id, "phase": phase, "spec": spec, "registered": false, "member": "not_found", "resources": "ready", "blocked_ticks": blocked_ticks});
    let instances = [instance("a", "creating", 1), instance("b", "pending", 0)];
    let snapshot =
        typed(json!({"desired": spec, "frozen": false, "capacity": 2, "term": 3, "fence": 3, "instances": instances}));
    let (a, b) = ("store_blocked_ticks a, record_attempt a, register a", "create_resources b, write_phase b");
    let table: [(&str, Trouble, String); 8] = [
        ("", Setback::Failed, format!("{a}, adopt a, {b}")),
        ("register a", Setback::Rejected, format!("{a}, record_reply a, {b}")),
        ("register a", Setback::Failed, format!("{a}, {b}")),
        ("register a", Setback::Fenced, format!("{a}, end_term")),
        ("record_attempt a", Setback::Failed, format!("store_blocked_ticks a, record_attempt a, {b}")),
        ("store_blocked_ticks a", Setback::Failed, format!("store_blocked_ticks a, {b}")),
        ("create_resources b", Setback::Rejected, format!("{a}, adopt a, create_resources b")),
        ("write_phase b", Setback::Fenced, format!("{a}, adopt a, {b}, end_term")),
    ];
    for (at, trouble, expected) in table {
        assert_eq!(performed(SUPERSESSION.decide(&snapshot).unwrap(), at, trouble), expected);
    }
}

#[test]
fn rebaseline_dispatches_nothing_that_is_not_stored() {
    let snapshot = typed(json!({"members": [{"name": "a", "status": "waiting"}], "budget": {"count": 1}}));
    assert_eq!(performed(REBASELINE.decide(&snapshot).unwrap(), "", Setback::Failed), "store_state, dispatch");
    assert_eq!(performed(REBASELINE.decide(&snapshot).unwrap(), "store_state", Setback::Failed), "store_state");
}

#[test]
fn revert_gate_drops_a_decision_that_is_not_stored_and_leaves_only_without_the_lease() {
    let drive = json!({"mode": "grouped", "claim": "fresh", "scope": "whole_apply"});
    let table: [(&str, &str, Trouble, &str); 6] = [
        ("running", "", Setback::Failed, "store, send"),
        ("running", "store", Setback::Failed, "store"),
        ("running", "store", Setback::Fenced, "store, abort"),
        ("running", "send", Setback::Failed, "store, send"),
        ("stopped", "", Setback::Failed, "store, stand_down"),
        ("stopped", "store", Setback::Failed, "store"),
    ];
    for (engine, at, trouble, expected) in table {
        let snapshot =
            typed(json!({"state": "running", "engine": engine, "drive": drive, "requests": [{"action": "stop"}]}));
        assert_eq!(performed(REVERT_GATE.decide(&snapshot).unwrap(), at, trouble), expected);
    }
}
