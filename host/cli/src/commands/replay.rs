//! `replay`: runs the journal's snapshots through a plugin, and shows what would differ.

use super::log;
use super::options::{Context, StoreOption, Tunables};
use super::rules::RulesOption;
use crate::output::render::brief;
use crate::output::{Output, Style, check_exit_code, note, plain};
use anyhow::{Result, bail};
use rollgate::input::Document;
use rollgate::json::{AnyPlugin, Component, Failure};
use rollgate_server::store::{Entry, Filter, Order, instant};
use serde::Serialize;
use serde_json::{Value, json};
use std::path::PathBuf;
use std::process::ExitCode;

const SHOWN_ON_A_TERMINAL: u64 = 20;

#[derive(clap::Args)]
pub struct Replay {
    /// A plugin, which runs under the active rules, or rules, which run over the active plugin
    wasm: PathBuf,
    /// Only this subject's snapshots
    #[arg(long, value_name = "NAME")]
    subject: Option<String>,
    #[command(flatten)]
    tunables: Tunables,
    #[command(flatten)]
    rules: RulesOption,
    #[command(flatten)]
    store: StoreOption,
}

/// A recorded call that the plugin decides otherwise, or fails.
#[derive(Serialize)]
struct Difference<'a> {
    id: u64,
    subject: &'a str,
    /// The fields of the decision that differ.
    fields: Vec<String>,
    /// Each is a decision, or `{"error": …}`.
    was: Value,
    now: Value,
}

#[derive(Default, Serialize)]
struct Summary<'a> {
    plugin: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    rules: Option<String>,
    replayed: u64,
    differing: u64,
    /// Those of the differing calls that got no decision.
    failed: u64,
}

impl Replay {
    /// Each snapshot is replayed with the memory that it had then, not with what the candidate would have left.
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let sandbox = context.sandbox()?;
        let component = context.catalog.load_any(&sandbox, &context.read_plugin(&self.wasm)?).map_err(Failure::from)?;
        let component = component.with_tunables(self.tunables.checked()?);
        let host = context.host(sandbox, self.store.read()?);
        let plugin = match (&component, &self.rules.rules) {
            (_, None) => host.active_with(&component)?,
            (Component::Plugin(plugin), Some(_)) => self.rules.apply(context, &host.sandbox, plugin)?,
            (Component::Rules(_), Some(_)) => bail!("--rules goes with a plugin, and {} is rules", self.wasm.display()),
        };
        let (out, store) = (context.out, &host.store);
        let subject = self.subject.as_deref().unwrap_or_default();
        let filter = Filter { policy: plugin.policy().name, subject, ..Filter::default() };

        let rules = plugin.rules().map(|rules| rules.digest().into());
        let mut summary = Summary { plugin: plugin.digest(), rules, ..Summary::default() };
        for entry in store.journal(filter, Order::From(0))?.filter(log::is_readable) {
            let entry = entry?;
            if !entry.kind.is_call() || entry.snapshot.is_empty() {
                continue;
            }
            summary.replayed += 1;
            let Some(difference) = Difference::find(&plugin, &entry) else { continue };
            summary.differing += 1;
            if difference.now.get("error").is_some() {
                summary.failed += 1;
            }
            if out.json || summary.differing <= SHOWN_ON_A_TERMINAL {
                out.either(&difference, || difference.to_text(out))?;
            }
        }

        let Summary { replayed, differing, failed, .. } = summary;
        if replayed == 0 {
            note("warning: the journal has no snapshot to replay; check --store and --subject");
        }
        out.either(&summary, || {
            plain(format!("{replayed} replayed, {differing} would differ, {failed} of them with no decision"))
        })?;
        Ok(check_exit_code(differing == 0))
    }
}

impl<'a> Difference<'a> {
    /// None if the plugin decides as the entry says.
    fn find(plugin: &AnyPlugin, entry: &'a Entry) -> Option<Self> {
        let mut fields = Vec::new();
        let now = match plugin.at(instant(entry.at)).decide(&Document::json(&*entry.snapshot)) {
            Ok(answer) => {
                fields = answer.differences(&entry.answer);
                if fields.is_empty() {
                    return None;
                }
                serde_json::from_slice::<Value>(&answer.json).unwrap_or_default()["decision"].take()
            }
            Err(failure) => json!({"error": failure}),
        };
        let was = match entry.detail.get("error") {
            Some(error) => json!({"error": error}),
            None => entry.decision(),
        };
        Some(Self { id: entry.id, subject: &entry.subject, fields, was, now })
    }

    fn to_text(&self, out: Output) -> String {
        let mut lines = vec![out.paint(Style::Strong, format!("entry {} {}", self.id, self.subject))];
        for field in self.fields.iter().map(String::as_str).chain(["error"]) {
            if let Some(value) = self.was.get(field) {
                lines.push(out.paint(Style::Bad, format!("  - {field}: {}", brief(value))));
            }
            if let Some(value) = self.now.get(field) {
                lines.push(out.paint(Style::Good, format!("  + {field}: {}", brief(value))));
            }
        }
        lines.join("\n")
    }
}
