//! One configuration of the pool, those of each preset, and a scenario's.

use super::state::Release;
use crate::options::Preset;
use rollgate::v2::supersession::Reply;
use serde::{Deserialize, Serialize};
use std::fmt;

pub const CAPACITY: u32 = 1;
pub const MAX_BLOCKED_TICKS: u32 = 2;
const FIRST_CAP: u32 = 2 * MAX_BLOCKED_TICKS;

#[derive(Clone, Copy)]
pub struct Pool {
    pub(super) spec_a: Flaw,
    pub(super) refusal: Refusal,
    /// One candidate of spec B may become unfit, hang or be slow, and the pool has a deadline.
    pub(super) has_setbacks: bool,
    /// The most that there may be.
    pub(super) faults: u8,
    /// `blocked_ticks` rises no further from here.
    pub(super) cap: u32,
}

/// What is wrong with a spec.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Flaw {
    #[default]
    Sound,
    NeverReady,
    Uncreatable,
    RegistrationRefused,
    AdmissionRefused,
}

/// How the Gateway answers a registration for which it stores no member.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    #[default]
    Validation,
    SurgeBudget,
    RepairBudget,
    IdentityConflict,
    NotFound,
}

impl Pool {
    fn new(spec_a: Flaw, refusal: Refusal, faults: u8) -> Self {
        Self { spec_a, refusal, has_setbacks: false, faults, cap: FIRST_CAP }
    }

    pub fn with_setbacks(faults: u8) -> Self {
        Self { has_setbacks: true, ..Self::new(Flaw::Sound, Refusal::Validation, faults) }
    }

    pub fn every_flaw(faults: u8) -> impl Iterator<Item = Self> {
        use Flaw::*;
        let flaws = [Sound, NeverReady, Uncreatable, RegistrationRefused, AdmissionRefused];
        flaws.into_iter().map(move |flaw| Self::new(flaw, Refusal::Validation, faults))
    }

    /// A sound spec, under each refusal that [`Self::every_flaw`] lacks.
    pub fn other_refusals(faults: u8) -> impl Iterator<Item = Self> {
        use Refusal::*;
        let refusals = [SurgeBudget, RepairBudget, IdentityConflict, NotFound];
        refusals.into_iter().map(move |refusal| Self::new(Flaw::Sound, refusal, faults))
    }

    pub(super) fn flaw(&self, release: Release) -> Flaw {
        if release == Release::A { self.spec_a } else { Flaw::Sound }
    }
}

pub fn of_preset(preset: Preset) -> Vec<Pool> {
    match preset {
        Preset::Gate => Pool::every_flaw(2).chain(Pool::other_refusals(1)).chain([Pool::with_setbacks(1)]).collect(),
        Preset::Standard => {
            Pool::every_flaw(2).chain(Pool::other_refusals(2)).chain([Pool::with_setbacks(2)]).collect()
        }
        Preset::Deep => Pool::every_flaw(5).chain(Pool::other_refusals(3)).chain([Pool::with_setbacks(3)]).collect(),
    }
}

impl Refusal {
    pub fn reply(self) -> Reply {
        let (status, code) = match self {
            Self::Validation => (400, "POOL_VALIDATION"),
            Self::SurgeBudget => (409, "POOL_SURGE_BUDGET"),
            Self::RepairBudget => (409, "POOL_REPAIR_BUDGET"),
            Self::IdentityConflict => (409, "POOL_IDENTITY_CONFLICT"),
            Self::NotFound => (404, "POOL_NOT_FOUND"),
        };
        Reply { status, code: code.into() }
    }
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Sound => "spec A is sound",
            Self::NeverReady => "spec A never becomes ready",
            Self::Uncreatable => "spec A cannot be created",
            Self::RegistrationRefused => "spec A is refused registration",
            Self::AdmissionRefused => "spec A is refused admission",
        })
    }
}

/// A scenario's `start`.
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Start {
    spec_a: Option<Flaw>,
    refusal: Option<Refusal>,
    setbacks: Option<bool>,
}

impl Start {
    pub fn of(world: &Pool) -> Self {
        Self { spec_a: Some(world.spec_a), refusal: Some(world.refusal), setbacks: Some(world.has_setbacks) }
    }

    pub fn configure(&self) -> Pool {
        let pool = Pool::new(self.spec_a.unwrap_or_default(), self.refusal.unwrap_or_default(), u8::MAX);
        Pool { has_setbacks: self.setbacks == Some(true), ..pool }
    }
}
