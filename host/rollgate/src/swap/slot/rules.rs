//! The team's rules in a [`Slot`]. They have [`Versions`] of their own, so they outlive any change of plugin.

use super::{Commands, Slot};
use crate::swap::{Change, Command, CommandError, Gate, Refusal, Report, Selector, Versions};
use crate::{Plugin, Policy, Rules};
use std::sync::Arc;

impl<P: Policy> Slot<P> {
    /// All versions of the rules as they are now. Beneath them lie the rules of the base, if it has any.
    pub fn rules_versions(&self) -> Arc<Versions<Rules<P>>> {
        self.shared.state.load().rules.clone()
    }

    /// Makes rules active, on probation. The slot adds its recent snapshots to `gate`.
    ///
    /// # Errors
    /// If the rules fault, or the active plugin breaks them. Nothing is changed then.
    pub fn swap_rules(&self, rules: Rules<P>, gate: Gate) -> Result<Report, Refusal> {
        self.admit_rules(rules, gate, |version| Command::Swap { version, from: None })
    }

    /// As [`swap_rules`](Self::swap_rules), but the rules only watch. What they would forbid becomes an event.
    ///
    /// # Errors
    /// As [`swap_rules`](Self::swap_rules).
    pub fn shadow_rules(&self, rules: Rules<P>, gate: Gate) -> Result<Report, Refusal> {
        self.admit_rules(rules, gate, |version| Command::Shadow { version, from: None })
    }

    /// Makes a plugin and rules active in one step, for rules that the active plugin would break.
    ///
    /// # Errors
    /// If the plugin does not pass the gate under these rules. Nothing is changed then.
    pub fn swap_with_rules(&self, candidate: Plugin<P>, rules: Rules<P>, gate: Gate) -> Result<Report, Refusal> {
        let (candidate, active) = (candidate.owning_tunables(), self.active());
        let gate = gate.recorded(self.shared.recent.documents());
        let report = gate.examine(&candidate.with_rules(Some(rules.clone())).into(), &active.clone().into())?;

        // A rollback will not have this gate, which may know more than the slot's own snapshots do. The cases
        // describe the candidate, so it says nothing about the rules that its predecessor fails them.
        let predecessor = active.with_rules(Some(rules.clone()));
        if gate.without_cases().examine_rules(&predecessor.clone().into()).is_err() {
            self.shared.note_unfit(predecessor);
        }
        let commands = Commands {
            plugin: Some(Command::Swap { version: candidate, from: None }),
            rules: Some(Command::Swap { version: rules, from: None }),
            force: false,
        };
        self.shared.run(commands).map_err(Refusal::new)?;
        Ok(report)
    }

    /// Makes the shadow rules active.
    ///
    /// # Errors
    /// If there are none, or the active plugin breaks them.
    pub fn promote_rules(&self) -> Result<Change, CommandError> {
        self.shared.run(Commands::for_rules(Command::Promote { shadow: None }))
    }

    /// Removes the shadow rules. False if there are none.
    pub fn drop_shadow_rules(&self) -> bool {
        self.shared.run(Commands::for_rules(Command::DropShadow { shadow: None })).is_ok()
    }

    /// Returns to the rules `target`, or else to those before. [`Selector::BUILTIN`] removes all that were swapped in.
    ///
    /// # Errors
    /// If there are no such rules to return to, or the active plugin breaks them.
    pub fn rollback_rules(&self, target: Option<Selector>) -> Result<Change, CommandError> {
        self.shared.run(Commands::for_rules(Command::Rollback { from: None, to: target }))
    }

    /// Rolls back the plugin `active` and the rules together, which undoes [`swap_with_rules`](Self::swap_with_rules).
    ///
    /// # Errors
    /// If another plugin is active, either has no predecessor, or the earlier plugin breaks the earlier rules.
    pub fn rollback_with_rules(&self, active: Selector) -> Result<Change, CommandError> {
        self.shared.run(Commands {
            plugin: Some(Command::Rollback { from: Some(active), to: None }),
            rules: Some(Command::Rollback { from: None, to: None }),
            force: false,
        })
    }

    /// As [`rollback_from`](Self::rollback_from), even to a plugin that breaks the rules. They still forbid it to.
    ///
    /// # Errors
    /// If another version is active, or there is no such version to return to.
    pub fn force_rollback_from(&self, active: Selector, target: Option<Selector>) -> Result<Change, CommandError> {
        let commands = Commands::for_plugin(Command::Rollback { from: Some(active), to: target });
        self.shared.run(Commands { force: true, ..commands })
    }

    fn admit_rules(
        &self,
        rules: Rules<P>,
        gate: Gate,
        command: impl FnOnce(Rules<P>) -> Command<Rules<P>>,
    ) -> Result<Report, Refusal> {
        let plugin = self.active().with_rules(Some(rules.clone()));
        let report = gate.recorded(self.shared.recent.documents()).examine_rules(&plugin.into())?;
        self.shared.run(Commands::for_rules(command(rules))).map_err(Refusal::new)?;
        Ok(report)
    }
}
