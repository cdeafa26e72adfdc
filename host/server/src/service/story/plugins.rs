//! The plugins in a story: their names, and what to do when a call gets no decision.

use super::{Action, Plugin, Problem, detail};
use crate::store::{Entry, Store, StoreError, StoredVersions, Track};
use rollgate::json::AnyPolicy;
use rollgate::swap::Digest;

/// A policy's plugins and rules, as far as the store still knows them.
pub struct Plugins {
    stored: StoredVersions,
    builtin: Digest,
}

fn is_active(track: &Track, digest: &str) -> bool {
    track.versions.active().is_some_and(|version| version.digest.as_str() == digest)
}

pub fn failure_of(call: &Entry) -> String {
    let message = call.detail.get("error").and_then(|error| error["message"].as_str());
    format!("no decision: {}", message.unwrap_or_default())
}

impl Plugins {
    pub fn read(store: &Store, policy: AnyPolicy) -> Result<Self, StoreError> {
        Ok(Self { stored: store.versions(policy.name)?, builtin: Digest::of(policy.builtin) })
    }

    pub fn named(&self, digest: &str) -> Plugin {
        let name = match self.stored.plugin.have_decided().find(|version| version.digest.as_str() == digest) {
            Some(version) => &version.source,
            None if self.builtin.as_str() == digest => "built-in",
            None => "an earlier plugin",
        };
        Plugin { digest: digest.into(), name: name.into() }
    }

    /// A call that fails stores nothing, so the subject's state does not show it.
    pub fn problem_of(&self, failed_call: &Entry) -> Problem {
        let violations = failed_call.detail.get("error").and_then(|error| error["violations"].as_array());
        let objects = violations.into_iter().flatten().filter_map(|broken| broken["objects"].as_array()).flatten();
        let nodes = objects.filter_map(|object| object.as_str().map(String::from)).collect();
        let cause = format!("The last call to {} got {}", self.named(&failed_call.plugin), failure_of(failed_call));
        let (remedy, action) = self.remedy_for(failed_call);
        Problem { action, ..Problem::new(cause, nodes, remedy) }
    }

    fn remedy_for(&self, call: &Entry) -> (&'static str, Option<Action>) {
        if !call.detail.contains_key("from_rules") {
            if !is_active(&self.stored.plugin, &call.plugin) {
                return ("Unless that plugin has been replaced since, swap in one that decides this subject.", None);
            }
            let action = Action::Rollback { from: call.plugin.clone() };
            return ("Roll the plugin back, or put the earlier one back in the plugin folder.", Some(action));
        }
        // Rules that refuse may well be right, so no command is offered that would drop them.
        if call.detail.get("error").is_some_and(|error| error["kind"] == "forbidden") {
            return (
                "The plugin and the rules disagree. Check the labels, then mend or roll back the wrong one.",
                None,
            );
        }
        let rules = detail(call, "rules").filter(|digest| is_active(&self.stored.rules, digest));
        let remedy =
            "Swap in rules that can judge this subject, or roll them back. The oldest roll back to none at all.";
        (remedy, rules.map(|digest| Action::RollbackRules { from: digest.into() }))
    }
}
