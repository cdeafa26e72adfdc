//! What the executor performs when an effect meets a setback. The Go client is tested on the same fixture.

use crate::{SANDBOX, project, typed};
use rollgate::{Plugin, Policy, Setback, v2};
use serde_json::{Value, json};

/// Returns the number of runs of this policy.
fn takes_every_branch<P: Policy>() -> usize {
    let fixture = std::fs::read(project("fixtures/effects/branches/branches.json")).unwrap();
    let fixture: Vec<Value> = serde_json::from_slice(&fixture).unwrap();
    let plugin = Plugin::<P>::builtin(&SANDBOX).unwrap();
    let mut runs = 0;
    for case in fixture.iter().filter(|case| case["policy"] == P::NAME) {
        for run in case["runs"].as_array().unwrap() {
            let mut performed = Vec::new();
            let approved = plugin.decide(&typed(case["body"].clone())).unwrap();
            let setbacks = approved.execute(&mut |effect: &P::Effect| {
                let effect = json!(effect);
                let name = [&effect["kind"], &effect["id"]].map(Value::as_str).into_iter().flatten();
                let name = name.collect::<Vec<_>>().join(" ");
                performed.push(name.clone());
                match run["ending"].as_str().filter(|_| run["at"] == name) {
                    None => Ok(()),
                    Some("rejected") => Err(Setback::Rejected(())),
                    Some("fenced") => Err(Setback::Fenced(())),
                    Some(_) => Err(Setback::Failed(())),
                }
            });
            assert_eq!(json!(performed), run["performed"], "{}: {run}", case["name"]);
            assert_eq!(setbacks.len(), usize::from(run["at"] != ""));
            runs += 1;
        }
    }
    runs
}

#[test]
fn each_policy_takes_the_branches_of_the_fixture() {
    assert_eq!(takes_every_branch::<v2::supersession::Supersession>(), 11);
    assert_eq!(takes_every_branch::<v2::rebaseline::Rebaseline>(), 3);
    assert_eq!(takes_every_branch::<v2::revert_gate::RevertGate>(), 8);
}

#[test]
fn so_does_each_with_the_types_of_contract_1() {
    assert_eq!(takes_every_branch::<rollgate::supersession::Supersession>(), 11);
    assert_eq!(takes_every_branch::<rollgate::rebaseline::Rebaseline>(), 3);
    assert_eq!(takes_every_branch::<rollgate::revert_gate::RevertGate>(), 8);
}
