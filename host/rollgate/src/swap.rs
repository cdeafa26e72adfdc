//! Changing a plugin under a running controller: the gate, the order of versions, and a slot that uses both.

mod gate;
mod lineup;
mod slot;

pub use gate::{Difference, Gate, Refusal, Report};
pub use lineup::Lineup;
pub use slot::{Event, Slot};
