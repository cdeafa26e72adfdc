//! Notices when a folder's declarations change, and tells the store and the log how they stand.

use super::follower::Follower;
use super::task::LastFollowed;
use super::{Reader, is_declaration};
use crate::service::folder::{Folder, Inode, SETTLE, is_yaml};
use crate::service::{Host, panics};
use crate::store::{DeclaredEntry, RefusedFile};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

/// Follows the declarations of a [`Folder`].
pub struct Declarations {
    folder: Arc<Folder>,
    files: BTreeMap<String, WatchedFile>,
    last_followed: LastFollowed,
    is_starting: bool,
    /// What the store was last told.
    recorded: Option<Report>,
}

#[derive(Default)]
struct WatchedFile {
    /// Of the file, and of those that it names.
    stamps: Vec<(PathBuf, Option<Inode>)>,
    /// Set while a change is yet to be read.
    changed_at: Option<Instant>,
    content: Content,
}

#[derive(Default)]
enum Content {
    /// It is not read yet, or is no declaration.
    #[default]
    Nothing,
    Refused(String),
    Sound(Box<Follower>),
}

/// How the declarations stand.
#[derive(Default, PartialEq)]
pub struct Report {
    pub entries: Vec<DeclaredEntry>,
    pub refused: Vec<RefusedFile>,
}

impl WatchedFile {
    fn has_settled_after_a_change(&mut self) -> bool {
        for (path, stamp) in &mut self.stamps {
            if std::mem::replace(stamp, Inode::of(path)) != *stamp {
                self.changed_at = Some(Instant::now());
            }
        }
        self.changed_at.is_some_and(|when| when.elapsed() >= SETTLE)
    }

    fn read(host: &Host, folder: &Folder, name: &str, at_start: bool) -> Self {
        let mut stamps = Vec::new();
        let watch = &mut |path: &Path| stamps.push((path.into(), Inode::of(path)));
        let content = match panics::contain(|| Reader { host, folder, watch }.read(name)) {
            Ok(Ok(Some(declaration))) => Content::Sound(Box::new(Follower::new(name, declaration, at_start))),
            Ok(Ok(None)) => Content::Nothing,
            Ok(Err(error)) => Content::Refused(format!("{error:#}")),
            Err(panic) => Content::Refused(panic.message),
        };
        Self { stamps, changed_at: None, content }
    }

    fn policy(&self) -> Option<&'static str> {
        if let Content::Sound(follower) = &self.content { Some(follower.policy.name) } else { None }
    }
}

impl Declarations {
    /// Reads nothing yet.
    pub fn new(folder: Arc<Folder>) -> anyhow::Result<Self> {
        let is_starting = folder.names()?.iter().any(|name| is_declaration(name));
        Ok(Self { folder, files: BTreeMap::new(), last_followed: LastFollowed::default(), is_starting, recorded: None })
    }

    /// Whether what can be done without a registry is yet to be done for the first time.
    pub fn is_starting(&self) -> bool {
        self.is_starting
    }

    /// Reads each file that has changed and settled. A file that is gone leaves its plugins as they are.
    pub fn read_changes(&mut self, host: &Host) -> anyhow::Result<()> {
        let folder = &self.folder;
        let mut names = folder.names()?;
        names.retain(|name| is_yaml(name));
        self.files.retain(|name, _| names.contains(name));
        for name in names {
            let file = self.files.entry(name.clone()).or_insert_with(|| WatchedFile {
                stamps: vec![(folder.path.join(&name), None)],
                changed_at: Some(Instant::now()),
                content: Content::Nothing,
            });
            if file.has_settled_after_a_change() || (self.is_starting && file.changed_at.is_some()) {
                *file = WatchedFile::read(host, folder, &name, self.is_starting);
            }
        }
        Ok(())
    }

    /// Takes each declaration as far as it can go without waiting for a registry.
    pub fn follow(&mut self, host: &Host) -> anyhow::Result<()> {
        let mut names: Vec<_> = self.files.keys().cloned().collect();
        names.retain(|name| self.rival_of(name).is_none());
        for name in names {
            if let Some(WatchedFile { content: Content::Sound(follower), changed_at: None, .. }) =
                self.files.get_mut(&name)
            {
                follower.advance(host, &self.folder, &mut self.last_followed)?;
            }
        }
        self.is_starting = false;
        Ok(())
    }

    /// Another file that declares the same policy. Neither is followed then.
    fn rival_of(&self, name: &str) -> Option<&str> {
        let policy = self.files[name].policy()?;
        let mut others = self.files.iter().filter(|(other, _)| *other != name);
        others.find(|(_, file)| file.policy() == Some(policy)).map(|(other, _)| other.as_str())
    }

    pub fn report(&self, host: &Host) -> Report {
        let mut report = Report::default();
        for (name, file) in &self.files {
            let whole_file = |refusal: String| {
                let entry = DeclaredEntry { file: name.clone(), problem: Some(refusal.clone()), ..Default::default() };
                (vec![entry], Some(refusal))
            };
            let (entries, refusal) = match (&file.content, self.rival_of(name)) {
                (Content::Nothing, _) => continue,
                (Content::Refused(refusal), _) => whole_file(refusal.clone()),
                (Content::Sound(_), Some(rival)) => whole_file(format!("{rival} declares the same policy; keep one")),
                (Content::Sound(follower), None) => (follower.entries(host), follower.refusal()),
            };
            report.entries.extend(entries);
            report.refused.extend(refusal.map(|refusal| RefusedFile { name: name.clone(), refusal }));
        }
        report
    }

    /// Writes what is new in the report to the store, for `status`, and to the log.
    pub fn record(&mut self, host: &Host) -> anyhow::Result<()> {
        let report = self.report(host);
        if self.recorded.as_ref() == Some(&report) {
            return Ok(());
        }
        host.store.set_declared(&report.entries)?;
        host.store.forget_refusals(|name| is_yaml(name) && report.refused.iter().all(|file| file.name != name))?;
        let before = self.recorded.as_ref();
        for file in report.refused.iter().filter(|file| before.is_none_or(|before| !before.refused.contains(file))) {
            host.store.refuse_file(&file.name, &file.refusal)?;
            tracing::error!(file = file.name, refusal = file.refusal, "plugin file refused");
        }
        self.recorded = Some(report);
        Ok(())
    }
}
