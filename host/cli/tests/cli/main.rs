//! The real binary, against real files, sockets and databases.

mod abandoned;
mod apply;
mod contracts;
mod debugging;
mod eval;
mod folder;
mod harness;
mod inputs;
mod journal;
mod live;
mod new;
mod postgres;
mod readiness;
mod released;
mod replicas;
mod serve;
mod setups;
mod step;
mod store_files;
mod subjects;
mod swap;
mod ticks;
mod unattended;
mod verify;
mod versions;
