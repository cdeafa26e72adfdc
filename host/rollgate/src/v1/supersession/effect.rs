//! The effects of contract 1, whose `EndTerm` has no cause.

use rollgate_core::supersession::{self as current, EndCause, Phase, Spec, Target};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One step of a tick. [`v2::supersession::Effect`](current::Effect) describes each.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Effect {
    StoreBlockedTicks {
        #[serde(flatten)]
        target: Target,
        blocked_ticks: u32,
    },
    CreateResources {
        #[serde(flatten)]
        target: Target,
        spec: Spec,
    },
    RecordAttempt(Target),
    Register(Target),
    RecordReply(Target),
    Adopt(Target),
    Validate(Target),
    Admit(Target),
    ClaimRetirement(Target),
    DeleteResources(Target),
    ReportGone(Target),
    WritePhase {
        #[serde(flatten)]
        target: Target,
        to: Phase,
        reason: String,
    },
    Plan {
        term: u64,
        spec: Spec,
    },
    EndTerm {
        term: u64,
    },
}

impl Effect {
    /// None for the effects on the whole pool.
    pub fn target(&self) -> Option<&Target> {
        use Effect::*;
        match self {
            StoreBlockedTicks { target, .. } | CreateResources { target, .. } | WritePhase { target, .. } => {
                Some(target)
            }
            RecordAttempt(target)
            | Register(target)
            | RecordReply(target)
            | Adopt(target)
            | Validate(target)
            | Admit(target)
            | ClaimRetirement(target)
            | DeleteResources(target)
            | ReportGone(target) => Some(target),
            Plan { .. } | EndTerm { .. } => None,
        }
    }
}

/// Converts between the two enums, given the value of `$to::EndTerm` for a term.
macro_rules! convert {
    ($effect:expr, $from:ident => $to:ident, $end_term:expr) => {
        match $effect {
            $from::StoreBlockedTicks { target, blocked_ticks } => $to::StoreBlockedTicks { target, blocked_ticks },
            $from::CreateResources { target, spec } => $to::CreateResources { target, spec },
            $from::RecordAttempt(target) => $to::RecordAttempt(target),
            $from::Register(target) => $to::Register(target),
            $from::RecordReply(target) => $to::RecordReply(target),
            $from::Adopt(target) => $to::Adopt(target),
            $from::Validate(target) => $to::Validate(target),
            $from::Admit(target) => $to::Admit(target),
            $from::ClaimRetirement(target) => $to::ClaimRetirement(target),
            $from::DeleteResources(target) => $to::DeleteResources(target),
            $from::ReportGone(target) => $to::ReportGone(target),
            $from::WritePhase { target, to, reason } => $to::WritePhase { target, to, reason },
            $from::Plan { term, spec } => $to::Plan { term, spec },
            $from::EndTerm { term, .. } => $end_term(term),
        }
    };
}

type CurrentEffect = current::Effect;

pub fn downgrade_effect(effect: CurrentEffect) -> Effect {
    convert!(effect, CurrentEffect => Effect, |term| Effect::EndTerm { term })
}

/// Only to find its branch, which the cause does not change.
pub fn upgrade_effect(effect: Effect) -> CurrentEffect {
    convert!(effect, Effect => CurrentEffect, |term| CurrentEffect::EndTerm { term, cause: EndCause::Deposed })
}
