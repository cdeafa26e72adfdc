//! Case files: a snapshot or a run of them, and what a plugin or the guard must make of it.

mod case;
mod expect;
mod finding;
mod history;
mod layout;
mod observer;
mod play;
mod run;
mod tick;

pub use case::Case;
pub use finding::{Finding, Mismatch};
pub(crate) use history::cases_of;
#[doc(hidden)]
pub use history::{Record, RecordedPart};
pub(crate) use run::run;
