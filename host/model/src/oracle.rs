//! Whoever decides in a world. A plugin is pure, so each snapshot is put to it once.

use crate::Kind;
use crate::plans::{Plan, Plans};
use crate::run::Breach;
use crate::world::{Decision, Snapshot, World};
use foldhash::HashMap;
use rollgate::policy::Keeper;
use rollgate::{Plugin, Policy, StepError};
use std::rc::Rc;

/// The property of a finding in which the plugin traps, hits a limit or calls a snapshot invalid.
const ALWAYS_DECIDES: &str = "always_decides";

/// Every decision that some policy could get past the guard.
pub type Adversary<W> = Box<dyn Fn(&Snapshot<W>) -> Vec<Decision<W>>>;

/// A policy that is not a component.
pub type Native<P> = Box<dyn Fn(&<P as Policy>::Snapshot) -> <P as Policy>::Decision>;

pub enum Decider<W: World> {
    Guarded(Plugin<W::Policy>),
    Unguarded(Plugin<W::Policy>),
    Native(Native<W::Policy>),
    Adversary(Adversary<W>),
}

pub struct Answer<W: World> {
    pub decision: Option<Decision<W>>,
    pub plan: Plan,
    /// Why nothing may be done. Empty if the decision stands.
    pub objections: Vec<Breach>,
}

/// A plugin has one answer to a snapshot, and an adversary many.
pub type Answers<W> = Rc<[Answer<W>]>;

pub struct Oracle<W: World> {
    decider: Decider<W>,
    known: HashMap<Snapshot<W>, Answers<W>>,
}

impl<W: World> Decider<W> {
    pub fn plugin(plugin: &Plugin<W::Policy>, guard: bool) -> Self {
        let plugin = plugin.without_deadline();
        if guard { Self::Guarded(plugin) } else { Self::Unguarded(plugin) }
    }

    fn answer(&self, snapshot: &Snapshot<W>, plans: &mut Plans<W>) -> Answers<W> {
        let mut unguarded = |decision: Decision<W>| {
            let plan = plans.of(W::Policy::effects(snapshot, &decision, Keeper::Controller));
            Answer { decision: Some(decision), plan, objections: Vec::new() }
        };
        let answer = match self {
            Self::Adversary(decisions) => return decisions(snapshot).into_iter().map(unguarded).collect(),
            Self::Native(decide) => unguarded(decide(snapshot)),
            Self::Unguarded(plugin) => match plugin.ask(snapshot) {
                Ok(Ok(decision)) => unguarded(decision),
                Ok(Err(invalid)) => Answer::none(invalid.into()),
                Err(fault) => Answer::none(fault.into()),
            },
            Self::Guarded(plugin) => match plugin.decide(snapshot) {
                Ok(approved) => Answer {
                    decision: Some(approved.decision().clone()),
                    plan: plans.of(approved.effects().to_vec()),
                    objections: Vec::new(),
                },
                Err(StepError::Forbidden(violations)) => Answer {
                    // Only so that a trace can show what was refused.
                    decision: plugin.ask(snapshot).ok().and_then(Result::ok),
                    plan: Plan::DONE,
                    objections: Vec::from_iter(violations.iter().map(|violation| Breach {
                        kind: Kind::Refusal,
                        property: violation.rule,
                        description: format!("the guard refuses the decision: {}", violation.demand),
                    })),
                },
                Err(error) => Answer::none(error),
            },
        };
        Rc::new([answer])
    }
}

impl<W: World> Answer<W> {
    fn none(error: StepError) -> Self {
        let description = match error {
            StepError::Invalid(invalid) => format!("the plugin calls the snapshot invalid ({invalid})"),
            other => other.to_string(),
        };
        let breach = Breach { kind: Kind::Refusal, property: ALWAYS_DECIDES, description };
        Self { decision: None, plan: Plan::DONE, objections: vec![breach] }
    }
}

impl<W: World> Oracle<W> {
    pub fn new(decider: Decider<W>) -> Self {
        Self { decider, known: HashMap::default() }
    }

    pub fn answers(&mut self, snapshot: Snapshot<W>, plans: &mut Plans<W>) -> Answers<W> {
        self.known.entry(snapshot).or_insert_with_key(|snapshot| self.decider.answer(snapshot, plans)).clone()
    }

    pub fn forget(&mut self) {
        self.known.clear();
    }

    /// The number of different snapshots that have been decided.
    pub fn snapshots(&self) -> usize {
        self.known.len()
    }
}
