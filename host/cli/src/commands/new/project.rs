//! Writes the files of a new project, in any language.

use anyhow::{Context as _, Result};
use include_dir::{Dir, DirEntry};
use rollgate::json::AnyPolicy;
use std::path::{Path, PathBuf};

/// Names that a project cannot have, because Rust or one of its dependencies does.
const TAKEN_NAMES: [&str; 9] =
    ["", "alloc", "builtin", "core", "rollgate-sdk", "rustc-hash", "std", "test", "wit-bindgen"];

pub struct Project {
    root: PathBuf,
    /// Of its crate or module.
    pub name: String,
    pub policy: AnyPolicy,
    pub is_rules: bool,
}

impl Project {
    pub fn new(root: &Path, policy: AnyPolicy, is_rules: bool) -> Result<Self> {
        let folder = std::path::absolute(root)?.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        Ok(Self { root: root.into(), name: name_of(&folder), policy, is_rules })
    }

    /// As the scaffold's folders and files are named.
    pub fn kind(&self) -> &'static str {
        if self.is_rules { "rules" } else { "plugin" }
    }

    /// Copies what is in a folder of the scaffold to the project's root.
    pub fn copy(&self, folder: &Dir) -> Result<()> {
        self.copy_to("", folder, &|_| true)
    }

    /// Copies a folder of the scaffold to `target`, with those of its inner folders that are `wanted`.
    ///
    /// A file whose name ends in `.in` is a template, and loses that ending: cargo would leave a folder with a
    /// `Cargo.toml` out of this crate's package.
    pub fn copy_to(&self, target: &str, folder: &Dir, wanted: &dyn Fn(&Path) -> bool) -> Result<()> {
        for entry in folder.entries() {
            let name = entry.path().file_name().unwrap_or_default().to_string_lossy();
            let template = name.strip_suffix(".in");
            let path = match template.unwrap_or(&name) {
                // Under their own names they would apply to the scaffold, or be left out of the package.
                hidden @ ("gitignore" | "github") => format!("{target}.{hidden}"),
                name => format!("{target}{name}"),
            };
            match entry {
                DirEntry::Dir(inner) if wanted(inner.path()) => self.copy_to(&format!("{path}/"), inner, wanted)?,
                DirEntry::Dir(_) => {}
                DirEntry::File(file) if template.is_some() => {
                    self.write(&path, self.fill_in(file.contents()).as_bytes())?
                }
                DirEntry::File(file) => self.write(&path, file.contents())?,
            }
        }
        Ok(())
    }

    pub fn fill_in(&self, template: &[u8]) -> String {
        String::from_utf8_lossy(template)
            .replace("{{name}}", &self.name)
            .replace("{{wasm}}", &self.name.replace('-', "_"))
            .replace("{{policy}}", self.policy.name)
    }

    pub fn write(&self, path: &str, content: &[u8]) -> Result<()> {
        let path = self.root.join(path);
        let folder = path.parent().unwrap_or(&self.root);
        let written = std::fs::create_dir_all(folder).and_then(|()| std::fs::write(&path, content));
        written.with_context(|| format!("cannot write {}", path.display()))
    }
}

/// Kebab case whose words begin with a letter, as a component's name must be.
fn name_of(folder: &str) -> String {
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
