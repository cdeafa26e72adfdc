//! What becomes of a pool's candidates. The types are those of wit/v2/supersession.wit.

pub use crate::Violation;
pub use bindings::exports::rollgate::supersession::policy::*;
#[doc(hidden)]
pub use bindings::{export, exports};

#[allow(missing_docs, clippy::missing_errors_doc, reason = "generated from the contract")]
mod bindings {
    wit_bindgen::generate!({
        path: "../../wit/v2/supersession.wit",
        world: "supersession-plugin",
        with: { "rollgate:supersession/types@2.0.0": crate::types::shared },
        pub_export_macro: true,
        additional_derives: [PartialEq, Eq],
    });
}

#[doc(hidden)]
#[macro_export]
macro_rules! supersession_plugin {
    ($decide:expr) => {
        $crate::plugin!($crate::supersession, $decide);
    };
}

/// Makes a `fn(Snapshot) -> Result<Decision, Invalid>` the component's `decide`.
#[doc(inline)]
pub use supersession_plugin as plugin;

#[doc(hidden)]
pub mod rules_bindings {
    pub use exports::rollgate::supersession::rules::Guest;

    wit_bindgen::generate!({
        path: "../../wit/v2/supersession.wit",
        world: "supersession-rules",
        with: {
            "rollgate:supersession/types@2.0.0": crate::types::shared,
            "rollgate:supersession/policy@2.0.0": crate::supersession,
        },
        pub_export_macro: true,
    });
}

#[doc(hidden)]
#[macro_export]
macro_rules! supersession_rules {
    ($check:expr) => {
        $crate::export_rules!(supersession, $check);
    };
}

/// Makes a `fn(Snapshot, Decision) -> Result<Vec<Violation>, Invalid>` the `check` of a rules component.
#[doc(inline)]
pub use supersession_rules as rules;

impl Spec {
    /// Whether both parts are known. Only complete specs may be compared.
    pub fn is_complete(&self) -> bool {
        !self.release.is_empty() && !self.digest.is_empty()
    }
}

impl Instance {
    /// Whether it has not been admitted, and so needs a verdict.
    pub fn is_candidate(&self) -> bool {
        use Phase::*;
        matches!(self.phase, Pending | Creating | Preparing | Validating | FailedPreparing)
    }
}
