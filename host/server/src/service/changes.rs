//! Runs the commands of [`rollgate::swap::Versions`] on the store. Each change is one transaction, with its entry
//! in the journal, and nothing else writes a policy's versions. The plugin and the team's rules go the same way.

use super::admission::Passed;
use super::{Host, rules_check, sentences, signatures};
use crate::store::{
    Attachments, Entry, EntryKind, Pairing, RecordedChange, Role, ServerSettings, Store, StoreError, StoredVersions,
    Version, timestamp,
};
use rollgate::input::Document;
use rollgate::json::{AnyPlugin, AnyPolicy, Failure, Kind};
use rollgate::swap::{AutomaticRollback, Change, Command, Digest, Selector, Versions};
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
    /// The rules that are active afterwards.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rules: Option<Digest>,
    /// The shadow rules afterwards.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shadow_rules: Option<Digest>,
    /// What happened, for people.
    pub message: String,
    /// What happened to the plugin, or else to the rules.
    #[serde(skip)]
    pub change: Change,
}

/// What goes with a command.
#[derive(Default)]
struct Extras<'a> {
    /// The bytes of each new version.
    wasm: &'a [&'a [u8]],
    proof: Proof<'a>,
    /// For [`Track::rollback_refusal`](crate::store::Track::rollback_refusal).
    rollback_refusal: Option<String>,
    from_folder: Option<FolderContent<'a>>,
    /// Ends the message.
    remark: String,
}

/// How it is known that the plugin passes the rules, when a change pairs them anew.
#[derive(Default)]
enum Proof<'a> {
    /// It is checked before the change is stored.
    #[default]
    Needed,
    /// The gate has just tried these two together.
    FromGate(&'a Pairing),
    /// An operator does without.
    Waived,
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

impl From<Failure> for Interruption {
    fn from(failure: Failure) -> Self {
        Self::Refused(failure)
    }
}

/// Runs all the commands, or none.
fn run(
    host: &Host,
    policy: AnyPolicy,
    commands: &[(Role, Command<Version>)],
    extras: &Extras,
) -> Result<Outcome, Failure> {
    let store = &host.store;
    let mut checked = None;
    with_latest(store, policy, |before| {
        // While this server ran the gate, another may have admitted the same file, and someone rolled it back.
        if let Some(content) = extras.from_folder
            && store.folder_admission(content.fingerprint)? != content.admission
        {
            return Err(Failure::new(Kind::Conflict, "another server has admitted this file").into());
        }
        let mut after = before.clone();
        let mut steps = Vec::new();
        for (role, command) in commands {
            steps.push(run_one(host, policy, *role, command.clone(), extras, &mut after)?);
        }
        signatures::check_change(store, &before, &after)?;
        let pairing = after.pairing();
        if pairing != before.pairing() {
            if checked.as_ref() != Some(&pairing) {
                prove(host, policy, &after, &extras.proof)?;
                checked = Some(pairing);
            }
            (after.plugin.rollback_refusal, after.rules.rollback_refusal) = (None, None);
        }

        if steps.iter().any(|step| step.change != Change::Nothing) {
            steps.retain(|step| step.change != Change::Nothing);
        }
        if after != before || !extras.wasm.is_empty() {
            let from_folder = extras.from_folder.map(|content| content.fingerprint);
            let entries = steps.iter_mut().filter_map(|step| step.entry.take()).collect();
            store.set_versions(policy.name, &after, Attachments { wasm: extras.wasm, from_folder, entries })?;
        }
        let digest_of = |version: Option<&Version>| version.map(|version| version.digest.clone());
        let (plugins, rules) = (&after.plugin.versions, &after.rules.versions);
        Ok(Outcome {
            policy: policy.name,
            active: host.digest(policy, plugins.active()).clone(),
            is_builtin: plugins.active().is_none(),
            shadow: digest_of(plugins.shadow()),
            rules: digest_of(rules.active()),
            shadow_rules: digest_of(rules.shadow()),
            message: steps.iter().map(|step| step.message.as_str()).collect::<Vec<_>>().join("; "),
            change: steps.first().map_or(Change::Nothing, |step| step.change),
        })
    })
}

/// What one command did.
struct Step {
    change: Change,
    message: String,
    entry: Option<Entry>,
}

fn run_one(
    host: &Host,
    policy: AnyPolicy,
    role: Role,
    command: Command<Version>,
    extras: &Extras,
    stored: &mut StoredVersions,
) -> Result<Step, Failure> {
    // No rules lie beneath the first that were swapped in.
    let builtin = if role == Role::Plugin { host.digest(policy, None).as_str() } else { "" };
    let before = stored.of(role).clone();
    let track = stored.of_mut(role);
    let is_setup_replaced = replace_setup(&mut track.versions, &command);
    let change = track.versions.run(command, builtin, SystemTime::now());
    let change = change.map_err(|error| sentences::refusal(policy.name, role, error, &before))?;
    if track.versions.shadow() != before.versions.shadow() {
        track.shadow_failure = None;
    }
    if extras.rollback_refusal.is_some() {
        track.rollback_refusal.clone_from(&extras.rollback_refusal);
    }
    let mut message = sentences::change(role, change, &before, track) + &extras.remark;
    if is_setup_replaced {
        message += "; the new setup is kept with it";
    }
    let version = match change {
        Change::Shadowed => track.versions.shadow().cloned(),
        Change::ShadowDropped => before.versions.shadow().cloned(),
        _ => track.versions.active().cloned(),
    };
    let digest = version.as_ref().map_or(builtin, |version| version.digest.as_str());
    let entry =
        entry_kind(change).map(|kind| record(stored, policy, role, kind, digest, &message).with("version", &version));
    Ok(Step { change, message, entry })
}

/// A setup is no part of a version's identity, so offering a version that is in place again is how it gets another.
fn replace_setup(versions: &mut Versions<Version>, command: &Command<Version>) -> bool {
    let (Command::Swap { version: offered, .. } | Command::Shadow { version: offered, .. }) = command else {
        return false;
    };
    let mut is_replaced = false;
    for kept in versions.in_place_mut(offered) {
        if !offered.setup.is_empty() && kept.setup != offered.setup {
            kept.setup = offered.setup.clone();
            is_replaced = true;
        }
    }
    is_replaced
}

/// Succeeds if the active plugin of `after` may run under its active rules.
fn prove(host: &Host, policy: AnyPolicy, after: &StoredVersions, proof: &Proof) -> Result<(), Failure> {
    match proof {
        Proof::FromGate(tried) if after.rules.versions.active().is_some() && **tried != after.pairing() => {
            Err(Failure::new(Kind::Unavailable, "the active plugin or rules changed while the gate ran; try again"))
        }
        Proof::FromGate(_) | Proof::Waived => Ok(()),
        Proof::Needed => match rules_check::failure_of(host, policy, after)? {
            Some(why) => Err(sentences::fails_rules(after, &why)),
            None => Ok(()),
        },
    }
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
fn record(
    stored: &mut StoredVersions,
    policy: AnyPolicy,
    role: Role,
    kind: EntryKind,
    digest: &str,
    message: &str,
) -> Entry {
    let entry = Entry::new(kind, policy.name, digest).with("message", message);
    let change = RecordedChange { kind: kind.name().into(), at: timestamp(entry.at), message: message.into() };
    if !matches!(kind, EntryKind::Shadow | EntryKind::DropShadow) {
        stored.of_mut(role).activation = Some(change.clone());
        if role == Role::Plugin {
            stored.builtin = digest.parse().ok().filter(|_| stored.plugin.versions.active().is_none());
        }
    }
    stored.of_mut(role).last_change = Some(change);
    if role == Role::Plugin { entry } else { entry.with("role", "rules") }
}

/// `from` is about the plugin, unless rules come alone.
fn swap_commands(passed: &Passed, as_shadow: bool, mut from: Option<Selector>) -> Vec<(Role, Command<Version>)> {
    let mut commands = Vec::new();
    for (role, version) in [(Role::Plugin, &passed.plugin), (Role::Rules, &passed.rules)] {
        if let Some(version) = version.clone() {
            let from = from.take();
            commands.push((
                role,
                if as_shadow { Command::Shadow { version, from } } else { Command::Swap { version, from } },
            ));
        }
    }
    for (role, is_dropped) in [(Role::Plugin, passed.drop_plugin), (Role::Rules, passed.drop_rules)] {
        if is_dropped && !as_shadow {
            commands.push(removal(role));
        }
    }
    commands
}

fn removal(role: Role) -> (Role, Command<Version>) {
    (role, Command::Rollback { from: None, to: Some(Selector::BUILTIN) })
}

/// Returns to the built-in plugin, to no rules, or to both at once.
pub(super) fn remove(host: &Host, policy: AnyPolicy, roles: impl Iterator<Item = Role>) -> Result<Outcome, Failure> {
    run(host, policy, &roles.map(removal).collect::<Vec<_>>(), &Extras::default())
}

/// Makes what passed the gate active, or the shadow. `from` names the version that must be active.
///
/// # Errors
/// `conflict` if another version is active, and `unavailable` if the store fails or the gate's finding is outdated.
pub fn swap(host: &Host, passed: &Passed, as_shadow: bool, from: Option<Selector>) -> Result<Outcome, Failure> {
    let extras = Extras { wasm: &passed.wasm, proof: Proof::FromGate(&passed.pairing), ..Extras::default() };
    run(host, passed.policy, &swap_commands(passed, as_shadow, from), &extras)
}

/// Does nothing if another server has admitted the same content since `content` was looked up.
pub(super) fn swap_from_folder(host: &Host, passed: &Passed, content: FolderContent) -> Result<(), Failure> {
    let extras = Extras {
        wasm: &passed.wasm,
        proof: Proof::FromGate(&passed.pairing),
        from_folder: Some(content),
        remark: "; it came from a server's plugin folder".into(),
        ..Extras::default()
    };
    match run(host, passed.policy, &swap_commands(passed, false, None), &extras) {
        Err(failure) if failure.kind != Kind::Conflict => Err(failure),
        _ => Ok(()),
    }
}

/// Makes the shadow active. `shadow` names the version that must be the shadow.
///
/// # Errors
/// `conflict` if it is not, `not_found` if none is named and there is none, `forbidden` if the plugin would then
/// not pass the rules, and `unavailable` if the store fails.
pub fn promote(host: &Host, policy: AnyPolicy, role: Role, shadow: Option<Selector>) -> Result<Outcome, Failure> {
    run(host, policy, &[(role, Command::Promote { shadow })], &Extras::default())
}

/// Removes the shadow.
///
/// # Errors
/// As [`promote`].
pub fn drop_shadow(host: &Host, policy: AnyPolicy, role: Role, shadow: Option<Selector>) -> Result<Outcome, Failure> {
    run(host, policy, &[(role, Command::DropShadow { shadow })], &Extras::default())
}

/// An operator's wish to return to an earlier version.
#[derive(Debug)]
pub struct Rollback {
    /// What `from` and `to` are about.
    pub role: Role,
    /// As in [`Command::Rollback`].
    pub from: Option<Selector>,
    /// As in [`Command::Rollback`].
    pub to: Option<Selector>,
    /// The rules go back one version too, in the same transaction as the plugin.
    pub with_rules: bool,
    /// Even if the plugin then fails the rules.
    pub force: bool,
}

/// As [`Command::Rollback`].
///
/// # Errors
/// `conflict` if `from` is not active or an automatic rollback came first, `not_found` if there is no version to
/// return to, `forbidden` if the plugin would then not pass the rules, and `unavailable` if the store fails.
pub fn rollback(host: &Host, policy: AnyPolicy, rollback: Rollback) -> Result<Outcome, Failure> {
    let Rollback { role, from, to, with_rules, force } = rollback;
    let mut commands = vec![(role, Command::Rollback { from, to })];
    if with_rules {
        commands.push((Role::Rules, Command::Rollback { from: None, to: None }));
    }
    let proof = if force { Proof::Waived } else { Proof::Needed };
    run(host, policy, &commands, &Extras { proof, ..Extras::default() })
}

/// A call that the active plugin or the active rules failed.
#[derive(Debug)]
pub struct FailedCall<'a> {
    /// The policy's row as it was during the call.
    pub stored: &'a StoredVersions,
    /// As the plugin saw it.
    pub snapshot: &'a [u8],
    /// What went wrong.
    pub failure: &'a Failure,
}

/// Counts a strike against the plugin or the rules, whichever is to blame, if that version is on probation and the
/// snapshot is decided with its predecessor in its place. Returns the outcome of the third strike alone.
/// A server gives its own settings, in case the store has lost them for the moment.
///
/// # Errors
/// If the store fails, or the predecessor does not load.
pub fn strike(
    host: &Host,
    policy: AnyPolicy,
    call: &FailedCall,
    own_settings: Option<&ServerSettings>,
) -> Result<Option<Outcome>, Failure> {
    let role = match (call.failure.blames_plugin(), call.failure.blames_rules()) {
        (true, _) => Role::Plugin,
        (_, true) => Role::Rules,
        _ => return Ok(None),
    };
    let (track, now) = (call.stored.of(role), SystemTime::now());
    if track.versions.strikes(now).is_none() || track.rollback_refusal.is_some() {
        return Ok(None);
    }
    if signatures::servers_objection(&host.store, track.versions.history().next())?.is_some() {
        return Ok(None);
    }
    let predecessor = host.replacing(policy, call.stored, role, track.versions.history().next())?;
    if predecessor.decide(&Document::json(call.snapshot)).is_err() {
        return Ok(None);
    }
    let settings =
        host.store.server_settings()?.into_iter().chain(own_settings.cloned()).reduce(ServerSettings::strictest);
    let rollback = settings.map_or(AutomaticRollback::On, |settings| settings.automatic_rollback(policy.name));
    let count = |rollback, rollback_refusal| {
        let Some(command) = track.versions.strike_command(rollback, now) else { return Ok(None) };
        let extras = Extras { remark: format!(": {}", call.failure), rollback_refusal, ..Extras::default() };
        run(host, policy, &[(role, command)], &extras).map(Some)
    };
    let counted = match count(rollback, None) {
        Err(failure) if failure.kind == Kind::Forbidden => count(AutomaticRollback::Off, Some(failure.message)),
        counted => counted,
    };
    match counted {
        Ok(outcome) => Ok(outcome.filter(|outcome| !matches!(outcome.change, Change::Struck | Change::Nothing))),
        // The version has left its place since the call.
        Err(failure) if failure.kind == Kind::Conflict => Ok(None),
        Err(failure) => Err(failure),
    }
}

/// Keeps the first failure of `shadow` on a live snapshot, for `promote` and `status` to show.
pub(super) fn note_shadow_failure(
    store: &Store,
    policy: AnyPolicy,
    role: Role,
    shadow: &Version,
    failure: &Failure,
) -> Result<(), Failure> {
    with_latest(store, policy, |mut stored| {
        let track = stored.of_mut(role);
        if track.versions.shadow() != Some(shadow) || track.shadow_failure.is_some() {
            return Ok(());
        }
        track.shadow_failure = Some(failure.to_string());
        Ok(store.set_versions(policy.name, &stored, Attachments::default())?)
    })
}

/// To be called before the built-in plugin begins to decide. If another one decided last, because this is another
/// release of Rollgate, that is a change of plugin like any other, and goes into the journal.
pub(super) fn note_builtin(host: &Host, policy: AnyPolicy) -> Result<(), Failure> {
    let builtin = host.digest(policy, None);
    with_latest(&host.store, policy, |mut stored| {
        if stored.plugin.versions.active().is_some() || stored.builtin.as_ref() == Some(builtin) {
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
        let entries = vec![record(&mut stored, policy, Role::Plugin, EntryKind::Upgrade, builtin.as_str(), &message)];
        Ok(host.store.set_versions(policy.name, &stored, Attachments { entries, ..Attachments::default() })?)
    })
}

/// The plugin that decides for a command, with the team's rules. It is the one that the store's servers would use.
///
/// # Errors
/// If the store fails, the plugin does not load, or a server requires a plugin of the team's and there is none.
pub fn active_plugin(host: &Host, policy: AnyPolicy, stored: &StoredVersions) -> Result<AnyPlugin, Failure> {
    if stored.plugin.versions.active().is_none() {
        if host.store.server_settings()?.is_some_and(|settings| settings.requires(policy.name)) {
            return Err(sentences::required_but_missing(policy.name));
        }
        if stored.builtin.as_ref() != Some(host.digest(policy, None)) {
            note_builtin(host, policy)?;
        }
    }
    signatures::check_active(&host.store, stored)?;
    host.active(policy, stored)
}
