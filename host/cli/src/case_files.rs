//! Gathers cases from files and folders.

use crate::files::documents;
use crate::output::note;
use anyhow::{Context, Result, ensure};
use rollgate::cases::Case;
use rollgate::input::InputError;
use rollgate::json::Catalog;
use rollgate_server::files::cannot_read;
use rollgate_server::service::declaration::is_declaration;
use std::collections::HashSet;
use std::fmt;
use std::path::{Path, PathBuf};

const DATA_EXTENSIONS: [&str; 7] = ["json", "jsonl", "ndjson", "jsonc", "json5", "yaml", "yml"];

#[derive(Default)]
pub struct CaseFiles {
    pub cases: Vec<FoundCase>,
    /// Files in a folder that hold something other than cases.
    pub skipped: Vec<PathBuf>,
    /// Links can lead to a file twice, or to a folder without end.
    visited: HashSet<PathBuf>,
}

pub struct FoundCase {
    pub place: Place,
    pub case: Result<Case, InputError>,
}

/// Where a case's document begins.
#[derive(Clone, Default)]
pub struct Place {
    pub file: PathBuf,
    pub line: u64,
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}:{}", self.file.display(), self.line)
    }
}

/// What it takes for a file to count as a case file.
#[derive(Clone, Copy)]
enum Evidence {
    /// The user named it.
    NoneNeeded,
    /// JSON or YAML in a folder: anything like a case, or anything unreadable, which may be one.
    Resemblance,
    /// A file that may as well be prose, such as the `cases.yaml.txt` that Notepad saves: one sound case.
    SoundCase,
}

impl CaseFiles {
    pub fn read(paths: &[PathBuf]) -> Result<Self> {
        let mut files = Self::default();
        for path in paths {
            files.visit(path, Some(Evidence::NoneNeeded))?;
        }
        Ok(files)
    }

    /// A file is not read if no `evidence` could make it a case file.
    fn visit(&mut self, path: &Path, evidence: Option<Evidence>) -> Result<()> {
        match evidence {
            _ if path.is_dir() && self.is_new(path) => self.read_folder(path),
            Some(evidence) if self.is_new(path) => self.read_file(path, evidence),
            _ => Ok(()),
        }
    }

    /// True once for each file or folder.
    fn is_new(&mut self, path: &Path) -> bool {
        self.visited.insert(path.canonicalize().unwrap_or_else(|_| path.into()))
    }

    fn read_folder(&mut self, folder: &Path) -> Result<()> {
        let listing = std::fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut paths: Vec<PathBuf> = listing.with_context(|| cannot_read(folder))?;
        paths.retain(|path| !is_hidden(path) && !is_declaration(&path.to_string_lossy()));
        paths.sort();
        paths.iter().try_for_each(|path| self.visit(path, evidence_needed(path)))
    }

    fn read_file(&mut self, path: &Path, evidence: Evidence) -> Result<()> {
        let mut documents = documents(Some(path))?;
        let mut found = Vec::new();
        let mut resembles = false;
        while let Some(document) = documents.next() {
            let place = Place { file: path.into(), line: documents.line() };
            resembles = resembles || document.as_ref().map_or(true, Case::resembles);
            match document {
                Ok(document) => {
                    let cases = Case::parse_all(&document).into_iter();
                    found.extend(cases.map(|case| FoundCase { place: place.clone(), case: case.map_err(Into::into) }));
                }
                Err(error) => found.push(FoundCase { place, case: Err(error) }),
            }
        }
        let is_case_file = match evidence {
            Evidence::NoneNeeded => true,
            Evidence::Resemblance => resembles,
            Evidence::SoundCase => found.iter().any(|found| found.case.is_ok()),
        };
        if is_case_file {
            self.cases.extend(found);
        } else {
            self.skipped.push(path.into());
        }
        Ok(())
    }

    /// For a gate, which must not pass because a case could not be read or names no policy.
    pub fn all_sound(self, catalog: &Catalog) -> Result<Vec<Case>> {
        for path in &self.skipped {
            note(format!("not a case file: {}", path.display()));
        }
        let sound = self.cases.into_iter().map(|FoundCase { place, case }| {
            let case = case.with_context(|| place.to_string())?;
            ensure!(catalog.find(&case.policy).is_some(), "{place}: policy: there is no policy {:?}", case.policy);
            Ok(case)
        });
        sound.collect()
    }
}

/// As [`CaseFiles::all_sound`], but it prints nothing into a server's log.
pub fn read_for_server(path: &Path, catalog: &Catalog) -> Result<Vec<Case>> {
    CaseFiles { skipped: Vec::new(), ..CaseFiles::read(&[path.into()])? }.all_sound(catalog)
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

/// For an entry of a folder.
fn evidence_needed(path: &Path) -> Option<Evidence> {
    let extension = path.extension().unwrap_or_default();
    if DATA_EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known)) {
        Some(Evidence::Resemblance)
    } else if path.is_file() && (extension.is_empty() || extension.eq_ignore_ascii_case("txt")) {
        Some(Evidence::SoundCase)
    } else {
        None
    }
}
