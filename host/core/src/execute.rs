//! Runs a decision's effects in order, taking the policy's branches.

use crate::policy::{Ending, Policy};
use crate::step::Approved;
use std::collections::VecDeque;

/// Performs one effect in the real world. A closure will do.
pub trait Controller<P: Policy> {
    /// The controller's own error.
    type Error;

    /// Performs the effect. After a crash it may be asked for again, so it must be idempotent.
    ///
    /// # Errors
    /// The kind of setback tells the executor what to give up.
    fn perform(&mut self, effect: &P::Effect) -> Result<(), Setback<Self::Error>>;
}

impl<P: Policy, E, F: FnMut(&P::Effect) -> Result<(), Setback<E>>> Controller<P> for F {
    type Error = E;

    fn perform(&mut self, effect: &P::Effect) -> Result<(), Setback<E>> {
        self(effect)
    }
}

/// How an effect went wrong, which decides what the executor gives up. `?` makes a `Failed`.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Setback<E> {
    /// An error or a timeout, or a condition that no longer holds. It may or may not have happened.
    #[error("{0}")]
    Failed(E),
    /// The other side answered, and the answer was no.
    #[error("rejected: {0}")]
    Rejected(E),
    /// Proof that this controller has lost its term or its lease.
    #[error("fenced: {0}")]
    Fenced(E),
}

impl<E> From<E> for Setback<E> {
    fn from(error: E) -> Self {
        Self::Failed(error)
    }
}

impl<P: Policy> Approved<P> {
    /// Performs the effects, and returns those that met a setback.
    #[must_use = "setbacks should be reported"]
    pub fn execute<C: Controller<P>>(self, controller: &mut C) -> Vec<(P::Effect, Setback<C::Error>)> {
        let mut execution = self.into_execution();
        let mut setbacks = Vec::new();
        while let Some(effect) = execution.current() {
            let result = controller.perform(effect);
            if let (Some(effect), Err(setback)) = (execution.report(&result), result) {
                setbacks.push((effect, setback));
            }
        }
        setbacks
    }

    /// The executor one step at a time, for an async controller.
    pub fn into_execution(self) -> Execution<P> {
        Execution { remaining: self.effects.into() }
    }
}

/// Perform [`current`](Self::current) and [`report`](Self::report) on it until there is none.
#[derive(Debug)]
#[must_use]
pub struct Execution<P: Policy> {
    remaining: VecDeque<P::Effect>,
}

impl<P: Policy> Execution<P> {
    /// The effect to perform now. None when all is done or given up.
    pub fn current(&self) -> Option<&P::Effect> {
        self.remaining.front()
    }

    /// Moves on from the current effect, and hands it back.
    pub fn report<E>(&mut self, result: &Result<(), Setback<E>>) -> Option<P::Effect> {
        let ending = match result {
            Ok(()) => Ending::Done,
            Err(Setback::Failed(_)) => Ending::Failed,
            Err(Setback::Rejected(_)) => Ending::Rejected,
            Err(Setback::Fenced(_)) => Ending::Fenced,
        };
        let performed = self.remaining.pop_front()?;
        P::proceed(&performed, ending, &mut self.remaining);
        Some(performed)
    }
}
