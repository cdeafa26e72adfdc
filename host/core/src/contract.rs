//! The seam between a policy and the versions of its WIT contract.
//!
//! A policy's types, guard, effects and memory are written once, for the newest version. Each version is one
//! module beside them, such as `rebaseline/v1.rs`, which has its wire types, converts at the edge, and
//! corrects what its plugins could not have known.

use crate::sandbox::{Call, Fault};
use crate::values::Invalid;
use crate::violation::RuleViolation;
use schemars::JsonSchema;
use serde::Serialize;
use std::fmt;
use wasmtime::component::{Lift, Lower};

/// What an operator needs to know about one version of a contract.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ContractInfo {
    /// The interface that the plugin exports, with its version.
    pub interface: &'static str,
    /// The settings that such a plugin cannot see, and that the host holds it to.
    pub enforced_by_host: &'static [&'static str],
    /// The settings and fields that such a plugin cannot see, and that have no effect under it.
    pub not_honoured: &'static [&'static str],
}

impl ContractInfo {
    pub(crate) const fn newest(interface: &'static str) -> Self {
        Self { interface, enforced_by_host: &[], not_honoured: &[] }
    }
}

/// A change that the host made to the decision of a plugin that was written for an earlier contract.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Correction {
    /// A stable id, such as `rebaseline.missed_stop`.
    pub id: &'static str,
    /// What the plugin said, and what is done instead.
    pub message: &'static str,
}

/// How a snapshot goes into a plugin of the newest contract. A type that derives wasmtime's `Lower` goes as it is.
pub trait ToWire {
    /// The WIT's `snapshot`.
    type Wire<'a>: Lower
    where
        Self: 'a;

    /// Borrows what it can, since a fleet is large.
    fn to_wire(&self) -> Self::Wire<'_>;
}

impl<T: Lower> ToWire for T {
    type Wire<'a>
        = &'a T
    where
        T: 'a;

    fn to_wire(&self) -> &T {
        self
    }
}

/// Asks the same plugin about another snapshot. None if it gives no decision.
pub(crate) type Ask<'a, S, D> = &'a dyn Fn(&S) -> Option<D>;

/// An earlier version of the contract of a policy whose snapshot is `S` and whose decision is `D`.
pub(crate) trait Earlier<S: 'static, D>: 'static {
    const INFO: ContractInfo;

    type Snapshot<'a>: Lower;
    type Decision: Lift;

    fn lower(snapshot: &S) -> Self::Snapshot<'_>;

    fn lift(decision: Self::Decision, snapshot: &S) -> D;

    /// Mends an answer that was right when the plugin was written, so that the plugin is neither refused nor left
    /// stuck. It touches only what the guard passed then: any other mistake is still refused.
    fn correct(snapshot: &S, decision: &mut D, ask: Ask<S, D>) -> Vec<Correction>;
}

/// What a plugin says of a snapshot, in the policy's own types.
pub(crate) enum Reply<D> {
    Decided(D, Vec<Correction>),
    Invalid(Invalid),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Corrections {
    On,
    Off,
}

type Decide<S, D> = dyn Fn(&Call, &S, Corrections) -> Result<Reply<D>, Fault> + Send + Sync;

/// One interface that a policy can call, for snapshots `S` and decisions `D`.
pub struct Contract<S, D> {
    info: ContractInfo,
    /// Fails unless the component's `decide` has this version's types.
    pub(crate) check_types: fn(&Call) -> Result<(), Fault>,
    pub(crate) decide: Box<Decide<S, D>>,
}

impl<S: 'static, D: 'static> Contract<S, D> {
    /// Which version this is, and what its plugins cannot do.
    pub fn info(&self) -> ContractInfo {
        self.info
    }

    pub(crate) fn newest(interface: &'static str) -> Self
    where
        S: ToWire,
        D: Lift,
    {
        Self {
            info: ContractInfo::newest(interface),
            check_types: |call| call.check_types::<S::Wire<'static>, D>(),
            decide: Box::new(|call, snapshot, _| {
                Ok(match call.run(&snapshot.to_wire())? {
                    Ok(decision) => Reply::Decided(decision, Vec::new()),
                    Err(invalid) => Reply::Invalid(invalid),
                })
            }),
        }
    }

    pub(crate) fn earlier<V: Earlier<S, D>>() -> Self {
        let decide = |call: &Call, snapshot: &S, corrections| {
            let run = |snapshot: &S| -> Result<Result<D, Invalid>, Fault> {
                Ok(call.run(&V::lower(snapshot))?.map(|decision| V::lift(decision, snapshot)))
            };
            Ok(match run(snapshot)? {
                Ok(mut decision) if corrections == Corrections::On => {
                    let made = V::correct(snapshot, &mut decision, &|other| run(other).ok()?.ok());
                    Reply::Decided(decision, made)
                }
                Ok(decision) => Reply::Decided(decision, Vec::new()),
                Err(invalid) => Reply::Invalid(invalid),
            })
        };
        Self {
            info: V::INFO,
            check_types: |call| call.check_types::<V::Snapshot<'static>, V::Decision>(),
            decide: Box::new(decide),
        }
    }

    /// The same contract for a policy that presents other Rust types.
    #[doc(hidden)]
    pub fn for_types<T: 'static, E: 'static>(self, snapshot: fn(&T) -> S, decision: fn(D) -> E) -> Contract<T, E> {
        let Self { info, check_types, decide } = self;
        let decide = move |call: &Call, given: &T, corrections| {
            Ok(match decide(call, &snapshot(given), corrections)? {
                Reply::Decided(decided, made) => Reply::Decided(decision(decided), made),
                Reply::Invalid(invalid) => Reply::Invalid(invalid),
            })
        };
        Contract { info, check_types, decide: Box::new(decide) }
    }
}

impl<S, D> fmt::Debug for Contract<S, D> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.info.interface)
    }
}

type Check<S, D> = dyn Fn(&Call, &S, &D) -> Result<Result<Vec<RuleViolation>, Invalid>, Fault> + Send + Sync;

/// The interface of a policy's [`Rules`](crate::Rules), for snapshots `S` and decisions `D`.
pub struct RulesContract<S, D> {
    pub(crate) interface: &'static str,
    /// Whether a decision acts. One that only records, waits or stops must go through, or nothing would be stored
    /// for as long as a plugin and the rules disagree.
    pub(crate) acts: Box<dyn Fn(&D) -> bool + Send + Sync>,
    /// Fails unless the component's `check` has these types.
    pub(crate) check_types: fn(&Call) -> Result<(), Fault>,
    pub(crate) check: Box<Check<S, D>>,
}

impl<S: 'static, D: 'static> RulesContract<S, D> {
    pub(crate) fn new(interface: &'static str, acts: fn(&D) -> bool) -> Self
    where
        S: ToWire,
        D: Lower,
    {
        Self {
            interface,
            acts: Box::new(acts),
            check_types: |call| call.check_signature::<(&S::Wire<'static>, &D), Vec<RuleViolation>>(),
            check: Box::new(|call, snapshot, decision| call.invoke((&snapshot.to_wire(), decision))),
        }
    }

    /// The same contract for a policy that presents other Rust types.
    #[doc(hidden)]
    pub fn for_types<T: 'static, E: 'static>(
        self,
        snapshot: fn(&T) -> S,
        decision: fn(&E) -> D,
    ) -> RulesContract<T, E> {
        let Self { interface, acts, check_types, check } = self;
        RulesContract {
            interface,
            acts: Box::new(move |decided| acts(&decision(decided))),
            check_types,
            check: Box::new(move |call, given, decided| check(call, &snapshot(given), &decision(decided))),
        }
    }
}

impl<S, D> fmt::Debug for RulesContract<S, D> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.interface)
    }
}
