//! `swap`: puts a plugin through the gate, and makes it active or the shadow.

use super::options::{Context, SetupOption, StoreOption, Tunables};
use super::status;
use crate::case_files::CaseFiles;
use crate::output::{self, Output, Style, plain};
use anyhow::{Result, ensure};
use rollgate::Sandbox;
use rollgate::cases::Case;
use rollgate::json::{AnyPolicy, Failure};
use rollgate::swap::{Change, Digest, Selector};
use rollgate_server::service::admission::{self, Admission, Candidate, Passed};
use rollgate_server::service::changes;
use rollgate_server::service::model_check::Verification;
use rollgate_server::store::{Missing, ServerSettings};
use serde_json::json;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

/// The gate looks at its clock only between calls, so it allows no call the whole of a server's very long deadline.
const MAX_DEADLINE: Duration = Duration::from_secs(60);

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
    #[arg(long, value_name = "SHA256")]
    digest: Option<Digest>,
    /// Change nothing unless this version is active when the gate has passed
    #[arg(long, value_name = "DIGEST", conflicts_with = "dry_run")]
    from: Option<Selector>,
    /// Only check
    #[arg(long)]
    dry_run: bool,
    /// Admit it although `verify` finds that it can stall. This is recorded, and overrides nothing else
    #[arg(long)]
    allow_stall: bool,
    #[command(flatten)]
    tunables: Tunables,
    #[command(flatten)]
    setup: SetupOption,
    #[command(flatten)]
    store: StoreOption,
}

impl Swap {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let out = context.out;
        let setup = self.setup.read()?;
        let wasm = match context.read_plugin(&self.wasm) {
            Err(too_large) if too_large.is::<Failure>() => return refuse(out, &too_large.to_string(), None),
            wasm => wasm?,
        };
        let digest = Digest::of(&wasm);
        if let Some(pinned) = self.digest.as_ref().filter(|pinned| **pinned != digest) {
            return refuse(out, &format!("the file's digest is {digest}, not {pinned}"), None);
        }

        let store = if self.dry_run { self.store.read() } else { self.store.open(Missing::Create) }?;
        let servers = store.server_settings()?;
        let host = context.host(sandbox_like(context, servers.as_ref())?, store);
        let plugin = match context.catalog.load(&host.sandbox, &wasm) {
            Ok(plugin) => self.tunables.give(plugin)?,
            Err(fault) => return refuse(out, &fault.to_string(), servers.as_ref()),
        };
        let (policy, contract) = (plugin.policy(), plugin.contract());
        let candidate = Candidate {
            plugin,
            wasm: &wasm,
            source: self.wasm.file_name().unwrap_or_default().to_string_lossy().into(),
            cases: &self.read_cases(context, policy)?,
            setup,
            allow_stall: self.allow_stall,
            dry_run: self.dry_run,
        };
        let passed = match admission::examine(&host, candidate)? {
            Admission::Passed(passed) => passed,
            Admission::Refused(refusal) => return refuse(out, &refusal, servers.as_ref()),
        };
        passed.warnings.iter().for_each(|warning| output::note(format!("warning: {warning}")));

        let (changed, message) = if self.dry_run {
            (false, "it passes the gate; a dry run changes nothing".into())
        } else {
            let outcome = changes::swap(&host.store, &passed, self.shadow, self.from)?;
            (outcome.change != Change::Nothing, outcome.message)
        };
        let Passed { version, report, verification, .. } = &*passed;
        let mut data = json!({
            "admitted": true, "changed": changed, "policy": policy.name, "plugin": digest, "shadow": self.shadow,
            "message": message, "contract": contract, "allowed_stalls": version.allowed_stalls,
            "snapshots": report.snapshots, "cases": report.cases, "differences": report.differences,
            "not_compared": report.not_compared, "not_tried": report.not_tried, "servers": servers,
            "verify": verification.model_check().map(|check| json!({
                "states": check.report.states, "cached": check.cached, "corrections": check.report.corrections,
                "reasons": check.report.reasons,
            })),
        });
        if let Verification::NoWorld(no_world) = verification {
            data["no_world"] = json!(no_world);
        }
        out.either(&data, || {
            let mut details = status::contract_lines(&contract);
            details.extend(findings(&passed));
            details.extend(limits_note(servers.as_ref()));
            let mut lines = vec![format!("{}  {} {digest}", out.paint(Style::Good, "admitted"), policy.name)];
            lines.extend(details.iter().map(|line| format!("  {line}")));
            lines.push(plain(&message));
            lines.join("\n")
        })?;
        Ok(ExitCode::SUCCESS)
    }

    fn read_cases(&self, context: &Context, policy: AnyPolicy) -> Result<Vec<Case>> {
        let cases = CaseFiles::read(&self.cases)?.all_sound(&context.catalog)?;
        let is_of_policy = |case: &Case| context.catalog.find(&case.policy).is_some_and(|its| its.name == policy.name);
        ensure!(self.cases.is_empty() || cases.iter().any(is_of_policy), "--cases: found no case of {}", policy.name);
        Ok(cases)
    }
}

/// A plugin will run within the servers' limits, so those are the ones that it must meet here.
fn sandbox_like(context: &Context, servers: Option<&ServerSettings>) -> Result<Sandbox> {
    let mut limits = context.sandbox_limits(1);
    if let Some(servers) = servers {
        servers.impose_on(&mut limits);
        limits.deadline = limits.deadline.min(MAX_DEADLINE);
    }
    Ok(Sandbox::new(limits)?)
}

fn limits_note(servers: Option<&ServerSettings>) -> Option<String> {
    servers.map(|servers| format!("judged by the servers' limits: {}", status::limits(servers)))
}

/// What the gate found, a line each.
fn findings(Passed { report, verification, .. }: &Passed) -> Vec<String> {
    let differing: u64 = report.differences.iter().map(|difference| difference.count).sum();
    let mut lines = vec![
        match report.cases {
            0 => "no --cases were given".into(),
            cases => format!("all {cases} of the team's cases pass"),
        },
        format!("{} snapshots tried, {differing} decided otherwise than by the active plugin", report.snapshots),
    ];
    lines.extend(report.differences.iter().map(|difference| format!("  {}", plain(difference))));
    if report.not_compared > 0 {
        lines.push(format!("{} of them were not compared, because the active plugin is too slow", report.not_compared));
    }
    if report.not_tried > 0 {
        lines.push(format!("{} more were not tried, because the gate's time ran out", report.not_tried));
    }
    match verification {
        Verification::Checked(check) => {
            let when = if check.cached { " on an earlier swap" } else { "" };
            lines.push(format!("verify searched {} states{when}", check.report.states));
            lines.push(format!("  it reached the reasons {}", plain(check.report.reasons.join(", "))));
            lines.extend(check.report.corrections.iter().map(|id| format!("  the host had to correct it: {id}")));
        }
        Verification::NoWorld(no_world) => lines.push(format!("NOT VERIFIED, because {no_world}")),
    }
    lines
}

fn refuse(out: Output, refusal: &str, servers: Option<&ServerSettings>) -> Result<ExitCode> {
    out.either(&json!({"admitted": false, "changed": false, "refusal": refusal, "servers": servers}), || {
        let lines: Vec<_> = refusal.lines().map(plain).chain(limits_note(servers)).collect();
        format!("{}  {}\nNothing was changed.", out.paint(Style::Bad, "refused"), lines.join("\n  "))
    })?;
    Ok(output::check_exit_code(false))
}
