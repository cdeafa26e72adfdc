//! A fourth decision for Rollgate: which of a database's backups to delete.

mod guard;
mod policy;
mod types;
mod world;

pub use policy::Retention;
pub use world::Nights;
