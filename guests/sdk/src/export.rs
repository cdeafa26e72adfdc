//! Makes a function a component's export.

/// Makes a `fn(Snapshot) -> Result<Decision, Invalid>` the component's `decide`, for a policy of your own.
/// The built-in policies each have a shorter `plugin!` in their module.
///
/// The first argument is the path of a module that calls `wit_bindgen::generate!` with `pub_export_macro: true`,
/// and re-exports all of the interface that has `decide`.
///
/// Off WebAssembly nothing is exported, so that the crate's tests run under plain `cargo test`.
#[macro_export]
macro_rules! plugin {
    ($($contract:ident)::+, $decide:expr) => {
        #[cfg_attr(not(target_arch = "wasm32"), allow(dead_code))]
        struct Plugin;

        impl $($contract)::+::Guest for Plugin {
            fn decide(
                snapshot: $($contract)::+::Snapshot,
            ) -> ::core::result::Result<$($contract)::+::Decision, $($contract)::+::Invalid> {
                $decide(snapshot)
            }
        }

        #[cfg(target_arch = "wasm32")]
        $($contract)::+::export!(Plugin with_types_in $($contract)::+);
    };
}
