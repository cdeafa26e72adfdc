//! The one path from a snapshot to effects: recall, decide, guard, apply the team's rules, remember.

use crate::contract::{Correction, Corrections, Reply};
use crate::plugin::Plugin;
use crate::policy::{Keeper, Policy, Progress};
use crate::sandbox::{Cause, Fault, TimeSpent};
use crate::step_error::{CompartmentError, StepError};
use crate::values::Invalid;
use std::collections::HashSet;

/// The compartment of a lone snapshot.
pub const DEFAULT_COMPARTMENT: &str = "default";

/// A decision that passed the guard and any rules of the team's. Only a [`Plugin`] can make one, and
/// nothing else can be executed.
#[derive(Debug)]
#[must_use = "a decision does nothing until its effects are executed"]
pub struct Approved<P: Policy> {
    decision: P::Decision,
    pub(crate) effects: Vec<P::Effect>,
    corrections: Vec<Correction>,
    progress: Option<Progress>,
    is_held: bool,
}

impl<P: Policy> Approved<P> {
    /// What the plugin decided, after any [corrections](Self::corrections).
    pub fn decision(&self) -> &P::Decision {
        &self.decision
    }

    /// What the controller must do, in the order in which it must be done.
    pub fn effects(&self) -> &[P::Effect] {
        &self.effects
    }

    /// What the host changed in the answer of a plugin that was written for an earlier contract.
    pub fn corrections(&self) -> &[Correction] {
        &self.corrections
    }

    /// How far a rollout has come, and the nodes that may be driven now. None for the other policies.
    pub fn progress(&self) -> Option<&Progress> {
        self.progress.as_ref()
    }

    /// Whether the host gave this decision without asking the plugin. See [`Policy::hold`].
    pub fn is_held(&self) -> bool {
        self.is_held
    }

    fn held(decision: P::Decision) -> Self {
        Self { decision, effects: Vec::new(), corrections: Vec::new(), progress: None, is_held: true }
    }
}

fn within(compartment: &str, error: impl Into<StepError>) -> CompartmentError {
    CompartmentError { compartment: compartment.into(), error: error.into() }
}

impl<P: Policy> Plugin<P> {
    /// Decides and guards, for a controller that keeps all state in its own records.
    /// The first effects say what to store there.
    ///
    /// # Errors
    /// If the snapshot is invalid, the plugin or its rules fault, or the guard or the rules refuse its decision.
    pub fn decide(&self, snapshot: &P::Snapshot) -> Result<Approved<P>, StepError> {
        self.step(snapshot, Keeper::Controller, &TimeSpent::default())
    }

    /// Fills in the snapshot from `memory`, decides, guards and updates `memory`. Each call needs a new snapshot,
    /// because an age that is already filled in is taken as the controller's word.
    ///
    /// **Store `memory` before executing the effects**, on the condition that nobody has stored one
    /// since it was read, and read it before observing.
    ///
    /// # Errors
    /// As [`decide`](Self::decide), or if the snapshot is of an earlier generation. `memory` is then as it was.
    pub fn apply(&self, memory: &mut P::Memory, snapshot: &mut P::Snapshot) -> Result<Approved<P>, StepError> {
        let mut approved =
            self.apply_each(memory, vec![(DEFAULT_COMPARTMENT, snapshot)]).map_err(|failed| failed.error)?;
        Ok(approved.remove(0))
    }

    /// As [`apply`](Self::apply), for all of a subject's compartments from one observation and under one deadline.
    /// The answers are in the order of the snapshots.
    ///
    /// # Errors
    /// If any compartment has one. `memory` is then as it was.
    pub fn apply_all(
        &self,
        memory: &mut P::Memory,
        compartments: &mut [(String, P::Snapshot)],
    ) -> Result<Vec<Approved<P>>, CompartmentError> {
        let mut names = HashSet::new();
        if let Some((name, _)) = compartments.iter().find(|(name, _)| name.is_empty() || !names.insert(name)) {
            return Err(within(name, Invalid::new("", "a compartment's name is empty or repeated")));
        }
        self.apply_each(memory, compartments.iter_mut().map(|(name, snapshot)| (name.as_str(), snapshot)).collect())
    }

    fn apply_each(
        &self,
        memory: &mut P::Memory,
        snapshots: Vec<(&str, &mut P::Snapshot)>,
    ) -> Result<Vec<Approved<P>>, CompartmentError> {
        let spent = TimeSpent::default();
        apply_with(memory, snapshots, |snapshot| self.step(snapshot, Keeper::Memory, &spent))
    }

    fn step(&self, snapshot: &P::Snapshot, keeper: Keeper, spent: &TimeSpent) -> Result<Approved<P>, StepError> {
        let error = match self.reply(snapshot, Corrections::On, spent) {
            Ok(Reply::Decided(decision, corrections)) => {
                let violations = P::guard(snapshot, &decision)?;
                if !violations.is_empty() {
                    return Err(StepError::Forbidden(violations));
                }
                if let Some(rules) = self.rules() {
                    let violations = rules.check_within(self.bounds, spent, snapshot, &decision)?;
                    if !violations.is_empty() {
                        return Err(StepError::BreaksRules(violations));
                    }
                }
                let effects = P::effects(snapshot, &decision, keeper);
                let progress = P::progress(snapshot, &decision);
                return Ok(Approved { decision, effects, corrections, progress, is_held: false });
            }
            Ok(Reply::Invalid(invalid)) if self.refuses_custom_entry(snapshot, &invalid) => invalid.into(),
            Ok(Reply::Invalid(invalid)) => {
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
        let sent = P::custom(snapshot).len();
        if !self.owns_tunables || self.tunables().is_empty() {
            return invalid.path_within_custom().is_some() && (sent > 0 || !self.tunables().is_empty());
        }
        invalid.is_about_sent_entry(sent)
    }
}

/// The steps of `apply` around a decider that is neither sandboxed nor guarded. For the model checker.
#[doc(hidden)]
pub fn apply_unguarded<P: Policy>(
    memory: &mut P::Memory,
    snapshots: Vec<(&str, &mut P::Snapshot)>,
    mut decide: impl FnMut(&P::Snapshot) -> Result<P::Decision, StepError>,
) -> Result<Vec<P::Decision>, CompartmentError> {
    let decided = apply_with::<P>(memory, snapshots, |snapshot| decide(snapshot).map(Approved::held))?;
    Ok(decided.into_iter().map(|approved| approved.decision).collect())
}

fn apply_with<P: Policy>(
    memory: &mut P::Memory,
    mut snapshots: Vec<(&str, &mut P::Snapshot)>,
    mut step: impl FnMut(&P::Snapshot) -> Result<Approved<P>, StepError>,
) -> Result<Vec<Approved<P>>, CompartmentError> {
    for (name, snapshot) in &mut snapshots {
        P::recall(memory, name, snapshot);
    }
    P::recall_together(memory, &mut snapshots).map_err(|conflict| within(snapshots[0].0, conflict))?;
    let snapshots: Vec<_> = snapshots.into_iter().map(|(name, snapshot)| (name, &*snapshot)).collect();

    if let Some(decisions) = P::hold(memory, &snapshots) {
        validate_all::<P>(&snapshots)?;
        return Ok(decisions.into_iter().map(Approved::held).collect());
    }
    let mut approved = Vec::new();
    for &(name, snapshot) in &snapshots {
        match step(snapshot) {
            Ok(decision) => approved.push(decision),
            Err(error) => {
                // A step validates only its own snapshot. Its failure must not hide an invalid call.
                validate_all::<P>(&snapshots)?;
                return Err(within(name, error));
            }
        }
    }
    validate_together::<P>(&snapshots)?;

    let decided =
        snapshots.iter().zip(&approved).map(|(&(name, snapshot), approved)| (name, snapshot, &approved.decision));
    P::remember(memory, &decided.collect::<Vec<_>>());
    Ok(approved)
}

fn validate_all<P: Policy>(snapshots: &[(&str, &P::Snapshot)]) -> Result<(), CompartmentError> {
    for (name, snapshot) in snapshots {
        P::validate(snapshot).map_err(|invalid| within(name, invalid))?;
    }
    validate_together::<P>(snapshots)
}

fn validate_together<P: Policy>(snapshots: &[(&str, &P::Snapshot)]) -> Result<(), CompartmentError> {
    if snapshots.len() < 2 {
        return Ok(());
    }
    P::validate_together(snapshots).map_err(|(index, invalid)| within(snapshots[index].0, invalid))
}
