//! Which nodes a rollout works on next. The types are those of wit/rebaseline.wit.

pub use bindings::exports::rollgate::policy::rebaseline::*;
#[doc(hidden)]
pub use bindings::{export, exports};

#[allow(missing_docs, clippy::missing_errors_doc, reason = "generated from the contract")]
mod bindings {
    wit_bindgen::generate!({
        path: "../../wit",
        world: "rebaseline-policy",
        with: { "rollgate:policy/types@1.0.0": crate::types::shared },
        pub_export_macro: true,
        additional_derives: [PartialEq, Eq],
    });
}

#[doc(hidden)]
#[macro_export]
macro_rules! rebaseline_plugin {
    ($decide:expr) => {
        $crate::plugin!($crate::rebaseline, $decide);
    };
}

/// Makes a `fn(Snapshot) -> Result<Decision, Invalid>` the component's `decide`.
#[doc(inline)]
pub use rebaseline_plugin as plugin;
