//! `status`: which plugins decide, and why.

use super::options::Context;
use super::source::Source;
use crate::output::{Output, Style, plain};
use anyhow::Result;
use bytesize::ByteSize;
use rollgate::contract::ContractInfo;
use rollgate_server::service::status::{self, PolicyStatus};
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
            let status = client.status()?;
            let indented = || format!("{status:#}").lines().map(plain).collect::<Vec<_>>().join("\n");
            context.out.either(&status, indented)?;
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

fn policy_lines(out: Output, policy: &PolicyStatus) -> Vec<String> {
    let mut lines = vec![out.paint(Style::Strong, policy.policy)];
    let mut row =
        |name: &str, text: String| lines.push(format!("  {} {text}", out.paint(Style::Faint, format!("{name:<11}"))));
    match (&policy.version, &policy.active) {
        (Some(version), _) => row("active", describe(version)),
        (None, Some(digest)) => row("active", format!("{digest:.19}  built in")),
        (None, None) => row("active", out.paint(Style::Bad, "none")),
    }
    for line in policy.contract.iter().flat_map(contract_lines) {
        row("", line);
    }
    let last_change = policy.last_change.as_ref();
    let is_alarming = last_change.is_some_and(|change| change.kind == EntryKind::AutoRollback.name());
    row("why", if is_alarming { out.paint(Style::Bad, &policy.why_active) } else { plain(&policy.why_active) });
    if let Some(strikes) = policy.strikes {
        row("probation", format!("strikes: {strikes}"));
    }
    if let Some(shadow) = &policy.shadow {
        row("shadow", describe(shadow));
    }
    for line in policy.shadow_contract.iter().flat_map(contract_lines) {
        row("", line);
    }
    if let Some(failure) = &policy.shadow_failure {
        row("", out.paint(Style::Bad, format!("it failed on a live snapshot: {failure}")));
    }
    for version in &policy.history {
        row("before", describe(version));
    }
    for version in &policy.rolled_back {
        row("rolled back", describe(version));
    }
    lines
}

fn table(out: Output, status: &status::Status) -> String {
    let mut lines: Vec<_> = status.policies.iter().flat_map(|policy| policy_lines(out, policy)).collect();
    for file in &status.refused_files {
        lines.push(format!("{} {}", out.paint(Style::Bad, "refused"), plain(&file.name)));
        lines.extend(file.refusal.lines().map(|line| format!("  {}", plain(line))));
    }
    if let Some(servers) = &status.servers {
        let required: String = servers.required.iter().map(|policy| format!(", --require {}", plain(policy))).collect();
        let rollback = if servers.auto_rollback { "" } else { ", --no-auto-rollback" };
        lines.push(format!("servers: {}{required}{rollback}", limits(servers)));
    }
    lines.push(format!("journal: {} of {}", ByteSize(status.journal_bytes), ByteSize(status.journal_limit)));
    lines.join("\n")
}
