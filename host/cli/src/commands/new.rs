//! `rollgate new`: writes a project, for a plugin or for a team's rules, that builds outside the checkout.

mod go;
mod project;
mod rust;

use super::options::Context;
use crate::output::plain;
use anyhow::{Context as _, Result, ensure};
use include_dir::{Dir, include_dir};
use project::Project;
use serde_json::json;
use std::path::PathBuf;
use std::process::ExitCode;

/// Each policy's first cases and its setup file. They are the same in every language.
static CHECKS: Dir = include_dir!("$CARGO_MANIFEST_DIR/scaffold/checks");

#[derive(clap::Args)]
pub struct New {
    policy: String,
    /// A folder that is empty or does not exist. Its name becomes the project's
    dir: PathBuf,
    /// The language to write it in
    #[arg(long, value_enum, default_value_t = Language::Rust, ignore_case = true)]
    lang: Language,
    /// Write the team's rules, which can only forbid, and not a plugin
    #[arg(long)]
    rules: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Language {
    Rust,
    Go,
}

impl New {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let policy = context.policy(&self.policy)?;
        let project = Project::new(&self.dir, policy, self.rules)?;
        let check = |name: &str| {
            let file = CHECKS.get_file(format!("{}/{name}.yaml", policy.name));
            file.map(|file| file.contents()).with_context(|| format!("{} has no project to start from", policy.name))
        };
        let (cases, setup) = (check(project.kind())?, check("setup")?);
        let dir = self.dir.display();
        let is_empty = !self.dir.exists() || self.dir.read_dir().is_ok_and(|mut entries| entries.next().is_none());
        ensure!(is_empty, "{dir} is not an empty folder");

        match self.lang {
            Language::Rust => rust::write(&project)?,
            Language::Go => go::write(&project)?,
        }
        project.write("setup.yaml", setup)?;
        project.write("fixtures/ours.yaml", cases)?;
        if !self.rules {
            project.write(&format!("fixtures/{}.json", policy.name), policy.cases)?;
        }

        let data = json!({"policy": policy.name, "dir": dir.to_string(), "crate": project.name});
        context.out.either(&data, || {
            let what = if self.rules { "rules" } else { "a plugin" };
            plain(format!("Wrote {what} for {} to {dir}. Its README.md has the next steps.", policy.name))
        })?;
        Ok(ExitCode::SUCCESS)
    }
}
