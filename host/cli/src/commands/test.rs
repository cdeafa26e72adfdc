//! `rollgate test`: runs case files through real plugins.

use super::options::{Context, Tunables};
use crate::case_files::CaseFiles;
use crate::output::{Output, Style, USAGE, check_exit_code, plain};
use anyhow::{Result, ensure};
use rollgate::cases::{Case, Finding};
use rollgate::input::InputError;
use rollgate::json::{AnyPlugin, AnyPolicy};
use std::collections::HashMap;
use std::path::PathBuf;
use std::process::ExitCode;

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
}

#[derive(Default)]
struct Tally {
    passed: usize,
    failed: usize,
    /// Whether a failure was the fault of a case and not of a plugin.
    any_malformed: bool,
}

impl Test {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let out = context.out;
        let sandbox = context.sandbox()?;
        let files = CaseFiles::read(&self.paths)?;
        let mut plugins = HashMap::<&str, AnyPlugin>::new();
        if let Some(path) = &self.plugin {
            let plugin = self.tunables.give(context.load(&sandbox, path)?)?;
            plugins.insert(plugin.policy().name, plugin);
        }

        let mut tally = Tally::default();
        for found in files.cases {
            let (case, policy) = match with_policy(context, found.case) {
                Ok(both) => both,
                Err(error) => {
                    let (fail, place) = (out.paint(Style::Bad, "FAIL"), plain(found.place));
                    out.text(format!("{fail} {place}\n  malformed case: {}\n", plain(error)))?;
                    tally.failed += 1;
                    tally.any_malformed = true;
                    continue;
                }
            };
            if self.plugin.is_none() && !plugins.contains_key(policy.name) {
                plugins.insert(policy.name, self.tunables.give(context.load_as(&sandbox, policy, None)?)?);
            }
            let Some(plugin) = plugins.get(policy.name) else { continue };
            match plugin.test(&case) {
                Ok(()) => tally.passed += 1,
                Err(finding) => {
                    explain(out, &found.place, &case, &finding)?;
                    tally.failed += 1;
                    tally.any_malformed |= matches!(finding, Finding::Malformed(_));
                }
            }
        }

        for path in files.skipped {
            out.text(out.paint(Style::Faint, format!("not a case file: {}", path.display())))?;
        }
        let of_which = if self.plugin.is_some() { " of this plugin's policy" } else { "" };
        ensure!(tally.passed + tally.failed > 0, "found no case{of_which}");
        out.text(format!("{} passed, {} failed", tally.passed, tally.failed))?;
        Ok(if tally.any_malformed { ExitCode::from(USAGE) } else { check_exit_code(tally.failed == 0) })
    }
}

fn with_policy(context: &Context, case: Result<Case, InputError>) -> Result<(Case, AnyPolicy)> {
    let case = case?;
    let policy = context.policy(&case.policy)?;
    Ok((case, policy))
}

fn explain(out: Output, place: &str, case: &Case, finding: &Finding) -> std::io::Result<()> {
    let (name, place) = (out.paint(Style::Strong, &case.name), out.paint(Style::Faint, place));
    out.text(format!("{} {name}  {place}", out.paint(Style::Bad, "FAIL")))?;
    if let Some(why) = &case.why {
        out.text(format!("  why: {}", plain(why)))?;
    }
    let Finding::Differs(mismatches) = finding else { return out.text(format!("  {}\n", plain(finding))) };
    for mismatch in mismatches {
        out.text(format!("  {}", plain(&mismatch.path)))?;
        out.text(out.paint(Style::Good, format!("    - expected {}", mismatch.expected)))?;
        out.text(out.paint(Style::Bad, format!("    + actual   {}", mismatch.actual)))?;
    }
    out.text("")
}
