//! The types of retention.wit, and the macro that exports a decision function.

wit_bindgen::generate!({ path: "retention.wit", world: "retention-policy", pub_export_macro: true });

pub use exports::acme::backups::retention::*;

/// Makes a `fn(&Snapshot) -> Decision` the component's `decide`. It never answers `invalid`:
/// the host validates every snapshot itself.
#[macro_export]
macro_rules! plugin {
    ($decide:expr) => {
        #[cfg_attr(not(target_arch = "wasm32"), allow(dead_code))]
        struct Plugin;

        impl $crate::contract::Guest for Plugin {
            fn decide(
                snapshot: $crate::contract::Snapshot,
            ) -> Result<$crate::contract::Decision, $crate::contract::Invalid> {
                Ok($decide(&snapshot))
            }
        }

        #[cfg(target_arch = "wasm32")]
        $crate::contract::export!(Plugin with_types_in $crate::contract);
    };
}
