//! The real binary, against real files, sockets and databases.

mod abandoned;
mod apply;
mod eval;
mod folder;
mod harness;
mod inputs;
mod live;
mod new;
mod postgres;
mod readiness;
mod released;
mod replicas;
mod serve;
mod swap;
mod unattended;
mod verify;
mod versions;
