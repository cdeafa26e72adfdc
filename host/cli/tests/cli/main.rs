//! The real binary, against real files, sockets and databases.

mod abandoned;
mod apply;
mod contracts;
mod debugging;
#[cfg(feature = "oci")]
mod declarations;
mod eval;
mod folder;
mod go_plugins;
mod harness;
mod inputs;
mod journal;
mod live;
mod monitoring;
mod new;
mod on_call;
mod postgres;
mod prometheus;
mod readiness;
#[cfg(feature = "oci")]
mod registry;
mod released;
mod replicas;
mod rules;
mod serve;
mod setups;
mod signatures;
mod step;
mod store_files;
mod subjects;
mod swap;
mod ticks;
mod unattended;
mod verify;
mod versions;
