//! Seeded property tests of the built-in plugins.

use crate::{REBASELINE, SANDBOX, built, typed};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use rollgate::json::AnyPolicy;
use rollgate::rebaseline::{Budget, Member, Memory, Snapshot, Status};
use rollgate::{Plugin, Policy, StepError, v2};
use serde_json::{Value, json};
use std::cell::RefCell;
use std::collections::BTreeSet;

pub fn runner(cases: u32) -> TestRunner {
    let config = Config { cases, failure_persistence: None, ..Config::default() };
    TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::XorShift))
}

/// Values of a schema, drawn from few enough texts and numbers to collide, and from the edges of their ranges.
fn values(name: &str, schema: &Value) -> BoxedStrategy<Value> {
    let among = |choices: Value| select(choices.as_array().unwrap().clone()).boxed();
    match name {
        "now" => return among(json!([null, 0, 1_767_225_600, 1_767_268_800])),
        "labels" => return among(json!([null, {"zone": "a", "rack": "1"}, {"zone": "b", "approvers": "a,b"}])),
        "unfit" => return among(json!([null, null, null, "node_drift"])),
        "departure_grace_seconds" => return among(json!([null, 60])),
        _ => {}
    }
    if let Some(alternatives) = schema.get("anyOf").or(schema.get("oneOf")).and_then(Value::as_array) {
        return proptest::strategy::Union::new(alternatives.iter().map(|it| values(name, it))).boxed();
    }
    if let Some(cases) = schema.get("enum") {
        return among(cases.clone());
    }
    let given = match (schema["type"].as_str().or(schema["type"][0].as_str()).unwrap(), name) {
        ("object", _) => {
            let fields = schema["properties"].as_object().unwrap().clone();
            let each: Vec<_> = fields.iter().map(|(name, field)| values(name, field)).collect();
            return each.prop_map(move |values| Value::Object(fields.keys().cloned().zip(values).collect())).boxed();
        }
        ("array", _) => return vec(values(name, &schema["items"]), 0..4).prop_map(Value::from).boxed(),
        ("null", _) => among(json!([null])),
        ("boolean", _) => among(json!([false, false, false, true])),
        ("string", "name" | "id") => among(json!(["a", "b", "c", "d", "e", "f"])),
        ("string", _) => among(json!(["POOL_APIMODE", "POOL_APIMODE", "POOL_NOT_FOUND", "x", "x", "x", ""])),
        (_, "status") => among(json!([400, 404, 409, 500])),
        (_, "term" | "fence") => among(json!([2, 2, 2, 2, 2, 2, 1, u64::MAX])),
        (_, "batch_threshold" | "safety_limit" | "percent") => among(json!([1, 50, 99, 100, 100, 100, 100, 101])),
        _ => among(json!([0, 1, 1, 2, 2, 2, 3, 30, 1800, u32::MAX])),
    };
    if schema["type"][1] == "null" { prop_oneof![given, Just(Value::Null)].boxed() } else { given }
}

/// Panics on a fault or a refusal. Returns the number of reasons seen.
pub fn reasons_on_random_snapshots<P: Policy>(plugin: &Plugin<P>, count: u32) -> usize {
    let reasons = RefCell::new(BTreeSet::new());
    let snapshots = values("", &AnyPolicy::of::<P>().schemas().snapshot);
    let result = runner(count).run(&snapshots, |json| {
        let snapshot = typed(json);
        match plugin.decide(&snapshot) {
            Ok(approved) => drop(reasons.borrow_mut().insert(P::summary(approved.decision()).0.to_owned())),
            Err(StepError::Invalid(_)) => {}
            Err(error) => panic!("{error}"),
        }
        Ok(())
    });
    result.unwrap();
    reasons.into_inner().len()
}

#[test]
fn supersession_never_traps_or_trips_its_guard() {
    assert_eq!(
        reasons_on_random_snapshots(&Plugin::<v2::supersession::Supersession>::builtin(&SANDBOX).unwrap(), 15_000),
        10
    );
}

#[test]
fn rebaseline_never_traps_or_trips_its_guard() {
    assert_eq!(
        reasons_on_random_snapshots(&Plugin::<v2::rebaseline::Rebaseline>::builtin(&SANDBOX).unwrap(), 15_000),
        7
    );
}

#[test]
fn revert_gate_never_traps_or_trips_its_guard() {
    assert_eq!(
        reasons_on_random_snapshots(&Plugin::<v2::revert_gate::RevertGate>::builtin(&SANDBOX).unwrap(), 15_000),
        18
    );
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn nor_do_the_examples_that_read_labels_and_time() {
    fn reasons<P: Policy>(name: &str, tunables: Vec<rollgate::Tunable>) -> usize {
        reasons_on_random_snapshots(&Plugin::<P>::load(&SANDBOX, &built(name)).unwrap().with_tunables(tunables), 3_000)
    }
    assert!(reasons::<v2::rebaseline::Rebaseline>("zone-by-zone", vec![]) > 5);
    assert!(
        reasons::<v2::supersession::Supersession>(
            "change-freeze",
            vec![rollgate::Tunable::new("freeze", "2026-01-01")]
        ) > 5
    );
    assert!(reasons::<v2::revert_gate::RevertGate>("maintenance-window", vec![]) > 5);
}

struct Node {
    status: Status,
    /// None once it has left.
    compartment: Option<usize>,
    dispatched: bool,
    /// It has finished, and no call has seen that yet.
    news: bool,
}

#[derive(Default)]
struct Rollout {
    nodes: Vec<Node>,
    memory: Memory,
    paused: bool,
    /// Successes and failures: as calls saw them, and as outcomes reported them.
    seen: [u32; 2],
    scored: [u32; 2],
}

impl Rollout {
    fn call(&mut self) {
        let mut snapshots = [0, 1].map(|compartment| {
            let here = self.nodes.iter().enumerate().filter(|(_, node)| node.compartment == Some(compartment));
            let members = here
                .map(|(i, node)| Member::new(i.to_string(), if self.paused { Status::Paused } else { node.status }));
            (compartment.to_string(), Snapshot::new(members.collect(), Budget::Count(2)))
        });
        for node in self.nodes.iter_mut().filter(|node| node.compartment.is_some() && !self.paused) {
            self.seen[usize::from(node.status == Status::Erroring)] += u32::from(std::mem::take(&mut node.news));
        }
        for approved in REBASELINE.apply_all(&mut self.memory, &mut snapshots).unwrap() {
            if let Some(outcome) = approved.decision().outcome {
                self.scored = [self.scored[0] + outcome.succeeded, self.scored[1] + outcome.failed];
            }
            for name in &approved.decision().dispatch {
                self.nodes[name.parse::<usize>().unwrap()].dispatched = true;
            }
        }
    }

    fn work(&mut self, i: usize, result: Status) {
        let node = &mut self.nodes[i];
        match node.status {
            Status::Waiting if node.dispatched => node.status = Status::InProgress,
            Status::InProgress => (node.status, node.news) = (result, true),
            _ => {}
        }
    }

    fn join(&mut self, status: Status, compartment: usize) {
        self.nodes.push(Node { status, compartment: Some(compartment), dispatched: false, news: false });
    }
}

#[test]
fn a_rollout_under_churn_loses_and_invents_no_outcome() {
    let failures = RefCell::new(0);
    let result = runner(300).run(&vec((0..16_u8, 0..60_usize), 0..120), |steps| {
        let mut rollout = Rollout::default();
        (0..4).for_each(|i| rollout.join(Status::Waiting, i % 2));
        for (step, pick) in steps {
            let i = pick % rollout.nodes.len();
            match step {
                0..4 => rollout.call(),
                4..8 => rollout.work(i, Status::Complete),
                8..12 => rollout.work(i, Status::Erroring),
                12 => rollout.join([Status::Waiting, Status::Complete, Status::Erroring][pick % 3], pick % 2),
                13 => rollout.nodes[i].compartment = None,
                14 => rollout.nodes[i].compartment = rollout.nodes[i].compartment.map(|it| 1 - it),
                _ => rollout.paused ^= true,
            }
        }
        rollout.paused = false;
        for _ in 0..2 * rollout.nodes.len() + 2 {
            rollout.call();
            (0..rollout.nodes.len()).for_each(|i| rollout.work(i, Status::Complete));
        }
        prop_assert_eq!(rollout.scored, rollout.seen);
        prop_assert!(rollout.nodes.iter().all(|node| node.compartment.is_none() || node.status != Status::Waiting));
        *failures.borrow_mut() += rollout.scored[1];
        Ok(())
    });
    result.unwrap();
    assert!(failures.into_inner() > 100);
}
