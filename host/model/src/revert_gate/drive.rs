//! The drive's round: claim, poll, decide, then the library's effects one at a time.

use super::config::SchemaChange;
use super::properties;
use super::state::{Stage, State};
use super::step::{ACTIONS, DRIVE, ENGINE, HOURS_OF_A_WEEK, Step};
use crate::clock::{HOUR, LONG_AGO, NOW};
use crate::context::Context;
use crate::effects::EffectsId;
use rollgate::Timestamp;
use rollgate::policy::Ending;
use rollgate::setup::Variation;
use rollgate::v2::revert_gate::{
    Action, Answer, Decision, Drive, Effect, Mode, Next, Phase, ReplyTo, RevertGate, Scope, Snapshot, State as Stored,
    Window,
};

/// The drive's next step, as it is or as `step` makes it. None if that does not befall it.
pub fn take(world: &SchemaChange, state: &mut State, step: Step, context: &mut Context<RevertGate>) -> Option<()> {
    state.stage = match (state.stage, step) {
        (Stage::Away, Step::Proceed) if state.is_claimable() => {
            context.say(DRIVE, || "a new drive claims the apply".into());
            Stage::FirstPoll
        }
        (Stage::Away, _) => return None,
        (_, Step::Crash) => {
            context.say_fault(DRIVE, || "crashes".into());
            state.lose_drive();
            Stage::Away
        }
        (Stage::FirstPoll | Stage::Poll, _) => poll(world, state, step, context)?,
        (Stage::Decide(polled), Step::Proceed) => decide(world, state, polled, 0, context),
        (Stage::Decide(polled), Step::DecidesLate(hours)) if may_be_late(context.variation(), state, polled, hours) => {
            context.say(DRIVE, || format!("{step}, the requests are still pending"));
            decide(world, state, polled, hours, context)
        }
        (Stage::Decide(_), _) => return None,
        (Stage::Perform { effects, parks }, _) => {
            let effect = context.next_effect(effects)?;
            let ending = perform(world, state, &effect, step, context)?;
            if state.stage == Stage::Away {
                Stage::Away
            } else {
                performing(context.effects_after(effects, ending), parks)
            }
        }
    };
    Some(())
}

fn poll(world: &SchemaChange, state: &mut State, step: Step, context: &mut Context<RevertGate>) -> Option<Stage> {
    let phase = state.engine.phase;
    let task = state.current_task()?;
    match step {
        Step::Proceed => {
            // A sequential controller records each task's progress itself.
            let has_begun = !matches!(phase, Phase::Stopped | Phase::Idle);
            if world.mode == Mode::Sequential && *task == Stored::Pending && has_begun {
                *task = Stored::Running;
            }
        }
        Step::PollMarksTask if phase == Phase::RevertWindow && !task.is_final() && !task.is_revert_phase() => {
            context.say(DRIVE, || "stores revert_window on the task alone".into());
            *task = Stored::RevertWindow;
        }
        Step::PollFails => {
            context.say_fault(ENGINE, || "does not answer the poll".into());
            return Some(Stage::Decide(None));
        }
        _ => return None,
    }
    Some(Stage::Decide(Some(phase)))
}

fn decide(
    world: &SchemaChange,
    state: &mut State,
    polled: Option<Phase>,
    hours_late: u8,
    context: &mut Context<RevertGate>,
) -> Stage {
    let snapshot = snapshot(world, context.variation(), state, polled, hours_late);
    let Some(answer) = context.apply(&mut state.memory, snapshot, |decision| describe(polled, decision)) else {
        return Stage::Poll;
    };
    let decision = &answer.decision;
    properties::check_verdicts(state, polled, decision, context);
    let parks = decision.next == Next::StandDown
        && decision.command.is_none()
        && world.scope == Scope::OperationOnly
        && polled == Some(Phase::WaitingForCutover);
    performing(answer.effects, parks)
}

fn snapshot(
    world: &SchemaChange,
    variation: &Variation,
    state: &State,
    polled: Option<Phase>,
    hours_late: u8,
) -> Snapshot {
    let polled_revert_phase = polled.and_then(Phase::as_state).is_some_and(Stored::is_revert_phase);
    let window =
        Window { age_seconds: if state.window_expired { LONG_AGO } else { 0 }, reply: state.requests.window_reply() };
    let mut snapshot = Snapshot::new(state.stored, Drive { mode: world.mode, claim: state.claim, scope: world.scope });
    snapshot.tasks = state.tasks().collect();
    snapshot.engine = polled;
    snapshot.window = (polled_revert_phase || state.storage_shows_revert_phase()).then_some(window);
    snapshot.requests = state.requests.list().collect();
    snapshot.now = Some(Timestamp::from_seconds(NOW.seconds() + u64::from(hours_late) * u64::from(HOUR)));
    snapshot.labels = variation.snapshot_labels.clone();
    for request in &mut snapshot.requests {
        request.labels = variation.labels_of(ACTIONS.iter().take_while(|&&action| action != request.action).count());
        request.age_seconds = Some(if hours_late == 0 { 0 } else { LONG_AGO });
    }
    snapshot
}

/// The hour is worth varying only where a cutover waits for it, and no setup says what the time is.
fn may_be_late(variation: &Variation, state: &State, polled: Option<Phase>, hours: u8) -> bool {
    let awaits_cutover = polled == Some(Phase::WaitingForCutover) && state.requests.has(Action::Cutover);
    awaits_cutover && variation.instants.is_empty() || hours == HOURS_OF_A_WEEK && !state.requests.is_empty()
}

fn performing(effects: EffectsId, parks: bool) -> Stage {
    if effects == EffectsId::NONE { Stage::Poll } else { Stage::Perform { effects, parks } }
}

/// None if `step` is a fault that does not befall this effect.
fn perform(
    world: &SchemaChange,
    state: &mut State,
    effect: &Effect,
    step: Step,
    context: &mut Context<RevertGate>,
) -> Option<Ending> {
    match (effect, step) {
        (Effect::Store { .. }, Step::WriteFails) => {
            context.say_fault(DRIVE, || "its write fails".into());
            return Some(Ending::Failed);
        }
        (Effect::Store { new_state, task_changes, resolved, .. }, Step::Proceed) => {
            if let Some(new_state) = *new_state {
                context.say(DRIVE, || format!("stores {new_state}"));
                properties::check_tasks(world, state, new_state, task_changes, context);
                state.stored = new_state;
            }
            for change in task_changes {
                state.tasks[change.index] = Some(change.to);
            }
            for verdict in resolved {
                context.say(DRIVE, || format!("marks the {} {}", verdict.action, verdict.status));
                state.requests.resolve(verdict.action);
            }
        }
        (&Effect::Send { command, reply_to }, _) => return send(world, state, command, reply_to, step, context),
        (Effect::StandDown, Step::Proceed) => {
            context.say(DRIVE, || "stands down".into());
            properties::check_departure(state, context);
            state.lose_drive();
        }
        (Effect::Abort, Step::Proceed) => {
            context.say(DRIVE, || "aborts".into());
            state.lose_drive();
        }
        _ => return None,
    }
    Some(Ending::Done)
}

fn send(
    world: &SchemaChange,
    state: &mut State,
    command: Action,
    reply_to: ReplyTo,
    step: Step,
    context: &mut Context<RevertGate>,
) -> Option<Ending> {
    let obeying = state.engine.commanded(world, command);
    let would_move = obeying.is_some_and(|engine| engine != state.engine);
    let may_refuse = would_move && matches!(command, Action::Start | Action::Revert);
    let (engine, answer) = match step {
        Step::Proceed if obeying.is_some() => (obeying, Answer::Accepted),
        Step::Proceed => (None, Answer::Refused),
        Step::EngineRefuses if may_refuse => (None, Answer::Refused),
        Step::CommandLost => (None, Answer::Unanswered),
        Step::ReplyLost => (obeying, Answer::Unanswered),
        _ => return None,
    };
    match answer {
        Answer::Accepted => context.say(ENGINE, || format!("accepts the {command}")),
        Answer::Refused => context.say(ENGINE, || format!("refuses the {command}")),
        _ if step == Step::CommandLost => context.say_fault(ENGINE, || format!("never gets the {command}")),
        _ => context.say_fault(ENGINE, || format!("gets the {command}, but the reply is lost")),
    }
    properties::check_command(state, command, reply_to, context);
    state.engine = engine.unwrap_or(state.engine);
    state.requests.hear(command, reply_to, answer);
    Some(match answer {
        Answer::Accepted => Ending::Done,
        Answer::Refused => Ending::Rejected,
        Answer::Unanswered => Ending::Failed,
    })
}

fn describe(polled: Option<Phase>, decision: &Decision) -> String {
    let mut parts = vec![polled.map_or("sees no phase".into(), |phase| format!("sees {phase}"))];
    for verdict in &decision.verdicts {
        parts.push(format!("{} is {} ({})", verdict.action, verdict.status, verdict.reason));
    }
    parts.extend(decision.new_state.map(|state| format!("store {state}")));
    parts.extend(decision.command.map(|command| format!("send {command}")));
    if decision.next != Next::KeepDriving {
        parts.push(decision.next.to_string());
    }
    parts.join("; ")
}
