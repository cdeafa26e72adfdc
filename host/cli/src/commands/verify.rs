//! `verify`: runs the model checker on a plugin.

use super::options::{Context, SetupOption, Tunables};
use super::rules::RulesOption;
use crate::files;
use crate::output::{USAGE, check_exit_code, note};
use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use indicatif::{ProgressBar, ProgressStyle};
use rollgate_model::{Options, Preset, Progress};
use serde_json::json;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Verify {
    /// A component, or a policy's name for its built-in one
    #[arg(value_name = "WASM|POLICY")]
    plugin: PathBuf,
    /// Let every decision through uncorrected, to show what the guard prevents
    #[arg(long, conflicts_with = "rules")]
    no_guard: bool,
    /// How far to search: `gate` is what `swap` runs, and `deep` takes minutes
    #[arg(long, default_value = "standard", value_parser = presets())]
    preset: Preset,
    /// Give up after this long. A search cut short is no pass
    #[arg(long, value_name = "TIME")]
    time_limit: Option<humantime::Duration>,
    /// Write the gravest finding as a scenario for `simulate`
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    #[command(flatten)]
    tunables: Tunables,
    #[command(flatten)]
    rules: RulesOption,
    #[command(flatten)]
    setup: SetupOption,
}

fn presets() -> impl TypedValueParser<Value = Preset> {
    PossibleValuesParser::new(["gate", "standard", "deep"]).try_map(|name| serde_json::from_value(name.into()))
}

impl Verify {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let sandbox = context.sandbox()?;
        let plugin = self.tunables.give(context.load_named(&sandbox, &self.plugin)?)?;
        let plugin = self.rules.apply(context, &sandbox, &plugin)?;
        let mut options = Options::default();
        options.setup = self.setup.read()?;
        options.preset = self.preset;
        options.guard = !self.no_guard;
        options.time_limit = self.time_limit.map(Into::into);

        let bar = progress_bar()?;
        let searched = context.worlds.verify(&plugin, &options, |progress| show(&bar, progress));
        bar.finish_and_clear();
        let report = match searched {
            Ok(report) => report,
            Err(no_world) => {
                if context.out.json {
                    let data = json!({
                        "policy": plugin.policy().name, "plugin": plugin.digest(), "passed": false, "no_world": no_world,
                    });
                    context.out.either(&data, String::new)?;
                }
                note(format!("nothing was verified, because {no_world}"));
                return Ok(ExitCode::from(USAGE));
            }
        };

        let mut data = json!(report);
        data["passed"] = report.passed().into();
        context.out.either(&data, || report.to_string())?;
        match (&self.save, report.findings.first()) {
            (Some(path), Some(finding)) => files::write(path, format!("{:#}\n", json!(finding.scenario)))?,
            (Some(path), None) => note(format!("there is no finding, so {} was not written", path.display())),
            (None, _) => {}
        }
        Ok(check_exit_code(report.passed()))
    }
}

/// It draws only if standard error is a terminal.
fn progress_bar() -> Result<ProgressBar> {
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} configurations, {msg} states, {elapsed}")?;
    Ok(ProgressBar::no_length().with_style(style))
}

fn show(bar: &ProgressBar, progress: Progress) {
    bar.set_length(progress.configurations as u64);
    bar.set_position(progress.configuration as u64 - 1);
    bar.set_message(progress.states.to_string());
}
