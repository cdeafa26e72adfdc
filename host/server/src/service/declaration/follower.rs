//! Takes the entries of one declaration through the gate and into their places.

use super::task::{Context, LastFollowed, Readiness, Task};
use super::{Declaration, Place};
use crate::service::Host;
use crate::service::admission::{self, Admission, Candidate, Offer, Passed};
use crate::service::changes::{self, Rollback};
use crate::service::folder::{Finding, Folder};
use crate::source::PublicKey;
use crate::store::{DeclaredEntry, Role, StoreError};
use rollgate::json::{AnyPolicy, Component, Failure, Kind};
use rollgate::swap::{Digest, Selector};

/// One declaration on its way into the store.
pub struct Follower {
    pub policy: AnyPolicy,
    file: String,
    key: Option<PublicKey>,
    /// Whether the server found the file there when it started.
    at_start: bool,
    /// The active plugin, the rules and the shadow.
    tasks: [Task; 3],
}

impl Follower {
    pub fn new(file: &str, declaration: Declaration, at_start: bool) -> Self {
        let Declaration { policy, key, active, rules, shadow } = declaration;
        let tasks =
            [Task::new(Place::Active, active), Task::new(Place::Rules, rules), Task::new(Place::Shadow, shadow)];
        Self { policy, file: file.into(), key, at_start, tasks }
    }

    /// A new plugin and new rules go in together or not at all. The shadow comes after them, since the gate judges
    /// it by both.
    pub fn advance(
        &mut self,
        host: &Host,
        folder: &Folder,
        last_followed: &mut LastFollowed,
    ) -> Result<(), StoreError> {
        let (file, policy, key) = (self.file.as_str(), self.policy, self.key.as_ref());
        let context = &mut Context { host, folder, file, policy, key, last_followed };
        let (in_force, shadow) = self.tasks.split_at_mut(2);
        let mut is_blocked = false;
        for group in [in_force, shadow] {
            let mut due = Vec::new();
            for task in group {
                match task.prepare(context)? {
                    Readiness::Done => {}
                    Readiness::Due => due.push(task),
                    Readiness::Blocked => is_blocked = true,
                }
            }
            if is_blocked {
                due.into_iter().for_each(Task::wait_for_others);
            } else if !due.is_empty() {
                is_blocked = !attempt(context, due, self.at_start)?;
            }
        }
        Ok(())
    }

    pub fn entries(&self, host: &Host) -> Vec<DeclaredEntry> {
        self.tasks.iter().filter_map(|task| task.describe(host, self.policy, &self.file)).collect()
    }

    pub fn refusal(&self) -> Option<String> {
        self.tasks.iter().find_map(Task::refusal)
    }
}

/// Makes one change of all that is due, and tells each task how it went. True if they are done.
fn attempt(context: &mut Context, due: Vec<&mut Task>, at_start: bool) -> Result<bool, StoreError> {
    let tasks: Vec<&Task> = due.iter().map(|task| &**task).collect();
    let fingerprint = Digest::of(tasks.iter().map(|task| task.fingerprint.as_str()).collect::<String>().as_bytes());
    let result = context.folder.with_care(context.host, &fingerprint, at_start, || change(context, &tasks));
    for task in due {
        match &result {
            Ok(Finding::Accepted) => task.finish(context)?,
            Ok(Finding::Refused(refusal)) => task.refuse(refusal),
            // The store failed, or another writer came first.
            Err(failure) if matches!(failure.kind, Kind::Unavailable | Kind::Conflict | Kind::NotFound) => {
                task.postpone(context, &failure.message)
            }
            Err(failure) => task.refuse(&failure.message),
        }
    }
    Ok(matches!(result, Ok(Finding::Accepted)))
}

fn change(context: &Context, due: &[&Task]) -> Result<Finding, Failure> {
    let (host, policy) = (context.host, context.policy);
    let empties = |place| due.iter().any(|task| task.place == place && task.entry.is_none());
    if empties(Place::Active) && host.store.server_settings()?.is_some_and(|servers| servers.requires(policy.name)) {
        return Ok(Finding::Refused(format!("`serve --require {}` forbids the built-in plugin", policy.name)));
    }
    let cases =
        context.folder.cases.iter().chain(due.iter().flat_map(|task| &task.entry).flat_map(|entry| &entry.cases));
    let cases: Vec<_> = cases.cloned().collect();
    let mut candidate = Candidate {
        cases: &cases,
        drop_plugin: empties(Place::Active),
        drop_rules: empties(Place::Rules),
        ..Candidate::default()
    };
    for task in due {
        if let Err(refusal) = offer(context, task, &mut candidate) {
            return Ok(Finding::Refused(refusal));
        }
    }

    if empties(Place::Shadow) {
        changes::drop_shadow(host, policy, Role::Plugin, None)?;
    } else if due.iter().all(|task| task.entry.is_none()) {
        changes::remove(host, policy, due.iter().map(|task| task.place.role()))?;
    } else {
        match admission::examine(host, candidate)? {
            Admission::Passed(passed) => put_in_place(context, due, &passed)?,
            Admission::Refused(refusal) => return Ok(Finding::Refused(refusal)),
        }
    }
    Ok(Finding::Accepted)
}

/// Adds a task's component to `candidate`, if it has one. The error is a refusal.
fn offer<'a>(context: &Context, task: &'a Task, candidate: &mut Candidate<'a>) -> Result<(), String> {
    let (Some(entry), Some(fetched)) = (&task.entry, &task.fetched) else { return Ok(()) };
    let (wasm, source, setup) = (fetched.wasm.as_slice(), entry.source.name(), entry.setup.clone());
    let component = context.host.load(wasm).map_err(|fault| fault.to_string())?.with_tunables(entry.tunables.clone());
    if component.policy().name != context.policy.name {
        return Err(format!("{source} is of {}, not of {}", component.policy().name, context.policy.name));
    }
    match (component, task.place.role()) {
        (Component::Plugin(loaded), Role::Plugin) => {
            candidate.plugin = Some(Offer { loaded, wasm, source, setup });
            candidate.allow_stall = entry.allow_stall;
        }
        (Component::Rules(loaded), Role::Rules) => candidate.rules = Some(Offer { loaded, wasm, source, setup }),
        (Component::Plugin(_), Role::Rules) => return Err(format!("{source} is a plugin, and no rules")),
        (Component::Rules(_), Role::Plugin) => return Err(format!("{source} holds rules; name it under `rules`")),
    }
    Ok(())
}

/// A revert is a rollback, and not a swap, so that no automatic rollback returns to what was reverted.
fn put_in_place(context: &Context, due: &[&Task], passed: &Passed) -> Result<(), Failure> {
    let (host, policy) = (context.host, context.policy);
    for task in due {
        // Someone may have rolled it back already.
        if task.is_overtaken(context)? {
            return Err(Failure::new(Kind::Conflict, "another server has followed it while the gate ran"));
        }
    }
    let mut made_active = None;
    if let [task] = due
        && task.place != Place::Shadow
    {
        let role = task.place.role();
        let stored = host.store.versions(policy.name)?;
        let versions = &stored.of(role).versions;
        if let Some(shadow) = versions.shadow().filter(|shadow| task.names(shadow)) {
            changes::promote(host, policy, role, Some(Selector::of(shadow)))?;
            made_active = Some(Selector::of(shadow));
        } else if let Some(earlier) = versions.history().find(|earlier| task.names(earlier)) {
            let rollback =
                Rollback { role, from: None, to: Some(Selector::of(earlier)), with_rules: false, force: false };
            changes::rollback(host, policy, rollback)?;
            made_active = Some(Selector::of(earlier));
        }
    }
    // For a version that is active by now, this only keeps the declared setup with it.
    changes::swap(host, passed, due[0].place == Place::Shadow, made_active).map(drop)
}
