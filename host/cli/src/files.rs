//! The files that a user names: plugins, settings, inputs and case files.

use crate::output::note;
use anyhow::{Context, Result, ensure};
use rollgate::cases::Case;
use rollgate::input::{Documents, InputError};
use rollgate_server::files::cannot_read;
pub use rollgate_server::files::{checked_tunables, parse_tunable, read_plugin};
use std::collections::HashSet;
use std::fs::File;
use std::path::{Path, PathBuf};

pub fn write(path: &Path, text: String) -> Result<()> {
    std::fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))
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
