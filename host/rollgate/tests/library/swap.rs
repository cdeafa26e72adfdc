//! Swap, shadow and rollback in a controller that embeds the library.

use crate::faulty::Faulty;
use crate::{REVERT_GATE, SANDBOX, built, window};
use rollgate::Plugin;
use rollgate::revert_gate::RevertGate;
use rollgate::swap::{Event, Gate, Lineup, Slot};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, SystemTime};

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
fn history_is_bounded_and_strikes_count_only_during_probation() {
    let (now, mut lineup) = (SystemTime::now(), Lineup::default());
    (1..=20).for_each(|version| lineup.swap(version, now));
    assert_eq!(lineup.history().copied().collect::<Vec<_>>(), [19, 18, 17, 16, 15, 14, 13, 12]);
    let next_day = now + Duration::from_secs(24 * 60 * 60);
    assert_eq!(
        [next_day, next_day, next_day, now, now, now].map(|at| lineup.strike(at)),
        [None, None, None, None, None, Some(20)]
    );
    assert_eq!([now; 3].map(|at| lineup.strike(at)), [None; 3], "the predecessor is not on probation");
    assert_eq!(lineup.active(), Some(&19));
}
