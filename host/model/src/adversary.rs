//! Checks a guard, with a policy that may return any decision that the guard passes.

mod rebaseline;
mod revert_gate;
mod supersession;

use crate::oracle::Decider;
use crate::rebaseline::{Events, Rollout};
use crate::revert_gate::Apply;
use crate::supersession::Pool;
use crate::verify::search;
use crate::world::{Decision, Snapshot, World};
use crate::{Options, Report};
use rollgate::Policy;

/// Whether the guard passes a decision on the snapshot at hand.
type Passes<'a, W> = &'a dyn Fn(&Decision<W>) -> bool;

/// For this crate's tests, and no part of its API. The guard is taken to lack the rule named `without`.
pub fn verify_guard(policy: &str, without: Option<&'static str>) -> Option<Report> {
    Some(match policy {
        "supersession" => against(Pool::with_faults(3), supersession::decisions, without),
        "revert-gate" => against(Apply::every_kind(1, 1), revert_gate::decisions, without),
        "rebaseline" => {
            let worlds = vec![Rollout::new(2, Events::Retries, 1, 2), Rollout::new(2, Events::All, 2, 1)];
            against(worlds, rebaseline::decisions, without)
        }
        _ => return None,
    })
}

fn against<W: World + 'static>(
    worlds: Vec<W>,
    decisions: fn(&Snapshot<W>, Passes<W>) -> Vec<Decision<W>>,
    without: Option<&'static str>,
) -> Report {
    let adversary = move |snapshot: &Snapshot<W>| {
        decisions(snapshot, &|decision| {
            W::Policy::guard(snapshot, decision).is_ok_and(|broken| broken.iter().all(|it| Some(it.rule) == without))
        })
    };
    search(worlds, Decider::Adversary(Box::new(adversary)), &Options::default(), &mut |_| {})
}

/// Every way to take one item from each list.
fn product<T: Clone>(lists: impl IntoIterator<Item = Vec<T>>) -> Vec<Vec<T>> {
    lists.into_iter().fold(vec![Vec::new()], |heads, list| {
        let extended = |head: &Vec<T>| {
            list.iter().map(|item| [&head[..], std::slice::from_ref(item)].concat()).collect::<Vec<_>>()
        };
        heads.iter().flat_map(extended).collect()
    })
}
