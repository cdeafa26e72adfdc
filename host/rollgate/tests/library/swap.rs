//! Swap, shadow and rollback in a controller that embeds the library.

use crate::faulty::Faulty;
use crate::{REBASELINE, REVERT_GATE, SANDBOX, built, window};
use rollgate::rebaseline::{Budget, Member, Memory, Snapshot, Status};
use rollgate::revert_gate::{Action, Request, RevertGate};
use rollgate::swap::{AutomaticRollback, Change, CommandError, Event, Gate, Selector, Slot};
use rollgate::{Plugin, StepError, Tunable};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

fn slot() -> (Slot<RevertGate>, Receiver<Event>) {
    let (events, received) = channel();
    (Slot::new(REVERT_GATE.clone(), move |event| events.send(event).unwrap()), received)
}

fn saboteur() -> Plugin<RevertGate> {
    Plugin::load(&SANDBOX, &built("saboteur")).unwrap()
}

fn next(events: &Receiver<Event>) -> Event {
    events.recv_timeout(Duration::from_secs(60)).unwrap()
}

#[test]
fn the_gate_refuses_a_fault_a_forbidden_decision_and_a_failed_check() {
    let (slot, _events) = slot();
    let refusal = |plugin, gate| slot.swap(plugin, gate).unwrap_err().to_string();
    let faulty = |decide| Plugin::load(&SANDBOX, &Faulty { decide, ..Faulty::default() }.build()).unwrap();
    assert!(
        refusal(faulty("(unreachable)"), Gate::default()).contains("cancel_refused_in_window: the plugin panicked")
    );
    assert!(refusal(faulty(""), Gate::default()).contains("revert-gate.one_verdict_per_request"));
    assert_eq!(refusal(REVERT_GATE.clone(), Gate::default().check(|_| Err("no".into()))), "no");
    assert_eq!(slot.active().digest(), REVERT_GATE.digest());
    assert!(!slot.rollback());
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn the_gate_tries_what_the_slot_has_seen() {
    let (slot, _events) = slot();
    assert!(slot.decide(window(666_004)).is_ok());
    let report = slot.swap(saboteur(), Gate::default()).unwrap();
    assert_eq!(
        report.differences[0].to_string(),
        "1 x window_expired -> window_expired, in command (first on a recorded snapshot)"
    );
    assert_eq!(slot.decide(window(0)).unwrap().decision().message, "Decided by the saboteur.");

    assert!(slot.rollback());
    assert!(slot.decide(window(666_001)).is_ok());
    assert!(slot.swap(saboteur(), Gate::default()).unwrap_err().to_string().starts_with("on a recorded snapshot"));
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_shadow_changes_no_answer_until_it_is_promoted() {
    let (slot, events) = slot();
    slot.shadow(saboteur(), Gate::default()).unwrap();
    for age in [1800, 666_004, 666_002] {
        assert!(slot.decide(window(age)).unwrap().decision().command.is_some());
    }
    assert!(matches!(next(&events), Event::Disagreed { fields, .. } if fields == ["command"]));
    assert!(matches!(next(&events), Event::ShadowFailed { .. }));
    assert!(slot.promote() && !slot.promote() && !slot.drop_shadow());
    assert_eq!(slot.decide(window(666_004)).unwrap().decision().command, None);
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_new_plugin_that_keeps_failing_is_rolled_back() {
    let (slot, events) = slot();
    slot.swap(saboteur(), Gate::default()).unwrap();
    for age in [666_001, 666_003, 666_001] {
        assert!(slot.decide(window(age)).is_err());
    }
    assert!(matches!(next(&events), Event::RolledBack { to, .. } if to == REVERT_GATE.digest()));
    assert!(slot.decide(window(666_001)).is_ok());
}

#[test]
fn a_version_never_follows_itself() {
    let (slot, _events) = slot();
    let tuned = REVERT_GATE.with_tunables(vec![Tunable::new("a", "b")]);
    slot.swap(tuned.clone(), Gate::default()).unwrap();
    slot.swap(tuned.clone(), Gate::default()).unwrap();
    slot.shadow(tuned, Gate::default()).unwrap();
    assert!(slot.promote() && slot.rollback());
    assert!(slot.active().tunables().is_empty());
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn strikes_are_counted_while_the_shadow_is_behind() {
    let (slot, events) = slot();
    slot.swap(saboteur(), Gate::default()).unwrap();
    slot.shadow(saboteur(), Gate::default()).unwrap();
    (0..500).for_each(|_| assert!(slot.decide(window(0)).is_ok()));
    (0..3).for_each(|_| assert!(slot.decide(window(666_001)).is_err()));
    assert!(matches!(next(&events), Event::RolledBack { .. }));
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_fault_in_one_compartment_does_not_hide_that_another_is_invalid() {
    let (slot, _events) = slot();
    slot.swap(saboteur(), Gate::default()).unwrap();
    let apply =
        |second| slot.apply_all(&mut (), vec![("a".into(), window(666_001)), ("b".into(), second)]).unwrap_err();
    let failed = apply(window(0));
    assert!(failed.compartment == "a" && matches!(failed.error, StepError::Fault(_)), "{failed}");

    let mut invalid = window(0);
    invalid.requests = vec![Request { action: Action::Stop, reply: None }; 2];
    let failed = apply(invalid);
    assert!(failed.compartment == "b" && matches!(failed.error, StepError::Invalid(_)), "{failed}");
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_rollback_that_comes_after_the_automatic_one_drops_no_second_version() {
    let (slot, events) = slot();
    let good = REVERT_GATE.with_tunables(vec![Tunable::new("a", "b")]);
    slot.swap(good.clone(), Gate::default()).unwrap();
    let bad = saboteur();
    slot.swap(bad.clone(), Gate::default()).unwrap();
    slot.set_automatic_rollback(AutomaticRollback::Off);
    (0..3).for_each(|_| assert!(slot.decide(window(666_001)).is_err()));
    assert!(matches!(next(&events), Event::RollbackWithheld { active, .. } if active == bad.digest()));

    slot.set_automatic_rollback(AutomaticRollback::On);
    assert!(slot.decide(window(666_001)).is_err());
    assert!(matches!(next(&events), Event::RolledBack { .. }));
    assert!(!slot.rollback());
    assert_eq!(slot.rollback_from(Selector::of(&bad), None), Err(CommandError::NotActive));
    assert_eq!(slot.active().tunables(), good.tunables());
    assert_eq!(slot.rollback_from(Selector::of(&good), Some(Selector::of(&bad))), Ok(Change::RolledBack));
    assert_eq!(slot.active().digest(), bad.digest());
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_listener_that_panics_still_gets_the_next_event() {
    let (sender, events) = channel();
    let slot = Slot::new(REVERT_GATE.clone(), move |event| {
        sender.send(event).unwrap();
        panic!("a mistake in the controller");
    });
    slot.shadow(saboteur(), Gate::default()).unwrap();
    for _ in 0..2 {
        assert!(slot.decide(window(666_004)).is_ok());
        assert!(matches!(next(&events), Event::Disagreed { .. }));
    }
    assert_eq!(slot.promote_only(Selector::of(&*REVERT_GATE)), Err(CommandError::NotShadow));
}

#[test]
fn a_gate_with_no_time_for_the_cases_refuses() {
    let (slot, _events) = slot();
    let refusal = slot.swap(REVERT_GATE.clone(), Gate::default().time_limit(Duration::ZERO)).unwrap_err();
    assert_eq!(refusal.to_string(), "the cases took longer than the gate's time limit of 0ns");
}

#[test]
fn a_call_that_the_host_held_is_not_kept_for_the_gate() {
    let (slot, mut memory) = (Slot::new(REBASELINE.clone(), drop), Memory::default());
    let tried = || slot.shadow(REBASELINE.clone(), Gate::default()).unwrap().snapshots;
    let of_cases = tried();
    for (members, is_held) in [(vec![Member::new("a", Status::Waiting)], false), (vec![], true)] {
        assert_eq!(slot.apply(&mut memory, Snapshot::new(members, Budget::Count(1))).unwrap().is_held(), is_held);
    }
    assert_eq!(tried(), of_cases + 1);
}

#[test]
fn the_time_limit_of_the_gate_ends_a_case_between_two_ticks() {
    let first = serde_json::json!({"snapshot": crate::window(0)});
    let (repeats, wrong) = ("{},".repeat(300_000), r#"{"expect": {"reason": "never_reached"}}"#);
    let case = format!(r#"{{"name": "long", "policy": "revert-gate", "ticks": [{first}, {repeats} {wrong}]}}"#);
    let case = rollgate::cases::Case::parse(&rollgate::input::Document::json(case.into_bytes())).unwrap();
    let plugin = crate::REVERT_GATE.clone().into();
    let gate = Gate::default().cases([case]).time_limit(Duration::from_millis(500));
    let refusal = gate.examine(&plugin, &plugin).unwrap_err().to_string();
    assert_eq!(refusal, "the cases took longer than the gate's time limit of 500ms");
}
