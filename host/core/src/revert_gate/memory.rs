//! When each pending request was first seen.

use super::types::{Action, Decision, Request, Snapshot, Status};
use crate::values::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// All that `apply` remembers of one schema change. Its JSON is null while no request is pending.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Memory(Option<Pending>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
struct Pending {
    pending_since: BTreeMap<Action, Timestamp>,
}

impl Memory {
    fn known_since(&self, request: &Request) -> Option<Timestamp> {
        self.0.as_ref()?.pending_since.get(&request.action).copied()
    }

    fn since(&self, request: &Request, now: Timestamp) -> Timestamp {
        self.known_since(request).unwrap_or(now.start_of(request.age_seconds))
    }

    pub(super) fn recall(&self, snapshot: &mut Snapshot) {
        let Some(now) = snapshot.now else { return };
        for request in &mut snapshot.requests {
            request.age_seconds = request.age_seconds.or(Some(now.seconds_since(self.since(request, now))));
        }
    }

    /// A resolved request is forgotten, so the next of its action starts from zero.
    pub(super) fn remember(&mut self, snapshot: &Snapshot, decision: &Decision) {
        let since = |request: &Request| snapshot.now.map(|now| self.since(request, now)).or(self.known_since(request));
        let requests = snapshot.requests.iter().zip(&decision.verdicts);
        let pending = requests.filter(|(_, verdict)| verdict.status == Status::Pending);
        let pending_since: BTreeMap<_, _> =
            pending.filter_map(|(request, _)| Some((request.action, since(request)?))).collect();
        self.0 = (!pending_since.is_empty()).then_some(Pending { pending_since });
    }
}
