//! `rollgate test`: runs case files through real plugins.

mod junit;
mod report;
mod transcript;

use super::options::{Context, Tunables};
use super::rules::RulesOption;
use crate::case_files::{CaseFiles, FoundCase};
use crate::files;
use crate::output::{Style, USAGE, check_exit_code};
use anyhow::{Result, ensure};
use report::{Outcome, Report};
use rollgate::Sandbox;
use rollgate::cases::Case;
use rollgate::input::InputError;
use rollgate::json::{AnyPlugin, AnyPolicy, Failure};
use std::collections::HashMap;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;
use transcript::Recorder;

#[derive(clap::Args)]
pub struct Test {
    /// Case files, or folders of them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Test this plugin, on the cases of its policy [default: the built-in ones]
    #[arg(long, value_name = "WASM")]
    plugin: Option<PathBuf>,
    #[command(flatten)]
    tunables: Tunables,
    #[command(flatten)]
    rules: RulesOption,
    /// Also write the results to this file, as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Show the debug lines of the cases that pass, too
    #[arg(long)]
    debug: bool,
}

impl Test {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let (out, recorder) = (context.out, Recorder::default());
        let sandbox = recorder.listen_to(&context.sandbox()?);
        let case_files = CaseFiles::read(&self.paths)?;
        let plugins = self.load_plugins(context, &sandbox, &case_files.cases)?;

        let mut reports = Vec::new();
        for found in case_files.cases {
            let report = run_case(context, &plugins, &recorder, found);
            report.print(out, self.debug)?;
            reports.push(report);
        }
        for path in case_files.skipped {
            out.text(out.paint(Style::Faint, format!("not a case file: {}", path.display())))?;
        }
        if let Some(path) = &self.junit {
            files::write(path, junit::document(&reports)?)?;
        }

        let passed = reports.iter().filter(|report| report.outcome == Outcome::Passed);
        if !self.debug && passed.clone().any(|report| report.transcript.has_debug_lines()) {
            out.text(out.paint(Style::Faint, "--debug shows the debug lines of the cases that passed"))?;
        }
        let (passed, failed) = (passed.count(), reports.iter().filter(|report| report.has_failed()).count());
        let of_which = match (&self.plugin, &self.rules.rules) {
            (Some(_), _) => " of this plugin's policy",
            (None, Some(_)) => " of the policy of these rules",
            (None, None) => "",
        };
        ensure!(passed + failed > 0, "found no case{of_which}");
        out.text(format!("{passed} passed, {failed} failed"))?;
        let any_malformed = reports.iter().any(|report| report.outcome == Outcome::Malformed);
        Ok(if any_malformed { ExitCode::from(USAGE) } else { check_exit_code(failed == 0) })
    }

    /// By policy: the plugin that was named, or else the built-in one of the policy of the rules, or else that of each
    /// policy that has a case.
    fn load_plugins(&self, context: &Context, sandbox: &Sandbox, cases: &[FoundCase]) -> Result<Plugins> {
        let mut plugins = Plugins::new();
        let rules = self.rules.load(context, sandbox)?;
        let named = match (&self.plugin, &rules) {
            (Some(path), _) => Some(context.load(sandbox, path)?),
            (None, Some(rules)) => Some(context.load_as(sandbox, rules.policy(), None)?),
            (None, None) => None,
        };
        if let Some(plugin) = named {
            let plugin = self.tunables.give(plugin)?.with_rules(rules.as_ref()).map_err(Failure::from)?;
            plugins.insert(plugin.policy().name, plugin);
            return Ok(plugins);
        }
        for policy in cases.iter().filter_map(|found| context.catalog.find(&found.case.as_ref().ok()?.policy)) {
            if !plugins.contains_key(policy.name) {
                plugins.insert(policy.name, self.tunables.give(context.load_as(sandbox, policy, None)?)?);
            }
        }
        Ok(plugins)
    }
}

type Plugins = HashMap<&'static str, AnyPlugin>;

fn run_case(context: &Context, plugins: &Plugins, recorder: &Recorder, found: FoundCase) -> Report {
    let (case, policy) = match with_policy(context, found.case) {
        Ok(both) => both,
        Err(error) => return Report::of_unreadable(found.place, error),
    };
    let Some(plugin) = plugins.get(policy.name) else { return Report::new(found.place, &case, Outcome::OtherPolicy) };
    let began = Instant::now();
    let result = plugin.test_observed(&case, &mut |decision| recorder.add_decision(decision));
    Report { time: began.elapsed(), transcript: recorder.take(), ..Report::of_result(found.place, &case, result) }
}

fn with_policy(context: &Context, case: Result<Case, InputError>) -> Result<(Case, AnyPolicy)> {
    let case = case?;
    let policy = context.policy(&case.policy)?;
    Ok((case, policy))
}
