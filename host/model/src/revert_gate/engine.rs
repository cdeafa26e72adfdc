//! The schema engine: how it moves by itself, and how it takes commands.

use super::config::SchemaChange;
use rollgate::v2::revert_gate::Action;
use rollgate::v2::revert_gate::Phase::{self, *};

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

    /// Whether it runs nothing, and holds no window.
    pub fn is_at_rest(&self) -> bool {
        matches!(self.phase, Idle | Stopped | Cancelled | Completed | Failed | Reverted)
    }

    /// Its next phase, if it gets there without a command.
    pub fn advanced(self, world: &SchemaChange) -> Option<Self> {
        Some(match self.phase {
            Running => Self { phase: WaitingForCutover, ..self },
            WaitingForCutover if !world.defers_cutover => Self { phase: CuttingOver, ..self },
            CuttingOver if world.has_window => Self::at(RevertWindow),
            CuttingOver | RevertWindow => Self::at(Completed),
            Reverting => Self::at(Reverted),
            _ => return None,
        })
    }

    pub fn halted(self) -> Option<Self> {
        self.halting.map(Self::at)
    }

    pub fn failed(self) -> Option<Self> {
        (self.phase == Running).then_some(Self::at(Failed))
    }

    pub fn without_work(self) -> Option<Self> {
        (self.phase == Stopped || !self.is_at_rest()).then_some(Self::at(Idle))
    }

    /// None if it refuses. A command that is already satisfied is accepted, and changes nothing.
    pub fn commanded(self, world: &SchemaChange, command: Action) -> Option<Self> {
        let phase = self.phase;
        Some(match (command, phase) {
            (Action::Stop, _) if is_under_way(phase) && world.can_pause => {
                Self { halting: self.halting.or(Some(Stopped)), ..self }
            }
            (Action::Cancel, _) if is_under_way(phase) || phase == Stopped => Self { halting: Some(Cancelled), ..self },
            (Action::Start, Stopped | Idle) if self.halting.is_none() => Self::at(Running),
            (Action::Cutover, WaitingForCutover) => Self { phase: CuttingOver, ..self },
            (Action::Revert, _) if self.holds_window_open() => Self::at(Reverting),
            (Action::SkipRevert, RevertWindow) => Self { skipping: true, ..self },

            (Action::Stop, Stopped | Idle) | (Action::Cancel, Cancelled | Idle) | (Action::Cutover, CuttingOver) => {
                self
            }
            (Action::Revert, Reverting | Reverted) | (Action::SkipRevert, Completed) => self,
            (Action::Start, _) if is_under_way(phase) => self,
            (Action::Start | Action::Cutover, _) if has_cut_over(phase) => self,
            _ => return None,
        })
    }
}

pub fn is_under_way(phase: Phase) -> bool {
    matches!(phase, Running | WaitingForCutover | CuttingOver)
}

pub fn has_cut_over(phase: Phase) -> bool {
    matches!(phase, RevertWindow | Reverting | Reverted | Completed)
}
