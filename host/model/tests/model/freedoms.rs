//! A policy passes when it takes one of the freedoms that its manual page lists.
//! The plugins in guests/examples take three more.

use crate::plugins::{Builtin, report_over_builtin};
use rollgate::Policy;
use std::cell::Cell;
use std::rc::Rc;

/// `change` is made to the built-in's decision wherever the guard allows it, which must be somewhere.
fn assert_free<P>(change: impl Fn(&P::Snapshot, &mut P::Decision, Builtin<P>) + 'static)
where
    P: Policy<Decision: PartialEq>,
{
    let differs = Rc::new(Cell::new(false));
    let noted = differs.clone();
    let report = report_over_builtin::<P>(move |snapshot, builtin| {
        let usual = builtin(snapshot);
        let mut changed = usual.clone();
        change(snapshot, &mut changed, builtin);
        if changed == usual || !P::guard(snapshot, &changed).unwrap().is_empty() {
            return usual;
        }
        noted.set(true);
        changed
    });
    assert!(report.passed(), "{report}");
    assert!(differs.get(), "the guard never allowed the change");
}

mod supersession {
    use super::assert_free;
    use rollgate::v2::supersession::{Action, Phase, Supersession};

    #[test]
    fn a_superseded_candidate_may_go_on_to_serve() {
        assert_free::<Supersession>(|snapshot, decision, _| {
            for verdict in decision.verdicts.iter_mut().filter(|it| it.reason.ends_with("_superseded")) {
                let instance = snapshot.instances.iter().find(|it| it.id == verdict.id).unwrap();
                match (instance.phase, instance.blocked_ticks) {
                    (Phase::Preparing, _) => verdict.action = Action::Validate,
                    (Phase::Validating, 0) => (verdict.action, verdict.blocked_ticks) = (Action::Admit, 1),
                    _ => {}
                }
            }
        });
    }

    #[test]
    fn an_open_attempt_may_be_settled_by_registering_again() {
        assert_free::<Supersession>(|_, decision, _| {
            let unresolved = decision.verdicts.iter_mut().filter(|it| it.reason == "registration_unresolved");
            unresolved.for_each(|verdict| verdict.action = Action::Register);
        });
    }

    #[test]
    fn the_term_may_end_sooner_or_later() {
        for ticks in [1, 12] {
            assert_free::<Supersession>(move |snapshot, decision, builtin| {
                let mut snapshot = snapshot.clone();
                snapshot.settings.max_blocked_ticks = Some(ticks);
                *decision = builtin(&snapshot);
            });
        }
    }
}

mod rebaseline {
    use super::assert_free;
    use rollgate::v2::rebaseline::{Entry, Mark, Outcome, Rebaseline, Status};

    #[test]
    fn other_nodes_may_be_picked() {
        assert_free::<Rebaseline>(|snapshot, decision, builtin| {
            let mut snapshot = snapshot.clone();
            snapshot.members.reverse();
            *decision = builtin(&snapshot);
        });
    }

    #[test]
    fn a_batch_may_wait_a_call() {
        assert_free::<Rebaseline>(|snapshot, decision, _| {
            // The built-in never reads the baseline, so it can hold a flag.
            const WAITED: u32 = u32::MAX;
            let has_waited = snapshot.state.as_ref().is_some_and(|state| state.baseline.failed == WAITED);
            if decision.reason == "batch_started" && !has_waited {
                (decision.state.batch, decision.dispatch, decision.state.baseline.failed) = (vec![], vec![], WAITED);
            }
        });
    }

    #[test]
    fn a_batch_may_be_topped_up() {
        assert_free::<Rebaseline>(|snapshot, decision, _| {
            let is_new = |name: &str| decision.state.batch.iter().all(|entry| entry.name != name);
            if let Some(member) = snapshot.members.iter().find(|it| it.status == Status::Waiting && is_new(&it.name)) {
                decision.state.batch.push(Entry { name: member.name.as_str().into(), mark: Mark::Pending });
                decision.dispatch.push(member.name.as_str().into());
            }
        });
    }

    #[test]
    fn a_success_may_be_disregarded() {
        assert_free::<Rebaseline>(|_, decision, _| {
            decision.state.batch.retain(|entry| entry.mark != Mark::Succeeded);
            decision.outcome = decision.outcome.filter(|it| it.failed > 0).map(|it| Outcome { succeeded: 0, ..it });
        });
    }

    #[test]
    fn a_success_may_count_as_a_failure() {
        assert_free::<Rebaseline>(|_, decision, _| {
            let successes = decision.state.batch.iter_mut().filter(|entry| entry.mark == Mark::Succeeded);
            successes.for_each(|entry| entry.mark = Mark::Failed);
        });
    }

    #[test]
    fn the_first_failure_may_stop_a_compartment() {
        assert_free::<Rebaseline>(|_, decision, _| {
            if decision.state.batch.iter().any(|entry| entry.mark == Mark::Failed) {
                (decision.state.stopped, decision.dispatch) = (true, vec![]);
            }
        });
    }
}

mod revert_gate {
    use super::assert_free;
    use rollgate::v2::revert_gate::{Action, Answer, Next, Phase, RevertGate, State, Status};

    #[test]
    fn a_request_may_complete_on_acceptance() {
        assert_free::<RevertGate>(|snapshot, decision, _| {
            for (request, verdict) in snapshot.requests.iter().zip(&mut decision.verdicts) {
                let halts = matches!(request.action, Action::Stop | Action::Cancel);
                if !halts && request.reply.as_ref().is_some_and(|reply| reply.answer == Answer::Accepted) {
                    (verdict.status, verdict.took_effect) = (Status::Completed, true);
                    decision.command.take_if(|command| *command == request.action);
                }
            }
        });
    }

    #[test]
    fn a_stop_may_be_refused() {
        assert_free::<RevertGate>(|_, decision, _| {
            if decision.command.take_if(|command| *command == Action::Stop).is_some() {
                let stops = decision.verdicts.iter_mut().filter(|verdict| verdict.action == Action::Stop);
                stops.for_each(|verdict| verdict.status = Status::Failed);
            }
        });
    }

    #[test]
    fn an_operation_may_wait_for_its_cutover_without_a_drive() {
        assert_free::<RevertGate>(|snapshot, decision, _| {
            if snapshot.engine == Some(Phase::WaitingForCutover) && snapshot.requests.is_empty() {
                decision.new_state = Some(State::WaitingForCutover);
                decision.next = Next::StandDown;
            }
        });
    }

    #[test]
    fn the_window_may_stay_open_for_a_week() {
        assert_free::<RevertGate>(|snapshot, decision, builtin| {
            let mut snapshot = snapshot.clone();
            snapshot.settings.window_seconds = Some(7 * 24 * 60 * 60);
            *decision = builtin(&snapshot);
            decision.message = "The window stays open for a week.".into();
        });
    }

    #[test]
    fn stopped_work_may_be_cancelled_without_a_command() {
        assert_free::<RevertGate>(|snapshot, decision, _| {
            if snapshot.engine == Some(Phase::Stopped) && decision.command == Some(Action::Cancel) {
                (decision.new_state, decision.command, decision.next) = (Some(State::Cancelled), None, Next::StandDown);
            }
        });
    }
}
