//! `rollback` and `promote`, which choose among versions that have passed the gate.

use super::options::{Context, StoreOption};
use crate::output::{note, plain};
use anyhow::Result;
use rollgate::swap::Selector;
use rollgate_server::service::changes::{self, Outcome};
use rollgate_server::store::Missing;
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
    #[command(flatten)]
    store: StoreOption,
}

impl Rollback {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let (policy, store) = (context.policy(&self.policy)?, self.store.open(Missing::TreatAsEmpty)?);
        if self.shadow {
            return report(context, &changes::drop_shadow(&store, policy, self.from)?);
        }
        let is_required = store.server_settings()?.is_some_and(|servers| servers.requires(policy.name));
        let outcome = changes::rollback(&store, policy, self.from, self.to)?;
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
    #[command(flatten)]
    store: StoreOption,
}

impl Promote {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let (policy, store) = (context.policy(&self.policy)?, self.store.open(Missing::TreatAsEmpty)?);
        let stored = store.versions(policy.name)?;
        let is_meant = |shadow: &&_| self.digest.as_ref().is_none_or(|digest| digest.matches(*shadow));
        let shadow = stored.versions.shadow().filter(is_meant);
        if let (Some(_), Some(failure)) = (shadow, &stored.shadow_failure) {
            note(format!("warning: as the shadow, this plugin failed on a live snapshot: {failure}"));
        }
        // Naming the shadow that was looked at keeps another, with failures unseen, from being promoted in its place.
        let expected = shadow.map(Selector::of).or(self.digest);
        report(context, &changes::promote(&store, policy, expected)?)
    }
}

fn report(context: &Context, outcome: &Outcome) -> Result<ExitCode> {
    context.out.either(outcome, || plain(format!("{}: {}", outcome.policy, outcome.message)))?;
    Ok(ExitCode::SUCCESS)
}
