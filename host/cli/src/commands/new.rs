//! The sources under scaffold/ are links to the built-in plugins' own, so a new project never lags behind them.

use super::options::Context;
use crate::output::plain;
use anyhow::{Context as _, Result, ensure};
use serde_json::json;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct New {
    policy: String,
    /// A folder that is empty or does not exist. Its name becomes the crate's
    dir: PathBuf,
}

/// A path in the new project, and its text.
type File = (&'static str, &'static str);

macro_rules! files {
    ($folder:literal: $($path:literal),*) => {
        &[$(($path, include_str!(concat!("../../scaffold/", $folder, "/", $path)))),*]
    };
}

const TEMPLATES: &[File] = files!("every": "Cargo.toml.in", "README.md.in", "gitignore.in", "bump/Cargo.toml.in");
const SHARED: &[File] = files!("every": "bump/src/lib.rs", "wit/types.wit");
const SOURCES: &[(&str, &[File])] = &[
    ("supersession", files!("supersession": "src/lib.rs", "src/contract.rs", "wit/supersession.wit")),
    (
        "rebaseline",
        files!("rebaseline": "src/lib.rs", "src/contract.rs", "src/fleet.rs", "src/ledger.rs", "wit/rebaseline.wit"),
    ),
    ("revert-gate", files!("revert-gate": "src/lib.rs", "src/contract.rs", "src/position.rs", "wit/revert-gate.wit")),
];

impl New {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let (policy, dir) = (context.policy(&self.policy)?, self.dir.display());
        let sources = SOURCES.iter().find(|(name, _)| *name == policy.name);
        let (_, sources) = sources.with_context(|| format!("{} has no project to start from", policy.name))?;
        ensure!(
            !self.dir.exists() || self.dir.read_dir().is_ok_and(|mut it| it.next().is_none()),
            "{dir} is not an empty folder"
        );

        let folder = std::path::absolute(&self.dir)?.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let name = crate_name(&folder);
        let uses_hashing = sources.iter().any(|(_, text)| text.contains("rustc_hash"));
        let fill_in = |text: &str| {
            text.replace("{{name}}", &name)
                .replace("{{wasm}}", &name.replace('-', "_"))
                .replace("{{policy}}", policy.name)
                .replace("{{hashing}}", if uses_hashing { "rustc-hash = \"2\"\n" } else { "" })
        };
        let templates = TEMPLATES
            .iter()
            .map(|(path, text)| (path.replace(".in", "").replace("gitignore", ".gitignore"), fill_in(text)));
        let copies = SHARED.iter().chain(*sources).map(|&(path, text)| match path {
            "src/lib.rs" => (path.into(), format!("{text}\nplugin!(decide);\n")),
            _ => (path.into(), text.replace("\"../../wit\"", "\"wit\"")),
        });
        let cases = (format!("fixtures/{}.json", policy.name), String::from_utf8_lossy(policy.cases).into());
        for (path, text) in templates.chain(copies).chain([cases]) {
            let path = self.dir.join(path);
            let written =
                path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| std::fs::write(&path, text));
            written.with_context(|| format!("cannot write {}", path.display()))?;
        }
        let data = json!({"policy": policy.name, "dir": dir.to_string(), "crate": name});
        context.out.either(&data, || {
            plain(format!("Wrote a {} plugin to {dir}. Its README.md has the next steps.", policy.name))
        })?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Kebab case whose words begin with a letter, as a component's name must be.
fn crate_name(folder: &str) -> String {
    let mut name = String::new();
    for word in folder.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()) {
        match (name.is_empty(), word.starts_with(|c: char| c.is_ascii_digit())) {
            (true, true) => name += "plugin",
            (false, false) => name += "-",
            _ => {}
        }
        name += word;
    }
    let taken = ["", "bump", "core", "std", "alloc", "test", "wit-bindgen", "rustc-hash"];
    if taken.contains(&name.as_str()) { format!("{name}plugin") } else { name }
}
