//! The store, the Gateway, the cluster, the network and the controller, at one moment.

use crate::effects::EffectsId;
use crate::memories::MemoryId;
use rollgate::v2::supersession::{Member, Phase, Spec};
use std::fmt;

/// One for each spec, and one to replace a candidate that is given up after a setback.
pub const MAX_INSTANCES: usize = 3;
/// By an instance's index.
pub const IDS: [&str; MAX_INSTANCES] = ["i1", "i2", "i3"];
/// The most that a [`TermSet`] holds.
pub const MAX_TERM: u8 = 30;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct State {
    pub desired: Release,
    pub term: u8,
    /// The term that the Gateway enforces.
    pub fence: u8,
    /// The fence as the controller knows it.
    pub known_fence: u8,
    /// In the order of their creation, with the gaps last.
    pub instances: [Option<Instance>; MAX_INSTANCES],
    pub memory: MemoryId,
    pub stage: Stage,
    /// Holds for the next decision only.
    pub frozen: bool,
    /// The last decision was taken in a freeze. Kept only under a deadline.
    pub was_frozen: bool,
    /// A candidate has become unfit, hung or been slow.
    pub had_setback: bool,
    /// Whether a registration of this term got no answer.
    pub has_unanswered_registration: bool,
    /// How many there have been.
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
    Perform(EffectsId),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Instance {
    pub release: Release,
    pub phase: Phase,
    pub registered: bool,
    pub attempts: Attempts,
    /// What the Gateway holds.
    pub member: Member,
    /// What the cluster holds.
    pub objects: Objects,
    pub deleted: bool,
    /// The controller says so.
    pub unfit: bool,
    /// Its pods never become ready.
    pub hangs: bool,
    pub waited: Waited,
    /// By [`Call`].
    pub in_flight: [bool; Call::ALL.len()],
}

/// How long an instance has been in its phase.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Waited {
    WithinDeadline,
    /// Beyond the deadline, but only by time that passed in a freeze.
    WhileFrozen,
    PastDeadline,
}

/// The recorded attempts to register. Identical ones are merged once their calls have ended.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Attempts {
    pub unanswered: TermSet,
    pub refused: TermSet,
    /// An attempt of the current term is recorded, and its call has not ended.
    pub under_way: bool,
}

/// Terms, one bit each.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct TermSet(u32);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Objects {
    None,
    Partial,
    Starting,
    Ready,
    Terminating,
}

/// A call to the Gateway or the cluster that can stay in flight.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Call {
    Register,
    Admit,
    Claim,
    Delete,
    Report,
}

impl State {
    pub const START: Self = Self {
        desired: Release::A,
        term: 1,
        fence: 0,
        known_fence: 0,
        instances: [None; MAX_INSTANCES],
        memory: MemoryId::NEW,
        stage: Stage::Announce,
        frozen: false,
        was_frozen: false,
        had_setback: false,
        has_unanswered_registration: false,
        faults: 0,
    };

    pub fn instances(&self) -> impl Iterator<Item = &Instance> {
        self.instances.iter().flatten()
    }

    /// The first instance that is wanted, with its id.
    pub fn find(&mut self, is_wanted: impl Fn(&Instance) -> bool) -> Option<(&'static str, &mut Instance)> {
        IDS.into_iter().zip(self.instances.iter_mut().flatten()).find(|(_, instance)| is_wanted(instance))
    }

    pub fn has_admitted_instance(&self) -> bool {
        self.instances().any(|instance| instance.phase == Phase::Admitted)
    }

    /// Calls of earlier terms can no longer take effect, except in the cluster, which has no fence.
    pub fn raise_fence(&mut self) {
        if self.fence < self.term {
            self.fence = self.term;
            for instance in self.instances.iter_mut().flatten() {
                instance.in_flight = Call::ALL.map(|call| call == Call::Delete && instance.in_flight[call as usize]);
            }
        }
    }

    pub fn begin_next_term(&mut self) {
        for instance in self.instances.iter_mut().flatten() {
            instance.attempts.leave_unanswered(self.term);
        }
        self.term = self.term.saturating_add(1);
        self.stage = Stage::Announce;
        self.has_unanswered_registration = false;
    }

    /// After a crash the controller knows only what is stored.
    pub fn restart(&mut self) {
        self.begin_next_term();
        self.known_fence = 0;
    }
}

impl Release {
    pub fn spec(self) -> Spec {
        let (release, digest) = if self == Self::A { ("A", "digest-A") } else { ("B", "digest-B") };
        Spec { release: release.into(), digest: digest.into() }
    }
}

impl Instance {
    pub fn new(release: Release) -> Self {
        Self {
            release,
            phase: Phase::Pending,
            registered: false,
            attempts: Attempts::default(),
            member: Member::NotFound,
            objects: Objects::None,
            deleted: false,
            unfit: false,
            hangs: false,
            waited: Waited::WithinDeadline,
            in_flight: Default::default(),
        }
    }

    pub fn enter(&mut self, phase: Phase) {
        self.phase = phase;
        self.waited = Waited::WithinDeadline;
    }
}

impl Attempts {
    pub fn leave_unanswered(&mut self, term: u8) {
        if self.under_way {
            self.under_way = false;
            self.unanswered.insert(term);
        }
    }
}

impl TermSet {
    pub fn insert(&mut self, term: u8) {
        self.0 |= Self::bit(term);
    }

    pub fn contains(self, term: u8) -> bool {
        self.0 & Self::bit(term) != 0
    }

    /// The terms beyond the bound share the last bit.
    fn bit(term: u8) -> u32 {
        1 << term.min(MAX_TERM + 1)
    }
}

impl Call {
    pub const ALL: [Self; 5] = [Self::Register, Self::Admit, Self::Claim, Self::Delete, Self::Report];
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Register => "register",
            Self::Admit => "admit",
            Self::Claim => "claim",
            Self::Delete => "delete",
            Self::Report => "report",
        })
    }
}
