//! What goes into [`Versions::run`](super::Versions::run), and what comes out.

use super::Selector;

/// A request to change one policy's versions.
///
/// A command names the version that its sender saw, and is refused if another has taken that place since. Where
/// the name is `None`, the command acts on whichever version is there.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Command<V> {
    /// Makes a version active, on probation.
    Swap {
        /// It must have passed the gate.
        version: V,
        /// The version that must be active.
        from: Option<Selector>,
    },
    /// Makes a version the shadow, in place of any other.
    Shadow {
        /// It must have passed the gate.
        version: V,
        /// The version that must be active.
        from: Option<Selector>,
    },
    /// Makes the shadow active, on probation.
    Promote {
        /// The version that must be the shadow.
        shadow: Option<Selector>,
    },
    /// Removes the shadow.
    DropShadow {
        /// The version that must be the shadow.
        shadow: Option<Selector>,
    },
    /// Returns to a version that is kept. With neither name, it is refused after an automatic rollback: its sender
    /// most likely means the version that is gone already.
    Rollback {
        /// The version that must be active.
        from: Option<Selector>,
        /// An earlier version, or one that was rolled back. `None` is the predecessor.
        to: Option<Selector>,
    },
    /// Counts a snapshot that the active version failed on and its predecessor decides.
    Strike {
        /// The version that failed.
        active: Selector,
        /// The version that decided.
        predecessor: Selector,
        /// What the third strike may do.
        rollback: AutomaticRollback,
    },
}

/// Whether the third strike rolls a version back. Strikes are counted in any case.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum AutomaticRollback {
    /// It does.
    #[default]
    On,
    /// It does, unless the built-in plugin would then decide.
    NotToBuiltin,
    /// It does not.
    Off,
}

/// What a [`Command`] did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Change {
    /// All was already as the command asked.
    Nothing,
    /// A new version is active.
    Swapped,
    /// A new version is the shadow.
    Shadowed,
    /// The shadow became active.
    Promoted,
    /// The shadow is gone, and the active version stays. Promoting a shadow that is active already does this too.
    ShadowDropped,
    /// A version that was kept is active again.
    RolledBack,
    /// A strike was counted, and the active version stays.
    Struck,
    /// The third strike was counted, and the active version stays because of [`AutomaticRollback`].
    RollbackWithheld,
    /// The third strike made the predecessor active.
    RolledBackAutomatically,
}

/// Why a [`Command`] changed nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CommandError {
    /// The active version, or for a strike its predecessor, is not the one named.
    #[error("another version is active")]
    NotActive,
    /// The shadow is not the one named, or there is none.
    #[error("that version is not the shadow")]
    NotShadow,
    /// The command named no shadow, and there is none.
    #[error("there is no shadow")]
    NoShadow,
    /// The built-in plugin is active.
    #[error("there is nothing to roll back")]
    NothingToRollBack,
    /// A rollback named no version, and the active one is the result of an automatic rollback.
    #[error("the failing version was rolled back automatically already")]
    AlreadyRolledBack,
    /// No version that is kept has that name.
    #[error("that version is not kept")]
    NotKept,
    /// Plugins with different digests have that name.
    #[error("several digests begin that way")]
    Ambiguous,
    /// A strike came for a version that is not on probation.
    #[error("the active version is not on probation")]
    NotOnProbation,
    /// The plugin that would be active breaks the rules that would be, or they fault on its decisions.
    #[error("the plugin would not pass the team's rules")]
    FailsRules,
}
