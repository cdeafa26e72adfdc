//! `serve --plugins DIR`: each changed `NAME.wasm`, with its `NAME.set` and its setup if it has them, goes through the gate.
//!
//! Replicas see the same change at different times, and one may start with an old copy of the folder. So the store
//! numbers the admissions from all folders, and content that it knows is admitted again only if this server saw its
//! folder go back to it from something later.

use super::admission::{self, Admission, Candidate, Offer};
use super::changes::{self, FolderContent};
use super::{Host, panics};
use crate::files;
use crate::source::{Demands, Fetched, Keys, Source, bundle_path};
use crate::store::{Role, StoreError, fingerprint};
use anyhow::{Context, ensure};
use rollgate::cases::Case;
use rollgate::json::{Catalog, Component, Failure, Kind};
use rollgate::swap::{Digest, Versioned};
use rollgate::{Setup, Tunable};
use std::collections::{BTreeMap, HashMap};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// How long a file must stay unchanged before it is read.
pub(super) const SETTLE: Duration = Duration::from_millis(500);
/// After a server has ended so often while it examined a file, it leaves that file alone when it starts.
const MAX_UNFINISHED_EXAMINATIONS: u64 = 3;

/// Whether a file is left to the watcher of declarations. That looks at all YAML, so that a declaration with the wrong
/// name is not passed over in silence.
pub(super) fn is_yaml(name: &str) -> bool {
    name.ends_with(".yaml") || name.ends_with(".yml")
}

/// A folder of plugins, and what they must pass.
#[derive(Debug)]
pub struct Folder {
    /// It must exist.
    pub path: PathBuf,
    /// The team's own cases.
    pub cases: Vec<Case>,
    /// Reads the file or the folder of cases that a declaration names.
    pub read_cases: fn(&Path, &Catalog) -> anyhow::Result<Vec<Case>>,
    /// A larger file is refused unread.
    pub max_plugin_bytes: u64,
    /// A name that this server will have again after a restart, and that its replicas do not share.
    pub server_name: String,
}

/// Follows a [`Folder`].
pub(super) struct Watcher {
    folder: Arc<Folder>,
    files: BTreeMap<String, WatchedFile>,
    /// By policy and role, the fingerprint of the last content in this folder that was not refused.
    last_content: HashMap<(&'static str, Role), Digest>,
    /// The policy and the role of each file that the gate has refused.
    refused_by_gate: HashMap<String, (&'static str, Role)>,
    /// Whether the store may hold refusals of files that are not here.
    has_lost_files: bool,
}

struct WatchedFile {
    stamp: Stamp,
    step: Step,
    /// The fingerprint of its present content, if that could be read.
    present: Option<Digest>,
    /// The fingerprint of its last content that was not refused.
    accepted: Option<Digest>,
    is_refused: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Step {
    /// It was there when the server started, and is yet to be examined.
    FoundAtStart,
    ChangedAt(Instant),
    Examined,
}

/// Changes whenever a plugin's file or the file of its tunables or its setup does.
#[derive(Clone, Copy, PartialEq)]
struct Stamp {
    wasm: Option<Inode>,
    signature: Option<Inode>,
    tunables: Option<Inode>,
    setup: [Option<Inode>; 3],
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Inode {
    number: u64,
    size: u64,
    changed: (i64, i64),
}

impl Inode {
    /// Links are followed, so a ConfigMap's new `..data` shows as a new inode.
    pub fn of(path: &Path) -> Option<Self> {
        let metadata = path.metadata().ok()?;
        Some(Self { number: metadata.ino(), size: metadata.len(), changed: (metadata.ctime(), metadata.ctime_nsec()) })
    }
}

impl Stamp {
    fn of(wasm: &Path) -> Self {
        let setup = files::setup_paths(wasm).map(|path| Inode::of(&path));
        Self {
            wasm: Inode::of(wasm),
            signature: Inode::of(&bundle_path(wasm)),
            tunables: Inode::of(&wasm.with_extension("set")),
            setup,
        }
    }
}

/// A file as it was read.
struct Content {
    name: String,
    fetched: Fetched,
    tunables: Vec<Tunable>,
    setup: Setup,
    fingerprint: Digest,
}

pub(super) enum Finding {
    /// It is swapped in now, or has had its turn.
    Accepted,
    Refused(String),
}

impl Folder {
    /// Of the files that are not hidden.
    pub(super) fn names(&self) -> anyhow::Result<Vec<String>> {
        let listing = std::fs::read_dir(&self.path).with_context(|| format!("cannot read {}", self.path.display()))?;
        let names = listing.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
        Ok(names.filter(|name| !name.starts_with('.')).collect())
    }

    fn list(&self) -> anyhow::Result<BTreeMap<String, Stamp>> {
        let plugins = self.names()?.into_iter().filter(|name| name.ends_with(".wasm"));
        Ok(plugins.map(|name| (name.clone(), Stamp::of(&self.path.join(name)))).collect())
    }

    /// Sees to it that no file can end the server again and again, whether by a panic or by running it out of memory.
    pub(super) fn with_care(
        &self,
        host: &Host,
        fingerprint: &Digest,
        at_start: bool,
        examine: impl FnOnce() -> Result<Finding, Failure>,
    ) -> Result<Finding, Failure> {
        let unfinished = host.store.begin_examination(&self.server_name, fingerprint)?;
        if at_start && unfinished >= MAX_UNFINISHED_EXAMINATIONS {
            let refusal = "the server ended again and again while it examined this file; touch it to try once more";
            return Ok(Finding::Refused(refusal.into()));
        }
        let result = panics::contain(examine);
        host.store.finish_examination(fingerprint)?;
        result.unwrap_or_else(|panic| Ok(Finding::Refused(panic.message)))
    }

    fn read(&self, name: &str, server_keys: Option<Keys>) -> anyhow::Result<Content> {
        let path = self.path.join(name);
        // Opening a pipe would block the whole folder.
        ensure!(path.is_file(), "it is not a file");
        let download = Source::File(path.clone()).download(self.max_plugin_bytes)?;
        let fetched = download.check(&Demands { server_keys, ..Demands::default() })?;
        let tunables = files::read_tunables(&path.with_extension("set"))?;
        let fingerprint = fingerprint(Digest::of(&fetched.wasm).as_str(), &tunables);
        Ok(Content { name: name.into(), fetched, tunables, setup: files::read_setup_beside(&path)?, fingerprint })
    }
}

impl WatchedFile {
    fn new(stamp: Stamp, step: Step) -> Self {
        Self { stamp, step, present: None, accepted: None, is_refused: false }
    }

    fn is_due(&self) -> bool {
        match self.step {
            Step::FoundAtStart => true,
            Step::ChangedAt(when) => when.elapsed() >= SETTLE,
            Step::Examined => false,
        }
    }
}

impl Watcher {
    /// Lists the folder, and examines nothing yet.
    pub fn new(folder: Arc<Folder>) -> anyhow::Result<Self> {
        let found = folder.list()?.into_iter();
        let files = found.map(|(name, stamp)| (name, WatchedFile::new(stamp, Step::FoundAtStart))).collect();
        Ok(Self { folder, files, last_content: HashMap::new(), refused_by_gate: HashMap::new(), has_lost_files: true })
    }

    /// Whether a file that was there at the start is yet to be examined.
    pub fn is_starting(&self) -> bool {
        self.files.values().any(|file| file.step == Step::FoundAtStart)
    }

    pub fn refused_files(&self) -> usize {
        self.files.values().filter(|file| file.is_refused).count()
    }

    /// The names of the files that were not refused, and whose content is none of the versions in `active`.
    pub fn inactive_files(&self, active: &[Digest]) -> Vec<String> {
        let is_inactive = |file: &WatchedFile| {
            !file.is_refused && file.present.as_ref().is_some_and(|fingerprint| !active.contains(fingerprint))
        };
        self.files.iter().filter(|(_, file)| is_inactive(file)).map(|(name, _)| name.clone()).collect()
    }

    /// Examines each file that has changed and settled. After an error, the next scan goes on where this one ended.
    pub fn scan(&mut self, host: &Host) -> anyhow::Result<()> {
        let stamps = self.folder.list()?;
        // A removed file leaves its plugin active. Only its refusal is no longer news.
        self.has_lost_files |= self.files.keys().any(|name| !stamps.contains_key(name));
        self.files.retain(|name, _| stamps.contains_key(name));
        if self.has_lost_files {
            host.store.forget_refusals(|name| !is_yaml(name) && !stamps.contains_key(name))?;
            self.has_lost_files = false;
        }
        for (name, stamp) in stamps {
            let changed_now = Step::ChangedAt(Instant::now());
            let mut file = self.files.remove(&name).unwrap_or_else(|| WatchedFile::new(stamp, changed_now));
            if file.stamp != stamp && file.step != Step::FoundAtStart {
                file.step = changed_now;
            }
            file.stamp = stamp;
            let result = if file.is_due() { self.examine(host, &name, &mut file) } else { Ok(()) };
            self.files.insert(name, file);
            result?;
        }
        Ok(())
    }

    fn examine(&mut self, host: &Host, name: &str, file: &mut WatchedFile) -> Result<(), Failure> {
        let keys = host.keys.with_other_servers(&host.store)?;
        let content = panics::contain(|| self.folder.read(name, keys)).unwrap_or_else(|panic| Err(panic.into()));
        if Stamp::of(&self.folder.path.join(name)) != file.stamp {
            return Ok(());
        }
        if let Ok(content) = &content {
            host.store.record_signers(&content.fetched)?;
        }
        let finding = match &content {
            Err(error) => Finding::Refused(format!("{error:#}")),
            Ok(content) if file.accepted.as_ref() == Some(&content.fingerprint) => Finding::Accepted,
            Ok(content) => {
                let (folder, at_start) = (self.folder.clone(), file.step == Step::FoundAtStart);
                folder.with_care(host, &content.fingerprint, at_start, || self.admit(host, content, at_start))?
            }
        };
        file.present = content.ok().map(|content| content.fingerprint);
        file.is_refused = matches!(finding, Finding::Refused(_));
        match finding {
            Finding::Accepted => {
                file.accepted.clone_from(&file.present);
                host.store.forget_refusals(|refused| refused == name)?;
            }
            Finding::Refused(refusal) => {
                host.store.refuse_file(name, &refusal)?;
                tracing::error!(file = name, refusal, "plugin file refused");
            }
        }
        file.step = Step::Examined;
        Ok(())
    }

    fn admit(&mut self, host: &Host, content: &Content, at_start: bool) -> Result<Finding, Failure> {
        let component = match host.load(&content.fetched.wasm) {
            Ok(component) => component.with_tunables(content.tunables.clone()),
            Err(fault) => return Ok(Finding::Refused(fault.to_string())),
        };
        let place = (component.policy().name, Role::of(&component));
        let fingerprint = &content.fingerprint;
        let known = FolderContent { fingerprint, admission: host.store.folder_admission(fingerprint)? };
        if !self.has_had_its_turn(host, &component, known, at_start)? {
            let (source, setup) = (content.name.clone(), content.setup.clone());
            let offer = Offer { loaded: component, wasm: &content.fetched.wasm, source, setup };
            let admission =
                match admission::examine(host, Candidate { cases: &self.folder.cases, ..Candidate::of(offer) }) {
                    // The active counterpart does not load. Another file may replace it, so the scan must go on.
                    Err(failure) if failure.kind == Kind::Fault => Admission::Refused(failure.message),
                    answer => answer?,
                };
            match admission {
                Admission::Passed(passed) => changes::swap_from_folder(host, &passed, known)?,
                Admission::Refused(refusal) => {
                    self.refused_by_gate.insert(content.name.clone(), place);
                    return Ok(Finding::Refused(refusal));
                }
            }
            self.retry_counterparts(place, at_start);
        }
        self.last_content.insert(place, fingerprint.clone());
        Ok(Finding::Accepted)
    }

    /// New rules may have been refused only because of the plugin that has just been replaced, or the other way round.
    fn retry_counterparts(&mut self, (policy, role): (&str, Role), at_start: bool) {
        for (name, _) in self.refused_by_gate.extract_if(|_, place| place.0 == policy && place.1 != role) {
            if let Some(file) = self.files.get_mut(&name).filter(|file| file.is_refused && file.step == Step::Examined)
            {
                file.step = if at_start { Step::FoundAtStart } else { Step::ChangedAt(Instant::now()) };
            }
        }
    }

    /// If such content is not active now, that is because it was rolled back or replaced, and it must stay out.
    fn has_had_its_turn(
        &self,
        host: &Host,
        component: &Component,
        content: FolderContent,
        at_start: bool,
    ) -> Result<bool, StoreError> {
        let place @ (policy, role) = (component.policy().name, Role::of(component));
        let row = host.store.versions(policy)?;
        let stored = row.of(role);
        if at_start {
            // A restart undoes nothing, not even what a command did.
            return Ok(
                content.admission.is_some() || stored.have_decided().any(|version| version.is_same_version(component))
            );
        }
        let Some(admission) = content.admission else {
            return Ok(self.last_content.get(&place) == Some(content.fingerprint));
        };
        let came_before_this =
            |other: &Digest| Ok::<_, StoreError>(host.store.folder_admission(other)?.map(|number| number <= admission));
        let is_step_forward = match (self.last_content.get(&place), stored.versions.active()) {
            (Some(last), _) => came_before_this(last)?.unwrap_or(false),
            (None, Some(active)) => came_before_this(&fingerprint(active.digest(), &active.tunables))?.unwrap_or(true),
            (None, None) => true,
        };
        Ok(is_step_forward)
    }
}
