//! Changing a plugin under a running controller.
//!
//! | Item | Job |
//! |---|---|
//! | [`Slot`] | Holds one policy's plugins in a controller, and decides with the active one. Start here |
//! | [`Gate`] | Tests a plugin before it sees live snapshots |
//! | [`Versions`] | The state machine that says which version decides. A slot keeps it in memory, a server in its store |

mod command;
mod digest;
mod gate;
mod identity;
mod recent;
mod slot;
mod versions;

pub use command::{AutomaticRollback, Change, Command, CommandError};
pub use digest::{Digest, DigestError};
pub use gate::{Difference, Gate, Refusal, Report};
pub use identity::{Selector, Versioned};
pub use slot::{Event, Slot};
pub use versions::Versions;

/// The earlier name of [`Versions`].
#[deprecated(note = "renamed to `Versions`")]
pub type Lineup<V> = Versions<V>;
