//! What `apply` remembers from one call to the next.

use crate::{REBASELINE, SUPERSESSION};
use rollgate::input::Document;
use rollgate::json::{AnyPlugin, Failure, Kind};
use rollgate::rebaseline::Status::{self, *};
use rollgate::rebaseline::{Budget, Member, Memory, Outcome, Snapshot};
use serde_json::{Value, json};

fn call(memory: &mut Memory, compartments: &[(&str, &[(&str, Status)])]) -> Result<Vec<Option<Outcome>>, String> {
    let snapshots = compartments.iter().map(|(name, members)| {
        let mut snapshot =
            Snapshot::new(members.iter().map(|&(name, status)| Member::new(name, status)).collect(), Budget::Count(1));
        (snapshot.settings.failure_threshold, snapshot.settings.safety_limit) = (Some(1), Some(100));
        (name.to_string(), snapshot)
    });
    let approved =
        REBASELINE.apply_all(memory, &mut snapshots.collect::<Vec<_>>()).map_err(|error| error.to_string())?;
    Ok(approved.iter().map(|it| it.decision().outcome).collect())
}

const ONE_FAILED: Option<Outcome> = Some(Outcome { succeeded: 0, failed: 1, passed: false });

#[test]
fn the_record_follows_a_node_between_compartments_and_through_a_pause() {
    let memory = &mut Memory::default();
    call(memory, &[("A", &[("n", InProgress), ("gone", Complete)]), ("B", &[])]).unwrap();
    call(memory, &[("A", &[]), ("B", &[("new", Disabled), ("n", Paused)])]).unwrap();
    assert_eq!(["n", "gone", "new"].map(|node| memory.previous(node)), [Some(InProgress), None, None]);
    assert_eq!(call(memory, &[("A", &[]), ("B", &[("n", Erroring)])]).unwrap(), [None, ONE_FAILED]);
    assert_eq!(call(memory, &[("A", &[("n", Erroring)]), ("B", &[])]).unwrap(), [None, None]);
    assert_eq!(memory.compartments["B"].last_outcome, ONE_FAILED);
}

#[test]
fn a_stop_lasts_until_its_compartment_is_reset_and_a_reset_keeps_the_batch() {
    let memory = &mut Memory::default();
    for (a, b) in [(InProgress, Waiting), (Erroring, Waiting), (Erroring, InProgress)] {
        call(memory, &[("A", &[("a1", a), ("a2", b)]), ("B", &[("b1", a), ("b2", b)])]).unwrap();
    }
    call(memory, &[("C", &[("c1", Waiting)])]).unwrap();
    assert_eq!(memory.reset(Some("D")).unwrap_err().field, "compartment");
    memory.reset(Some("A")).unwrap();
    let counters = |memory: &Memory, name: &str| {
        let state = &memory.compartments[name].state;
        (state.stopped, state.batches, state.last_size, state.consecutive_failures, state.batch.len())
    };
    assert_eq!([counters(memory, "A"), counters(memory, "B")], [(false, 0, 0, 0, 1), (true, 1, 1, 1, 1)]);
    memory.reset(None).unwrap();
    assert_eq!(counters(memory, "B"), (false, 0, 0, 0, 1));
}

#[test]
fn an_error_in_one_compartment_changes_none() {
    let memory = &mut Memory::default();
    let error = call(memory, &[("A", &[("n", Waiting)]), ("B", &[("n", Waiting)])]).unwrap_err();
    assert_eq!(error, r#"compartment "B": members: "n" is also in compartment "A""#);
    assert!(call(memory, &[("A", &[("n", Waiting)]), ("B", &[("", Waiting)])]).is_err());
    assert_eq!(*memory, Memory::default());
}

fn apply(plugin: impl Into<AnyPlugin>, body: Value) -> Result<Value, Failure> {
    let applied = plugin.into().apply(&Document::json(body.to_string().into_bytes()), None, 1)?;
    Ok(serde_json::from_slice(&applied.json).unwrap())
}

#[test]
fn a_remembered_field_may_be_zero_null_or_empty_and_nothing_else() {
    let fleet = |previous: Value, state: Value| json!({"members": [{"name": "a", "status": "waiting", "previous": previous}], "budget": {"count": 1}, "state": state});
    let zero_state =
        json!({"batch": null, "baseline": {"members": 0, "completed": 0, "failed": 0}, "batches": 0, "stopped": false});
    let pool = |ticks: Value| {
        let spec = json!({"release": "r", "digest": "d"});
        let instance = json!({"id": "a", "phase": "pending", "spec": spec, "registered": false, "member": "unknown", "resources": "unknown", "blockedTicks": ticks});
        json!({"desired": spec, "frozen": false, "capacity": 1, "term": 1, "fence": 1, "instances": [instance]})
    };
    for blank in [json!(0), json!(null), json!("")] {
        for state in [blank.clone(), zero_state.clone()] {
            let answer = apply(REBASELINE.clone(), fleet(blank.clone(), state)).unwrap();
            assert_eq!(answer["effects"], json!([{"kind": "dispatch", "nodes": ["a"]}]));
        }
        assert_eq!(apply(SUPERSESSION.clone(), pool(blank)).unwrap()["revision"], 1);
    }
    let several = json!({"compartments": {"A": fleet(json!(null), json!({"stopped": true}))}});
    for (result, field) in [
        (apply(SUPERSESSION.clone(), pool(json!(1))), "instances[0].blocked_ticks"),
        (apply(REBASELINE.clone(), fleet(json!("waiting"), json!(null))), "members[0].previous"),
        (apply(REBASELINE.clone(), several), "compartments.A.state"),
        (apply(REBASELINE.clone(), json!({"compartments": {}})), "compartments"),
        (apply(SUPERSESSION.clone(), json!({"compartments": {}})), "compartments"),
    ] {
        let failure = result.unwrap_err();
        assert_eq!((failure.kind, failure.field.as_deref()), (Kind::Malformed, Some(field)));
    }
}
