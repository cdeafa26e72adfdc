//! One call: decide every compartment from one observation, store, then dispatch.

use super::state::{Place, State};
use super::{CONTROLLER, Rollout, book};
use crate::plans::Plan;
use crate::run::Run;
use rollgate::policy::Ending;
use rollgate::rebaseline::{Decision, Effect, Outcome};

impl Rollout {
    /// None if any compartment goes without a decision, which fails the whole call.
    pub(super) fn call(&self, before: State, crashes: bool, run: &mut Run<Self>) -> Option<State> {
        let seen = self.observe(&before);
        let answers = self.answers(&seen, run);
        let mut taken = [0; 2];
        for (i, &compartment) in self.compartments.iter().enumerate() {
            taken[i] = run.hear(&answers[i], |decision| self.describe(compartment, decision))?;
        }
        let answers = || answers.iter().zip(taken).map(|(answers, index)| &answers[index]);
        let decisions = || answers().filter_map(|answer| answer.decision.as_ref());

        let mut state = before;
        state.nodes.iter_mut().for_each(|node| node.dispatched = false);
        let mut stores = 0;
        for mut plan in answers().map(|answer| answer.plan) {
            while let Some(effect) = run.plans.current(plan) {
                match &*effect {
                    Effect::StoreState { .. } => stores += 1,
                    Effect::Dispatch { nodes } => {
                        run.say(CONTROLLER, || format!("stores the state, then dispatches {}", nodes.join(", ")));
                        nodes.iter().filter_map(|it| self.index_of(it)).for_each(|i| state.nodes[i].dispatched = true);
                    }
                }
                plan = if crashes { Plan::DONE } else { run.plans.after(plan, Ending::Done) };
            }
        }
        if crashes {
            run.say_fault(CONTROLLER, || "stores the state, then crashes before it dispatches".into());
        }
        if stores == self.compartments.len() {
            state.stored = self.commit(&seen, taken, decisions(), &mut run.tables);
        }

        book::watch(&mut state);
        for (&compartment, decision) in self.compartments.iter().zip(decisions()) {
            book::audit(self, &mut state, before.stored, compartment, decision, run);
        }
        Some(state)
    }

    fn describe(&self, compartment: Place, decision: &Decision) -> String {
        let outcome = decision.outcome.map(|Outcome { succeeded, failed, passed }| {
            let verdict = if passed { "passes" } else { "fails" };
            format!("the batch {verdict} with {succeeded} succeeded and {failed} failed")
        });
        let entries: Vec<_> = decision.state.batch.iter().map(|it| format!("{} {}", it.name, it.mark)).collect();
        let batch = if entries.is_empty() { "no open batch".into() } else { format!("batch: {}", entries.join(", ")) };
        let parts: Vec<_> =
            outcome.into_iter().chain([batch]).chain(decision.state.stopped.then(|| "stopped".into())).collect();
        if self.compartments.len() == 1 {
            parts.join("; ")
        } else {
            format!("in {compartment:?}, {}", parts.join("; "))
        }
    }
}
