//! What can happen in a pool, and what a scenario calls it.

use super::state::{Call, IDS, MAX_INSTANCES};
use std::fmt;

pub const OPERATOR: &str = "operator";
pub const CONTROLLER: &str = "controller";
pub const GATEWAY: &str = "gateway";
pub const CLUSTER: &str = "cluster";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Proceed,
    Publish,
    PodsReady,
    ObjectsVanish,
    BecomesUnfit,
    Hangs,
    TimePasses,
    /// A call that was left in flight, for the instance of this index.
    Lands(Call, u8),
    TimesOut(Call),
    RegistrationRefused,
    CreateUnrecorded,
    DesiredReadFails,
    MemberReadFails,
    ResourceReadFails,
    Freeze,
    FenceCallLost,
    FenceReplyLost,
    Crash,
    CrashDuringCall,
}

impl Step {
    pub fn all() -> Vec<Self> {
        use Step::*;
        let mut steps = vec![Proceed, PodsReady, ObjectsVanish, Publish, BecomesUnfit, Hangs, TimePasses];
        steps.extend(Call::ALL.map(TimesOut));
        steps.extend([RegistrationRefused, CreateUnrecorded, DesiredReadFails, MemberReadFails, ResourceReadFails]);
        steps.extend([Freeze, FenceCallLost, FenceReplyLost, Crash, CrashDuringCall]);
        steps.extend((0..MAX_INSTANCES as u8).flat_map(|index| Call::ALL.map(|call| Lands(call, index))));
        steps
    }

    /// Whether it counts toward a configuration's faults.
    pub fn is_fault(self) -> bool {
        use Step::*;
        !matches!(self, Proceed | Publish | PodsReady | ObjectsVanish | BecomesUnfit | Hangs | TimePasses | Lands(..))
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match *self {
            Self::Lands(call, index) => return write!(f, "{call} {} lands", IDS[usize::from(index)]),
            Self::TimesOut(call) => return write!(f, "{call} times out"),
            Self::Proceed => "step",
            Self::Publish => "publish B",
            Self::PodsReady => "pods become ready",
            Self::ObjectsVanish => "objects vanish",
            Self::BecomesUnfit => "candidate becomes unfit",
            Self::Hangs => "candidate hangs",
            Self::TimePasses => "time passes",
            Self::RegistrationRefused => "register is refused",
            Self::CreateUnrecorded => "create goes unrecorded",
            Self::DesiredReadFails => "desired read fails",
            Self::MemberReadFails => "member read fails",
            Self::ResourceReadFails => "resource read fails",
            Self::Freeze => "freeze",
            Self::FenceCallLost => "fence call is lost",
            Self::FenceReplyLost => "fence reply is lost",
            Self::Crash => "crash",
            Self::CrashDuringCall => "crash during a call",
        })
    }
}
