//! What the commands and the sidecar do with plugins and the store.

pub mod admission;
mod backlog;
pub mod changes;
pub mod declaration;
pub mod folder;
mod host;
pub mod lifecycle;
mod metrics;
pub mod model_check;
mod named_calls;
pub(crate) mod packed_memory;
mod panics;
pub mod precondition;
mod recorder;
mod reviews;
mod rules_check;
mod sentences;
pub(crate) mod served;
pub mod sidecar;
mod signatures;
mod standing;
pub mod status;
mod stepped;
pub mod story;
mod subject_gauges;
pub mod subjects;
mod turning_points;

pub use host::Host;
