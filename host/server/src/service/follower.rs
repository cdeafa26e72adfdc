//! Keeps one policy's live plugin equal to the store's, compiling off the request path.

use super::Host;
use super::metrics::Metrics;
use crate::store::{Roster, StoreError};
use arc_swap::ArcSwap;
use rollgate::json::{AnyPlugin, AnyPolicy, Failure, Kind};
use std::sync::{Arc, Mutex};

pub struct Follower {
    pub policy: AnyPolicy,
    live: ArcSwap<Live>,
    following: Mutex<()>,
}

/// One call uses one of these from start to finish.
pub struct Live {
    pub roster: Roster,
    /// The last plugin that loaded, or why none has.
    pub plugin: Result<AnyPlugin, Failure>,
    /// Why `plugin` is not the roster's active one.
    pub load_error: Option<String>,
}

impl Follower {
    pub fn new(policy: AnyPolicy) -> Self {
        let plugin = Err(Failure::new(Kind::Unavailable, "no plugin is loaded yet"));
        let live = Live { roster: Roster { generation: u64::MAX, ..Roster::default() }, plugin, load_error: None };
        Self { policy, live: ArcSwap::from_pointee(live), following: Mutex::new(()) }
    }

    pub fn live(&self) -> Arc<Live> {
        self.live.load_full()
    }

    pub fn follow(&self, host: &Host, metrics: &Metrics) -> Result<(), StoreError> {
        let _in_order = crate::store::lock(&self.following);
        let (policy, before) = (self.policy.name, self.live());
        let roster = host.store.roster(policy)?;
        if roster == before.roster && before.load_error.is_none() {
            return Ok(());
        }
        let live = match host.plugin(self.policy, roster.lineup.active()) {
            Ok(plugin) => {
                let old = before.plugin.as_ref().ok();
                if old.is_none_or(|old| old.digest() != plugin.digest() || old.tunables() != plugin.tunables()) {
                    metrics.activated(policy, old.map(AnyPlugin::digest), plugin.digest());
                    let change = roster.last_change.as_ref().map(|change| change.message.as_str());
                    tracing::info!(policy, plugin = plugin.digest(), change, "plugin active");
                }
                Live { roster, plugin: Ok(plugin), load_error: None }
            }
            // The roster has changed again, and the next poll will see it.
            Err(failure) if failure.kind == Kind::Conflict => return Ok(()),
            Err(failure) => {
                if before.load_error.as_ref() != Some(&failure.message) {
                    tracing::error!(policy, error = failure.message, "cannot load the store's active plugin");
                }
                Live {
                    roster,
                    load_error: Some(failure.message.clone()),
                    plugin: before.plugin.clone().or(Err(failure)),
                }
            }
        };
        self.live.store(Arc::new(live));
        Ok(())
    }
}
