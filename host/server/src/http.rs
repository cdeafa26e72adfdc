//! The sidecar's routes. No route changes a plugin.

mod address;
mod body;
mod calls;
pub mod client;
mod connection;
pub mod console;
mod declared;
mod headers;
mod lanes;
pub mod listen;
pub mod openapi;
mod query;
mod reply;
mod routes;
mod server;
pub mod shutdown;
mod step;
mod subjects;
pub mod token;

pub use server::Settings;
