//! The one path from a snapshot to effects: recall, decide, guard, remember.

use crate::policy::Keeper;
use crate::{Cause, Correction, Fault, Invalid, Plugin, Policy, Violation};

/// The compartment of a lone snapshot.
pub const DEFAULT_COMPARTMENT: &str = "default";

/// A decision that passed the guard. Only a [`Plugin`] can make one, and only one can be executed.
#[derive(Debug)]
#[must_use = "a decision does nothing until its effects are executed"]
pub struct Approved<P: Policy> {
    decision: P::Decision,
    pub(crate) effects: Vec<P::Effect>,
    corrections: Vec<Correction>,
    held: bool,
}

impl<P: Policy> Approved<P> {
    pub fn decision(&self) -> &P::Decision {
        &self.decision
    }

    /// In the order in which they must be performed.
    pub fn effects(&self) -> &[P::Effect] {
        &self.effects
    }

    /// What the host changed in the answer of a plugin that was written for an earlier release.
    pub fn corrections(&self) -> &[Correction] {
        &self.corrections
    }

    /// Whether the host gave this decision without asking the plugin. See [`Policy::hold`].
    pub fn is_held(&self) -> bool {
        self.held
    }

    fn held(decision: P::Decision) -> Self {
        Self { decision, effects: Vec::new(), corrections: Vec::new(), held: true }
    }
}

/// Why there is no decision, by who has to respond. Nothing may be stored or done.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StepError {
    /// For the controller's author.
    #[error(transparent)]
    Invalid(#[from] Invalid),
    /// For the plugin's author, or whoever set its limits.
    #[error(transparent)]
    Fault(#[from] Fault),
    /// For whoever swapped the plugin in.
    #[error("the guard refused the decision: {}", .0.iter().map(Violation::to_string).collect::<Vec<_>>().join("; "))]
    Forbidden(Vec<Violation>),
}

impl StepError {
    /// Whether this is the plugin's own doing, and would happen again on an idle machine.
    pub(crate) fn blames_plugin(&self) -> bool {
        match self {
            Self::Invalid(_) => false,
            Self::Fault(fault) => fault.cause() != Cause::Deadline,
            Self::Forbidden(_) => true,
        }
    }
}

/// The error of one compartment, which fails the whole call.
#[derive(Clone, Debug, thiserror::Error)]
#[error("compartment {compartment:?}: {error}")]
#[non_exhaustive]
pub struct CompartmentError {
    pub compartment: String,
    pub error: StepError,
}

impl<P: Policy> Plugin<P> {
    /// Decides and guards, for a controller that keeps all state in its own records.
    /// The first effects say what to store there.
    pub fn decide(&self, snapshot: &P::Snapshot) -> Result<Approved<P>, StepError> {
        self.step(snapshot, Keeper::Controller)
    }

    /// Overwrites the snapshot's remembered fields from `memory`, decides, guards and updates `memory`.
    ///
    /// **Store `memory` before executing the effects**, on the condition that nobody has stored one
    /// since it was read, and read it before observing. An error leaves it as it was.
    pub fn apply(&self, memory: &mut P::Memory, snapshot: &mut P::Snapshot) -> Result<Approved<P>, StepError> {
        P::recall(memory, DEFAULT_COMPARTMENT, snapshot);
        if let Some(decision) = P::hold(memory, &[(DEFAULT_COMPARTMENT, snapshot)]).and_then(|mut all| all.pop()) {
            P::validate(snapshot)?;
            return Ok(Approved::held(decision));
        }
        let approved = self.step(snapshot, Keeper::Memory)?;
        P::remember(memory, &[(DEFAULT_COMPARTMENT, snapshot, &approved.decision)]);
        Ok(approved)
    }

    /// As [`apply`](Self::apply), for all of a subject's compartments from one observation.
    /// The answers are in the order of the snapshots.
    pub fn apply_all(
        &self,
        memory: &mut P::Memory,
        compartments: &mut [(String, P::Snapshot)],
    ) -> Result<Vec<Approved<P>>, CompartmentError> {
        let within = |name: &str, error| CompartmentError { compartment: name.into(), error };
        let mut names = std::collections::HashSet::new();
        for (name, snapshot) in compartments.iter_mut() {
            if name.is_empty() || !names.insert(name.clone()) {
                return Err(within(name, Invalid::new("", "a compartment's name is empty or repeated").into()));
            }
            P::recall(memory, name, snapshot);
        }
        let snapshots: Vec<_> = compartments.iter().map(|(name, snapshot)| (name.as_str(), snapshot)).collect();
        if let Some(decisions) = P::hold(memory, &snapshots) {
            for (name, snapshot) in &snapshots {
                P::validate(snapshot).map_err(|invalid| within(name, invalid.into()))?;
            }
            return Ok(decisions.into_iter().map(Approved::held).collect());
        }
        let steps = snapshots.iter().map(|&(name, it)| self.step(it, Keeper::Memory).map_err(|e| within(name, e)));
        let approved = steps.collect::<Result<Vec<_>, _>>();
        if snapshots.len() > 1 {
            // A step validates its own snapshot. One that failed must not hide what is wrong with the rest.
            if approved.is_err() {
                for (name, snapshot) in &snapshots {
                    P::validate(snapshot).map_err(|invalid| within(name, invalid.into()))?;
                }
            }
            P::validate_together(&snapshots).map_err(|(i, invalid)| within(snapshots[i].0, invalid.into()))?;
        }
        let approved = approved?;

        let decided: Vec<_> = snapshots.iter().zip(&approved).map(|(&(name, it), a)| (name, it, &a.decision)).collect();
        P::remember(memory, &decided);
        Ok(approved)
    }

    fn step(&self, snapshot: &P::Snapshot, keeper: Keeper) -> Result<Approved<P>, StepError> {
        let error = match self.ask(snapshot) {
            Ok(Ok(mut decision)) => {
                let corrections = P::correct(snapshot, &mut decision, &|other| self.ask(other).ok()?.ok());
                let violations = P::guard(snapshot, &decision)?;
                if !violations.is_empty() {
                    return Err(StepError::Forbidden(violations));
                }
                let effects = P::effects(snapshot, &decision, keeper);
                return Ok(Approved { decision, effects, corrections, held: false });
            }
            Ok(Err(invalid)) if self.refuses_custom_entry(snapshot, &invalid) => invalid.into(),
            Ok(Err(invalid)) => {
                Fault::new(Cause::BadResult, format!("the plugin called a valid snapshot invalid ({invalid})")).into()
            }
            Err(fault) => fault.into(),
        };
        // The host alone judges a snapshot, whatever the plugin made of it.
        P::validate(snapshot)?;
        Err(error)
    }

    /// Whether `invalid` is about a `settings.custom` entry that the caller gave.
    fn refuses_custom_entry(&self, snapshot: &P::Snapshot, invalid: &Invalid) -> bool {
        let Some(rest) = invalid.field.strip_prefix("settings.custom") else { return false };
        if !rest.is_empty() && !rest.starts_with(['[', '.']) {
            return false;
        }
        let sent = P::custom(snapshot).len();
        if !self.owns_tunables || self.tunables().is_empty() {
            return sent > 0 || !self.tunables().is_empty();
        }
        // The plugin's tunables come after the entries that were sent.
        let index = rest.strip_prefix('[').and_then(|rest| rest.split_once(']')?.0.parse().ok());
        index.unwrap_or(0) < sent
    }
}
