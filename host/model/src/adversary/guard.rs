//! The guard as an adversary meets it.

use rollgate::Policy;

/// A policy's guard on one snapshot.
pub struct Guard<'a, P: Policy> {
    pub snapshot: &'a P::Snapshot,
    /// The id of a rule that it is taken to lack.
    pub without: Option<&'static str>,
}

impl<P: Policy> Guard<'_, P> {
    pub fn passes(&self, decision: &P::Decision) -> bool {
        self.broken_rules(decision).next().is_none()
    }

    /// The snapshot must be valid.
    pub fn broken_rules(&self, decision: &P::Decision) -> impl Iterator<Item = &'static str> {
        let violations = P::guard(self.snapshot, decision).expect("the snapshot has been validated");
        violations.into_iter().map(|violation| violation.rule).filter(|&rule| Some(rule) != self.without)
    }
}
