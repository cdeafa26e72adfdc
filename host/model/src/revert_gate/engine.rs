//! The schema engine: how it moves by itself, and how it takes commands.

use super::Apply;
use super::step::Step;
use rollgate::revert_gate::Action;
use rollgate::revert_gate::Phase::{self, *};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Engine {
    pub phase: Phase,
    /// Where an accepted stop or cancel takes it, unless the cutover lands first.
    halting: Option<Phase>,
    /// It has accepted a skip, and still reports `revert_window`.
    pub skipping: bool,
}

impl Engine {
    pub const fn at(phase: Phase) -> Self {
        Self { phase, halting: None, skipping: false }
    }

    pub fn holds_window_open(&self) -> bool {
        self.phase == RevertWindow && !self.skipping
    }

    pub fn is_halted_or_finished(&self) -> bool {
        matches!(self.phase, Stopped | Cancelled | Completed | Failed | Reverted)
    }
}

pub fn is_under_way(phase: Phase) -> bool {
    matches!(phase, Running | WaitingForCutover | CuttingOver)
}

pub fn has_cut_over(phase: Phase) -> bool {
    matches!(phase, RevertWindow | Reverting | Reverted | Completed)
}

impl Apply {
    pub(super) fn move_engine(&self, engine: Engine, step: Step) -> Option<Engine> {
        Some(match (step, engine.phase) {
            (Step::EngineHalts, _) => Engine::at(engine.halting?),
            (Step::EngineFails, Running) => Engine::at(Failed),
            (Step::EngineAdvances, Running) => Engine { phase: WaitingForCutover, ..engine },
            (Step::EngineAdvances, WaitingForCutover) => Engine { phase: CuttingOver, ..engine },
            (Step::EngineAdvances, CuttingOver) if self.has_window => Engine::at(RevertWindow),
            (Step::EngineAdvances, CuttingOver | RevertWindow) => Engine::at(Completed),
            (Step::EngineAdvances, Reverting) => Engine::at(Reverted),
            _ => return None,
        })
    }

    /// None if it refuses. A command that is already satisfied is accepted, and changes nothing.
    pub(super) fn command_engine(&self, engine: Engine, command: Action) -> Option<Engine> {
        let phase = engine.phase;
        Some(match (command, phase) {
            (Action::Stop, _) if is_under_way(phase) && self.can_pause => {
                Engine { halting: engine.halting.or(Some(Stopped)), ..engine }
            }
            (Action::Cancel, _) if is_under_way(phase) || phase == Stopped => {
                Engine { halting: Some(Cancelled), ..engine }
            }
            (Action::Start, Stopped) if engine.halting.is_none() => Engine::at(Running),
            (Action::Cutover, WaitingForCutover) => Engine { phase: CuttingOver, ..engine },
            (Action::Revert, _) if engine.holds_window_open() => Engine::at(Reverting),
            (Action::SkipRevert, RevertWindow) => Engine { skipping: true, ..engine },

            (Action::Stop, Stopped) | (Action::Cancel, Cancelled) | (Action::Cutover, CuttingOver) => engine,
            (Action::Revert, Reverting | Reverted) | (Action::SkipRevert, Completed) => engine,
            (Action::Start, _) if is_under_way(phase) => engine,
            (Action::Start | Action::Cutover, _) if has_cut_over(phase) => engine,
            _ => return None,
        })
    }
}
