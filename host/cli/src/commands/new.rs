//! `rollgate new`: writes a plugin project that builds outside the checkout.
//!
//! scaffold/vendor/ has links to the contract, the SDK and the built-in rules, so a new project never lags behind them.
//! scaffold/starters/ has each policy's own files, which go to the project's root.

use super::options::Context;
use crate::output::plain;
use anyhow::{Context as _, Result, ensure};
use include_dir::{Dir, DirEntry, include_dir};
use rollgate::json::AnyPolicy;
use serde_json::json;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// The files of a project. A name that ends in `.in` loses that ending: cargo would leave a folder
/// with a `Cargo.toml` out of this crate's package.
static SCAFFOLD: Dir = include_dir!("$CARGO_MANIFEST_DIR/scaffold");

const STARTERS: &str = "starters";

/// Names that a project's crate cannot have, because Rust or one of its dependencies does.
const TAKEN_NAMES: [&str; 9] =
    ["", "alloc", "builtin", "core", "rollgate-sdk", "rustc-hash", "std", "test", "wit-bindgen"];

#[derive(clap::Args)]
pub struct New {
    policy: String,
    /// A folder that is empty or does not exist. Its name becomes the crate's
    dir: PathBuf,
}

impl New {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let policy = context.policy(&self.policy)?;
        let dir = self.dir.display();
        let starter = SCAFFOLD.get_dir(Path::new(STARTERS).join(policy.name));
        let starter = starter.with_context(|| format!("{} has no project to start from", policy.name))?;
        let is_empty = !self.dir.exists() || self.dir.read_dir().is_ok_and(|mut entries| entries.next().is_none());
        ensure!(is_empty, "{dir} is not an empty folder");

        let folder = std::path::absolute(&self.dir)?.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let other_policies = context.catalog.policies().iter().filter(|other| other.name != policy.name);
        let project = Project {
            root: &self.dir,
            name: crate_name(&folder),
            policy,
            left_out: other_policies.map(|other| rules_folder(other.name)).chain([STARTERS.into()]).collect(),
        };
        project.copy(&SCAFFOLD, SCAFFOLD.path())?;
        project.copy(starter, starter.path())?;
        project.write(&format!("fixtures/{}.json", policy.name), policy.cases)?;

        let data = json!({"policy": policy.name, "dir": dir.to_string(), "crate": project.name});
        context.out.either(&data, || {
            plain(format!("Wrote a {} plugin to {dir}. Its README.md has the next steps.", policy.name))
        })?;
        Ok(ExitCode::SUCCESS)
    }
}

fn rules_folder(policy: &str) -> PathBuf {
    Path::new("vendor/guests").join(policy)
}

struct Project<'a> {
    root: &'a Path,
    /// Of its crate.
    name: String,
    policy: AnyPolicy,
    /// The folders of the scaffold that are not copied where they stand.
    left_out: Vec<PathBuf>,
}

impl Project<'_> {
    /// `base` is the folder of the scaffold that stands for the project's root.
    fn copy(&self, folder: &Dir, base: &Path) -> Result<()> {
        for entry in folder.entries() {
            let path = entry.path().strip_prefix(base)?.to_string_lossy();
            match entry {
                DirEntry::Dir(_) if self.left_out.iter().any(|other| other == entry.path()) => {}
                DirEntry::Dir(inner) => self.copy(inner, base)?,
                DirEntry::File(file) => match path.strip_suffix(".in") {
                    // Under its own name it would apply to the scaffold.
                    Some("gitignore") => self.write(".gitignore", file.contents())?,
                    Some(path) => self.write(path, self.fill_in(file.contents()).as_bytes())?,
                    None => self.write(&path, file.contents())?,
                },
            }
        }
        Ok(())
    }

    fn fill_in(&self, template: &[u8]) -> String {
        String::from_utf8_lossy(template)
            .replace("{{name}}", &self.name)
            .replace("{{wasm}}", &self.name.replace('-', "_"))
            .replace("{{policy}}", self.policy.name)
    }

    fn write(&self, path: &str, content: &[u8]) -> Result<()> {
        let path = self.root.join(path);
        let folder = path.parent().unwrap_or(self.root);
        let written = std::fs::create_dir_all(folder).and_then(|()| std::fs::write(&path, content));
        written.with_context(|| format!("cannot write {}", path.display()))
    }
}

/// Kebab case whose words begin with a letter, as a component's name must be.
fn crate_name(folder: &str) -> String {
    let mut name = String::new();
    for word in folder.split(|character: char| !character.is_ascii_alphanumeric()).filter(|word| !word.is_empty()) {
        match (name.is_empty(), word.starts_with(|first: char| first.is_ascii_digit())) {
            (true, true) => name += "plugin",
            (false, false) => name += "-",
            _ => {}
        }
        name += word;
    }
    if TAKEN_NAMES.contains(&name.as_str()) { format!("{name}plugin") } else { name }
}
