//! Rebuilds a SQLite table while it is in use, with the revert gate answering the operator.

pub mod drive;
pub mod engine;
pub mod storage;

mod sql;

pub use sql::open;
