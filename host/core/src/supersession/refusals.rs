//! The replies that prove that a registration stored no member.

use super::types::{Reply, Snapshot};
use foldhash::HashSet;

const DEFINITIVE_REFUSALS: [&str; 7] = [
    "POOL_VALIDATION",
    "POOL_APIMODE",
    "TENANT_IDENTITY_UNVERIFIED",
    "POOL_SURGE_BUDGET",
    "POOL_REPAIR_BUDGET",
    "POOL_IDENTITY_CONFLICT",
    "POOL_NOT_FOUND",
];

pub struct Refusals<'a>(HashSet<&'a str>);

impl<'a> Refusals<'a> {
    pub fn of(snapshot: &'a Snapshot) -> Self {
        Self(match &snapshot.settings.definitive_refusals {
            Some(codes) => codes.iter().map(String::as_str).collect(),
            None => DEFINITIVE_REFUSALS.into_iter().collect(),
        })
    }

    pub fn include(&self, reply: &Reply) -> bool {
        let code = reply.code.as_str();
        matches!((reply.status, code), (400 | 403 | 409, _) | (404, "POOL_NOT_FOUND")) && self.0.contains(code)
    }
}
