//! The files that a user names: plugins, settings, inputs and case files.

use crate::output::note;
use anyhow::{Context, Result, bail, ensure};
use rollgate::Tunable;
use rollgate::cases::Case;
use rollgate::input::{Documents, InputError};
use rollgate::json::{Failure, Kind};
use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

fn cannot_read(path: &Path) -> String {
    format!("cannot read {}", path.display())
}

pub fn read_plugin(path: &Path, max_bytes: u64) -> Result<Vec<u8>> {
    let mut wasm = Vec::new();
    File::open(path)
        .and_then(|file| file.take(max_bytes.saturating_add(1)).read_to_end(&mut wasm))
        .with_context(|| cannot_read(path))?;
    if wasm.len() as u64 > max_bytes {
        let message =
            format!("the plugin would not load: it is over the size limit of {max_bytes} bytes (--max-plugin-size)");
        bail!(Failure::new(Kind::Fault, message));
    }
    Ok(wasm)
}

pub fn write(path: &Path, text: String) -> Result<()> {
    std::fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))
}

pub fn parse_tunable(text: &str) -> Result<Tunable> {
    let (name, value) = text.split_once('=').filter(|(name, _)| !name.is_empty()).context("expected NAME=VALUE")?;
    Ok(Tunable::new(name, value))
}

/// Sorted by name, so that the same settings in another order are the same version.
pub fn checked_tunables(mut tunables: Vec<Tunable>) -> Result<Vec<Tunable>> {
    tunables.sort_by(|a, b| a.name.cmp(&b.name));
    if let Some(pair) = tunables.windows(2).find(|pair| pair[0].name == pair[1].name) {
        bail!("the setting {:?} is given twice", pair[0].name);
    }
    Ok(tunables)
}

/// A file of `NAME=VALUE` lines, with blank lines and `#` comments. A missing file has none.
pub fn read_tunables(path: &Path) -> Result<Vec<Tunable>> {
    if !path.is_file() {
        return Ok(Vec::new());
    }
    let text = std::fs::read_to_string(path).with_context(|| cannot_read(path))?;
    let lines = text.trim_start_matches('\u{feff}').lines().zip(1..);
    let settings = lines.filter(|(line, _)| !line.trim().is_empty() && !line.starts_with('#'));
    let tunables =
        settings.map(|(line, number)| parse_tunable(line).with_context(|| format!("{}:{number}", path.display())));
    checked_tunables(tunables.collect::<Result<_>>()?)
}

/// Names a plugin together with its settings.
pub fn identity(digest: &str, tunables: &[Tunable]) -> String {
    rollgate::digest(serde_json::json!([digest, tunables]).to_string().as_bytes())
}

/// Standard input for none or `-`.
pub fn documents(path: Option<&Path>) -> Result<Documents<'static>> {
    match path.filter(|path| *path != Path::new("-")) {
        Some(path) => File::open(path).and_then(Documents::new).with_context(|| cannot_read(path)),
        None => Documents::new(std::io::stdin()).context("cannot read standard input"),
    }
}

#[derive(Default)]
pub struct CaseFiles {
    /// Each with its `file:line`.
    pub cases: Vec<(String, Result<Case, InputError>)>,
    /// Files in a folder that hold something other than cases.
    pub skipped: Vec<PathBuf>,
    visited: HashSet<PathBuf>,
}

impl CaseFiles {
    pub fn read(paths: &[PathBuf]) -> Result<Self> {
        let mut files = Self::default();
        paths.iter().try_for_each(|path| files.visit(path, true))?;
        Ok(files)
    }

    fn visit(&mut self, path: &Path, named: bool) -> Result<()> {
        if !self.visited.insert(path.canonicalize().unwrap_or_else(|_| path.into())) {
            return Ok(());
        }
        if path.is_dir() {
            let listing = std::fs::read_dir(path).and_then(|entries| entries.map(|it| Ok(it?.path())).collect());
            let mut paths: Vec<PathBuf> = listing.with_context(|| cannot_read(path))?;
            paths.retain(|path| !path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".")));
            paths.sort();
            return paths.iter().try_for_each(|path| self.visit(path, false));
        }
        let extension = path.extension().unwrap_or_default();
        if !named && !["json", "jsonl", "ndjson", "yaml", "yml"].iter().any(|it| extension.eq_ignore_ascii_case(it)) {
            return Ok(());
        }
        let (mut documents, before, mut has_case) = (documents(Some(path))?, self.cases.len(), named);
        while let Some(document) = documents.next() {
            has_case |= document.as_ref().map_or(true, Case::resembles);
            let case = document.and_then(|document| Ok(Case::parse(&document)?));
            self.cases.push((format!("{}:{}", path.display(), documents.line()), case));
        }
        if !has_case {
            self.cases.truncate(before);
            self.skipped.push(path.into());
        }
        Ok(())
    }

    /// For a gate, which must not pass because a case could not be read or names no policy.
    pub fn all_sound(self, catalog: &rollgate::json::Catalog) -> Result<Vec<Case>> {
        self.skipped.iter().for_each(|path| note(format!("not a case file: {}", path.display())));
        let sound = self.cases.into_iter().map(|(place, case)| {
            let case = case.with_context(|| place.clone())?;
            ensure!(catalog.find(&case.policy).is_some(), "{place}: policy: there is no policy {:?}", case.policy);
            Ok(case)
        });
        sound.collect()
    }
}
