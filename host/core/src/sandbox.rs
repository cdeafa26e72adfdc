//! Compiles and runs plugins so that none can harm the host. It knows no policy.

mod call;
mod compiled;
mod complexity;
mod debug;
mod engine;
mod fault;
mod limits;
mod permits;

pub(crate) use call::{Bounds, Call, Program, TimeSpent};
pub use compiled::{Compiled, digest};
pub use engine::{Sandbox, SetupError};
pub use fault::{Cause, Fault};
pub use limits::Limits;
