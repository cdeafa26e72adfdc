//! What no rebaseline plugin may decide.

use super::ledger::Ledger;
use super::types::{Decision, Mark, Outcome, Settings, Snapshot};
use crate::{Invalid, Violation};
use foldhash::{HashMap, HashSet};

pub fn check(snapshot: &Snapshot, decision: &Decision) -> Result<Vec<Violation>, Invalid> {
    let ledger = Ledger::new(snapshot)?;
    let count = |mark| ledger.lines.values().filter(|line| line.mark == mark).count() as u64;
    let call = Call {
        decision,
        outcome: decision.outcome,
        settings: &snapshot.settings,
        was_stopped: snapshot.state.as_ref().is_some_and(|state| state.stopped),
        streak: snapshot.state.as_ref().map_or(0, |state| state.consecutive_failures),
        batch: decision.state.batch.iter().map(|entry| (entry.name.as_str(), entry.mark)).collect(),
        dispatched: decision.dispatch.iter().map(String::as_str).collect(),
        admitted: decision.dispatch.iter().filter(|name| ledger.mark(name).is_none()).count() as u64,
        successes: count(Mark::Succeeded),
        failures: count(Mark::Failed),
        ledger: &ledger,
    };
    let unreadable = broken!("rebaseline", call, {
        well_formed: "no name is empty or repeated, and an outcome counts at least one node",
    });
    if !unreadable.is_empty() {
        return Ok(unreadable);
    }
    Ok(broken!("rebaseline", call, {
        no_lost_failure: "every failure is scored, or stays in the batch",
        no_phantom_success: "a success needs a node that was seen to succeed",
        no_double_count: "no result is counted twice, and no failure is made up",
        honest_entries: "an unfinished entry comes from the ledger, or is being admitted",
        no_early_verdict: "a batch stays open and whole while one of its nodes is active",
        verdict_before_admission: "a batch with a failure is scored before more nodes are admitted",
        honest_verdict: "a pass meets the threshold, and only a pass lowers the count of failed batches",
        stop_at_threshold: "the compartment stops when too many batches fail in a row",
        stop_is_final: "a stopped compartment stays stopped and dispatches nothing",
        dispatch_idle: "a dispatched node is an idle member, and is in the batch",
        within_budget: "no more nodes are worked on than the budget allows",
    }))
}

struct Call<'a> {
    decision: &'a Decision,
    outcome: Option<Outcome>,
    settings: &'a Settings,
    was_stopped: bool,
    /// The incoming `consecutive_failures`.
    streak: u32,
    batch: HashMap<&'a str, Mark>,
    dispatched: HashSet<&'a str>,
    /// Dispatched nodes that the ledger does not name.
    admitted: u64,
    successes: u64,
    failures: u64,
    ledger: &'a Ledger<'a>,
}

impl Call<'_> {
    /// What the ledger says of each node that has `mark` in the decision's batch.
    fn ledger_marks(&self, mark: Mark) -> impl Iterator<Item = (&str, Option<Mark>)> {
        let marked = self.decision.state.batch.iter().filter(move |entry| entry.mark == mark);
        marked.map(|entry| (entry.name.as_str(), self.ledger.mark(&entry.name)))
    }

    fn well_formed(&self) -> bool {
        self.batch.len() == self.decision.state.batch.len()
            && self.dispatched.len() == self.decision.dispatch.len()
            && !self.batch.contains_key("")
            && !self.dispatched.contains("")
            && self.outcome.is_none_or(|outcome| outcome.succeeded > 0 || outcome.failed > 0)
    }

    fn no_lost_failure(&self) -> bool {
        match self.outcome {
            Some(outcome) => u64::from(outcome.failed) >= self.failures,
            None => {
                let mut failed = self.ledger.lines.iter().filter(|(_, line)| line.mark == Mark::Failed);
                failed.all(|(name, _)| self.batch.get(name) == Some(&Mark::Failed))
            }
        }
    }

    fn no_phantom_success(&self) -> bool {
        match self.outcome {
            Some(outcome) => u64::from(outcome.succeeded) <= self.successes,
            None => self.ledger_marks(Mark::Succeeded).all(|(_, mark)| mark == Some(Mark::Succeeded)),
        }
    }

    fn no_double_count(&self) -> bool {
        let is_result = |mark: &Mark| matches!(mark, Mark::Succeeded | Mark::Failed);
        match self.outcome {
            Some(Outcome { succeeded, failed, .. }) => {
                u64::from(failed) <= self.failures + self.successes.saturating_sub(succeeded.into())
                    && !self.batch.values().any(is_result)
            }
            None => self.ledger_marks(Mark::Failed).all(|(_, mark)| mark.as_ref().is_some_and(is_result)),
        }
    }

    fn honest_entries(&self) -> bool {
        self.ledger_marks(Mark::Retrying).all(|(_, mark)| mark == Some(Mark::Retrying))
            && self
                .ledger_marks(Mark::Pending)
                .all(|(name, mark)| mark.map_or_else(|| self.dispatched.contains(name), |mark| mark == Mark::Pending))
    }

    fn no_early_verdict(&self) -> bool {
        let mut active = self.ledger.lines.iter().filter(|(_, line)| line.active);
        active.all(|(name, _)| self.outcome.is_none() && self.batch.contains_key(name))
    }

    fn verdict_before_admission(&self) -> bool {
        self.failures == 0 || self.admitted == 0 || self.outcome.is_some()
    }

    fn honest_verdict(&self) -> bool {
        let streak = self.decision.state.consecutive_failures;
        match self.outcome {
            Some(Outcome { succeeded, failed, passed: true }) => {
                let threshold = u64::from(self.settings.batch_threshold.unwrap_or(100));
                u64::from(succeeded) * 100 >= threshold * (u64::from(succeeded) + u64::from(failed))
            }
            Some(_) => streak >= self.streak.saturating_add(1),
            None => streak >= self.streak,
        }
    }

    fn stop_at_threshold(&self) -> bool {
        let due = self.outcome.is_some_and(|outcome| !outcome.passed)
            && (self.ledger.under_safety_limit || self.ledger.mostly_failed)
            && self.settings.failure_threshold.is_some_and(|threshold| self.streak.saturating_add(1) >= threshold);
        !due || self.decision.state.stopped
    }

    fn stop_is_final(&self) -> bool {
        if self.decision.state.stopped { self.dispatched.is_empty() } else { !self.was_stopped }
    }

    fn dispatch_idle(&self) -> bool {
        self.decision.dispatch.iter().all(|name| self.ledger.is_idle(name) && self.batch.contains_key(name.as_str()))
    }

    fn within_budget(&self) -> bool {
        let active = self.ledger.lines.values().filter(|line| line.active).count() as u64;
        let fits = |busy: u64, more: u64| more == 0 || busy + more <= self.ledger.ceiling;
        fits(self.ledger.running, self.dispatched.len() as u64) && fits(active, self.admitted)
    }
}
