//! How a drive answers an operator's requests. The types are those of wit/v2/revert-gate.wit.

pub use crate::Violation;
pub use bindings::exports::rollgate::revert_gate::policy::*;
#[doc(hidden)]
pub use bindings::{export, exports};

#[allow(missing_docs, clippy::missing_errors_doc, reason = "generated from the contract")]
mod bindings {
    wit_bindgen::generate!({
        path: "../../wit/v2/revert-gate.wit",
        world: "revert-gate-plugin",
        with: { "rollgate:revert-gate/types@2.0.0": crate::types::shared },
        pub_export_macro: true,
        additional_derives: [PartialEq, Eq],
    });
}

#[doc(hidden)]
#[macro_export]
macro_rules! revert_gate_plugin {
    ($decide:expr) => {
        $crate::plugin!($crate::revert_gate, $decide);
    };
}

/// Makes a `fn(Snapshot) -> Result<Decision, Invalid>` the component's `decide`.
#[doc(inline)]
pub use revert_gate_plugin as plugin;

#[doc(hidden)]
pub mod rules_bindings {
    pub use exports::rollgate::revert_gate::rules::Guest;

    wit_bindgen::generate!({
        path: "../../wit/v2/revert-gate.wit",
        world: "revert-gate-rules",
        with: {
            "rollgate:revert-gate/types@2.0.0": crate::types::shared,
            "rollgate:revert-gate/policy@2.0.0": crate::revert_gate,
        },
        pub_export_macro: true,
    });
}

#[doc(hidden)]
#[macro_export]
macro_rules! revert_gate_rules {
    ($check:expr) => {
        $crate::export_rules!(revert_gate, $check);
    };
}

/// Makes a `fn(Snapshot, Decision) -> Result<Vec<Violation>, Invalid>` the `check` of a rules component.
#[doc(inline)]
pub use revert_gate_rules as rules;

impl Snapshot {
    /// The pending request for an action. There is at most one.
    pub fn request(&self, action: Action) -> Option<&Request> {
        self.requests.iter().find(|request| request.action == action)
    }
}

impl Request {
    /// Whether the engine has refused its command.
    pub fn is_refused(&self) -> bool {
        self.reply.as_ref().is_some_and(|reply| reply.answer == Answer::Refused)
    }
}

impl Verdict {
    /// Whether the request is still to be carried out.
    pub fn is_waiting(&self) -> bool {
        self.reason == "waiting"
    }
}

impl State {
    /// Whether the apply, or the task, has ended for good.
    pub fn is_final(self) -> bool {
        matches!(self, Self::Completed | Self::Failed | Self::Cancelled | Self::Reverted)
    }

    /// Whether the change is live, and not yet kept or undone.
    pub fn is_revert_phase(self) -> bool {
        matches!(self, Self::RevertWindow | Self::Reverting | Self::SkippingRevert)
    }
}

impl Phase {
    /// Whether the work has started, and has neither halted nor gone live.
    pub fn is_under_way(self) -> bool {
        matches!(self, Self::Pending | Self::Running | Self::WaitingForCutover | Self::CuttingOver)
    }

    /// Whether the work is under way, or waits for its deploy.
    pub fn is_live(self) -> bool {
        self.is_under_way() || self == Self::WaitingForDeploy
    }

    /// The stored state of the same name.
    pub fn as_state(self) -> Option<State> {
        Some(match self {
            Self::Idle => return None,
            Self::Pending => State::Pending,
            Self::WaitingForDeploy => State::WaitingForDeploy,
            Self::Running => State::Running,
            Self::WaitingForCutover => State::WaitingForCutover,
            Self::CuttingOver => State::CuttingOver,
            Self::RevertWindow => State::RevertWindow,
            Self::Reverting => State::Reverting,
            Self::SkippingRevert => State::SkippingRevert,
            Self::Stopped => State::Stopped,
            Self::Completed => State::Completed,
            Self::Failed => State::Failed,
            Self::Cancelled => State::Cancelled,
            Self::Reverted => State::Reverted,
        })
    }
}
