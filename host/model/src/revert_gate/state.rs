//! Storage, the engine and the drive, at one moment.

use super::config::SchemaChange;
use super::engine::Engine;
use super::requests::Requests;
use crate::effects::EffectsId;
use crate::memories::MemoryId;
use rollgate::v2::revert_gate::{Claim, Mode, Phase, State as Stored};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct State {
    /// What storage says of the apply.
    pub stored: Stored,
    /// What storage says of its tasks. The second may not exist.
    pub tasks: [Option<Stored>; 2],
    /// The first task really failed, whatever has been stored over it since.
    pub has_failed_task: bool,
    pub requests: Requests,
    pub engine: Engine,
    pub window_expired: bool,
    pub stage: Stage,
    /// Only the first drive is fresh.
    pub claim: Claim,
    pub memory: MemoryId,
    /// How many requests and faults there have been.
    pub issued: u8,
    pub faults: u8,
}

/// The drive's next step.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Stage {
    /// Nobody holds the lease.
    Away,
    /// As `Poll`, within the round that claimed the lease.
    FirstPoll,
    Poll,
    /// With the phase that was polled, if the poll worked.
    Decide(Option<Phase>),
    Perform {
        effects: EffectsId,
        /// The drive leaves an operation that it saw waiting for its turn to cut over.
        parks: bool,
    },
}

impl State {
    pub fn start(world: &SchemaChange) -> Self {
        let second_task = if world.mode == Mode::Sequential { Stored::Pending } else { Stored::Running };
        Self {
            stored: Stored::Running,
            tasks: [Some(Stored::Running), world.has_two_tasks.then_some(second_task)],
            has_failed_task: false,
            requests: Requests::NONE,
            engine: Engine::at(Phase::Running),
            window_expired: false,
            stage: Stage::Poll,
            claim: Claim::Fresh,
            memory: MemoryId::NEW,
            issued: 0,
            faults: 0,
        }
    }

    pub fn tasks(&self) -> impl Iterator<Item = Stored> {
        self.tasks.into_iter().flatten()
    }

    /// Whether there are two tasks, and the engine is still at the first.
    pub fn is_at_first_of_two_tasks(&self) -> bool {
        let [Some(first), Some(_)] = self.tasks else { return false };
        matches!(first, Stored::Pending | Stored::Running | Stored::Stopped)
    }

    /// The row of the task that the engine is at.
    pub fn current_task(&mut self) -> Option<&mut Stored> {
        let is_at_first = self.is_at_first_of_two_tasks();
        let mut tasks = self.tasks.iter_mut().flatten();
        if is_at_first { tasks.next() } else { tasks.next_back() }
    }

    pub fn storage_shows_revert_phase(&self) -> bool {
        self.stored.is_revert_phase() || self.tasks().any(Stored::is_revert_phase)
    }

    pub fn is_between_rounds(&self) -> bool {
        matches!(self.stage, Stage::Away | Stage::Poll)
    }

    pub fn is_claimable(&self) -> bool {
        !self.requests.is_empty() || !(self.stored.is_final() || self.stored == Stored::Stopped)
    }

    /// The replies go with the drive that heard them.
    pub fn lose_drive(&mut self) {
        self.stage = Stage::Away;
        self.claim = Claim::Resumed;
        self.requests.forget_replies();
    }
}
