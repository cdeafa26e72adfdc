use super::log;
use super::options::{Context, StoreOption, Tunables};
use crate::output::render::brief;
use crate::output::{Style, note, plain, verdict};
use anyhow::Result;
use rollgate::input::Document;
use rollgate_server::store::{Filter, Order, instant};
use serde_json::{Value, json};
use std::path::PathBuf;
use std::process::ExitCode;

const SHOWN_ON_A_TERMINAL: u64 = 20;

#[derive(clap::Args)]
pub struct Replay {
    wasm: PathBuf,
    /// Only this subject's snapshots
    #[arg(long, value_name = "NAME")]
    subject: Option<String>,
    #[command(flatten)]
    tunables: Tunables,
    #[command(flatten)]
    store: StoreOption,
}

impl Replay {
    /// Each snapshot is replayed with the memory that it had then, not with what the candidate would have left.
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let plugin = self.tunables.give(context.load(&context.sandbox()?, &self.wasm)?)?;
        let (out, store) = (context.out, self.store.read()?);
        let filter = Filter {
            policy: plugin.policy().name,
            subject: self.subject.as_deref().unwrap_or_default(),
            ..Filter::default()
        };
        let (mut replayed, mut differing, mut failed) = (0_u64, 0_u64, 0_u64);
        for entry in store.journal(filter, Order::From(0))?.filter(log::is_readable) {
            let entry = entry?;
            if !entry.kind.is_call() || entry.snapshot.is_empty() {
                continue;
            }
            replayed += 1;
            let (fields, now) = match plugin.at(instant(entry.at)).decide(&Document::json(&*entry.snapshot)) {
                Ok(answer) => match answer.differences(&entry.answer) {
                    fields if fields.is_empty() => continue,
                    fields => (fields, decision(&answer.json)),
                },
                Err(failure) => {
                    failed += 1;
                    (Vec::new(), json!({"error": failure}))
                }
            };
            differing += 1;
            let was =
                entry.detail.get("error").map_or_else(|| decision(&entry.answer), |error| json!({"error": error}));
            let data = json!({"id": entry.id, "subject": entry.subject, "fields": fields, "was": was, "now": now});
            if out.json || differing <= SHOWN_ON_A_TERMINAL {
                out.either(&data, || {
                    let mut lines = vec![out.paint(Style::Strong, format!("entry {} {}", entry.id, entry.subject))];
                    for field in fields.iter().map(String::as_str).chain(["error"]) {
                        let sides = [(Style::Bad, '-', was.get(field)), (Style::Good, '+', now.get(field))];
                        let given = sides.into_iter().filter_map(|(style, sign, value)| Some((style, sign, value?)));
                        lines.extend(given.map(|(style, sign, value)| {
                            out.paint(style, format!("  {sign} {field}: {}", brief(value)))
                        }));
                    }
                    lines.join("\n")
                })?;
            }
        }
        if replayed == 0 {
            note("warning: the journal has no snapshot to replay; check --store and --subject");
        }
        let summary =
            json!({"plugin": plugin.digest(), "replayed": replayed, "differing": differing, "failed": failed});
        out.either(&summary, || {
            plain(format!("{replayed} replayed, {differing} would differ, {failed} of them with no decision"))
        })?;
        Ok(verdict(differing == 0))
    }
}

fn decision(answer: &[u8]) -> Value {
    serde_json::from_slice::<Value>(answer)
        .ok()
        .and_then(|mut it| it.get_mut("decision").map(Value::take))
        .unwrap_or_default()
}
