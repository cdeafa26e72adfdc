use super::options::{Context, StoreOption, Tunables};
use crate::files::CaseFiles;
use crate::output::{self, Style, note, plain};
use anyhow::{Result, ensure};
use rollgate::json::Failure;
use rollgate_server::service::admission::{self, Candidate, Passed};
use rollgate_server::service::changes::{self, Changed};
use rollgate_server::store::{EntryKind, Filter, Missing, Order};
use serde_json::json;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Swap {
    wasm: PathBuf,
    /// The team's own cases, which the plugin must pass
    #[arg(long, value_name = "PATH")]
    cases: Vec<PathBuf>,
    /// Let it watch live snapshots without deciding them
    #[arg(long)]
    shadow: bool,
    /// Refuse any other bytes than these
    #[arg(long, value_name = "SHA256", value_parser = parse_digest)]
    digest: Option<String>,
    /// Only check
    #[arg(long)]
    dry_run: bool,
    /// Admit it although `verify` finds that it can stall. This is recorded, and overrides nothing else
    #[arg(long)]
    allow_stall: bool,
    #[command(flatten)]
    tunables: Tunables,
    #[command(flatten)]
    store: StoreOption,
}

fn parse_digest(text: &str) -> Result<String> {
    let text = text.to_ascii_lowercase();
    let hex = text.trim_start_matches("sha256:");
    ensure!(hex.len() == 64 && hex.bytes().all(|byte| byte.is_ascii_hexdigit()), "expected sha256: and 64 hex digits");
    Ok(format!("sha256:{hex}"))
}

impl Swap {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let out = context.out;
        let refuse = |refusal: String| {
            out.either(&json!({"admitted": false, "changed": false, "refusal": refusal}), || {
                let lines: Vec<_> = refusal.lines().map(plain).collect();
                format!("{}  {}\nNothing was changed.", out.paint(Style::Bad, "refused"), lines.join("\n  "))
            })?;
            Ok(output::verdict(false))
        };
        let wasm = match context.read_plugin(&self.wasm) {
            Err(too_large) if too_large.is::<Failure>() => return refuse(too_large.to_string()),
            wasm => wasm?,
        };
        let digest = rollgate::digest(&wasm);
        if let Some(pinned) = self.digest.as_ref().filter(|pinned| **pinned != digest) {
            return refuse(format!("the file's digest is {digest}, not {pinned}"));
        }
        let sandbox = context.sandbox()?;
        let plugin = match context.catalog.load(&sandbox, &wasm) {
            Ok(plugin) => self.tunables.give(plugin)?,
            Err(fault) => return refuse(fault.to_string()),
        };
        let (policy, cases) = (plugin.policy().name, CaseFiles::read(&self.cases)?.all_sound(&context.catalog)?);
        let has_case = cases.iter().any(|case| context.catalog.find(&case.policy).is_some_and(|it| it.name == policy));
        ensure!(self.cases.is_empty() || has_case, "--cases: found no case of {policy}");

        let host =
            context.host(sandbox, self.store.open(if self.dry_run { Missing::TreatAsEmpty } else { Missing::Create })?);
        let source = self.wasm.file_name().unwrap_or_default().to_string_lossy().into();
        let Self { allow_stall, dry_run, .. } = self;
        let candidate = Candidate { plugin, wasm: &wasm, source, cases: &cases, allow_stall, dry_run };
        let Passed { admitted, report, verdict } = match admission::examine(&host, candidate)? {
            Ok(passed) => passed,
            Err(refusal) => return refuse(refusal),
        };
        let changed = if self.dry_run { None } else { changes::install(&host.store, &admitted, self.shadow, None)? };
        let message = match &changed {
            Some(changed) => &changed.message,
            None if self.dry_run => "it passes the gate; a dry run changes nothing",
            None => "that version is in place already",
        };
        let data = json!({
            "admitted": true, "changed": changed.is_some(), "policy": policy, "plugin": digest, "shadow": self.shadow,
            "message": message, "allowed_stalls": admitted.version.allowed_stalls,
            "snapshots": report.snapshots, "cases": report.cases, "differences": report.differences,
            "verify": verdict.as_ref().map(|it| json!({"states": it.report.states, "cached": it.cached})),
        });
        out.either(&data, || {
            let differing: u64 = report.differences.iter().map(|difference| difference.count).sum();
            let mut lines = vec![
                format!("{}  {policy} {digest}", out.paint(Style::Good, "admitted")),
                match report.cases {
                    0 => "  no --cases were given".into(),
                    cases => format!("  all {cases} of the team's cases pass"),
                },
                format!(
                    "  {} snapshots tried, {differing} decided otherwise than by the active plugin",
                    report.snapshots
                ),
            ];
            lines.extend(report.differences.iter().map(|difference| format!("    {}", plain(difference))));
            lines.extend(verdict.iter().map(|it| {
                let when = if it.cached { " on an earlier swap" } else { "" };
                format!("  verify searched {} states{when}", it.report.states)
            }));
            lines.push(plain(message));
            lines.join("\n")
        })?;
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(clap::Args)]
pub struct Rollback {
    policy: String,
    /// Drop the shadow instead, and leave the active plugin
    #[arg(long)]
    shadow: bool,
    #[command(flatten)]
    store: StoreOption,
}

impl Rollback {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let change = if self.shadow { changes::drop_shadow } else { changes::rollback };
        let policy = context.policy(&self.policy)?;
        report(context, &change(&self.store.open(Missing::TreatAsEmpty)?, policy)?)
    }
}

#[derive(clap::Args)]
pub struct Promote {
    policy: String,
    #[command(flatten)]
    store: StoreOption,
}

impl Promote {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let (policy, store) = (context.policy(&self.policy)?, self.store.open(Missing::TreatAsEmpty)?);
        let changed = changes::promote(&store, policy)?;
        let filter = Filter { policy: policy.name, kind: Some(EntryKind::Disagreement), ..Filter::default() };
        let mut latest = store.journal(filter, Order::NewestFirst)?.take(1000).flatten();
        if let Some(entry) = latest.find(|entry| entry.plugin == changed.active && entry.answer.is_empty()) {
            note(format!("warning: as the shadow, this plugin failed on a live snapshot (journal entry {})", entry.id));
        }
        report(context, &changed)
    }
}

fn report(context: &Context, changed: &Changed) -> Result<ExitCode> {
    context.out.either(changed, || plain(format!("{}: {}", changed.policy, changed.message)))?;
    Ok(ExitCode::SUCCESS)
}
