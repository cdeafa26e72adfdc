//! Why a case did not pass.

use crate::StepError;
use crate::input::Malformed;

/// Why a case did not pass.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Finding {
    /// The case itself is wrong.
    #[error("malformed case: {0}")]
    Malformed(#[from] Malformed),
    /// No decision, where one was expected.
    #[error(transparent)]
    Step(#[from] StepError),
    /// The answer is not the one that the case expects. The list is never empty.
    #[error("{}", .0.iter().map(Mismatch::to_string).collect::<Vec<_>>().join("; "))]
    Differs(Vec<Mismatch>),
    /// The first tick that went wrong, in a case of several.
    #[error("tick {number}: {finding}")]
    #[non_exhaustive]
    AtTick {
        /// Counted from 1.
        number: usize,
        /// What went wrong there.
        finding: Box<Finding>,
    },
}

/// One value that is not as a case expects.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{path}: expected {expected}, got {actual}")]
#[non_exhaustive]
pub struct Mismatch {
    /// Where in the answer, such as `verdicts[0].action`.
    pub path: String,
    /// What the case asks for.
    pub expected: String,
    /// What the answer has.
    pub actual: String,
}
