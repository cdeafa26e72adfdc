//! A server's part in following its plugin folder.

use super::Sidecar;
use crate::service::declaration::{Declarations, Declared};
use crate::service::folder::{Folder, Watcher};
use crate::service::status::PolicyStatus;
use crate::store::lock;
use std::sync::Arc;
use std::sync::atomic::Ordering;

/// For the two kinds of file in a folder.
pub(super) struct Watchers {
    plugins: Watcher,
    declarations: Declarations,
}

impl Watchers {
    pub fn new(folder: Folder) -> anyhow::Result<Self> {
        let folder = Arc::new(folder);
        Ok(Self { plugins: Watcher::new(folder.clone())?, declarations: Declarations::new(folder)? })
    }

    pub fn is_starting(&self) -> bool {
        self.plugins.is_starting() || self.declarations.is_starting()
    }
}

impl Sidecar {
    pub(super) fn scan_folder(&self, watchers: &mut Watchers) -> anyhow::Result<()> {
        let scanned = watchers.plugins.scan(&self.host);
        let read = watchers.declarations.read_changes(&self.host);
        // The gate can take a while, and what it examines lags meanwhile.
        self.report_on_files(watchers);
        let followed = read.and_then(|()| watchers.declarations.follow(&self.host));
        self.report_on_files(watchers);
        self.folder_is_unread.store(watchers.is_starting(), Ordering::SeqCst);
        if !self.is_starting() {
            let inactive = watchers.plugins.inactive_files(&self.active_fingerprints());
            self.metrics.inactive_files.set(inactive.len() as i64);
            *lock(&self.inactive_files) = inactive;
        }
        let recorded = watchers.declarations.record(&self.host);
        scanned.and(followed).and(recorded)
    }

    fn report_on_files(&self, watchers: &Watchers) {
        let report = watchers.declarations.report(&self.host);
        self.metrics.refused_files.set((watchers.plugins.refused_files() + report.refused.len()) as i64);
        *lock(&self.declared) = report.entries;
    }

    /// What this server's folder declares, beside what this server runs.
    pub(crate) fn declared(&self) -> Vec<Declared> {
        let entries = lock(&self.declared).clone();
        let is_declared = |name: &str| entries.iter().any(|entry| entry.policy == name);
        let served = self.policies.iter().filter(|served| is_declared(served.policy.name));
        let policies: Vec<_> = served.map(|served| PolicyStatus::of_server(&self.host, served)).collect();
        Declared::beside(entries, &policies)
    }
}
