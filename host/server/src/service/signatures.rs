//! `serve --key`, for versions that are in the store already. [`crate::source`] checks those that arrive.

use crate::source::Keys;
use crate::store::{Role, Store, StoreError, StoredVersions, Version, lock};
use rollgate::json::{Failure, Kind};
use rollgate::swap::Digest;
use std::collections::HashSet;
use std::sync::Mutex;

/// What one server demands. It holds even for a version that was swapped in before the server started.
#[derive(Default)]
pub(crate) struct OwnKeys {
    keys: Option<Keys>,
    /// So that a version which has run here needs no store to run again.
    known_to_be_signed: Mutex<HashSet<Digest>>,
}

impl OwnKeys {
    pub fn new(keys: Option<Keys>) -> Self {
        Self { keys, ..Self::default() }
    }

    /// To be called before a version gets a live call.
    pub fn check(&self, store: &Store, version: &Version) -> Result<(), Failure> {
        let Some(keys) = &self.keys else { return Ok(()) };
        if !lock(&self.known_to_be_signed).contains(&version.digest) {
            if let Some(objection) = objection(store, version, keys)? {
                return Err(Failure::new(Kind::Unavailable, objection));
            }
            lock(&self.known_to_be_signed).insert(version.digest.clone());
        }
        Ok(())
    }

    /// The keys that both this server and the store's other servers accept.
    pub fn with_other_servers(&self, store: &Store) -> Result<Option<Keys>, StoreError> {
        Ok(Keys::strictest(self.keys.clone(), store.server_settings()?.and_then(|servers| servers.keys)))
    }
}

/// Why the store's servers would not run `version`, if they would not.
pub(super) fn servers_objection(store: &Store, version: Option<&Version>) -> Result<Option<String>, StoreError> {
    let Some(version) = version else { return Ok(None) };
    let Some(keys) = store.server_settings()?.and_then(|servers| servers.keys) else { return Ok(None) };
    objection(store, version, &keys)
}

fn objection(store: &Store, version: &Version, keys: &Keys) -> Result<Option<String>, StoreError> {
    if store.is_signed(&version.digest, keys)? {
        return Ok(None);
    }
    Ok(Some(format!(
        "unsigned: {} ({}) was admitted with no signature by {keys}, which `serve --key` demands. \
         Sign it, and swap it in again",
        version.source,
        version.digest.short()
    )))
}

/// No change puts a version to work that the servers would not run, be it a swap, a promotion or a rollback.
pub(super) fn check_change(store: &Store, before: &StoredVersions, after: &StoredVersions) -> Result<(), Failure> {
    for role in [Role::Plugin, Role::Rules] {
        let (before, after) = (&before.of(role).versions, &after.of(role).versions);
        for (was, now) in [(before.active(), after.active()), (before.shadow(), after.shadow())] {
            if let Some(objection) = servers_objection(store, now.filter(|_| now != was))? {
                return Err(Failure::new(Kind::Forbidden, objection));
            }
        }
    }
    Ok(())
}

/// A command decides only with what the servers would run.
pub(super) fn check_active(store: &Store, stored: &StoredVersions) -> Result<(), Failure> {
    for version in [stored.plugin.versions.active(), stored.rules.versions.active()] {
        if let Some(objection) = servers_objection(store, version)? {
            return Err(Failure::new(Kind::Unavailable, objection));
        }
    }
    Ok(())
}
