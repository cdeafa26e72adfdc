//! The real binary, against real files, sockets and databases.

mod apply;
mod eval;
mod folder;
mod harness;
mod live;
mod replicas;
mod serve;
mod swap;
