//! Case files: a snapshot, and what a plugin or the guard must make of it.

mod case;
mod expect;
mod finding;
mod layout;
mod run;

pub use case::Case;
pub use finding::{Finding, Mismatch};
pub(crate) use run::run;
