//! Policies and plugins behind JSON, for hosts that serve several policies and never match on one.

mod answer;
mod any;
mod body;
mod calls;
mod catalog;
mod failure;
mod rules;
mod schema;

pub use answer::{Answer, Applied, AppliedPart};
pub use any::{AnyPlugin, AnyPolicy};
pub(crate) use body::Body;
pub(crate) use calls::snapshot_json;
pub use catalog::Catalog;
pub use failure::{Broken, Failure, Kind};
pub use rules::{AnyRules, Component};
pub use schema::Schemas;
