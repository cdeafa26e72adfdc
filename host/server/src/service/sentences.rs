//! What the journal, `status` and errors say about changes of version.

use crate::store::{StoredVersions, Version};
use rollgate::json::{Failure, Kind};
use rollgate::swap::{Change, CommandError, Versions};

/// A version, or the built-in plugin for `None`.
pub fn name(version: Option<&Version>) -> String {
    let Some(Version { source, digest, tunables, .. }) = version else { return "the built-in plugin".into() };
    let settings: String = tunables.iter().map(|tunable| format!(", {}={:.40}", tunable.name, tunable.value)).collect();
    format!("{source} ({}{settings})", digest.short())
}

/// What took a policy from `before` to `after`.
pub fn change(change: Change, before: &Versions<Version>, after: &Versions<Version>) -> String {
    let (was, now) = (name(before.active()), name(after.active()));
    match change {
        Change::Swapped | Change::Promoted => format!("{now} replaced {was}{}", stalls(after.active())),
        Change::Shadowed => format!("{} is the shadow{}", name(after.shadow()), stalls(after.shadow())),
        Change::ShadowDropped => format!("{} is no longer the shadow", name(before.shadow())),
        Change::RolledBack => format!("rolled back from {was} to {now}"),
        Change::RolledBackAutomatically => {
            format!("automatic rollback from {was} to {now}, which decides what it kept failing on")
        }
        Change::RollbackWithheld => {
            format!("{now} has three strikes, and stays active because of a server's --require or --no-auto-rollback")
        }
        Change::Struck => format!("{now} has one more strike"),
        _ => "that version is in place already".into(),
    }
}

fn stalls(version: Option<&Version>) -> String {
    let properties = version.iter().flat_map(|version| &version.allowed_stalls);
    properties.map(|property| format!("; --allow-stall overrode {property}")).collect()
}

/// Why the store's active version is the active one.
pub fn why_active(stored: &StoredVersions) -> String {
    let was_only_of_the_shadow = |kind: &str| kind.ends_with("shadow");
    let last_change = stored.last_change.as_ref().filter(|change| !was_only_of_the_shadow(&change.kind));
    match (stored.activation.as_ref().or(last_change), stored.versions.active()) {
        (Some(change), _) => format!("at {}, {}", change.at, change.message),
        (None, Some(version)) => format!("{} passed the gate at {}", name(Some(version)), version.admitted_at),
        (None, None) => "no plugin of the team's is swapped in".into(),
    }
}

/// For a policy that a server requires, while the built-in plugin is all that there is.
pub fn required_but_missing(policy: &str) -> Failure {
    let message =
        format!("`serve --require {policy}` keeps the built-in plugin from deciding, and none of the team's is active");
    Failure::new(Kind::Unavailable, message)
}

/// Says what is in place instead of what a command expected, and what its sender can do.
pub fn refusal(policy: &str, error: CommandError, stored: &StoredVersions) -> Failure {
    let versions = &stored.versions;
    let (active, why) = (name(versions.active()), why_active(stored));
    let (kind, problem) = match (error, versions.active(), versions.shadow()) {
        (CommandError::NoShadow, ..) => (Kind::NotFound, "has no shadow".into()),
        (CommandError::NotShadow, _, None) => (Kind::Conflict, format!("has no shadow; {active} is active")),
        (CommandError::NotShadow, _, shadow) => (Kind::Conflict, format!("has another shadow: {}", name(shadow))),
        (CommandError::NothingToRollBack, ..) => {
            (Kind::NotFound, "runs the built-in plugin, so there is nothing to roll back".into())
        }
        (CommandError::AlreadyRolledBack, None, _) => {
            (Kind::Conflict, format!("was rolled back already, and there is nothing to roll back further: {why}"))
        }
        (CommandError::AlreadyRolledBack, Some(version), _) => {
            let advice = format!("To roll back {active} as well, give --from {}", version.digest.short());
            (Kind::Conflict, format!("was rolled back already: {why}. {advice}"))
        }
        (CommandError::NotKept, ..) => (Kind::NotFound, "keeps no such version; `status` lists those it keeps".into()),
        (CommandError::Ambiguous, ..) => {
            (Kind::Malformed, "keeps several versions whose digests begin that way; give more digits".into())
        }
        _ => (Kind::Conflict, format!("runs {active}, not the version named: {why}")),
    };
    let failure = Failure::new(kind, format!("{policy} {problem}"));
    if kind == Kind::Malformed { failure.at("to") } else { failure }
}
