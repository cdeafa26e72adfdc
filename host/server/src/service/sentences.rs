//! What the journal, `status` and errors say about changes of version.

use crate::store::{Role, StoredVersions, Track, Version};
use rollgate::json::{Failure, Kind};
use rollgate::swap::{Change, CommandError};

/// A version. `None` is the built-in plugin, or no rules.
pub fn name(role: Role, version: Option<&Version>) -> String {
    let Some(Version { source, digest, tunables, .. }) = version else {
        return if role == Role::Plugin { "the built-in plugin" } else { "none" }.into();
    };
    let settings: String = tunables.iter().map(|tunable| format!(", {}={:.40}", tunable.name, tunable.value)).collect();
    format!("{source} ({}{settings})", digest.short())
}

/// What took a policy's plugin or its rules from `before` to `after`.
pub fn change(role: Role, change: Change, before: &Track, after: &Track) -> String {
    let (refusal, before, after) = (&after.rollback_refusal, &before.versions, &after.versions);
    let (was, now) = (name(role, before.active()), name(role, after.active()));
    let sentence = match change {
        Change::Swapped | Change::Promoted if role == Role::Rules && before.active().is_none() => {
            format!("{now} is active")
        }
        Change::Swapped | Change::Promoted => format!("{now} replaced {was}{}", stalls(after.active())),
        Change::Shadowed => format!("{} is the shadow{}", name(role, after.shadow()), stalls(after.shadow())),
        Change::ShadowDropped => format!("{} is no longer the shadow", name(role, before.shadow())),
        Change::RolledBack => format!("rolled back from {was} to {now}"),
        Change::RolledBackAutomatically if role == Role::Rules => {
            format!("automatic rollback from {was}, which kept faulting, to {now}")
        }
        Change::RolledBackAutomatically => {
            format!("automatic rollback from {was} to {now}, which decides what it kept failing on")
        }
        Change::RollbackWithheld if refusal.is_some() => {
            format!(
                "{now} has three strikes, and stays active because a rollback would leave a plugin that fails the rules"
            )
        }
        Change::RollbackWithheld => {
            format!("{now} has three strikes, and stays active because of a server's --require or --no-auto-rollback")
        }
        Change::Struck => format!("{now} has one more strike"),
        _ => "that version is in place already".into(),
    };
    if role == Role::Plugin { sentence } else { format!("the team's rules: {sentence}") }
}

fn stalls(version: Option<&Version>) -> String {
    let properties = version.iter().flat_map(|version| &version.allowed_stalls);
    properties.map(|property| format!("; --allow-stall overrode {property}")).collect()
}

/// Why the store's active version is the active one.
pub fn why_active(role: Role, track: &Track) -> String {
    let was_only_of_the_shadow = |kind: &str| kind.ends_with("shadow");
    let last_change = track.last_change.as_ref().filter(|change| !was_only_of_the_shadow(&change.kind));
    match (track.activation.as_ref().or(last_change), track.versions.active()) {
        (Some(change), _) => format!("at {}, {}", change.at, change.message),
        (None, Some(version)) => format!("{} passed the gate at {}", name(role, Some(version)), version.admitted_at),
        (None, None) if role == Role::Rules => "no rules of the team's are swapped in".into(),
        (None, None) => "no plugin of the team's is swapped in".into(),
    }
}

/// For a policy that a server requires, while the built-in plugin is all that there is.
pub fn required_but_missing(policy: &str) -> Failure {
    let message =
        format!("`serve --require {policy}` keeps the built-in plugin from deciding, and none of the team's is active");
    Failure::new(Kind::Unavailable, message)
}

/// For rules that were offered alone, and that the gate keeps out.
pub fn rules_refused(active_plugin: &str, why: &str) -> String {
    format!(
        "the rules were tried with {active_plugin}, which is active: {why}\n\
         Rules that the active plugin breaks need one that keeps them: `swap PLUGIN --rules RULES`."
    )
}

/// For a change that would take a policy to `after`, where the plugin does not pass the rules.
pub fn fails_rules(after: &StoredVersions, why: &str) -> Failure {
    let [plugin, rules] = Role::ALL.map(|role| name(role, after.of(role).versions.active()));
    // An error is one line. `verify --rules` shows the trace that may follow.
    let why = why.lines().next().unwrap_or_default();
    Failure::new(Kind::Forbidden, format!("{plugin} does not pass the team's rules {rules}: {why}"))
}

/// Says what is in place instead of what a command expected, and what its sender can do.
pub fn refusal(policy: &str, role: Role, error: CommandError, track: &Track) -> Failure {
    let versions = &track.versions;
    let (active, why) = (name(role, versions.active()), why_active(role, track));
    let (kind, problem) = match (error, versions.active(), versions.shadow()) {
        (CommandError::NoShadow, ..) => (Kind::NotFound, "has no shadow".into()),
        (CommandError::NotShadow, _, None) => (Kind::Conflict, format!("has no shadow; {active} is active")),
        (CommandError::NotShadow, _, shadow) => (Kind::Conflict, format!("has another shadow: {}", name(role, shadow))),
        (CommandError::NothingToRollBack, ..) => {
            (Kind::NotFound, format!("runs {active}, so there is nothing to roll back"))
        }
        (CommandError::AlreadyRolledBack, None, _) => {
            (Kind::Conflict, format!("was rolled back already, and there is nothing to roll back further: {why}"))
        }
        (CommandError::AlreadyRolledBack, Some(version), _) => {
            let flags = if role == Role::Plugin { "--from" } else { "--rules --from" };
            let advice = format!("To roll back {active} as well, give {flags} {}", version.digest.short());
            (Kind::Conflict, format!("was rolled back already: {why}. {advice}"))
        }
        (CommandError::NotKept, ..) => (Kind::NotFound, "keeps no such version; `status` lists those it keeps".into()),
        (CommandError::Ambiguous, ..) => {
            (Kind::Malformed, "keeps several versions whose digests begin that way; give more digits".into())
        }
        _ => (Kind::Conflict, format!("runs {active}, not the version named: {why}")),
    };
    let aside = if role == Role::Plugin { "" } else { ", as to its rules," };
    let failure = Failure::new(kind, format!("{policy}{aside} {problem}"));
    if kind == Kind::Malformed { failure.at("to") } else { failure }
}
