//! Checks a guard, with a policy that may return any decision that the guard passes.

mod guard;
mod rebaseline;
mod revert_gate;
mod supersession;

use crate::decider::Decider;
use crate::options::Options;
use crate::rebaseline::{Events, Rollout};
use crate::report::Report;
use crate::revert_gate::{Allowance, SchemaChange};
use crate::search::{Checks, search};
use crate::supersession::Pool;
use crate::world::World;
use guard::Guard;
use rollgate::Policy;

/// Lists the decisions that a guard passes.
type Decisions<P> = fn(&Guard<P>) -> Vec<<P as Policy>::Decision>;

/// For this crate's tests, and no part of its API. The guard is taken to lack the rule named `without`.
pub fn verify_guard(policy: &str, without: Option<&'static str>) -> Option<Report> {
    Some(match policy {
        "supersession" => {
            let worlds = Pool::every_flaw(3).chain(Pool::other_refusals(2)).chain([Pool::with_setbacks(2)]);
            attack(worlds, supersession::decisions, without)
        }
        "revert-gate" => {
            let no_fault = Allowance { requests: 1, faults: 0 };
            let worlds = SchemaChange::two_tasks(no_fault)
                .chain(SchemaChange::deferring_and_losing(no_fault))
                .chain(SchemaChange::every_engine(Allowance { requests: 1, faults: 1 }));
            attack(worlds.map(SchemaChange::never_late), revert_gate::decisions, without)
        }
        "rebaseline" => {
            let worlds = [
                Rollout::new(2, Events::Churn).budget(1).safety_limit(50),
                Rollout::new(2, Events::Work).failure_threshold(2).max_unavailable(1).hangs().generations(),
                Rollout::new(2, Events::Churn).max_unavailable(1).grace(),
                Rollout::new(2, Events::Retries).budget(1).failure_threshold(2),
                Rollout::new(1, Events::All),
            ];
            attack(worlds, rebaseline::decisions, without)
        }
        _ => return None,
    })
}

fn attack<W: World>(
    worlds: impl IntoIterator<Item = W>,
    decisions: Decisions<W::Policy>,
    without: Option<&'static str>,
) -> Report {
    let adversary = Decider::<W::Policy>::function(Box::new(move |snapshot| {
        W::Policy::validate(snapshot)?;
        Ok(decisions(&Guard { snapshot, without }))
    }));
    let options = Options::default();
    search(
        worlds.into_iter().collect(),
        adversary,
        options.setup.variations(&[]),
        Checks::SafetyOnly,
        &options,
        &mut |_| {},
    )
}
