//! Storage, the engine and the drive, at one moment.

use super::engine::Engine;
use super::requests::Requests;
use crate::plans::Plan;
use rollgate::revert_gate::{self as contract, Claim, Phase};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct State {
    pub stored: contract::State,
    pub task: contract::State,
    pub requests: Requests,
    pub engine: Engine,
    pub window_expired: bool,
    pub stage: Stage,
    /// Only the first drive is fresh.
    pub claim: Claim,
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
    Apply(Plan),
}

impl State {
    pub const START: Self = Self {
        stored: contract::State::Running,
        task: contract::State::Running,
        requests: Requests::NONE,
        engine: Engine::at(Phase::Running),
        window_expired: false,
        stage: Stage::Poll,
        claim: Claim::Fresh,
        issued: 0,
        faults: 0,
    };

    pub fn is_claimable(&self) -> bool {
        !self.requests.is_empty() || !(self.stored.is_final() || self.stored == contract::State::Stopped)
    }

    /// The replies go with the drive that heard them.
    pub fn lose_drive(&mut self) {
        (self.stage, self.claim) = (Stage::Away, Claim::Resumed);
        self.requests.forget_replies();
    }
}
