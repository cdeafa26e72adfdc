//! `status`: which plugins decide, and why.

use super::options::Context;
use super::source::Source;
use crate::output::{Output, Style, plain};
use anyhow::Result;
use bytesize::ByteSize;
use rollgate::contract::ContractInfo;
use rollgate::swap::Digest;
use rollgate_server::service::declaration::Declared;
use rollgate_server::service::status::{self, PolicyStatus, VersionsStatus};
use rollgate_server::store::{EntryKind, ServerSettings, Version};
use std::process::ExitCode;
use std::time::Duration;

#[derive(clap::Args)]
pub struct Status {
    #[command(flatten)]
    source: Source,
}

impl Status {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        if let Some(client) = self.source.client()? {
            context.out.value(&client.status()?)?;
            return Ok(ExitCode::SUCCESS);
        }
        let status = status::Status::of_store(&context.catalog, &self.source.store.read()?)?;
        context.out.either(&status, || table(context.out, &status))?;
        Ok(ExitCode::SUCCESS)
    }
}

/// As the flags that set them.
pub fn limits(servers: &ServerSettings) -> String {
    format!(
        "--fuel {}, --deadline {}, --max-memory {}, --max-result {}",
        servers.fuel,
        humantime::format_duration(Duration::from_millis(servers.deadline_millis)),
        ByteSize(servers.memory_bytes as u64),
        ByteSize(servers.result_bytes as u64),
    )
}

/// Which contract a plugin speaks, and what follows from that, a line each.
pub fn contract_lines(contract: &ContractInfo) -> Vec<String> {
    let mut lines = vec![format!("it speaks {}", contract.interface)];
    if !contract.not_honoured.is_empty() {
        lines.push(format!("it cannot honour {}: they have no effect under it", contract.not_honoured.join(", ")));
    }
    if !contract.enforced_by_host.is_empty() {
        lines.push(format!("the host holds it to {}, which it cannot see", contract.enforced_by_host.join(", ")));
    }
    lines
}

fn describe(Version { digest, tunables, source, admitted_at, allowed_stalls, .. }: &Version) -> String {
    let settings = tunables.iter().map(|tunable| format!("  {}={}", tunable.name, tunable.value));
    let stalls = allowed_stalls.iter().map(|property| format!("  (may stall: breaks {property})"));
    let remarks: String = settings.chain(stalls).collect();
    plain(format!("{}  {source}, admitted {admitted_at}{remarks}", digest.short()))
}

/// A name and its text. The name is empty where the text goes on from the row before.
type Row = (&'static str, String);

fn policy_lines(out: Output, policy: &PolicyStatus) -> Vec<String> {
    let active = match (&policy.versions.version, &policy.active) {
        (Some(version), _) => describe(version),
        (None, Some(digest)) => format!("{digest:.19}  built in"),
        (None, None) => out.paint(Style::Bad, "none"),
    };
    let mut rows = vec![("active", active)];
    rows.extend(policy.contract.iter().flat_map(contract_lines).map(|line| ("", line)));
    rows.extend(version_rows(out, &policy.why_active, &policy.versions, policy.shadow_contract.as_ref()));
    let mut lines = section(out, policy.policy, rows);

    if let Some(rules) = &policy.rules {
        let mut rows = vec![("active", rules.versions.version.as_ref().map_or("none".into(), describe))];
        rows.extend(version_rows(out, &rules.why_active, &rules.versions, None));
        lines.extend(section(out, &format!("{} rules", policy.policy), rows));
    }
    lines
}

fn section(out: Output, title: &str, rows: Vec<Row>) -> Vec<String> {
    let line = |(name, text): Row| format!("  {} {text}", out.paint(Style::Faint, format!("{name:<11}")));
    std::iter::once(out.paint(Style::Strong, title)).chain(rows.into_iter().map(line)).collect()
}

fn version_rows(out: Output, why: &str, versions: &VersionsStatus, shadow_contract: Option<&ContractInfo>) -> Vec<Row> {
    let last_change = versions.last_change.as_ref();
    let is_alarming = last_change.is_some_and(|change| change.kind == EntryKind::AutoRollback.name());
    let mut rows = vec![("why", if is_alarming { out.paint(Style::Bad, why) } else { plain(why) })];
    if let Some(strikes) = versions.strikes {
        rows.push(("probation", format!("strikes: {strikes}")));
    }
    if let Some(refusal) = &versions.rollback_refusal {
        rows.push(("", out.paint(Style::Bad, format!("it was not rolled back, because {refusal}"))));
    }
    if let Some(shadow) = &versions.shadow {
        rows.push(("shadow", describe(shadow)));
    }
    rows.extend(shadow_contract.into_iter().flat_map(contract_lines).map(|line| ("", line)));
    if let Some(failure) = &versions.shadow_failure {
        rows.push(("", out.paint(Style::Bad, format!("it failed on a live snapshot: {failure}"))));
    }
    rows.extend(versions.history.iter().map(|version| ("before", describe(version))));
    rows.extend(versions.rolled_back.iter().map(|version| ("rolled back", describe(version))));
    rows
}

fn declared_lines(out: Output, Declared { entry, running, lags }: &Declared) -> Vec<String> {
    let label = |name: &str| out.paint(Style::Faint, format!("{name:<11}"));
    let mut lines = Vec::new();
    if !entry.role.is_empty() {
        let digest = entry.digest.as_ref().map_or("", Digest::short);
        let settings: String = entry.tunables.iter().map(|it| format!("  {}={}", it.name, it.value)).collect();
        lines.push(format!(
            "  {} {}",
            label(&entry.role),
            plain(format!("{digest}  {}{settings}", entry.source).trim())
        ));
    }
    if *lags {
        let instead = running.as_ref().map(|digest| format!(": {digest:.19} runs instead")).unwrap_or_default();
        lines.push(format!("  {} {}", label(""), out.paint(Style::Bad, format!("lags{instead}"))));
    }
    let problem = entry.problem.iter().flat_map(|problem| problem.lines());
    lines.extend(problem.map(|line| format!("  {} {}", label(""), plain(line))));
    lines
}

fn table(out: Output, status: &status::Status) -> String {
    let mut lines: Vec<_> = status.policies.iter().flat_map(|policy| policy_lines(out, policy)).collect();
    for entries in status.declared.chunk_by(|one, other| one.entry.file == other.entry.file) {
        lines.push(format!("{} {}", out.paint(Style::Strong, "declared"), plain(&entries[0].entry.file)));
        lines.extend(entries.iter().flat_map(|declared| declared_lines(out, declared)));
    }
    let is_declared = |name: &str| status.declared.iter().any(|declared| declared.entry.file == name);
    for file in status.refused_files.iter().filter(|file| !is_declared(&file.name)) {
        lines.push(format!("{} {}", out.paint(Style::Bad, "refused"), plain(&file.name)));
        lines.extend(file.refusal.lines().map(|line| format!("  {}", plain(line))));
    }
    if let Some(servers) = &status.servers {
        let required: String = servers.required.iter().map(|policy| format!(", --require {}", plain(policy))).collect();
        let rollback = if servers.auto_rollback { "" } else { ", --no-auto-rollback" };
        lines.push(format!("servers: {}{required}{rollback}", limits(servers)));
        lines.extend(servers.keys.as_ref().map(|keys| format!("servers: every plugin must be signed by {keys}")));
    }
    lines.push(format!("journal: {} of {}", ByteSize(status.journal_bytes), ByteSize(status.journal_limit)));
    lines.join("\n")
}
