//! The team's rules in a controller that embeds the library.

use crate::{REVERT_GATE, SANDBOX, built, typed, window};
use rollgate::cases::Case;
use rollgate::input::Document;
use rollgate::swap::{Change, CommandError, Event, Gate, Selector, Slot};
use rollgate::v2::rebaseline::{Memory, Rebaseline};
use rollgate::v2::revert_gate::{Action, RevertGate, Snapshot};
use rollgate::v2::supersession::{self, Supersession};
use rollgate::{Cause, Plugin, Policy, Rules, Setup, StepError, Tunable};
use serde_json::json;
use std::sync::LazyLock;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

static BUILTIN: LazyLock<Plugin<RevertGate>> = LazyLock::new(|| Plugin::builtin(&SANDBOX).unwrap());
static IN_WINDOW: LazyLock<Plugin<RevertGate>> = LazyLock::new(|| plugin("maintenance-window"));
static WINDOW_RULES: LazyLock<Rules<RevertGate>> = LazyLock::new(|| rules("window-rules"));
static SABOTEUR_RULES: LazyLock<Rules<RevertGate>> = LazyLock::new(|| rules("saboteur-rules"));

fn plugin<P: Policy>(name: &str) -> Plugin<P> {
    Plugin::load(&SANDBOX, &built(name)).unwrap()
}

fn rules<P: Policy>(name: &str) -> Rules<P> {
    Rules::load(&SANDBOX, &built(name)).unwrap()
}

/// A request at an hour of the day, with a wish for guests/testing/saboteur-rules.rs.
fn request(action: &str, hour: u64, wish: &str) -> Snapshot {
    typed(json!({
        "now": hour * 3600, "labels": {"rules": wish}, "requests": [{"action": action}],
        "state": "waiting_for_cutover", "engine": "waiting_for_cutover",
        "drive": {"mode": "grouped", "claim": "fresh", "scope": "whole_apply"},
    }))
}

fn slot(base: &Plugin<RevertGate>) -> (Slot<RevertGate>, Receiver<Event>) {
    let (events, received) = channel();
    (Slot::new(base.clone(), move |event| events.send(event).unwrap()), received)
}

fn next(events: &Receiver<Event>) -> Event {
    events.recv_timeout(Duration::from_secs(60)).unwrap()
}

fn gate_at_noon() -> Gate<'static> {
    Gate::default().setup(typed::<Setup>(json!({"instants": ["2026-03-02T12:00:00Z"]})))
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_violation_names_its_rule_and_its_objects_and_stores_nothing() {
    let plugin = Plugin::<Rebaseline>::builtin(&SANDBOX).unwrap().with_rules(Some(rules("rack-rules")));
    let node = |name, rack| json!({"name": name, "status": "waiting", "labels": {"rack": rack}});
    let fleet =
        |budget| typed(json!({"members": [node("a", "r1"), node("b", "r2"), node("c", "r1")], "budget": budget}));
    let mut memory = Memory::default();

    let error = plugin.apply(&mut memory, &mut fleet(3)).unwrap_err();
    let text = "one_node_per_rack (at most one node of rack r1 may be down), broken by \"a\", \"c\"";
    assert_eq!(error.to_string(), format!("the team's rules refused the decision: {text}"));
    assert!(error.blames_plugin() && !error.blames_rules());
    assert_eq!(json!(memory), json!(Memory::default()));
    assert_eq!(plugin.apply(&mut memory, &mut fleet(2)).unwrap().decision().dispatch, ["a", "b"]);
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn rules_are_asked_only_about_a_decision_that_acts() {
    let plugin = BUILTIN.with_rules(Some(SABOTEUR_RULES.clone()));
    assert_eq!(plugin.decide(&request("stop", 0, "forbid")).unwrap().decision().command, Some(Action::Stop));
    assert_eq!(plugin.decide(&request("revert", 0, "forbid")).unwrap().decision().command, None);
    for action in ["cutover", "cancel"] {
        assert!(matches!(plugin.decide(&request(action, 0, "forbid")), Err(StepError::BreaksRules(_))), "{action}");
    }

    let keep = rules::<Supersession>("keep-rules");
    let snapshot: supersession::Snapshot = typed(json!({
        "desired": {"release": "r", "digest": "d"}, "frozen": false, "capacity": 1, "term": 1, "fence": 1,
    }));
    let is_asked = |action: &str, may_create: bool| {
        let decision = typed(json!({
            "verdicts": [{"id": "i-1", "action": action, "reason": "ours", "blocked_ticks": 0}],
            "may_create": may_create, "end_term": true, "reason": "ours", "message": "",
        }));
        !keep.check(&snapshot, &decision).unwrap().is_empty()
    };
    assert_eq!(["wait", "register", "adopt", "validate"].map(|action| is_asked(action, false)), [false; 4]);
    let acting = ["create", "admit", "fail", "claim_retirement", "delete", "free_slot"];
    assert_eq!(acting.map(|action| is_asked(action, false)), [true; 6]);
    assert!(is_asked("wait", true));
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_fault_is_no_decision_and_is_blamed_on_the_rules() {
    let plugin = BUILTIN.with_rules(Some(SABOTEUR_RULES.clone()));
    for (wish, cause, text) in [
        ("panic", Cause::Trap, "panicked"),
        ("spin", Cause::OutOfFuel, "ran out of fuel"),
        ("bad_id", Cause::BadResult, "gave the id \"revert-gate.valid_snapshot\""),
        ("long", Cause::BadResult, "gave a message over 4 KiB"),
        ("invalid", Cause::BadResult, "called a valid snapshot invalid"),
    ] {
        let error = plugin.decide(&request("cutover", 0, wish)).unwrap_err();
        assert!(matches!(&error, StepError::RulesFault(fault) if fault.cause() == cause), "{error}");
        assert!(error.to_string().starts_with(&format!("the rules component {text}")), "{error}");
        assert!(error.blames_rules() && !error.blames_plugin());
        // These rules trap if their instance has been called before.
        assert!(plugin.decide(&request("cutover", 0, "")).is_ok());
    }
    let Err(StepError::BreaksRules(many)) = plugin.decide(&request("cutover", 0, "many")) else { panic!("passed") };
    assert_eq!((many.len(), many[0].objects.len()), (10, 10));
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn no_tunable_of_the_plugin_reaches_the_rules() {
    let (noon, hours) = (request("cutover", 12, ""), |hours| vec![Tunable::new("hours", hours)]);
    let loose_plugin = IN_WINDOW.with_tunables(hours("24"));
    let under = |rules| loose_plugin.with_rules(Some(rules));
    assert!(matches!(under(WINDOW_RULES.clone()).decide(&noon), Err(StepError::BreaksRules(_))));
    assert!(under(WINDOW_RULES.with_tunables(hours("24"))).decide(&noon).is_ok());

    // A bad value is the fault of whoever gave it.
    assert!(under(WINDOW_RULES.with_tunables(hours("all"))).decide(&noon).unwrap_err().blames_rules());
    let mut sent = noon;
    sent.settings.custom = hours("all");
    assert!(matches!(BUILTIN.with_rules(Some(WINDOW_RULES.clone())).decide(&sent), Err(StepError::Invalid(_))));
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn only_rules_of_the_policy_load_as_its_rules() {
    for name in ["rack-rules", "revert-gate"] {
        let fault = Rules::<RevertGate>::load(&SANDBOX, &built(name)).unwrap_err().to_string();
        let wanted = "the rules component would not load: it must export `check` in rollgate:revert-gate/rules@2.0.0";
        assert!(fault.starts_with(wanted), "{fault}");
    }
    assert!(Plugin::<RevertGate>::load(&SANDBOX, &built("window-rules")).is_err());
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn rules_apply_with_the_types_of_contract_1_which_have_no_time() {
    let plugin = REVERT_GATE.with_rules(Some(rules("window-rules")));
    assert!(plugin.decide(&window(9000)).is_ok());
    let cutover = json!({
        "requests": [{"action": "cutover"}], "state": "waiting_for_cutover", "engine": "waiting_for_cutover",
        "drive": {"mode": "grouped", "claim": "fresh", "scope": "whole_apply"},
    });
    assert!(matches!(plugin.decide(&typed(cutover)), Err(StepError::BreaksRules(_))));
    assert_eq!(rollgate::json::AnyPlugin::from(plugin).rules().unwrap().digest(), WINDOW_RULES.digest());
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_slot_refuses_a_plugin_that_breaks_a_rule_and_rolls_back_one_that_does_so_live() {
    let (slot, events) = slot(&IN_WINDOW);
    slot.swap_rules(WINDOW_RULES.clone(), gate_at_noon()).unwrap();
    assert!(slot.swap(BUILTIN.clone(), gate_at_noon()).unwrap_err().to_string().contains("cutover_in_window"));
    let smuggled = IN_WINDOW.with_rules(Some(SABOTEUR_RULES.clone()));
    assert!(slot.swap(smuggled, Gate::default()).unwrap_err().to_string().contains("swap_with_rules"));

    // Without a setup, the gate tries only midnight.
    slot.swap(BUILTIN.clone(), Gate::default()).unwrap();
    for _ in 0..3 {
        assert!(matches!(slot.decide(request("cutover", 12, "")), Err(StepError::BreaksRules(_))));
    }
    assert!(matches!(next(&events), Event::RolledBack { to, .. } if to == IN_WINDOW.digest()));
    assert_eq!(slot.decide(request("cutover", 12, "")).unwrap().decision().reason, "outside_window");
    assert_eq!(slot.active().rules().unwrap().digest(), WINDOW_RULES.digest());
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_pair_comes_together_and_leaves_only_when_told() {
    let (slot, _events) = slot(&BUILTIN);
    assert!(slot.swap_rules(WINDOW_RULES.clone(), gate_at_noon()).is_err());
    slot.swap_with_rules(IN_WINDOW.clone(), WINDOW_RULES.clone(), gate_at_noon()).unwrap();
    let pair = || Selector::of(&*IN_WINDOW);
    assert_eq!(slot.rollback_from(pair(), None), Err(CommandError::FailsRules));
    assert_eq!(slot.rollback_with_rules(pair()), Ok(Change::RolledBack));
    assert!(slot.decide(request("cutover", 12, "")).is_ok());

    slot.swap_with_rules(IN_WINDOW.clone(), WINDOW_RULES.clone(), Gate::default()).unwrap();
    assert_eq!(slot.force_rollback_from(pair(), None), Ok(Change::RolledBack));
    assert!(matches!(slot.decide(request("cutover", 12, "")), Err(StepError::BreaksRules(_))));
    assert_eq!(slot.rollback_rules(Some(Selector::BUILTIN)), Ok(Change::RolledBack));
    assert!(slot.active().rules().is_none());
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_slot_withholds_a_rollback_to_a_plugin_that_breaks_the_rules() {
    let (slot, events) = slot(&BUILTIN.with_rules(Some(SABOTEUR_RULES.clone())));
    slot.swap(plugin("saboteur"), Gate::default()).unwrap();
    let aged = |age: u32, wish: &str| {
        let mut snapshot = json!(window(age));
        snapshot["labels"] = json!({"rules": wish});
        typed::<Snapshot>(snapshot)
    };
    // Here the saboteur sends nothing, where the built-in plugin sends what the rules forbid.
    assert!(slot.decide(aged(666_004, "forbid")).is_ok());
    for _ in 0..3 {
        assert!(slot.decide(aged(666_001, "")).is_err());
    }
    assert!(matches!(next(&events), Event::RollbackWithheld { .. }));
    assert!(slot.versions().active().is_some());
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn rules_are_shadowed_promoted_and_struck_as_a_plugin_is() {
    let (slot, events) = slot(&BUILTIN);
    slot.shadow_rules(WINDOW_RULES.clone(), Gate::default()).unwrap();
    assert!(slot.decide(request("cutover", 12, "")).is_ok());
    let Event::ShadowFailed { shadow, message, .. } = next(&events) else { panic!("another event") };
    assert!(shadow == WINDOW_RULES.digest() && message.contains("cutover_in_window"));
    assert_eq!(slot.promote_rules(), Err(CommandError::FailsRules));
    assert!(slot.drop_shadow_rules());

    slot.swap(IN_WINDOW.clone(), Gate::default()).unwrap();
    slot.shadow_rules(SABOTEUR_RULES.clone(), Gate::default()).unwrap();
    assert_eq!(slot.promote_rules(), Ok(Change::Promoted));
    for _ in 0..3 {
        assert!(slot.decide(request("cutover", 23, "panic")).unwrap_err().blames_rules());
    }
    assert!(matches!(next(&events), Event::RulesRolledBack { to: None, .. }));
    assert_eq!(slot.versions().strikes(std::time::SystemTime::now()), Some(0));
    assert_eq!(slot.rules_versions().rolled_back().count(), 1);
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_setup_gives_neither_the_plugin_nor_the_rules_the_tunable_of_the_other() {
    let setup = json!({"instants": ["2026-03-02T12:00:00Z"], "custom": [{"hours": "2"}]});
    let gate = Gate::default().setup(typed(setup));
    let examine = |of_plugin: &[Tunable], of_rules: &[Tunable]| {
        let rules = WINDOW_RULES.with_tunables(of_rules.into());
        gate.examine_rules(&IN_WINDOW.with_tunables(of_plugin.into()).with_rules(Some(rules)).into())
    };
    let (all_day, never) = ([Tunable::new("hours", "24")], [Tunable::new("hours", "0")]);
    examine(&all_day, &all_day).unwrap();
    assert!(examine(&all_day, &[]).unwrap_err().to_string().contains("only in the 6 hours"));
    assert!(examine(&all_day, &never).unwrap_err().to_string().contains("only in the 0 hours"));
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn a_case_that_only_the_new_plugin_passes_does_not_bar_the_way_back() {
    let case = json!({
        "name": "waits", "policy": "revert-gate", "snapshot": request("cutover", 12, ""),
        "expect": {"reason": "outside_window"},
    });
    let case = Case::parse(&Document::json(case.to_string().into_bytes())).unwrap();
    let (slot, _events) = slot(&BUILTIN);
    slot.swap_with_rules(IN_WINDOW.clone(), SABOTEUR_RULES.clone(), Gate::default().cases([case])).unwrap();
    assert_eq!(slot.rollback_from(Selector::of(&*IN_WINDOW), None), Ok(Change::RolledBack));
}

#[test]
#[ignore = "needs target/plugins; run ./dev test"]
fn the_rack_rule_counts_a_node_that_was_dispatched_and_still_looks_idle() {
    let rules = rules::<Rebaseline>("rack-rules");
    let violations = |rack_of_b: &str| {
        let node = |name, rack| json!({"name": name, "status": "waiting", "labels": {"rack": rack}});
        let state = |batch: &[&str]| {
            let batch: Vec<_> = batch.iter().map(|name| json!({"name": name, "mark": "pending"})).collect();
            json!({
                "batch": batch, "baseline": {"members": 2, "completed": 0, "failed": 0},
                "batches": 0, "last_size": 0, "consecutive_failures": 0, "stopped": false,
            })
        };
        let members = [node("a", "r1"), node("b", rack_of_b)];
        let snapshot = typed(json!({"members": members, "budget": 2, "state": state(&["a"])}));
        let decision = typed(json!({"dispatch": ["b"], "state": state(&["a", "b"]), "reason": "ours", "message": ""}));
        assert_eq!(Rebaseline::guard(&snapshot, &decision).unwrap(), []);
        rules.check(&snapshot, &decision).unwrap()
    };
    assert_eq!(violations("r2"), []);
    assert_eq!(violations("r1")[0].objects, ["a", "b"]);
}
