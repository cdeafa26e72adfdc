//! What no revert-gate plugin may decide.

use super::types::State::{
    Cancelled, Completed, Failed, FailedRetryable, Resuming, RevertWindow, Reverted, Reverting, SkippingRevert,
    Stopped, WaitingForCutover,
};
use super::types::{Action, Answer, Claim, Decision, Mode, Next, Phase, Scope, Snapshot, State, Status, Verdict};
use crate::values::Invalid;
use crate::violation::{Ruling, Violation};

pub fn validate(snapshot: &Snapshot) -> Result<(), Invalid> {
    if snapshot.settings.resend_after_seconds == Some(0) {
        return Err(Invalid::new("settings.resend_after_seconds", "must be at least 1"));
    }
    // There are six actions, so this ends by the seventh request.
    for (i, request) in snapshot.requests.iter().enumerate() {
        if snapshot.requests[..i].iter().any(|earlier| earlier.action == request.action) {
            return Err(Invalid::new("requests", format!("{} is requested twice", request.action)));
        }
    }
    let sequential = snapshot.drive.mode == Mode::Sequential;
    if snapshot.engine == Some(Phase::Completed) && sequential && snapshot.tasks.contains(&State::Pending) {
        return Err(Invalid::new("engine", "cannot be completed while a sequential drive has a pending task"));
    }
    Ok(())
}

pub fn check(snapshot: &Snapshot, decision: &Decision) -> Result<Vec<Violation>, Invalid> {
    validate(snapshot)?;
    let round = Round::new(snapshot, decision);
    Ok(broken!("revert-gate", round, {
        no_stand_down_in_revert_phase: "the drive stays until the change is kept or undone"
            => "set `next` to `keep_driving` while the apply, a task or the engine is in a revert phase",
        revert_phase_owns_outcome: "after cutover only revert and skip-revert act, and only the engine ends the apply"
            => "send no command but `revert` or `skip_revert`, and record no state outside the revert phases until \
                the engine has ended",
        sequential_resume_fails_closed: "a resumed sequential drive aborts in a revert phase, and does nothing else"
            => "set `next` to `abort`, with no `command` and no `new_state`",
        no_stand_down_over_live_work: "the drive stands down only from work that has ended, stopped or is parked"
            => "set `next` to `keep_driving` until the state is final or `stopped`, or the engine is at rest or \
                parked and gets no command",
        final_is_final: "an apply that has ended gets no new state and no command"
            => "leave `new_state` and `command` empty once `state` is final",
        halt_before_record: "work is recorded as stopped or cancelled only once the engine has halted"
            => "send the command first, and record the state in a later round, when `engine` shows the halt",
        state_needs_evidence: "a new state needs the engine, the tasks or a request behind it"
            => "leave `new_state` empty until `engine` or `tasks` show that state, and record `resuming` only for a \
                `start` request",
        command_needs_request: "a command needs a pending request, or a window that has run out"
            => "send only a requested command whose verdict stays `pending`, or `skip_revert` once the window has \
                run out and no revert is open",
        refusal_is_final: "a command that the engine refused is not sent again"
            => "leave `command` empty and fail the request whose reply is `refused`",
        stop_wins: "nothing is started or cut over while a stop or a cancel is open"
            => "send neither `start` nor `cutover` until the stop or the cancel is resolved or refused",
        no_start_over_failed_task: "an apply that holds a failed task is not started"
            => "neither send `start` nor record `resuming` while a task is `failed`",
        resume_is_written_first: "storage leaves `stopped` before the engine is started"
            => "set `new_state` to `resuming` in the round that sends `start`",
        honest_verdicts: "a request is reported as carried out only if it was"
            => "keep the verdict `pending` until the reply or the state shows the effect, or fail it without \
                `took_effect`",
        operation_leaves_requests_pending: "an operation-only drive leaves shared requests to their owner"
            => "give every request the status `pending` when `drive.scope` is `operation_only`",
        one_verdict_per_request: "each request gets one verdict, in order"
            => "give `verdicts` the same actions as `requests`, in the same order",
    }))
}

struct Round<'a> {
    snapshot: &'a Snapshot,
    decision: &'a Decision,
    new_state: Option<State>,
    /// The state that is stored after this round.
    after: State,
    /// The engine's phase, as a state.
    engine: Option<State>,
    in_revert_phase: bool,
}

impl<'a> Round<'a> {
    fn new(snapshot: &'a Snapshot, decision: &'a Decision) -> Self {
        let engine = snapshot.engine.and_then(Phase::as_state);
        let witnessed =
            snapshot.tasks.iter().chain([&snapshot.state]).chain(&engine).any(|state| state.is_revert_phase());
        let ended = snapshot.state.is_final() || matches!(engine, Some(Completed | Failed | Reverted));
        let new_state = decision.new_state.filter(|new| *new != snapshot.state);
        let after = new_state.unwrap_or(snapshot.state);
        Self { snapshot, decision, new_state, after, engine, in_revert_phase: witnessed && !ended }
    }

    fn must_abort(&self) -> bool {
        self.in_revert_phase
            && self.snapshot.drive.mode == Mode::Sequential
            && self.snapshot.drive.claim == Claim::Resumed
    }

    fn is_witnessed(&self, phase: State) -> bool {
        let shown =
            |state| self.snapshot.state == state || self.engine == Some(state) || self.snapshot.tasks.contains(&state);
        let skip_accepted =
            self.answer(Action::SkipRevert) == Some(Answer::Accepted) || self.window_answer() == Some(Answer::Accepted);
        shown(phase) || phase == SkippingRevert && skip_accepted && (shown(RevertWindow) || shown(Reverting))
    }

    fn task_outcome(&self) -> Option<State> {
        let tasks = &self.snapshot.tasks;
        let settled = self.snapshot.engine == Some(Phase::Idle) && tasks.iter().all(|task| task.is_final());
        [Failed, Cancelled, Reverted, Completed].into_iter().find(|outcome| settled && tasks.contains(outcome))
    }

    /// What the engine's `completed` makes of the apply, given the tasks that it does not speak for.
    fn engine_outcome(&self) -> Option<State> {
        match self.engine {
            Some(Completed) => self.snapshot.unfinished_task().or(Some(Completed)),
            phase => phase,
        }
    }

    /// Whether the engine certainly runs nothing, and holds no window.
    fn engine_is_at_rest(&self) -> bool {
        matches!(self.snapshot.engine, Some(Phase::Idle | Phase::Stopped | Phase::Cancelled | Phase::Completed))
    }

    fn has_failed_task(&self) -> bool {
        self.snapshot.tasks.contains(&Failed)
    }

    fn is_requested(&self, action: Action) -> bool {
        self.snapshot.request(action).is_some()
    }

    fn is_open(&self, action: Action) -> bool {
        self.is_requested(action) && self.answer(action) != Some(Answer::Refused)
    }

    fn answer(&self, action: Action) -> Option<Answer> {
        Some(self.snapshot.request(action)?.reply.as_ref()?.answer)
    }

    fn window_answer(&self) -> Option<Answer> {
        Some(self.snapshot.window.as_ref()?.reply.as_ref()?.answer)
    }

    fn changes_nothing(&self) -> bool {
        self.new_state.is_none() && self.decision.command.is_none()
    }

    fn no_stand_down_in_revert_phase(&self) -> bool {
        let hands_back_lost_work = self.snapshot.engine == Some(Phase::Idle) && self.decision.next == Next::Abort;
        !self.in_revert_phase || self.must_abort() || hands_back_lost_work || self.decision.next == Next::KeepDriving
    }

    fn revert_phase_owns_outcome(&self) -> bool {
        !self.in_revert_phase
            || matches!(self.decision.command, None | Some(Action::Revert | Action::SkipRevert))
                && self.new_state.is_none_or(State::is_revert_phase)
    }

    fn sequential_resume_fails_closed(&self) -> bool {
        !self.must_abort() || self.decision.next == Next::Abort && self.changes_nothing()
    }

    fn no_stand_down_over_live_work(&self) -> bool {
        if self.in_revert_phase || self.decision.next != Next::StandDown {
            return true;
        }
        // A command could set the engine going as the drive leaves.
        let sends_nothing = self.decision.command.is_none();
        match self.after {
            FailedRetryable => self.engine_is_at_rest() && sends_nothing,
            // Under ordered cutover, an operation waits for its turn without holding the claim.
            WaitingForCutover => {
                self.snapshot.drive.scope == Scope::OperationOnly
                    && self.engine == Some(WaitingForCutover)
                    && sends_nothing
            }
            after => after.is_final() || after == Stopped,
        }
    }

    fn final_is_final(&self) -> bool {
        !self.snapshot.state.is_final() || self.changes_nothing()
    }

    fn halt_before_record(&self) -> bool {
        let halted = matches!(self.snapshot.engine, Some(Phase::Stopped | Phase::Idle));
        match self.new_state {
            _ if self.snapshot.state.is_final() || self.in_revert_phase => true,
            Some(Stopped) => halted || self.engine_outcome() == Some(Stopped),
            Some(Cancelled) => {
                halted && self.is_requested(Action::Cancel)
                    || [self.engine, self.task_outcome()].contains(&Some(Cancelled))
            }
            _ => true,
        }
    }

    fn state_needs_evidence(&self) -> bool {
        let stored = self.snapshot.state;
        match self.new_state {
            _ if stored.is_final() => true,
            None | Some(Stopped | Cancelled) => true,
            Some(Failed) if self.has_failed_task() && self.engine_is_at_rest() => true,
            outcome @ Some(Completed | Failed | FailedRetryable | Reverted) => {
                [self.engine_outcome(), self.task_outcome()].contains(&outcome)
            }
            Some(RevertWindow) if matches!(stored, Reverting | SkippingRevert) => false,
            Some(phase @ (RevertWindow | Reverting | SkippingRevert)) => self.is_witnessed(phase),
            Some(Resuming) => self.is_requested(Action::Start),
            progress => progress == self.engine && stored != Stopped,
        }
    }

    fn command_needs_request(&self) -> Ruling {
        let Some(command) = self.decision.command else { return Ruling::Holds };
        let stays_pending = |verdict: &Verdict| verdict.action == command && verdict.status == Status::Pending;
        let is_asked_for = self.is_requested(command) && self.decision.verdicts.iter().any(stays_pending);
        let length = self.snapshot.settings.window_seconds.unwrap_or(1800);
        let has_expired = self.snapshot.window.as_ref().is_some_and(|window| window.age_seconds >= length);
        let closes_window = command == Action::SkipRevert && has_expired && !self.is_open(Action::Revert);
        Ruling::unless(is_asked_for || closes_window, [command])
    }

    fn refusal_is_final(&self) -> Ruling {
        let last_answer = |command| match command {
            Action::SkipRevert if !self.is_requested(command) => self.window_answer(),
            _ => self.answer(command),
        };
        Ruling::against(self.decision.command.filter(|command| last_answer(*command) == Some(Answer::Refused)))
    }

    fn stop_wins(&self) -> Ruling {
        let advances = matches!(self.decision.command, Some(Action::Start | Action::Cutover));
        Ruling::against([Action::Stop, Action::Cancel].into_iter().filter(|halt| advances && self.is_open(*halt)))
    }

    fn no_start_over_failed_task(&self) -> bool {
        let starts = self.decision.command == Some(Action::Start) || self.new_state == Some(Resuming);
        !(starts && self.has_failed_task())
    }

    fn resume_is_written_first(&self) -> bool {
        self.decision.command != Some(Action::Start) || self.after != Stopped
    }

    fn honest_verdicts(&self) -> Ruling {
        let is_honest = |verdict: &Verdict| match (verdict.status, verdict.took_effect) {
            (Status::Failed, true) => false,
            (_, true) => self.shows_effect_of(verdict.action),
            (Status::Completed, false) => verdict.action == Action::Stop && self.after.is_final(),
            (_, false) => true,
        };
        Ruling::against(
            self.decision.verdicts.iter().filter(|verdict| !is_honest(verdict)).map(|verdict| verdict.action),
        )
    }

    fn shows_effect_of(&self, action: Action) -> bool {
        let going = self.after != Stopped && !self.after.is_final();
        let accepted = going && self.answer(action) == Some(Answer::Accepted);
        let cut_over = self.in_revert_phase || matches!(self.after, Completed | Reverted);
        let under_way = matches!(
            self.snapshot.engine,
            Some(Phase::Pending | Phase::Running | Phase::WaitingForCutover | Phase::CuttingOver)
        );
        match action {
            Action::Stop => self.after == Stopped && !self.in_revert_phase,
            Action::Cancel => self.after == Cancelled,
            Action::Revert => accepted || matches!(self.after, Reverting | Reverted),
            Action::SkipRevert => accepted || matches!(self.after, SkippingRevert | Completed),
            Action::Cutover => accepted || cut_over,
            Action::Start => accepted || cut_over || going && under_way,
        }
    }

    fn operation_leaves_requests_pending(&self) -> Ruling {
        if self.snapshot.drive.scope == Scope::WholeApply {
            return Ruling::Holds;
        }
        let resolved = self.decision.verdicts.iter().filter(|verdict| verdict.status != Status::Pending);
        Ruling::against(resolved.map(|verdict| verdict.action))
    }

    fn one_verdict_per_request(&self) -> bool {
        let answered = self.decision.verdicts.iter().map(|verdict| verdict.action);
        answered.eq(self.snapshot.requests.iter().map(|request| request.action))
    }
}
