//! Ties the contract, the guard and the effects together.

use crate::guard;
use crate::types::{Decision, Snapshot};
use rollgate::policy::Keeper;
use rollgate::schemars::{self, JsonSchema};
use rollgate::{Invalid, Policy, Tunable, Violation};
use serde::Serialize;

/// Chooses which backups to delete. A subject is a database.
pub struct Retention;

/// One step of a call. Any setback abandons the rest.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Effect {
    /// Stop offering the backup for restores. This comes first, so that nobody restores half of one.
    Withdraw { id: String },
    /// Remove its files.
    Delete { id: String },
}

impl Policy for Retention {
    const NAME: &'static str = "retention";
    const INTERFACE: &'static str = "acme:backups/retention@1.0.0";
    const BUILTIN: &'static [u8] = include_bytes!("../retention.wasm");
    const CASES: &'static [u8] = include_bytes!("../cases.json");

    type Snapshot = Snapshot;
    type Decision = Decision;
    type Effect = Effect;
    type Memory = ();

    fn validate(snapshot: &Snapshot) -> Result<(), Invalid> {
        guard::validate(snapshot)
    }

    fn guard(snapshot: &Snapshot, decision: &Decision) -> Result<Vec<Violation>, Invalid> {
        guard::check(snapshot, decision)
    }

    fn effects(_: &Snapshot, decision: &Decision, _: Keeper) -> Vec<Effect> {
        let steps = |id: &String| [Effect::Withdraw { id: id.clone() }, Effect::Delete { id: id.clone() }];
        decision.delete.iter().flat_map(steps).collect()
    }

    fn summary(decision: &Decision) -> (&str, &str) {
        (&decision.reason, &decision.message)
    }

    fn elements(snapshot: &Snapshot) -> usize {
        snapshot.backups.len() + snapshot.settings.custom.len()
    }

    fn custom(snapshot: &Snapshot) -> &[Tunable] {
        &snapshot.settings.custom
    }

    fn custom_mut(snapshot: &mut Snapshot) -> &mut Vec<Tunable> {
        &mut snapshot.settings.custom
    }
}
