//! `serve --plugins DIR`: each changed `NAME.wasm`, with its `NAME.set` if there is one, goes through the gate.

use super::admission::{self, Candidate};
use super::metrics::Metrics;
use super::{Host, changes};
use crate::files;
use crate::store::AdmittedFile;
use anyhow::{Context, Result, ensure};
use rollgate::Tunable;
use rollgate::cases::Case;
use rollgate::json::Failure;
use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// How long a file must stay unchanged before it is read.
const SETTLE: Duration = Duration::from_millis(500);

pub struct Folder {
    path: PathBuf,
    cases: Vec<Case>,
    max_plugin_bytes: u64,
    /// None before the first scan. Acting on changes seen here, rather than on differences from
    /// the store, keeps a replica whose volume lags from swapping the old file back in.
    seen: Option<BTreeMap<String, Seen>>,
    last_error: String,
}

struct Seen {
    stamp: Stamp,
    /// Since when it has waited to be examined.
    changed: Option<Instant>,
    /// The content last examined here.
    content: String,
}

/// Of the plugin and of its settings. Links are followed, so a ConfigMap's new `..data` shows as a new inode.
type Stamp = [Option<(u64, u64, i64, i64)>; 2];

fn stamp(wasm: &Path) -> Stamp {
    [wasm, &wasm.with_extension("set")]
        .map(|it| it.metadata().ok().map(|m| (m.ino(), m.len(), m.ctime(), m.ctime_nsec())))
}

impl Folder {
    pub fn new(path: PathBuf, cases: Vec<Case>, max_plugin_bytes: u64) -> Self {
        Self { path, cases, max_plugin_bytes, seen: None, last_error: String::new() }
    }

    /// A scan that fails is logged once, and tried again.
    pub fn watch(&mut self, host: &Host, metrics: &Metrics) {
        let error = self.scan(host, metrics).err().map(|error| format!("{error:#}")).unwrap_or_default();
        if !error.is_empty() && error != self.last_error {
            tracing::error!(error, "cannot follow the plugin folder");
        }
        self.last_error = error;
    }

    pub fn scan(&mut self, host: &Host, metrics: &Metrics) -> Result<()> {
        let listing = std::fs::read_dir(&self.path).with_context(|| format!("cannot read {}", self.path.display()))?;
        let names = listing.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
        let stamps: BTreeMap<_, _> = names
            .filter(|name| name.ends_with(".wasm") && !name.starts_with('.'))
            .map(|name| (stamp(&self.path.join(&name)), name))
            .map(|(stamp, name)| (name, stamp))
            .collect();

        let is_first = self.seen.is_none();
        let mut seen = self.seen.take().unwrap_or_default();
        let result = self.catch_up(host, &stamps, &mut seen, is_first);
        self.seen = Some(seen);
        if result? {
            let stored = host.store.files().map_err(Failure::from)?;
            metrics.refused_files.set(stored.iter().filter(|file| !file.refusal.is_empty()).count() as i64);
        }
        Ok(())
    }

    /// Returns whether anything was looked at.
    fn catch_up(
        &self,
        host: &Host,
        stamps: &BTreeMap<String, Stamp>,
        seen: &mut BTreeMap<String, Seen>,
        is_first: bool,
    ) -> Result<bool, Failure> {
        let mut acted = is_first || seen.keys().any(|name| !stamps.contains_key(name));
        if acted {
            // A removed file leaves its plugin active. Only its refusal is no longer news.
            for file in
                host.store.files()?.into_iter().filter(|it| !it.refusal.is_empty() && !stamps.contains_key(&it.name))
            {
                host.store.set_file(AdmittedFile { name: &file.name, content: &file.admitted })?;
            }
            seen.retain(|name, _| stamps.contains_key(name));
        }
        for (name, &stamp) in stamps {
            let changed = Some(Instant::now());
            let file = seen.entry(name.clone()).or_insert(Seen { stamp, changed, content: String::new() });
            if file.stamp != stamp {
                (file.stamp, file.changed) = (stamp, changed);
            }
            if file.changed.is_some_and(|since| is_first || since.elapsed() >= SETTLE) {
                self.examine(host, name, file)?;
                acted = true;
            }
        }
        Ok(acted)
    }

    fn read(&self, path: &Path) -> Result<(Vec<u8>, Vec<Tunable>)> {
        // Opening a pipe would block the whole folder.
        ensure!(path.is_file(), "it is not a file");
        Ok((files::read_plugin(path, self.max_plugin_bytes)?, files::read_tunables(&path.with_extension("set"))?))
    }

    fn examine(&self, host: &Host, name: &str, seen: &mut Seen) -> Result<(), Failure> {
        let path = self.path.join(name);
        let read = self.read(&path);
        if stamp(&path) != seen.stamp {
            return Ok(());
        }
        let content = read
            .as_ref()
            .map(|(wasm, tunables)| files::identity(&rollgate::digest(wasm), tunables))
            .unwrap_or_default();
        let stored = host.store.files()?;
        let admitted =
            stored.iter().find(|file| file.name == name).map(|file| file.admitted.clone()).unwrap_or_default();
        let accepted = AdmittedFile { name, content: &content };
        // Under a new name, content is known if it was admitted under any other.
        let known =
            if admitted.is_empty() { stored.iter().any(|file| file.admitted == content) } else { admitted == content };

        let verdict = match read {
            Err(error) => Err(format!("{error:#}")),
            Ok(_) if content == seen.content => Ok(()),
            // It has had its turn. If it is not active now, that is because someone rolled it back.
            Ok(_) if known => Ok(host.store.set_file(accepted)?),
            Ok((wasm, tunables)) => match host.catalog.load(&host.sandbox, &wasm) {
                Err(fault) => Err(fault.to_string()),
                Ok(plugin) => {
                    let (plugin, cases) = (plugin.with_tunables(tunables), &self.cases);
                    let (wasm, source) = (&wasm, name.into());
                    let candidate = Candidate { plugin, wasm, source, cases, allow_stall: false, dry_run: false };
                    match admission::examine(host, candidate)? {
                        Ok(passed) => {
                            changes::install(&host.store, &passed.admitted, false, Some(accepted))?;
                            Ok(())
                        }
                        Err(refusal) => Err(refusal),
                    }
                }
            },
        };
        // Only what was admitted is skipped next time, so touching a refused file tries it again.
        seen.content = if verdict.is_ok() { content } else { String::new() };
        if let Err(refusal) = verdict {
            tracing::error!(file = name, refusal, "plugin file refused");
            host.store.refuse_file(name, &refusal)?;
        }
        seen.changed = None;
        Ok(())
    }
}
