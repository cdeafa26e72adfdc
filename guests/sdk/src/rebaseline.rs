//! Which nodes a rollout works on next. The types are those of wit/v2/rebaseline.wit.

pub use crate::Violation;
pub use bindings::exports::rollgate::rebaseline::policy::*;
#[doc(hidden)]
pub use bindings::{export, exports};

#[allow(missing_docs, clippy::missing_errors_doc, reason = "generated from the contract")]
mod bindings {
    wit_bindgen::generate!({
        path: "../../wit/v2/rebaseline.wit",
        world: "rebaseline-plugin",
        with: { "rollgate:rebaseline/types@2.0.0": crate::types::shared },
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

#[doc(hidden)]
pub mod rules_bindings {
    pub use exports::rollgate::rebaseline::rules::Guest;

    wit_bindgen::generate!({
        path: "../../wit/v2/rebaseline.wit",
        world: "rebaseline-rules",
        with: {
            "rollgate:rebaseline/types@2.0.0": crate::types::shared,
            "rollgate:rebaseline/policy@2.0.0": crate::rebaseline,
        },
        pub_export_macro: true,
    });
}

#[doc(hidden)]
#[macro_export]
macro_rules! rebaseline_rules {
    ($check:expr) => {
        $crate::export_rules!(rebaseline, $check);
    };
}

/// Makes a `fn(Snapshot, Decision) -> Result<Vec<Violation>, Invalid>` the `check` of a rules component.
#[doc(inline)]
pub use rebaseline_rules as rules;

impl Snapshot {
    /// The value of one of a member's labels.
    pub fn label_of(&self, member: &Member, name: &str) -> Option<&str> {
        crate::label(self.label_sets.get(member.label_set as usize)?, name)
    }
}

impl Member {
    /// Whether it has work left and none under way.
    pub fn is_idle(&self) -> bool {
        matches!(self.status, Status::Waiting | Status::Unknown)
    }

    /// Whether it is `complete` or `erroring`.
    pub fn is_finished(&self) -> bool {
        matches!(self.status, Status::Complete | Status::Erroring)
    }
}

impl Budget {
    /// As a number of nodes, in a compartment of this many members.
    pub fn of(self, members: usize) -> u64 {
        match self {
            Self::Count(count) => count.into(),
            Self::Percent(percent) => (members as u64 * u64::from(percent) / 100).max(1),
        }
    }
}
