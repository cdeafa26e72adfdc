use super::options::{Context, Tunables};
use crate::files::CaseFiles;
use crate::output::{Output, Style, USAGE, plain, verdict};
use anyhow::{Result, ensure};
use rollgate::cases::{Case, Finding};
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

impl Test {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let (out, sandbox, files) = (context.out, context.sandbox()?, CaseFiles::read(&self.paths)?);
        let mut plugins = HashMap::new();
        if let Some(path) = &self.plugin {
            let plugin = self.tunables.give(context.load(&sandbox, path)?)?;
            plugins.insert(plugin.policy().name, plugin);
        }
        let (mut passed, mut failed, mut malformed) = (0, 0, 0);
        for (place, case) in files.cases {
            let (case, policy) =
                match case.map_err(anyhow::Error::from).and_then(|it| Ok((context.policy(&it.policy)?, it))) {
                    Ok((policy, case)) => (case, policy),
                    Err(error) => {
                        out.text(format!(
                            "{} {}\n  malformed case: {}\n",
                            out.paint(Style::Bad, "FAIL"),
                            plain(place),
                            plain(error)
                        ))?;
                        (failed, malformed) = (failed + 1, malformed + 1);
                        continue;
                    }
                };
            if self.plugin.is_none() && !plugins.contains_key(policy.name) {
                plugins.insert(policy.name, self.tunables.give(context.load_as(&sandbox, policy, None)?)?);
            }
            match plugins.get(policy.name).map(|plugin| plugin.test(&case)) {
                None => {}
                Some(Ok(())) => passed += 1,
                Some(Err(finding)) => {
                    explain(out, &place, &case, &finding)?;
                    failed += 1;
                    malformed += u32::from(matches!(finding, Finding::Malformed(_)));
                }
            }
        }
        for path in files.skipped {
            out.text(out.paint(Style::Faint, format!("not a case file: {}", path.display())))?;
        }
        ensure!(
            passed + failed > 0,
            "found no case{}",
            if self.plugin.is_some() { " of this plugin's policy" } else { "" }
        );
        out.text(format!("{passed} passed, {failed} failed"))?;
        Ok(if malformed > 0 { ExitCode::from(USAGE) } else { verdict(failed == 0) })
    }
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
