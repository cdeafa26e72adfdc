//! The search also convicts bugs that no shipped variant has.

use crate::plugins::{Builtin, properties, report_over_builtin};
use rollgate::Policy;
use rollgate::v2::rebaseline::{Entry, Mark, Rebaseline};
use rollgate::v2::revert_gate::{self, Answer, Next, RevertGate, State};
use rollgate::v2::supersession::{Action, Resources, Supersession};

fn assert_breaks<P: Policy>(broken: &[&str], mistake: fn(&P::Snapshot, &mut P::Decision)) {
    let report = report_over_builtin::<P>(move |snapshot: &P::Snapshot, builtin: Builtin<P>| {
        let mut decision = builtin(snapshot);
        mistake(snapshot, &mut decision);
        decision
    });
    assert_eq!(properties(&report), broken, "{report}");
}

#[test]
fn a_member_that_is_never_adopted() {
    assert_breaks::<Supersession>(&["recovers"], |_, decision| {
        decision.verdicts.iter_mut().filter(|it| it.action == Action::Adopt).for_each(|it| it.action = Action::Wait);
    });
}

#[test]
fn a_slot_freed_on_an_unreadable_cluster() {
    assert_breaks::<Supersession>(&["capacity_kept"], |snapshot, decision| {
        let blind = snapshot.instances.iter().any(|it| it.resources == Resources::Unknown);
        for verdict in decision.verdicts.iter_mut().filter(|it| blind && it.action == Action::Delete) {
            verdict.action = Action::FreeSlot;
        }
    });
}

#[test]
fn a_lost_dispatch_that_is_never_repeated() {
    assert_breaks::<Rebaseline>(&["drains"], |_, decision| {
        if decision.reason == "batch_open" {
            decision.dispatch.clear();
        }
    });
}

#[test]
fn a_batch_that_waits_for_a_node_that_has_left() {
    assert_breaks::<Rebaseline>(&["drains"], |snapshot, decision| {
        let Some(state) = &snapshot.state else { return };
        let has_left = |entry: &Entry| snapshot.members.iter().all(|member| member.name.as_str() != entry.name);
        let is_missed = state.batch.iter().any(|entry| entry.mark == Mark::Pending && has_left(entry));
        if is_missed && decision.reason == "batch_started" && decision.outcome.is_none() {
            (decision.state, decision.dispatch) = (state.clone(), vec![]);
        }
    });
}

#[test]
fn an_unanswered_command_that_is_never_repeated() {
    assert_breaks::<RevertGate>(&["comes_to_rest"], |snapshot, decision| {
        if snapshot
            .window
            .as_ref()
            .and_then(|window| window.reply.as_ref())
            .is_some_and(|reply| reply.answer == Answer::Unanswered)
        {
            decision.command = None;
        }
    });
}

#[test]
fn a_cutover_that_is_always_turned_down() {
    assert_breaks::<RevertGate>(&["comes_to_rest"], |_, decision| {
        let cutover = revert_gate::Action::Cutover;
        if decision.command.take_if(|command| *command == cutover).is_some() {
            for verdict in decision.verdicts.iter_mut().filter(|verdict| verdict.action == cutover) {
                verdict.status = revert_gate::Status::Failed;
            }
        }
    });
}

#[test]
fn a_drive_that_leaves_once_a_skip_is_accepted() {
    assert_breaks::<RevertGate>(&["no_abandoned_work"], |_, decision| {
        if decision.new_state == Some(State::SkippingRevert) {
            decision.next = Next::StandDown;
        }
    });
}
