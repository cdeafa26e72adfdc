//! The swap gate, fed from the store.

use super::Host;
use super::changes::Admitted;
use super::verdicts::{self, Verdict};
use crate::store::{Filter, Order, Version, now, timestamp};
use bytes::Bytes;
use indexmap::IndexSet;
use rollgate::cases::Case;
use rollgate::input::Document;
use rollgate::json::{AnyPlugin, Failure};
use rollgate::swap::{Gate, Report};

/// The gate tries the distinct snapshots among this many of the latest entries, up to this many bytes.
const RECENT_ENTRIES: usize = 2000;
const RECENT_BYTES: usize = 32 << 20;

pub struct Candidate<'a> {
    pub plugin: AnyPlugin,
    pub wasm: &'a [u8],
    pub source: String,
    pub cases: &'a [Case],
    pub allow_stall: bool,
    /// Write nothing, not even to the cache of verdicts.
    pub dry_run: bool,
}

pub struct Passed<'a> {
    pub admitted: Admitted<'a>,
    pub report: Report,
    /// None if the policy has no world.
    pub verdict: Option<Verdict>,
}

/// The inner error is the gate's refusal. The outer one means that it could not be asked.
pub fn examine<'a>(host: &Host, candidate: Candidate<'a>) -> Result<Result<Passed<'a>, String>, Failure> {
    let Candidate { plugin, wasm, source, cases, allow_stall, dry_run } = candidate;
    let policy = plugin.policy();
    // An active plugin that will not load must not stand in the way of its own replacement.
    let roster = host.store.roster(policy.name)?;
    let active = host.plugin(policy, roster.lineup.active()).or_else(|_| host.plugin(policy, None))?;
    let recorded = recent_snapshots(host, policy.name)?;
    let gate = Gate::default().cases(cases.to_vec()).recorded(recorded.iter().map(|json| Document::json(&**json)));
    let report = match gate.examine(&plugin, &active) {
        Ok(report) => report,
        Err(refusal) => return Ok(Err(refusal.to_string())),
    };
    let verdict = verdicts::find(&host.store, &plugin, !dry_run)?;
    let allowed_stalls = match verdict.as_ref().map(|verdict| verdict.judge(allow_stall)).transpose() {
        Ok(overridden) => overridden.unwrap_or_default(),
        Err(refusal) => return Ok(Err(refusal)),
    };
    let (digest, tunables) = (plugin.digest().into(), plugin.tunables().into());
    let version = Version { digest, tunables, source, admitted_at: timestamp(now()), allowed_stalls };
    Ok(Ok(Passed { admitted: Admitted { policy, version, wasm }, report, verdict }))
}

fn recent_snapshots(host: &Host, policy: &str) -> Result<IndexSet<Bytes>, Failure> {
    let (mut snapshots, mut bytes) = (IndexSet::new(), 0);
    for entry in host.store.journal(Filter { policy, ..Filter::default() }, Order::NewestFirst)?.take(RECENT_ENTRIES) {
        let entry = entry?;
        let size = entry.snapshot.len();
        if size > 0 && snapshots.insert(entry.snapshot) {
            bytes += size;
        }
        if bytes > RECENT_BYTES {
            break;
        }
    }
    Ok(snapshots)
}
