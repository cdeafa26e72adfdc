//! `apply`: decides on each snapshot of a file, and commits it to a subject.

use super::options::{Context, StoreOption, no_snapshot};
use crate::files;
use crate::output::{self, note};
use anyhow::Result;
use rollgate::json::{AnyPolicy, Failure};
use rollgate_server::service::precondition::Precondition;
use rollgate_server::service::subjects::{self, Request, Stored};
use rollgate_server::service::{Host, changes};
use rollgate_server::store::Missing;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Apply {
    policy: String,
    /// JSON, JSON Lines or YAML [default: standard input]
    file: Option<PathBuf>,
    /// The pool, rollout or apply that the snapshots are of
    #[arg(long, value_name = "NAME")]
    subject: String,
    /// Commit only if the subject is at this revision (0 if new) and nobody else writes it meanwhile
    #[arg(long, value_name = "N")]
    if_revision: Option<u64>,
    #[command(flatten)]
    store: StoreOption,
}

impl Apply {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let policy = context.policy(&self.policy)?;
        subjects::check_name(&self.subject)?;
        let mut documents = files::documents(self.file.as_deref())?;
        let host = context.host(context.sandbox()?, self.store.open(Missing::Create)?);
        let mut committed = None;
        while let Some(document) = documents.next() {
            // After the first snapshot, the revision to expect is the one that this command committed.
            let expected = self.if_revision.map(|first| committed.unwrap_or(first));
            let precondition = Precondition::revision(expected);
            let stored = document.map_err(Failure::from).and_then(|body| {
                let request =
                    Request { subject: &self.subject, body: &body, precondition, key: None, caller_waits: &|| true };
                apply(&host, policy, &request)
            });
            match stored {
                Ok(Stored { revision, json, decided }) => {
                    if let Some(warning) = decided.iter().find_map(|(_, answer)| subjects::warning(answer)) {
                        note(format!("warning: {warning}"));
                    }
                    context.out.answer(&format!("revision {revision}"), &json)?;
                    committed = Some(revision);
                }
                Err(failure) => {
                    context.out.failure("not stored", documents.line(), &failure)?;
                    return Ok(output::exit_code(&failure));
                }
            }
        }
        if committed.is_none() { Err(no_snapshot()) } else { Ok(ExitCode::SUCCESS) }
    }
}

/// With the plugin that is active now, so that a long stream follows a swap as a server does.
fn apply(host: &Host, policy: AnyPolicy, request: &Request) -> Result<Stored, Failure> {
    let stored = host.store.versions(policy.name)?;
    let plugin = changes::active_plugin(host, policy, &stored)?;
    subjects::apply(&host.store, &plugin, request).inspect_err(|failure| {
        let snapshot = failure.recalled().unwrap_or_default();
        let entry = subjects::failed_call(&plugin, request.subject, snapshot.to_vec().into(), failure);
        if let Some(entry) = entry
            && let Err(error) = host.store.record(vec![entry])
        {
            note(format!("cannot record the failure: {error}"));
        }
        match changes::strike(host, policy, &changes::FailedCall { stored: &stored, snapshot, failure }, None) {
            Ok(None) => {}
            Ok(Some(outcome)) => note(outcome.message),
            Err(error) => note(format!("cannot count a strike against the plugin: {error}")),
        }
    })
}
