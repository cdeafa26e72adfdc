//! `simulate`: plays one scenario, and prints its timeline.

use super::options::{Context, SetupOption, Tunables};
use super::rules::RulesOption;
use crate::files;
use crate::output::check_exit_code;
use anyhow::{Result, ensure};
use rollgate::json::{Failure, Kind};
use rollgate_model::{Scenario, ScenarioError, Timeline, Worlds};
use serde_json::json;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Simulate {
    scenario: PathBuf,
    /// A component, or the policy's name for the built-in one. Give it twice to compare two
    #[arg(long, value_name = "WASM|POLICY")]
    plugin: Vec<PathBuf>,
    /// Let every decision through uncorrected, to show what the guard prevents
    #[arg(long, conflicts_with = "rules")]
    no_guard: bool,
    /// Also write the timelines, side by side, as one self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    tunables: Tunables,
    #[command(flatten)]
    rules: RulesOption,
    #[command(flatten)]
    setup: SetupOption,
}

impl Simulate {
    pub fn run(mut self, context: &Context) -> Result<ExitCode> {
        let mut scenario = read(&context.worlds, &self.scenario)?;
        let setup = self.setup.read()?;
        if !setup.is_empty() {
            scenario.setup = setup;
        }
        let sandbox = context.sandbox()?;
        if self.plugin.is_empty() {
            self.plugin.push(scenario.policy.clone().into());
        }
        let mut timelines = Vec::new();
        for path in &self.plugin {
            let plugin = self.tunables.give(context.load_named(&sandbox, path)?)?;
            let plugin = self.rules.apply(context, &sandbox, &plugin)?;
            let mut timeline = context.worlds.simulate(&plugin, &scenario, !self.no_guard).map_err(malformed)?;
            if *path != Path::new(&scenario.policy) {
                timeline.label = path.file_name().unwrap_or_default().to_string_lossy().into();
            }
            timelines.push(timeline);
        }
        if let Some(path) = &self.html {
            files::write(path, rollgate_model::html(&timelines))?;
        }
        for (index, timeline) in timelines.iter().enumerate() {
            let mut data = json!(timeline);
            data["passed"] = timeline.passed().into();
            context.out.either(&data, || format!("{}{timeline}", if index == 0 { "" } else { "\n" }))?;
        }
        Ok(check_exit_code(timelines.iter().all(Timeline::passed)))
    }
}

fn read(worlds: &Worlds, path: &Path) -> Result<Scenario> {
    let mut documents = files::documents(Some(path))?;
    let not_one = || Failure::new(Kind::Malformed, "the file must hold one scenario").at("");
    let document = documents.next().ok_or_else(not_one)?.map_err(Failure::from)?;
    let scenario = worlds.parse_scenario(&document).map_err(malformed)?;
    ensure!(documents.next().is_none(), not_one());
    Ok(scenario)
}

fn malformed(error: ScenarioError) -> Failure {
    Failure::new(Kind::Malformed, error.to_string()).at(error.field())
}
