//! The release's example crates, as modules of one crate that answers to all of their names.
//! It is compiled and never run. See ../frozen/README.md.

extern crate self as local_cluster;
extern crate self as node_rollout;
extern crate self as table_migration;

pub use cluster::*;
pub use sql::open;

#[path = "../frozen/rust/local-cluster/src/lib.rs"]
mod cluster;

#[path = "../frozen/rust/node-rollout/src/controller.rs"]
pub mod controller;
#[path = "../frozen/rust/node-rollout/src/node.rs"]
pub mod node;
#[path = "../frozen/rust/node-rollout/src/rollout.rs"]
pub mod rollout;

#[path = "../frozen/rust/table-migration/src/drive.rs"]
pub mod drive;
#[path = "../frozen/rust/table-migration/src/engine.rs"]
pub mod engine;
#[path = "../frozen/rust/table-migration/src/sql.rs"]
pub mod sql;
#[path = "../frozen/rust/table-migration/src/storage.rs"]
pub mod storage;

#[path = "../frozen/rust/node-rollout/examples/demo.rs"]
mod node_rollout_demo;
#[path = "../frozen/rust/node-rollout/src/main.rs"]
mod node_rollout_main;
#[path = "../frozen/rust/table-migration/examples/demo.rs"]
mod table_migration_demo;
