//! The release's example crates, as modules of one crate that answers to all of their names.
//! It is compiled and never run. See fixtures/released/programs/README.md.

extern crate self as local_cluster;
extern crate self as node_rollout;
extern crate self as table_migration;

pub use cluster::*;
pub use sql::open;

#[path = "../../../fixtures/released/programs/rust/local-cluster/src/lib.rs"]
mod cluster;

#[path = "../../../fixtures/released/programs/rust/node-rollout/src/controller.rs"]
pub mod controller;
#[path = "../../../fixtures/released/programs/rust/node-rollout/src/node.rs"]
pub mod node;
#[path = "../../../fixtures/released/programs/rust/node-rollout/src/rollout.rs"]
pub mod rollout;

#[path = "../../../fixtures/released/programs/rust/table-migration/src/drive.rs"]
pub mod drive;
#[path = "../../../fixtures/released/programs/rust/table-migration/src/engine.rs"]
pub mod engine;
#[path = "../../../fixtures/released/programs/rust/table-migration/src/sql.rs"]
pub mod sql;
#[path = "../../../fixtures/released/programs/rust/table-migration/src/storage.rs"]
pub mod storage;

#[path = "../../../fixtures/released/programs/rust/node-rollout/examples/demo.rs"]
mod node_rollout_demo;
#[path = "../../../fixtures/released/programs/rust/node-rollout/src/main.rs"]
mod node_rollout_main;
#[path = "../../../fixtures/released/programs/rust/table-migration/examples/demo.rs"]
mod table_migration_demo;
