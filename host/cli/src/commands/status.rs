use super::options::{Context, StoreOption};
use crate::output::{Output, Style, plain};
use anyhow::Result;
use bytesize::ByteSize;
use rollgate_server::service::status;
use rollgate_server::store::{EntryKind, Missing, Version};
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Status {
    #[command(flatten)]
    store: StoreOption,
}

impl Status {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let status = status::Status::of_store(&context.catalog, &self.store.open(Missing::TreatAsEmpty)?)?;
        context.out.either(&status, || table(context.out, &status))?;
        Ok(ExitCode::SUCCESS)
    }
}

fn describe(Version { digest, tunables, source, admitted_at, allowed_stalls }: &Version) -> String {
    let settings = tunables.iter().map(|it| format!("  {}={}", it.name, it.value));
    let stalls = allowed_stalls.iter().map(|property| format!("  (may stall: breaks {property})"));
    plain(format!("{digest:.19}  {source}, admitted {admitted_at}{}", settings.chain(stalls).collect::<String>()))
}

fn table(out: Output, status: &status::Status) -> String {
    let mut lines = Vec::new();
    let row = |name: &str, text: String| format!("  {} {text}", out.paint(Style::Faint, format!("{name:<11}")));
    for policy in &status.policies {
        lines.push(out.paint(Style::Strong, policy.policy));
        let builtin = || format!("{:.19}  built in", policy.active.as_deref().unwrap_or_default());
        lines.push(row("active", policy.version.as_ref().map_or_else(builtin, describe)));
        lines.extend(policy.strikes.map(|strikes| row("probation", format!("strikes: {strikes}"))));
        lines.extend(policy.shadow.iter().map(|shadow| row("shadow", describe(shadow))));
        lines.extend(policy.history.iter().map(|version| row("before", describe(version))));
        lines.extend(policy.last_change.iter().map(|change| {
            let text = format!("{}  {}", change.at, change.message);
            row(
                "last change",
                if change.kind == EntryKind::AutoRollback.name() { out.paint(Style::Bad, text) } else { plain(text) },
            )
        }));
    }
    for file in &status.refused_files {
        lines.push(format!("{} {}", out.paint(Style::Bad, "refused"), plain(&file.name)));
        lines.extend(file.refusal.lines().map(|line| format!("  {}", plain(line))));
    }
    lines.push(format!("journal: {} of {}", ByteSize(status.journal_bytes), ByteSize(status.journal_limit)));
    lines.join("\n")
}
