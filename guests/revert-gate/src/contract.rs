//! The types of wit/revert-gate.wit, and the macro that exports a decision function.

use bump as _;

wit_bindgen::generate!({
    path: "../../wit",
    world: "revert-gate-policy",
    pub_export_macro: true,
    additional_derives: [PartialEq, Eq],
});

pub use exports::rollgate::policy::revert_gate::*;

/// Makes a `fn(Snapshot) -> Result<Decision, Invalid>` the component's `decide`.
#[macro_export]
macro_rules! plugin {
    ($decide:expr) => {
        #[cfg_attr(not(target_arch = "wasm32"), allow(dead_code))]
        struct Plugin;

        impl $crate::contract::Guest for Plugin {
            fn decide(
                snapshot: $crate::contract::Snapshot,
            ) -> Result<$crate::contract::Decision, $crate::contract::Invalid> {
                $decide(snapshot)
            }
        }

        #[cfg(target_arch = "wasm32")]
        $crate::contract::export!(Plugin with_types_in $crate::contract);
    };
}

impl Invalid {
    pub fn new(field: impl Into<String>, problem: &str) -> Self {
        Self { field: field.into(), problem: problem.into() }
    }
}
