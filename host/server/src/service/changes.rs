//! Every change to which plugin is in force. Each is one transaction, with its entry in the journal.

use super::{Host, digest_of};
use crate::store::{AdmittedFile, Change, Entry, EntryKind, Roster, Store, StoreError, Version, timestamp};
use rollgate::input::Document;
use rollgate::json::{AnyPolicy, Failure, Kind};
use rollgate::swap::Lineup;
use std::time::SystemTime;

/// A plugin that passed the gate.
pub struct Admitted<'a> {
    pub policy: AnyPolicy,
    pub version: Version,
    pub wasm: &'a [u8],
}

/// What a change did.
#[derive(serde::Serialize)]
pub struct Changed {
    pub policy: &'static str,
    /// The plugin that is active afterwards.
    pub active: String,
    pub shadow: Option<String>,
    pub message: String,
}

/// The kind of a change, the version that it is about, and a sentence for the record.
type Note = (EntryKind, Option<Version>, String);

/// Applies `edit` to the latest roster, again if another writer comes between.
fn change(
    store: &Store,
    policy: AnyPolicy,
    (wasm, file): (Option<&[u8]>, Option<AdmittedFile>),
    edit: impl Fn(&mut Lineup<Version>) -> Result<Option<Note>, Failure>,
) -> Result<Option<Changed>, Failure> {
    for _ in 0..100 {
        let Roster { generation, mut lineup, mut last_change } = store.roster(policy.name)?;
        let note = edit(&mut lineup)?;
        let entry = note.as_ref().map(|(kind, version, message)| {
            let entry = Entry::new(*kind, policy.name, &digest_of(policy, version.as_ref()));
            last_change = Some(Change { kind: kind.name().into(), at: timestamp(entry.at), message: message.clone() });
            entry.with("message", message).with("version", version)
        });
        let roster = Roster { generation, lineup, last_change };
        match store.set_roster(policy.name, &roster, wasm, file, entry) {
            Err(StoreError::Conflict) => continue,
            result => result?,
        }
        return Ok(note.map(|(.., message)| Changed {
            policy: policy.name,
            active: digest_of(policy, roster.lineup.active()),
            shadow: roster.lineup.shadow().map(|shadow| shadow.digest.clone()),
            message,
        }));
    }
    Err(StoreError::Conflict.into())
}

fn name(version: Option<&Version>) -> String {
    let Some(Version { source, digest, tunables, .. }) = version else { return "the built-in plugin".into() };
    let settings: String = tunables.iter().map(|it| format!(", {}={:.40}", it.name, it.value)).collect();
    format!("{source} ({digest:.19}{settings})")
}

/// None if that very version is already in that place, so that a rollback never returns to itself.
pub fn install(
    store: &Store,
    Admitted { policy, version, wasm }: &Admitted,
    as_shadow: bool,
    file: Option<AdmittedFile>,
) -> Result<Option<Changed>, Failure> {
    change(store, *policy, (Some(wasm), file), |lineup| {
        // While this server ran the gate, another may have admitted the file, and someone rolled it back.
        if let Some(file) = file
            && store.files()?.iter().any(|it| it.name == file.name && it.admitted == file.content)
        {
            return Ok(None);
        }
        let (kind, message) = match as_shadow {
            true if version.is(lineup.shadow()) => return Ok(None),
            false if version.is(lineup.active()) => return Ok(None),
            true => {
                lineup.set_shadow(Some(version.clone()));
                (EntryKind::Shadow, format!("{} is the shadow", name(Some(version))))
            }
            false => {
                let message = format!("{} replaced {}", name(Some(version)), name(lineup.active()));
                lineup.swap(version.clone(), SystemTime::now());
                (EntryKind::Swap, message)
            }
        };
        let stalls = version.allowed_stalls.iter().map(|property| format!("; --allow-stall overrode {property}"));
        Ok(Some((kind, Some(version.clone()), stalls.fold(message, |message, stall| message + &stall))))
    })
}

/// A change that an operator asks for by name, and that needs something to act on.
fn command(
    store: &Store,
    policy: AnyPolicy,
    nothing: &str,
    edit: impl Fn(&mut Lineup<Version>) -> Option<Note>,
) -> Result<Changed, Failure> {
    let nothing = || Failure::new(Kind::NotFound, format!("{} {nothing}", policy.name));
    change(store, policy, (None, None), |lineup| edit(lineup).map(Some).ok_or_else(nothing))?.ok_or_else(nothing)
}

pub fn promote(store: &Store, policy: AnyPolicy) -> Result<Changed, Failure> {
    command(store, policy, "has no shadow to promote", |lineup| {
        if lineup.shadow()?.is(lineup.active()) {
            let message = format!("{} was active already", name(lineup.active()));
            return Some((EntryKind::Promote, lineup.set_shadow(None), message));
        }
        let message = format!("{} replaced {}", name(lineup.shadow()), name(lineup.active()));
        lineup.promote(SystemTime::now()).then(|| (EntryKind::Promote, lineup.active().cloned(), message))
    })
}

pub fn drop_shadow(store: &Store, policy: AnyPolicy) -> Result<Changed, Failure> {
    command(store, policy, "has no shadow", |lineup| {
        let shadow = lineup.set_shadow(None)?;
        let message = format!("{} is no longer the shadow", name(Some(&shadow)));
        Some((EntryKind::DropShadow, Some(shadow), message))
    })
}

pub fn rollback(store: &Store, policy: AnyPolicy) -> Result<Changed, Failure> {
    command(store, policy, "runs the built-in plugin, so there is nothing to roll back", |lineup| {
        let dropped = lineup.rollback()?;
        let message = format!("rolled back from {} to {}", name(Some(&dropped)), name(lineup.active()));
        Some((EntryKind::Rollback, lineup.active().cloned(), message))
    })
}

/// After the active plugin of `seen` has failed on a snapshot: counts a strike if it is on
/// probation and its predecessor decides that snapshot. Returns the rollback, if it comes to one.
pub fn strike(
    host: &Host,
    policy: AnyPolicy,
    seen: &Lineup<Version>,
    snapshot: &[u8],
    failure: &Failure,
) -> Result<Option<Changed>, Failure> {
    let now = SystemTime::now();
    if !failure.blames_plugin()
        || seen.strikes(now).is_none()
        || host.plugin(policy, seen.history().next())?.decide(&Document::json(snapshot)).is_err()
    {
        return Ok(None);
    }
    change(&host.store, policy, (None, None), |lineup| {
        let struck = if lineup.active() == seen.active() { lineup.strike(now) } else { None };
        Ok(struck.map(|struck| {
            let (from, to) = (name(Some(&struck)), name(lineup.active()));
            let message =
                format!("automatic rollback from {from} to {to}, which decides what it kept failing on: {failure}");
            (EntryKind::AutoRollback, lineup.active().cloned(), message)
        }))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Missing;

    fn start() -> (tempfile::TempDir, Store, Admitted<'static>) {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path().join("store.db").to_str().unwrap(), Missing::Create).unwrap();
        let policy = AnyPolicy::of::<rollgate::revert_gate::RevertGate>();
        let (digest, source, admitted_at) = (digest_of(policy, None), "a.wasm".into(), timestamp(0));
        let version = Version { digest, tunables: vec![], source, admitted_at, allowed_stalls: vec![] };
        (folder, store, Admitted { policy, version, wasm: policy.builtin })
    }

    #[test]
    fn a_replica_that_was_slow_in_the_gate_undoes_no_rollback() {
        let (_folder, store, admitted) = start();
        let file = AdmittedFile { name: "a.wasm", content: "content" };
        assert!(install(&store, &admitted, false, Some(file)).unwrap().is_some());
        rollback(&store, admitted.policy).unwrap();
        store.refuse_file("a.wasm", "it passed its deadline").unwrap();
        assert!(install(&store, &admitted, false, Some(file)).unwrap().is_none());
        assert_eq!(store.roster(admitted.policy.name).unwrap().lineup.active(), None);
    }

    #[test]
    fn promoting_the_active_version_does_not_make_it_its_own_predecessor() {
        let (_folder, store, admitted) = start();
        for as_shadow in [true, false] {
            install(&store, &admitted, as_shadow, None).unwrap();
        }
        assert_eq!(promote(&store, admitted.policy).unwrap().shadow, None);
        assert_eq!(store.roster(admitted.policy.name).unwrap().lineup.history().count(), 0);
    }
}
