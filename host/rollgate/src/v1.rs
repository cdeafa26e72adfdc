//! The three policies with the Rust types of contract 1, which cannot grow.
//!
//! They have no rule of their own. Each converts at the edge and asks the policy of contract 2, so a program that was
//! written against these types gets today's guard, and runs plugins of either contract.

/// The part of `impl Policy` that is the same for all three. The module gives `Current`, the policy of contract 2,
/// and the conversions `upgrade`, `downgrade` and `downgrade_effect`.
macro_rules! delegate_to_current {
    () => {
        const NAME: &'static str = Current::NAME;
        const INTERFACE: &'static str = current::v1::INTERFACE;
        const BUILTIN: &'static [u8] = Current::BUILTIN;
        const CASES: &'static [u8] = Current::CASES;
        const COMPARTMENTS: bool = Current::COMPARTMENTS;

        type Snapshot = Snapshot;
        type Decision = Decision;
        type Effect = Effect;

        fn contracts() -> Vec<rollgate_core::contract::Contract<Snapshot, Decision>> {
            Current::contracts().into_iter().map(|contract| contract.for_types(upgrade, downgrade)).collect()
        }

        fn rules_contract() -> Option<rollgate_core::contract::RulesContract<Snapshot, Decision>> {
            Some(Current::rules_contract()?.for_types(upgrade, |decision: &Decision| decision.clone().into()))
        }

        fn validate(snapshot: &Snapshot) -> Result<(), Invalid> {
            Current::validate(&upgrade(snapshot))
        }

        fn guard(snapshot: &Snapshot, decision: &Decision) -> Result<Vec<rollgate_core::Violation>, Invalid> {
            Current::guard(&upgrade(snapshot), &decision.clone().into())
        }

        fn effects(snapshot: &Snapshot, decision: &Decision, keeper: rollgate_core::policy::Keeper) -> Vec<Effect> {
            let effects = Current::effects(&upgrade(snapshot), &decision.clone().into(), keeper);
            effects.into_iter().map(downgrade_effect).collect()
        }

        fn summary(decision: &Decision) -> (&str, &str) {
            (&decision.reason, &decision.message)
        }

        fn custom(snapshot: &Snapshot) -> &[rollgate_core::Tunable] {
            &snapshot.settings.custom
        }

        fn custom_mut(snapshot: &mut Snapshot) -> &mut Vec<rollgate_core::Tunable> {
            &mut snapshot.settings.custom
        }
    };
}

pub mod rebaseline;
pub mod revert_gate;
pub mod supersession;
