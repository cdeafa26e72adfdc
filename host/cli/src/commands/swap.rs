//! `swap`: puts a plugin, the team's rules or both through the gate, and makes them active or the shadow.

use super::options::{Context, SetupOption, StoreOption, Tunables};
use super::rules::RulesOption;
use super::status;
use crate::case_files::CaseFiles;
use crate::output::{self, Output, Style, plain};
use anyhow::{Result, ensure};
use rollgate::cases::Case;
use rollgate::json::{AnyPolicy, Component, Failure};
use rollgate::swap::{Change, Digest, Selector};
use rollgate::{Sandbox, Setup};
use rollgate_server::service::admission::{self, Admission, Candidate, Offer, Passed};
use rollgate_server::service::changes;
use rollgate_server::service::model_check::Verification;
use rollgate_server::source::{Demands, PublicKey, Source, SourceError};
use rollgate_server::store::{Missing, Role, ServerSettings};
use serde_json::json;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

/// The gate looks at its clock only between calls, so it allows no call the whole of a server's very long deadline.
const MAX_DEADLINE: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct Swap {
    /// A file, oci://REGISTRY/NAME:TAG or oci://REGISTRY/NAME@DIGEST
    source: PathBuf,
    /// Demand a cosign signature from this public key. A file's is in FILE.sigstore.json
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// The team's own cases, which the plugin must pass
    #[arg(long, value_name = "PATH")]
    cases: Vec<PathBuf>,
    /// Let it watch live snapshots without deciding them
    #[arg(long, conflicts_with = "rules")]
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
    rules: RulesOption,
    #[command(flatten)]
    setup: SetupOption,
    #[command(flatten)]
    store: StoreOption,
}

impl Swap {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let out = context.out;
        let setup = self.setup.read()?;
        let key = self.key.as_deref().map(PublicKey::read).transpose()?;
        let (source, max_bytes) = (Source::parse(&self.source)?, context.limits.max_plugin_size.as_u64());
        let download = match source.download(max_bytes) {
            Ok(download) => download,
            Err(error) => return refuse_source(out, "", error),
        };

        let store = if self.dry_run { self.store.read() } else { self.store.open(Missing::Create) }?;
        let servers = store.server_settings()?;
        let server_keys = servers.as_ref().and_then(|servers| servers.keys.clone());
        let demands = Demands { digest: self.digest.clone(), key, server_keys };
        let fetched = match download.check(&demands) {
            Ok(fetched) => fetched,
            Err(error) => return refuse_source(out, "", error),
        };
        let (wasm, digest) = (&fetched.wasm, Digest::of(&fetched.wasm));
        let host = context.host(sandbox_like(context, servers.as_ref())?, store);
        let component = match context.catalog.load_any(&host.sandbox, wasm) {
            Ok(component) => component.with_tunables(self.tunables.checked()?),
            Err(fault) => return refuse(out, &fault.to_string(), servers.as_ref()),
        };
        let (policy, role) = (component.policy(), Role::of(&component));
        let contract = if let Component::Plugin(plugin) = &component { Some(plugin.contract()) } else { None };
        let cases = self.read_cases(context, policy)?;
        let offer = Offer { loaded: component, wasm, source: source.name(), setup };
        let mut candidate =
            Candidate { cases: &cases, allow_stall: self.allow_stall, dry_run: self.dry_run, ..Candidate::of(offer) };

        let mut accepted = vec![&fetched];
        let rules;
        if let Some(path) = &self.rules.rules {
            ensure!(role == Role::Plugin, "--rules goes with a plugin; swap rules alone with `swap RULES`");
            let source = Source::parse(path)?;
            let demands = Demands { digest: None, ..demands };
            rules = match source.download(max_bytes).and_then(|download| download.check(&demands)) {
                Ok(fetched) => fetched,
                Err(error) => return refuse_source(out, "--rules: ", error),
            };
            accepted.push(&rules);
            let loaded = match self.rules.load_bytes(context, &host.sandbox, &rules.wasm) {
                Err(fault) if fault.is::<Failure>() => return refuse(out, &fault.to_string(), servers.as_ref()),
                loaded => loaded?,
            };
            candidate.rules = Some(Offer { loaded, wasm: &rules.wasm, source: source.name(), setup: Setup::default() });
        }
        let passed = match admission::examine(&host, candidate)? {
            Admission::Passed(passed) => passed,
            Admission::Refused(refusal) => return refuse(out, &refusal, servers.as_ref()),
        };
        passed.warnings.iter().for_each(|warning| output::note(format!("warning: {warning}")));

        let (changed, message) = if self.dry_run {
            (false, "it passes the gate; a dry run changes nothing".into())
        } else {
            accepted.into_iter().try_for_each(|fetched| host.store.record_signers(fetched))?;
            let outcome = changes::swap(&host, &passed, self.shadow, self.from)?;
            (outcome.change != Change::Nothing, outcome.message)
        };
        let Passed { plugin, rules, report, verification, .. } = &*passed;
        let allowed_stalls: Vec<_> = plugin.iter().flat_map(|plugin| &plugin.allowed_stalls).collect();
        let signed_by: Vec<_> = fetched.signers.iter().map(PublicKey::fingerprint).collect();
        let mut data = json!({
            "admitted": true, "changed": changed, "policy": policy.name, "shadow": self.shadow,
            "plugin": plugin.as_ref().map(|plugin| &plugin.digest), "rules": rules.as_ref().map(|rules| &rules.digest),
            "message": message, "contract": contract, "allowed_stalls": allowed_stalls,
            "snapshots": report.snapshots, "cases": report.cases, "differences": report.differences,
            "not_compared": report.not_compared, "not_tried": report.not_tried, "servers": servers,
            "verify": verification.model_check().map(|check| json!({
                "states": check.report.states, "cached": check.cached, "corrections": check.report.corrections,
                "reasons": check.report.reasons,
            })),
        });
        data["signed_by"] = json!(signed_by);
        if let Verification::NoWorld(no_world) = verification {
            data["no_world"] = json!(no_world);
        }
        out.either(&data, || {
            let mut details = contract.iter().flat_map(status::contract_lines).collect::<Vec<_>>();
            details.extend(signed_by.iter().map(|key| format!("it is signed by the key {}", key.short())));
            details.extend(findings(&passed));
            details.extend(limits_note(servers.as_ref()));
            let what = if role == Role::Rules { " rules" } else { "" };
            let mut lines = vec![format!("{}  {}{what} {digest}", out.paint(Style::Good, "admitted"), policy.name)];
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
pub fn sandbox_like(context: &Context, servers: Option<&ServerSettings>) -> Result<Sandbox> {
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
fn findings(Passed { plugin, report, verification, .. }: &Passed) -> Vec<String> {
    let differing: u64 = report.differences.iter().map(|difference| difference.count).sum();
    let mut lines = vec![
        match report.cases {
            0 => "no --cases were given".into(),
            cases => format!("all {cases} of the team's cases pass"),
        },
        match plugin {
            Some(_) => {
                format!("{} snapshots tried, {differing} decided otherwise than by the active plugin", report.snapshots)
            }
            None => format!("{} snapshots tried, and the active plugin keeps the rules on all", report.snapshots),
        },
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

fn refuse_source(out: Output, prefix: &str, error: SourceError) -> Result<ExitCode> {
    match error {
        SourceError::Refused(refusal) => refuse(out, &format!("{prefix}{refusal}"), None),
        SourceError::Unreadable(error) => Err(error),
    }
}

fn refuse(out: Output, refusal: &str, servers: Option<&ServerSettings>) -> Result<ExitCode> {
    out.either(&json!({"admitted": false, "changed": false, "refusal": refusal, "servers": servers}), || {
        let lines: Vec<_> = refusal.lines().map(plain).chain(limits_note(servers)).collect();
        format!("{}  {}\nNothing was changed.", out.paint(Style::Bad, "refused"), lines.join("\n  "))
    })?;
    Ok(output::check_exit_code(false))
}
