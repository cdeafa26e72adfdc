//! Runs the commands of [`rollgate::swap::Versions`] on the store. Each change is one transaction, with its entry
//! in the journal, and nothing else writes a policy's versions.

use super::admission::Passed;
use super::{Host, sentences};
use crate::store::{
    Attachments, Entry, EntryKind, RecordedChange, ServerSettings, Store, StoreError, StoredVersions, Version,
    timestamp,
};
use rollgate::input::Document;
use rollgate::json::{AnyPlugin, AnyPolicy, Failure, Kind};
use rollgate::swap::{AutomaticRollback, Change, Command, Digest, Selector};
use std::time::SystemTime;

/// How often a change is tried while other writers keep coming first.
const ATTEMPTS: usize = 100;

/// What a command did.
#[derive(Debug, serde::Serialize)]
pub struct Outcome {
    /// The policy's name.
    pub policy: &'static str,
    /// The plugin that is active afterwards.
    pub active: Digest,
    /// Whether that is the built-in one.
    #[serde(skip)]
    pub is_builtin: bool,
    /// The shadow afterwards.
    pub shadow: Option<Digest>,
    /// What happened, for people.
    pub message: String,
    /// What happened.
    #[serde(skip)]
    pub change: Change,
}

/// What goes with a command.
#[derive(Default)]
struct Extras<'a> {
    /// The bytes of a new version.
    wasm: Option<&'a [u8]>,
    from_folder: Option<FolderContent<'a>>,
    /// Ends the message.
    remark: String,
}

/// A version in a server's plugin folder.
#[derive(Clone, Copy)]
pub(super) struct FolderContent<'a> {
    pub fingerprint: &'a Digest,
    /// The number of its latest admission, as read before the gate ran.
    pub admission: Option<u64>,
}

/// Why one attempt at a change gave no result.
enum Interruption {
    Store(StoreError),
    Refused(Failure),
}

impl From<StoreError> for Interruption {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}

/// Calls `attempt` with the latest row, and again whenever its write finds that another writer came first.
fn with_latest<T>(
    store: &Store,
    policy: AnyPolicy,
    mut attempt: impl FnMut(StoredVersions) -> Result<T, Interruption>,
) -> Result<T, Failure> {
    for _ in 0..ATTEMPTS {
        match attempt(store.versions(policy.name)?) {
            Ok(result) => return Ok(result),
            Err(Interruption::Store(StoreError::Conflict)) => {}
            Err(Interruption::Store(error)) => return Err(error.into()),
            Err(Interruption::Refused(failure)) => return Err(failure),
        }
    }
    Err(Failure::new(Kind::Unavailable, "other writers kept coming first"))
}

fn run(store: &Store, policy: AnyPolicy, command: Command<Version>, extras: &Extras) -> Result<Outcome, Failure> {
    let builtin = Digest::of(policy.builtin);
    let digest_of = |version: Option<&Version>| version.map_or(&builtin, |version| &version.digest).clone();
    with_latest(store, policy, |before| {
        // While this server ran the gate, another may have admitted the same file, and someone rolled it back.
        if let Some(content) = extras.from_folder
            && store.folder_admission(content.fingerprint)? != content.admission
        {
            return Err(Interruption::Refused(Failure::new(Kind::Conflict, "another server has admitted this file")));
        }
        let mut after = before.clone();
        let change = after
            .versions
            .run(command.clone(), builtin.as_str(), SystemTime::now())
            .map_err(|error| Interruption::Refused(sentences::refusal(policy.name, error, &before)))?;
        if after.versions.shadow() != before.versions.shadow() {
            after.shadow_failure = None;
        }
        let message = sentences::change(change, &before.versions, &after.versions) + &extras.remark;
        let entry = entry_kind(change).map(|kind| {
            let version = match change {
                Change::Shadowed => after.versions.shadow().cloned(),
                Change::ShadowDropped => before.versions.shadow().cloned(),
                _ => after.versions.active().cloned(),
            };
            record(&mut after, policy, kind, &digest_of(version.as_ref()), &message).with("version", version)
        });
        if change != Change::Nothing || extras.wasm.is_some() {
            let from_folder = extras.from_folder.map(|content| content.fingerprint);
            store.set_versions(policy.name, &after, Attachments { wasm: extras.wasm, from_folder, entry })?;
        }
        Ok(Outcome {
            policy: policy.name,
            active: digest_of(after.versions.active()),
            is_builtin: after.versions.active().is_none(),
            shadow: after.versions.shadow().map(|shadow| shadow.digest.clone()),
            message,
            change,
        })
    })
}

/// None for a change that leaves the same plugins in their places.
fn entry_kind(change: Change) -> Option<EntryKind> {
    match change {
        Change::Swapped => Some(EntryKind::Swap),
        Change::Shadowed => Some(EntryKind::Shadow),
        Change::Promoted => Some(EntryKind::Promote),
        Change::ShadowDropped => Some(EntryKind::DropShadow),
        Change::RolledBack => Some(EntryKind::Rollback),
        Change::RolledBackAutomatically => Some(EntryKind::AutoRollback),
        _ => None,
    }
}

/// Notes a change in the policy's row, for `status`, and returns its entry for the journal.
fn record(stored: &mut StoredVersions, policy: AnyPolicy, kind: EntryKind, plugin: &Digest, message: &str) -> Entry {
    let entry = Entry::new(kind, policy.name, plugin.as_str()).with("message", message);
    let change = RecordedChange { kind: kind.name().into(), at: timestamp(entry.at), message: message.into() };
    if !matches!(kind, EntryKind::Shadow | EntryKind::DropShadow) {
        stored.activation = Some(change.clone());
        stored.builtin = stored.versions.active().is_none().then(|| plugin.clone());
    }
    stored.last_change = Some(change);
    entry
}

/// Makes a plugin active, or the shadow. `from` names the version that must be active.
///
/// # Errors
/// `conflict` if another version is active, and `unavailable` if the store fails.
pub fn swap(store: &Store, passed: &Passed, as_shadow: bool, from: Option<Selector>) -> Result<Outcome, Failure> {
    let version = passed.version.clone();
    let command = if as_shadow { Command::Shadow { version, from } } else { Command::Swap { version, from } };
    run(store, passed.plugin.policy(), command, &Extras { wasm: Some(passed.wasm), ..Extras::default() })
}

/// Does nothing if another server has admitted the same content since `content` was looked up.
pub(super) fn swap_from_folder(store: &Store, passed: &Passed, content: FolderContent) -> Result<(), Failure> {
    let remark = "; it came from a server's plugin folder".into();
    let extras = Extras { wasm: Some(passed.wasm), from_folder: Some(content), remark };
    let command = Command::Swap { version: passed.version.clone(), from: None };
    match run(store, passed.plugin.policy(), command, &extras) {
        Err(failure) if failure.kind != Kind::Conflict => Err(failure),
        _ => Ok(()),
    }
}

/// Makes the shadow active. `shadow` names the version that must be the shadow.
///
/// # Errors
/// `conflict` if it is not, `not_found` if none is named and there is none, and `unavailable` if the store fails.
pub fn promote(store: &Store, policy: AnyPolicy, shadow: Option<Selector>) -> Result<Outcome, Failure> {
    run(store, policy, Command::Promote { shadow }, &Extras::default())
}

/// Removes the shadow.
///
/// # Errors
/// As [`promote`].
pub fn drop_shadow(store: &Store, policy: AnyPolicy, shadow: Option<Selector>) -> Result<Outcome, Failure> {
    run(store, policy, Command::DropShadow { shadow }, &Extras::default())
}

/// As [`Command::Rollback`].
///
/// # Errors
/// `conflict` if `from` is not active or an automatic rollback came first, `not_found` if there is no version to
/// return to, and `unavailable` if the store fails.
pub fn rollback(
    store: &Store,
    policy: AnyPolicy,
    from: Option<Selector>,
    to: Option<Selector>,
) -> Result<Outcome, Failure> {
    run(store, policy, Command::Rollback { from, to }, &Extras::default())
}

/// A call that the active plugin failed.
#[derive(Debug)]
pub struct FailedCall<'a> {
    /// The policy's row as it was during the call.
    pub stored: &'a StoredVersions,
    /// As the plugin saw it.
    pub snapshot: &'a [u8],
    /// What went wrong.
    pub failure: &'a Failure,
}

/// Counts a strike if the plugin is on probation and its predecessor decides the snapshot. Returns the outcome of
/// the third strike alone. A server gives its own settings, in case the store has lost them for the moment.
///
/// # Errors
/// If the store fails, or the predecessor does not load.
pub fn strike(
    host: &Host,
    policy: AnyPolicy,
    call: &FailedCall,
    own_settings: Option<&ServerSettings>,
) -> Result<Option<Outcome>, Failure> {
    let (versions, now) = (&call.stored.versions, SystemTime::now());
    if !call.failure.blames_plugin() || versions.strikes(now).is_none() {
        return Ok(None);
    }
    if host.plugin(policy, versions.history().next())?.decide(&Document::json(call.snapshot)).is_err() {
        return Ok(None);
    }
    let settings =
        host.store.server_settings()?.into_iter().chain(own_settings.cloned()).reduce(ServerSettings::strictest);
    let rollback = settings.map_or(AutomaticRollback::On, |settings| settings.automatic_rollback(policy.name));
    let Some(command) = versions.strike_command(rollback, now) else { return Ok(None) };
    match run(&host.store, policy, command, &Extras { remark: format!(": {}", call.failure), ..Extras::default() }) {
        Ok(outcome) if matches!(outcome.change, Change::Struck | Change::Nothing) => Ok(None),
        Ok(outcome) => Ok(Some(outcome)),
        // The version has left its place since the call.
        Err(failure) if failure.kind == Kind::Conflict => Ok(None),
        Err(failure) => Err(failure),
    }
}

/// Keeps the first failure of `shadow` on a live snapshot, for `promote` and `status` to show.
pub(super) fn note_shadow_failure(
    store: &Store,
    policy: AnyPolicy,
    shadow: &Version,
    failure: &Failure,
) -> Result<(), Failure> {
    with_latest(store, policy, |mut stored| {
        if stored.versions.shadow() != Some(shadow) || stored.shadow_failure.is_some() {
            return Ok(());
        }
        stored.shadow_failure = Some(failure.to_string());
        Ok(store.set_versions(policy.name, &stored, Attachments::default())?)
    })
}

/// To be called before the built-in plugin begins to decide. If another one decided last, because this is another
/// release of Rollgate, that is a change of plugin like any other, and goes into the journal.
pub(super) fn note_builtin(host: &Host, policy: AnyPolicy) -> Result<(), Failure> {
    let builtin = host.digest(policy, None);
    with_latest(&host.store, policy, |mut stored| {
        if stored.versions.active().is_some() || stored.builtin.as_ref() == Some(builtin) {
            return Ok(());
        }
        let Some(earlier) = stored.builtin.replace(builtin.clone()) else {
            // Nothing has changed, so a store that cannot be written is no reason not to decide.
            let _ = host.store.set_versions(policy.name, &stored, Attachments::default());
            return Ok(());
        };
        let message = format!(
            "the built-in plugin of Rollgate {} ({}) replaced that of another build ({})",
            env!("CARGO_PKG_VERSION"),
            builtin.short(),
            earlier.short()
        );
        let entry = Some(record(&mut stored, policy, EntryKind::Upgrade, builtin, &message));
        Ok(host.store.set_versions(policy.name, &stored, Attachments { entry, ..Attachments::default() })?)
    })
}

/// The plugin that decides for a command, which follows the same rules as the store's servers.
///
/// # Errors
/// If the store fails, the plugin does not load, or a server requires a plugin of the team's and there is none.
pub fn active_plugin(host: &Host, policy: AnyPolicy, stored: &StoredVersions) -> Result<AnyPlugin, Failure> {
    if stored.versions.active().is_none() {
        if host.store.server_settings()?.is_some_and(|settings| settings.requires(policy.name)) {
            return Err(sentences::required_but_missing(policy.name));
        }
        if stored.builtin.as_ref() != Some(host.digest(policy, None)) {
            note_builtin(host, policy)?;
        }
    }
    host.plugin(policy, stored.versions.active())
}
