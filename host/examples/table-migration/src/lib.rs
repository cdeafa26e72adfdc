//! Rebuilds a SQLite table while it is in use, with the revert gate answering the operator.

pub mod drive;
pub mod engine;
pub mod storage;

mod sql;

pub use sql::open;

/// The guide's Rust blocks run as doctests here, because this crate has the dependencies that they use.
#[cfg(doctest)]
#[doc = include_str!("../../../../docs/embed.md")]
struct EmbedGuide;
