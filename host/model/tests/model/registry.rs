//! A plugin is checked only in a world that was written for its policy. host/examples/own-policy adds one.

use crate::plugins::{SANDBOX, parse, plugin};
use rollgate::contract::Contract;
use rollgate::json::AnyPlugin;
use rollgate::policy::Keeper;
use rollgate::revert_gate::{Decision, Effect, RevertGate, Snapshot};
use rollgate::{Invalid, Plugin, Policy, Tunable, Violation};
use rollgate_model::{NoWorld, Options, Worlds, gate_check, verify};

/// A team's own policy, which happens to share a contract with a built-in one, and may take its name too.
struct Outside<const REPLACES: bool>;

impl<const REPLACES: bool> Policy for Outside<REPLACES> {
    const NAME: &'static str = if REPLACES { RevertGate::NAME } else { "outside" };
    const INTERFACE: &'static str = RevertGate::INTERFACE;
    const BUILTIN: &'static [u8] = RevertGate::BUILTIN;
    type Snapshot = Snapshot;
    type Decision = Decision;
    type Effect = Effect;
    type Memory = ();

    fn contracts() -> Vec<Contract<Snapshot, Decision>> {
        RevertGate::contracts()
    }

    fn validate(snapshot: &Snapshot) -> Result<(), Invalid> {
        RevertGate::validate(snapshot)
    }

    fn guard(snapshot: &Snapshot, decision: &Decision) -> Result<Vec<Violation>, Invalid> {
        RevertGate::guard(snapshot, decision)
    }

    fn effects(snapshot: &Snapshot, decision: &Decision, keeper: Keeper) -> Vec<Effect> {
        RevertGate::effects(snapshot, decision, keeper)
    }

    fn summary(decision: &Decision) -> (&str, &str) {
        RevertGate::summary(decision)
    }

    fn elements(snapshot: &Snapshot) -> usize {
        RevertGate::elements(snapshot)
    }

    fn custom(snapshot: &Snapshot) -> &[Tunable] {
        RevertGate::custom(snapshot)
    }

    fn custom_mut(snapshot: &mut Snapshot) -> &mut Vec<Tunable> {
        RevertGate::custom_mut(snapshot)
    }
}

fn outside<const REPLACES: bool>() -> AnyPlugin {
    Plugin::<Outside<REPLACES>>::builtin(&SANDBOX).unwrap().into()
}

#[test]
fn a_policy_with_no_world_gets_that_answer() {
    let answer = Worlds::default().verify(&outside::<false>(), &Options::gate(), |_| {});
    assert!(matches!(answer, Err(NoWorld::Missing { policy: "outside", .. })), "{answer:?}");
}

#[test]
fn a_policy_that_replaces_a_built_in_does_not_get_its_world_or_its_cached_reports() {
    let (worlds, replacement) = (Worlds::default(), outside::<true>());
    assert_eq!(replacement.digest(), plugin("revert-gate").digest());

    let no_world = worlds.verify(&replacement, &Options::gate(), |_| {}).unwrap_err();
    assert!(matches!(no_world, NoWorld::Replaced { policy: "revert-gate", .. }), "{no_world:?}");
    assert_eq!(worlds.version(&replacement), Err(no_world));
    assert!(worlds.version(&plugin("revert-gate")).is_ok());

    let scenario = parse("{policy: revert-gate, steps: [round]}").unwrap();
    let error = worlds.simulate(&replacement, &scenario, true).unwrap_err();
    assert!(error.to_string().contains("revert-gate has no world"), "{error}");
}

#[test]
fn the_shorthands_let_a_policy_with_no_world_through() {
    assert!(verify(&outside::<false>(), &Options::default(), |_| {}).is_none());
    assert_eq!(gate_check(&outside::<false>()), Ok(()));
}
