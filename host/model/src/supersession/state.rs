//! The store, the Gateway, the cluster, the network and the controller, at one moment.

use super::step::Call;
use crate::plans::Plan;
use rollgate::supersession::{Member, Phase, Spec};

/// One for each spec is all that a guarded policy can get. An unguarded one is given a spare.
pub const MAX_INSTANCES: usize = 3;
/// Attempts are kept as one bit for each term.
pub const MAX_TERM: u8 = 30;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct State {
    pub desired: Release,
    pub term: u8,
    /// The term that the Gateway enforces.
    pub fence: u8,
    pub known_fence: u8,
    pub instances: [Option<Instance>; MAX_INSTANCES],
    pub stage: Stage,
    /// Holds for the next decision only.
    pub frozen: bool,
    /// Whether a registration of this term got no answer.
    pub unanswered: bool,
    pub faults: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Release {
    A,
    B,
}

/// The controller's next step. `desired` is none if it could not be read.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Stage {
    Announce,
    ReadPool,
    ReadMembers { desired: Option<Release> },
    Decide { desired: Option<Release>, members: [Member; MAX_INSTANCES] },
    Apply(Plan),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Instance {
    pub release: Release,
    pub phase: Phase,
    pub registered: bool,
    pub blocked_ticks: u32,
    pub attempts: Attempts,
    pub member: Member,
    pub objects: Objects,
    pub deleted: bool,
    /// By [`Call`].
    pub in_flight: [bool; Call::ALL.len()],
}

/// Identical attempts are merged once their calls have ended.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Attempts {
    pub unanswered_terms: u32,
    pub refused_terms: u32,
    /// An attempt of the current term is recorded, and its call has not ended.
    pub under_way: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Objects {
    None,
    Partial,
    Starting,
    Ready,
    Terminating,
}

const IDS: [&str; MAX_INSTANCES] = ["i1", "i2", "i3"];

pub fn id(index: usize) -> &'static str {
    IDS[index]
}

pub fn index_of(id: &str) -> Option<usize> {
    IDS.iter().position(|&it| it == id)
}

impl Release {
    pub fn spec(self) -> Spec {
        Spec { release: format!("{self:?}"), digest: format!("digest-{self:?}") }
    }
}

impl Instance {
    pub fn new(release: Release) -> Self {
        Self {
            release,
            phase: Phase::Pending,
            registered: false,
            blocked_ticks: 0,
            attempts: Attempts::default(),
            member: Member::NotFound,
            objects: Objects::None,
            deleted: false,
            in_flight: Default::default(),
        }
    }
}

impl Attempts {
    /// The bit of a term.
    pub fn of(term: u8) -> u32 {
        1 << term.min(MAX_TERM + 1)
    }

    pub fn leave_unanswered(&mut self, term: u8) {
        if std::mem::take(&mut self.under_way) {
            self.unanswered_terms |= Self::of(term);
        }
    }
}

impl State {
    pub const START: Self = Self {
        desired: Release::A,
        term: 1,
        fence: 0,
        known_fence: 0,
        instances: [None; MAX_INSTANCES],
        stage: Stage::Announce,
        frozen: false,
        unanswered: false,
        faults: 0,
    };

    pub fn instances(&self) -> impl Iterator<Item = (usize, Instance)> {
        self.instances.iter().flatten().copied().enumerate()
    }

    /// Calls of earlier terms can no longer take effect, except in the cluster, which has no fence.
    pub fn raise_fence(&mut self) {
        if std::mem::replace(&mut self.fence, self.term) < self.term {
            for instance in self.instances.iter_mut().flatten() {
                instance.in_flight = Call::ALL.map(|call| call == Call::Delete && instance.in_flight[call as usize]);
            }
        }
    }

    pub fn next_term(&mut self) {
        self.instances.iter_mut().flatten().for_each(|it| it.attempts.leave_unanswered(self.term));
        *self = Self { term: self.term.saturating_add(1), stage: Stage::Announce, unanswered: false, ..*self };
    }

    /// After a crash the controller knows only what is stored.
    pub fn restart(&mut self) {
        self.next_term();
        self.known_fence = 0;
    }
}
