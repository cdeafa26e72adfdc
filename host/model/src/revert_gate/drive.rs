//! The drive's round: claim, poll, decide, then the library's effects one at a time.

use super::requests::LONG_AGO;
use super::state::{Stage, State};
use super::step::Step;
use super::{Apply, DRIVE, ENGINE, properties};
use crate::plans::Plan;
use crate::run::Run;
use rollgate::policy::Ending;
use rollgate::revert_gate::{
    self as contract, Action, Answer, Decision, Drive, Effect, Mode, Next, Phase, ReplyTo, Settings, Snapshot, Window,
};

impl Apply {
    /// The drive's next step, as it is or as `step` makes it. None if that does not befall it.
    pub(super) fn drive(&self, state: &mut State, step: Step, run: &mut Run<Self>) -> Option<()> {
        let phase = state.engine.phase;
        state.stage = match (state.stage, step) {
            (Stage::Away, Step::Proceed) if state.is_claimable() => {
                run.say(DRIVE, || "a new drive claims the apply".into());
                Stage::FirstPoll
            }
            (Stage::Away, _) => return None,
            (_, Step::Crash) => {
                run.say_fault(DRIVE, || "crashes".into());
                state.lose_drive();
                Stage::Away
            }
            (Stage::FirstPoll | Stage::Poll, Step::Proceed) => {
                // A sequential controller records its task's progress itself.
                let restarted = state.task == contract::State::Pending && phase != Phase::Stopped;
                if self.mode == Mode::Sequential && restarted {
                    state.task = contract::State::Running;
                }
                Stage::Decide(Some(phase))
            }
            (Stage::FirstPoll | Stage::Poll, Step::PollFails) => {
                run.say_fault(ENGINE, || "does not answer the poll".into());
                Stage::Decide(None)
            }
            (Stage::FirstPoll | Stage::Poll, Step::PollMarksTask) => {
                (phase == Phase::RevertWindow && !state.task.is_final() && !state.task.is_revert_phase())
                    .then_some(())?;
                run.say(DRIVE, || "stores revert_window on the task alone".into());
                state.task = contract::State::RevertWindow;
                Stage::Decide(Some(phase))
            }
            (Stage::Decide(polled), Step::Proceed) => self.decide(state, polled, run),
            (Stage::Apply(plan), _) => {
                let ending = self.perform(state, &*run.plans.current(plan)?, step, run)?;
                if state.stage == Stage::Away { Stage::Away } else { applying(run.plans.after(plan, ending)) }
            }
            _ => return None,
        };
        Some(())
    }

    fn decide(&self, state: &State, polled: Option<Phase>, run: &mut Run<Self>) -> Stage {
        let shown = [Some(state.stored), Some(state.task), polled.and_then(Phase::as_state)];
        let window = shown.iter().flatten().any(|it| it.is_revert_phase()).then(|| Window {
            age_seconds: if state.window_expired { LONG_AGO } else { 0 },
            reply: state.requests.window_reply(),
        });
        let answers = run.answers(Snapshot {
            state: state.stored,
            tasks: vec![state.task],
            drive: Drive { mode: self.mode, claim: state.claim, scope: self.scope },
            engine: polled,
            window,
            requests: state.requests.list().collect(),
            settings: Settings::default(),
        });
        let Some(answer) = run.hear(&answers, |it| describe(polled, it)).map(|index| &answers[index]) else {
            return Stage::Poll;
        };
        answer.decision.iter().for_each(|decision| properties::check_verdicts(state, polled, decision, run));
        applying(answer.plan)
    }

    fn perform(&self, state: &mut State, effect: &Effect, step: Step, run: &mut Run<Self>) -> Option<Ending> {
        match (effect, step) {
            (Effect::Store { .. }, Step::WriteFails) => {
                run.say_fault(DRIVE, || "its write fails".into());
                return Some(Ending::Failed);
            }
            // Only the drive writes the apply and its task, so the rows are still those that it read.
            (Effect::Store { new_state, task_changes, resolved, .. }, Step::Proceed) => {
                if let Some(new_state) = *new_state {
                    run.say(DRIVE, || format!("stores {new_state}"));
                    state.stored = new_state;
                }
                task_changes.iter().for_each(|change| state.task = change.to);
                for verdict in resolved {
                    run.say(DRIVE, || format!("marks the {} {}", verdict.action, verdict.status));
                    state.requests.resolve(verdict.action);
                }
            }
            (&Effect::Send { command, reply_to }, _) => return self.send(state, command, reply_to, step, run),
            (Effect::StandDown, Step::Proceed) => {
                run.say(DRIVE, || "stands down".into());
                properties::check_departure(state, run);
                state.lose_drive();
            }
            (Effect::Abort, Step::Proceed) => {
                run.say(DRIVE, || "aborts".into());
                state.lose_drive();
            }
            _ => return None,
        }
        Some(Ending::Done)
    }

    fn send(&self, state: &mut State, command: Action, to: ReplyTo, step: Step, run: &mut Run<Self>) -> Option<Ending> {
        let obeying = self.command_engine(state.engine, command);
        let may_refuse =
            matches!(command, Action::Start | Action::Revert) && obeying.is_some_and(|it| it != state.engine);
        let (engine, answer) = match step {
            Step::Proceed if obeying.is_some() => (obeying, Answer::Accepted),
            Step::Proceed => (None, Answer::Refused),
            Step::EngineRefuses if may_refuse => (None, Answer::Refused),
            Step::CommandLost => (None, Answer::Unanswered),
            Step::ReplyLost => (obeying, Answer::Unanswered),
            _ => return None,
        };
        match answer {
            Answer::Accepted => run.say(ENGINE, || format!("accepts the {command}")),
            Answer::Refused => run.say(ENGINE, || format!("refuses the {command}")),
            _ if step == Step::CommandLost => run.say_fault(ENGINE, || format!("never gets the {command}")),
            _ => run.say_fault(ENGINE, || format!("gets the {command}, but the reply is lost")),
        }
        properties::check_command(command, state.requests.answer(command, to), run);
        state.engine = engine.unwrap_or(state.engine);
        state.requests.hear(command, to, answer);
        Some(match answer {
            Answer::Accepted => Ending::Done,
            Answer::Refused => Ending::Rejected,
            Answer::Unanswered => Ending::Failed,
        })
    }
}

fn applying(plan: Plan) -> Stage {
    if plan == Plan::DONE { Stage::Poll } else { Stage::Apply(plan) }
}

fn describe(polled: Option<Phase>, decision: &Decision) -> String {
    let mut parts = vec![polled.map_or("sees no phase".into(), |phase| format!("sees {phase}"))];
    parts.extend(decision.verdicts.iter().map(|it| format!("{} is {} ({})", it.action, it.status, it.reason)));
    parts.extend(decision.new_state.map(|state| format!("store {state}")));
    parts.extend(decision.command.map(|command| format!("send {command}")));
    parts.extend((decision.next != Next::KeepDriving).then(|| decision.next.to_string()));
    parts.join("; ")
}
