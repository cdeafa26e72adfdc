//! A Kubernetes controller that rolls a change over nodes in batches, and stops when batches fail.

pub mod controller;
pub mod node;
pub mod rollout;
