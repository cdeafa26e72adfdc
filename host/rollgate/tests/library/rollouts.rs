//! Whole rollouts through `apply`, with the gaps and the bad packages of real fleets.

use crate::properties::runner;
use crate::released::released;
use crate::{REBASELINE, project};
use proptest::collection::vec;
use proptest::prelude::*;
use rollgate::input::Documents;
use rollgate::json::AnyPlugin;
use rollgate::rebaseline::{Budget, Member, Memory, Snapshot, Status};
use std::cell::Cell;

fn members(statuses: &[Status]) -> Vec<Member> {
    statuses.iter().enumerate().map(|(i, &status)| Member::new(i.to_string(), status)).collect()
}

#[test]
fn a_rollout_in_which_every_node_fails_stops_at_its_threshold() {
    for plugin in [REBASELINE.clone(), released("rebaseline")] {
        let (mut fleet, mut memory) = (vec![Status::Waiting; 100], Memory::default());
        for _ in 0..10 {
            let mut snapshot = Snapshot::new(members(&fleet), Budget::Count(20));
            snapshot.settings.failure_threshold = Some(3);
            for name in &plugin.apply(&mut memory, &mut snapshot).unwrap().decision().dispatch {
                fleet[name.parse::<usize>().unwrap()] = Status::Erroring;
            }
        }
        assert_eq!(fleet.iter().filter(|status| **status == Status::Erroring).count(), 60);
        assert!(memory.compartments["default"].state.stopped);
    }
}

/// The reason of each call, and whether it changed the memory.
fn play(stream: &str) -> Vec<(String, bool)> {
    let file = std::fs::File::open(project(&format!("fixtures/streams/{stream}.jsonl"))).unwrap();
    let (plugin, mut memory) = (AnyPlugin::from(REBASELINE.clone()), None::<Vec<u8>>);
    let calls = Documents::new(file).unwrap().map(|body| {
        let applied = plugin.apply(&body.unwrap(), memory.as_deref(), 1).unwrap();
        let changed = memory.as_ref() != Some(&applied.memory);
        memory = Some(applied.memory);
        (applied.parts[0].answer.reason.clone(), changed)
    });
    calls.collect()
}

#[test]
fn an_empty_list_changes_nothing() {
    let calls = play("rebaseline-empty-list");
    assert_eq!(calls[2..], [("no_members".into(), false), ("failure_threshold_reached".into(), true)]);
}

#[test]
fn a_node_that_was_missing_for_a_tick_is_scored() {
    assert_eq!(play("rebaseline-missing-for-a-tick")[3].0, "failure_threshold_reached");
}

#[test]
fn a_missing_node_is_kept_for_1000_calls() {
    let mut memory = Memory::default();
    let mut call = |statuses: &[Status]| {
        let _ = REBASELINE.apply(&mut memory, &mut Snapshot::new(members(statuses), Budget::Count(1))).unwrap();
        memory.missing().count()
    };
    call(&[Status::Complete, Status::InProgress]);
    let calls_kept = (0..1100).filter(|_| call(&[Status::Complete]) == 1).count();
    assert_eq!(calls_kept, 1000);
}

#[test]
fn empty_and_partial_ticks_count_every_failure_exactly_once() {
    const NODES: usize = 8;
    // Which nodes a tick shows, and which take a step after it.
    let shown = prop_oneof![7 => Just(u8::MAX), 1 => Just(0), 2 => any::<u8>()];
    let failures_in_all = Cell::new(0);
    let result = runner(400).run(&(any::<u8>(), vec((shown, any::<u8>()), 5..40)), |(failing, ticks)| {
        let has = |set: u8, node: usize| set >> node & 1 == 1;
        let (mut fleet, mut memory) = ([Status::Waiting; NODES], Memory::default());
        let (mut succeeded, mut failed) = (0, 0);
        for (shown, stepping) in ticks.into_iter().chain([(u8::MAX, u8::MAX); NODES + 2]) {
            let seen = members(&fleet).into_iter().enumerate().filter(|(i, _)| has(shown, *i)).map(|(_, it)| it);
            let approved = REBASELINE.apply(&mut memory, &mut Snapshot::new(seen.collect(), Budget::Count(3))).unwrap();
            if let Some(outcome) = approved.decision().outcome {
                succeeded += outcome.succeeded;
                failed += outcome.failed;
            }
            for name in &approved.decision().dispatch {
                fleet[name.parse::<usize>().unwrap()] = Status::InProgress;
            }
            for (i, status) in fleet.iter_mut().enumerate() {
                if *status == Status::InProgress && has(stepping, i) {
                    *status = if has(failing, i) { Status::Erroring } else { Status::Complete };
                }
            }
        }
        prop_assert_eq!((succeeded, failed), (failing.count_zeros(), failing.count_ones()));
        failures_in_all.set(failures_in_all.get() + failed);
        Ok(())
    });
    result.unwrap();
    assert!(failures_in_all.get() > 1000);
}
