//! Makes a function a component's export.

/// Makes a `fn(Snapshot) -> Result<Decision, Invalid>` the component's `decide`, for a policy of your own.
/// The built-in policies each have a shorter `plugin!` in their module.
///
/// The first argument is the path of a module that calls `wit_bindgen::generate!` with `pub_export_macro: true`,
/// and re-exports all of the interface that has `decide`.
///
/// A third argument, `without_panic_messages`, leaves out the panic hook. A plugin that also has no `debug!` then
/// imports nothing, and starts a little sooner. The built-in plugins are made so.
///
/// Off WebAssembly nothing is exported, so that the crate's tests run under plain `cargo test`.
#[macro_export]
macro_rules! plugin {
    ($($contract:ident)::+, $decide:expr) => {
        $crate::plugin!(
            $($contract)::+,
            |snapshot| {
                $crate::debug::report_panics();
                $decide(snapshot)
            },
            without_panic_messages
        );
    };
    ($($contract:ident)::+, $decide:expr, without_panic_messages) => {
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

/// What each policy's `rules!` expands to. Off WebAssembly nothing is exported, as with [`plugin!`].
#[doc(hidden)]
#[macro_export]
macro_rules! export_rules {
    ($policy:ident, $check:expr) => {
        #[cfg_attr(not(target_arch = "wasm32"), allow(dead_code))]
        struct Rules;

        impl $crate::$policy::rules_bindings::Guest for Rules {
            fn check(
                snapshot: $crate::$policy::Snapshot,
                decision: $crate::$policy::Decision,
            ) -> ::core::result::Result<::std::vec::Vec<$crate::Violation>, $crate::Invalid> {
                $crate::debug::report_panics();
                $check(snapshot, decision)
            }
        }

        #[cfg(target_arch = "wasm32")]
        $crate::$policy::rules_bindings::export!(Rules with_types_in $crate::$policy::rules_bindings);
    };
}
