//! `eval`: decides on each snapshot of a file, and stores nothing.

use super::options::{Context, Tunables, no_snapshot};
use super::rules::RulesOption;
use crate::{files, output};
use anyhow::Result;
use rollgate::json::Failure;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::SystemTime;

#[derive(clap::Args)]
pub struct Eval {
    policy: String,
    /// JSON, JSON Lines or YAML [default: standard input]
    file: Option<PathBuf>,
    /// Decide with this plugin, not the built-in one
    #[arg(long, value_name = "WASM")]
    plugin: Option<PathBuf>,
    #[command(flatten)]
    tunables: Tunables,
    #[command(flatten)]
    rules: RulesOption,
}

impl Eval {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let policy = context.policy(&self.policy)?;
        let sandbox = context.sandbox()?.with_debug_listener(output::debug_line);
        let plugin = self.tunables.give(context.load_as(&sandbox, policy, self.plugin.as_deref())?)?;
        let plugin = self.rules.apply(context, &sandbox, &plugin)?;
        let mut documents = files::documents(self.file.as_deref())?;
        let (mut count, mut first_error) = (0, None);
        while let Some(document) = documents.next() {
            count += 1;
            let label = format!("#{count}");
            let plugin = plugin.at(SystemTime::now().into());
            match document.map_err(Failure::from).and_then(|snapshot| plugin.decide(&snapshot)) {
                Ok(answer) => context.out.answer(&label, &answer.json)?,
                Err(failure) => {
                    context.out.failure(&label, documents.line(), &failure)?;
                    first_error.get_or_insert(output::exit_code(&failure));
                }
            }
        }
        if count == 0 { Err(no_snapshot()) } else { Ok(first_error.unwrap_or(ExitCode::SUCCESS)) }
    }
}
