//! `rollback` and `promote`, which choose among versions that have passed the gate.

use super::options::{Context, StoreOption};
use super::swap::sandbox_like;
use crate::output::{note, plain};
use anyhow::Result;
use rollgate::json::Kind;
use rollgate::swap::Selector;
use rollgate_server::service::Host;
use rollgate_server::service::changes::{self, Outcome};
use rollgate_server::store::{Missing, Role};
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Rollback {
    policy: String,
    /// Change nothing unless this version is active. Eight digits of a digest are enough
    #[arg(long, value_name = "DIGEST")]
    from: Option<Selector>,
    /// Return to this version, which may be one that was rolled back, or to `builtin` [default: the one before]
    #[arg(long, value_name = "DIGEST")]
    to: Option<Selector>,
    /// Drop the shadow instead, and leave the active plugin. --from then names the shadow
    #[arg(long, conflicts_with = "to")]
    shadow: bool,
    /// Roll back the team's rules instead, and leave the plugin. `--to none` removes them
    #[arg(long)]
    rules: bool,
    /// Roll back the rules as well, which undoes `swap PLUGIN --rules RULES`
    #[arg(long, conflicts_with_all = ["rules", "shadow"])]
    with_rules: bool,
    /// Go on even if the plugin then fails the team's rules. They still forbid each decision that breaks them
    #[arg(long, conflicts_with = "shadow")]
    force: bool,
    #[command(flatten)]
    store: StoreOption,
}

impl Rollback {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let (policy, host) = (context.policy(&self.policy)?, open(context, &self.store)?);
        let Self { from, to, with_rules, force, .. } = self;
        let role = role(self.rules);
        if self.shadow {
            return report(context, &changes::drop_shadow(&host, policy, role, from)?);
        }
        let is_required = host.store.server_settings()?.is_some_and(|servers| servers.requires(policy.name));
        let rollback = changes::Rollback { role, from, to, with_rules, force };
        let outcome = changes::rollback(&host, policy, rollback).inspect_err(|failure| {
            if failure.kind == Kind::Forbidden {
                let both = if role == Role::Plugin && !with_rules { ", or --with-rules to roll back both" } else { "" };
                note(format!("nothing was rolled back; give --force to go on all the same{both}"));
            }
        })?;
        if is_required && outcome.is_builtin {
            note(format!("warning: under `serve --require {}`, no plugin decides until the next swap", policy.name));
        }
        report(context, &outcome)
    }
}

#[derive(clap::Args)]
pub struct Promote {
    policy: String,
    /// Change nothing unless this version is the shadow. Eight digits of a digest are enough
    #[arg(long, value_name = "DIGEST")]
    digest: Option<Selector>,
    /// Promote the shadow of the team's rules, and leave the plugin
    #[arg(long)]
    rules: bool,
    #[command(flatten)]
    store: StoreOption,
}

impl Promote {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let (policy, host) = (context.policy(&self.policy)?, open(context, &self.store)?);
        let (row, role) = (host.store.versions(policy.name)?, role(self.rules));
        let stored = row.of(role);
        let is_meant = |shadow: &&_| self.digest.as_ref().is_none_or(|digest| digest.matches(*shadow));
        let shadow = stored.versions.shadow().filter(is_meant);
        if let (Some(_), Some(failure)) = (shadow, &stored.shadow_failure) {
            let what = if self.rules { "these rules" } else { "this plugin" };
            note(format!("warning: as the shadow, {what} failed on a live snapshot: {failure}"));
        }
        // Naming the shadow that was looked at keeps another, with failures unseen, from being promoted in its place.
        let expected = shadow.map(Selector::of).or(self.digest);
        report(context, &changes::promote(&host, policy, role, expected)?)
    }
}

/// Either command may have to run a plugin, to see that it passes the team's rules.
fn open(context: &Context, store: &StoreOption) -> Result<Host> {
    let store = store.open(Missing::TreatAsEmpty)?;
    Ok(context.host(sandbox_like(context, store.server_settings()?.as_ref())?, store))
}

fn role(is_rules: bool) -> Role {
    if is_rules { Role::Rules } else { Role::Plugin }
}

fn report(context: &Context, outcome: &Outcome) -> Result<ExitCode> {
    context.out.either(outcome, || plain(format!("{}: {}", outcome.policy, outcome.message)))?;
    Ok(ExitCode::SUCCESS)
}
