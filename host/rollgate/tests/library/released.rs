//! The plugins of commit f3a1b05 on today's host.

use crate::properties::reasons_on_random_snapshots;
use crate::{SANDBOX, cases, project, typed};
use rollgate::json::{AnyPlugin, Catalog};
use rollgate::swap::Gate;
use rollgate::v2::rebaseline::Rebaseline;
use rollgate::v2::revert_gate::RevertGate;
use rollgate::v2::supersession::Supersession;
use rollgate::{Plugin, Policy};
use serde_json::{Value, json};

const BUILTINS: [&str; 3] = ["supersession", "rebaseline", "revert-gate"];
const EXAMPLES: [&str; 3] = ["canary-ramp", "grace-period", "skip-outranks-revert"];

fn bytes(name: &str) -> Vec<u8> {
    std::fs::read(project(&format!("fixtures/released/plugins/{name}.wasm"))).unwrap()
}

pub fn released<P: Policy>(name: &str) -> Plugin<P> {
    Plugin::load(&SANDBOX, &bytes(name)).unwrap()
}

fn any(name: &str) -> AnyPlugin {
    Catalog::default().load(&SANDBOX, &bytes(name)).unwrap()
}

#[test]
fn they_were_never_rebuilt() {
    let sums = std::fs::read_to_string(project("fixtures/released/plugins/SHA256SUMS")).unwrap();
    for name in BUILTINS.iter().chain(&EXAMPLES) {
        let line = format!("{}  {name}.wasm", &rollgate::digest(&bytes(name))["sha256:".len()..]);
        assert!(sums.lines().any(|it| it == line), "{name} has changed");
    }
}

#[test]
fn each_passes_the_swap_gate() {
    for name in BUILTINS.iter().chain(&EXAMPLES) {
        let candidate = any(name);
        let policy = candidate.policy();
        let report = Gate::default().examine(&candidate, &policy.load(&SANDBOX, policy.builtin).unwrap());
        assert!(report.unwrap_or_else(|refusal| panic!("{name}: {refusal}")).snapshots > 30);
    }
}

#[test]
fn the_builtins_pass_every_case_but_those_that_need_more_than_contract_1() {
    let failing = BUILTINS.iter().flat_map(|name| cases::failures(&any(name)));
    let mut names: Vec<_> = failing.map(|failure| failure.split(':').next().unwrap().to_owned()).collect();
    names.sort();
    assert_eq!(
        names,
        [
            "a_missing_node_keeps_its_place",
            "a_mostly_failed_fleet_slows_down",
            "deadline_is_a_time_to_look_again",
            "frozen_time_does_not_count",
            "overdue_candidate_is_retired",
            "refusal_passes_on_the_engines_words",
            "refused_cancel_says_what_can_be_done",
            "stuck_term_stands_again",
            "unanswered_cutover_is_never_given_up",
            "unfit_candidate_is_retired",
            "unfit_candidate_waits_for_its_registration",
            "unfit_reason_cannot_end_the_term",
            "unfit_validating_candidate_is_claimed_first",
        ]
    );
}

fn corrections<P: Policy>(case: &str) -> Vec<&'static str> {
    let cases: Vec<Value> = serde_json::from_slice(P::CASES).unwrap();
    let snapshot = typed(cases.iter().find(|it| it["name"] == json!(case)).unwrap()["snapshot"].clone());
    assert_eq!(Plugin::<P>::builtin(&SANDBOX).unwrap().decide(&snapshot).unwrap().corrections(), []);
    released::<P>(P::NAME).decide(&snapshot).unwrap().corrections().iter().map(|it| it.id).collect()
}

#[test]
fn each_harmful_answer_is_corrected_by_name() {
    assert_eq!(corrections::<Rebaseline>("failures_do_not_earn_the_safety_limit"), ["rebaseline.missed_stop"]);
    assert_eq!(corrections::<Rebaseline>("as_many_complete_as_erroring_earns_the_safety_limit"), [""; 0]);
    assert_eq!(corrections::<Rebaseline>("limit_trims_a_new_batch"), ["rebaseline.trimmed_dispatch"]);
    assert_eq!(corrections::<Supersession>("refused_pool_not_found"), ["supersession.refusal_taken_for_timeout"]);
    for (case, id) in [
        ("failed_table_is_not_hidden", "revert-gate.completed_over_unfinished_task"),
        ("start_over_failed_table", "revert-gate.start_over_failed_task"),
        ("lost_revert_is_handed_back", "revert-gate.polled_idle_engine"),
    ] {
        assert_eq!(corrections::<RevertGate>(case), [id]);
    }
}

#[test]
fn none_is_refused_on_random_snapshots() {
    fn check<P: Policy>(names: [&str; 2]) {
        for name in names {
            assert!(reasons_on_random_snapshots(&released::<P>(name), 5_000) > 5, "{name}");
        }
    }
    check::<Supersession>(["supersession", "grace-period"]);
    check::<Rebaseline>(["rebaseline", "canary-ramp"]);
    check::<RevertGate>(["revert-gate", "skip-outranks-revert"]);
}
