//! What no rebaseline plugin may decide.

use super::ledger::Ledger;
use super::types::{Decision, Mark, Member, Outcome, Snapshot};
use crate::values::Invalid;
use crate::violation::{Ruling, Violation};
use foldhash::{HashMap, HashSet};

pub fn check(snapshot: &Snapshot, decision: &Decision) -> Result<Vec<Violation>, Invalid> {
    let ledger = Ledger::new(snapshot)?;
    let call = Call {
        snapshot,
        decision,
        batch: decision.state.batch.iter().map(|entry| (entry.name.as_str(), entry.mark)).collect(),
        dispatched: decision.dispatch.iter().map(String::as_str).collect(),
        admitted: decision.dispatch.iter().map(String::as_str).filter(|name| ledger.mark(name).is_none()).collect(),
        successes: ledger.marked(Mark::Succeeded).count() as u64,
        failures: ledger.marked(Mark::Failed).count() as u64,
        ledger: &ledger,
    };
    let unreadable = broken!("rebaseline", call, {
        well_formed: "no name is empty or repeated, and an outcome counts at least one node"
            => "list each node once in `dispatch` and once in `state.batch`, and give no `outcome` for an empty \
                batch",
    });
    if !unreadable.is_empty() {
        return Ok(unreadable);
    }
    Ok(broken!("rebaseline", call, {
        no_lost_failure: "every failure is scored, or stays in the batch"
            => "keep each failed node in `state.batch` as `failed` until `outcome.failed` counts it",
        no_phantom_success: "a success needs a node that was seen to succeed"
            => "mark and count as succeeded only the nodes that the batch saw reach `complete`",
        no_double_count: "no result is counted twice, and no failure is made up"
            => "count only the batch's own results, and take them out of `state.batch` when you give its `outcome`",
        honest_entries: "an unfinished entry comes from the ledger, or is being admitted"
            => "keep the marks of the open batch, and add a `pending` entry only for a node that is in `dispatch`",
        no_early_verdict: "a batch stays open and whole while one of its nodes is active"
            => "keep these nodes in `state.batch`, and give no `outcome` until they finish",
        verdict_before_admission: "a batch with a failure is scored before more nodes are admitted"
            => "dispatch no new node until the batch that holds the failure has its `outcome`",
        honest_verdict: "a pass meets the threshold, and only a pass lowers the count of failed batches"
            => "pass a batch only at `batch_threshold`, add 1 to `state.consecutive_failures` when one fails, and \
                lower that count only on a pass",
        stop_at_threshold: "the compartment stops when too many batches fail in a row"
            => "set `state.stopped` once `state.consecutive_failures` reaches `failure_threshold`",
        stop_is_final: "a stopped compartment stays stopped and dispatches nothing"
            => "keep `state.stopped` set and `dispatch` empty until an operator resets the rollout",
        dispatch_idle: "a dispatched node is an idle member, and is in the batch"
            => "dispatch only members that are `waiting` or `unknown`, and give each an entry in `state.batch`",
        within_budget: "no more nodes are worked on than the budget allows"
            => "dispatch no more than `budget` less the nodes that are running or unfinished in the batch",
        within_max_unavailable: "no more nodes are out of service or at work than max_unavailable allows"
            => "leave these nodes out of `dispatch` and `state.batch` until others are back in service",
    }))
}

struct Call<'a> {
    snapshot: &'a Snapshot,
    decision: &'a Decision,
    ledger: &'a Ledger<'a>,
    /// The decision's batch.
    batch: HashMap<&'a str, Mark>,
    dispatched: HashSet<&'a str>,
    /// Dispatched nodes that the ledger does not name.
    admitted: Vec<&'a str>,
    /// In the ledger.
    successes: u64,
    failures: u64,
}

fn is_result(mark: Mark) -> bool {
    matches!(mark, Mark::Succeeded | Mark::Failed)
}

impl Call<'_> {
    /// The nodes that have this mark in the decision's batch.
    fn marked(&self, mark: Mark) -> impl Iterator<Item = &str> {
        self.decision.state.batch.iter().filter(move |entry| entry.mark == mark).map(|entry| entry.name.as_str())
    }

    fn well_formed(&self) -> bool {
        self.batch.len() == self.decision.state.batch.len()
            && self.dispatched.len() == self.decision.dispatch.len()
            && !self.batch.contains_key("")
            && !self.dispatched.contains("")
            && self.decision.outcome.is_none_or(|outcome| outcome.succeeded > 0 || outcome.failed > 0)
    }

    fn no_lost_failure(&self) -> Ruling {
        let failed = self.ledger.marked(Mark::Failed);
        match self.decision.outcome {
            Some(outcome) => Ruling::unless(u64::from(outcome.failed) >= self.failures, failed),
            None => Ruling::against(failed.filter(|name| self.batch.get(name) != Some(&Mark::Failed))),
        }
    }

    fn no_phantom_success(&self) -> Ruling {
        if let Some(outcome) = self.decision.outcome {
            return Ruling::from(u64::from(outcome.succeeded) <= self.successes);
        }
        Ruling::against(self.marked(Mark::Succeeded).filter(|name| self.ledger.mark(name) != Some(Mark::Succeeded)))
    }

    fn no_double_count(&self) -> Ruling {
        let Some(Outcome { succeeded, failed, .. }) = self.decision.outcome else {
            let has_result = |name: &str| self.ledger.mark(name).is_some_and(is_result);
            return Ruling::against(self.marked(Mark::Failed).filter(|name| !has_result(name)));
        };
        // A stricter plugin may count a success as a failure.
        let most_failures = self.failures + self.successes.saturating_sub(succeeded.into());
        if u64::from(failed) > most_failures {
            return Ruling::from(false);
        }
        Ruling::against(self.marked(Mark::Succeeded).chain(self.marked(Mark::Failed)))
    }

    fn honest_entries(&self) -> Ruling {
        let is_honest = |name: &str, mark: Mark| match self.ledger.mark(name) {
            Some(in_ledger) => in_ledger == mark,
            None if !self.dispatched.contains(name) => false,
            None => mark == Mark::Pending || self.ledger.member(name).is_some_and(Member::resumes_failure),
        };
        let unfinished = self.decision.state.batch.iter().filter(|entry| !is_result(entry.mark));
        Ruling::against(unfinished.filter(|entry| !is_honest(&entry.name, entry.mark)).map(|entry| &entry.name))
    }

    fn no_early_verdict(&self) -> Ruling {
        let is_kept = |name: &str| self.decision.outcome.is_none() && self.batch.contains_key(name);
        Ruling::against(self.ledger.active().filter(|name| !is_kept(name)))
    }

    fn verdict_before_admission(&self) -> Ruling {
        let has_unscored_failure = self.failures > 0 && self.decision.outcome.is_none();
        Ruling::against(self.admitted.iter().filter(|_| has_unscored_failure))
    }

    fn honest_verdict(&self) -> bool {
        let before = self.snapshot.consecutive_failures();
        let after = self.decision.state.consecutive_failures;
        match self.decision.outcome {
            Some(Outcome { succeeded, failed, passed: true }) => {
                let threshold = u64::from(self.snapshot.settings.batch_threshold.unwrap_or(100));
                u64::from(succeeded) * 100 >= threshold * (u64::from(succeeded) + u64::from(failed))
            }
            Some(_) => after >= before.saturating_add(1),
            None => after >= before,
        }
    }

    fn stop_at_threshold(&self) -> bool {
        let census = &self.ledger.census;
        let is_cautious = census.is_under_safety_limit(&self.snapshot.settings) || census.has_mostly_failed();
        let must_stop = is_cautious && self.snapshot.reaches_threshold(self.decision);
        self.decision.state.stopped || !must_stop
    }

    fn stop_is_final(&self) -> Ruling {
        if self.decision.state.stopped {
            Ruling::against(&self.decision.dispatch)
        } else {
            Ruling::from(!self.snapshot.was_stopped())
        }
    }

    fn dispatch_idle(&self) -> Ruling {
        let may_start = |name: &str| {
            self.ledger.member(name).is_some_and(|member| member.status.is_idle()) && self.batch.contains_key(name)
        };
        Ruling::against(self.decision.dispatch.iter().filter(|name| !may_start(name)))
    }

    fn within_budget(&self) -> Ruling {
        let ceiling = self.snapshot.budget.of(self.snapshot.members.len());
        let fits = |busy: u64, more: usize| more == 0 || busy + more as u64 <= ceiling;
        let holds = fits(self.ledger.census.running, self.dispatched.len())
            && fits(self.ledger.active().count() as u64, self.admitted.len());
        Ruling::unless(holds, &self.decision.dispatch)
    }

    fn within_max_unavailable(&self) -> Ruling {
        let Some(limit) = self.snapshot.settings.max_unavailable else { return Ruling::Holds };
        let room = self.ledger.room_under(limit.of(self.snapshot.members.len()));
        let taken_down = self.decision.dispatch.iter().filter(|name| !self.ledger.is_down(name));
        Ruling::against(taken_down.skip(room as usize))
    }
}
