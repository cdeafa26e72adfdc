//! A Kubernetes controller that rolls a change over nodes in batches, and stops when batches fail.

pub mod controller;
pub mod node;
pub mod rollout;

/// The guide's Rust blocks run as doctests here, because this crate has the dependencies that they use.
#[cfg(doctest)]
#[doc = include_str!("../../../../docs/embed.md")]
struct EmbedGuide;
