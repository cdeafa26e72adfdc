//! What all routes share.

use super::body::Bodies;
use super::lanes::Lane;
use super::token::Token;
use crate::service::served::ServedPolicy;
use crate::service::sidecar::Sidecar;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use rollgate::json::{Failure, Kind};
use std::sync::Arc;
use std::time::Duration;

/// How a server treats its connections.
pub struct Settings {
    /// What callers must send, except to the probes.
    pub token: Option<Token>,
    /// Whether to open the [console](super::console) too.
    pub console: bool,
    /// For a request's headers, again for its body, and again for its answer to be read.
    pub read_timeout: Duration,
    /// Open at once.
    pub max_connections: usize,
    /// Calls that may wait, for each policy and route.
    pub max_queue: usize,
    /// How many lines the process's log has dropped so far, for the metrics.
    pub dropped_log_lines: Arc<dyn Fn() -> u64 + Send + Sync>,
}

impl std::fmt::Debug for Settings {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_struct("Settings").finish_non_exhaustive()
    }
}

pub struct Server {
    pub sidecar: Arc<Sidecar>,
    pub bodies: Bodies,
    policies: Vec<PolicyLanes>,
    pub read_lane: Lane,
    pub dropped_log_lines: Arc<dyn Fn() -> u64 + Send + Sync>,
}

/// Each policy has lanes of its own, so that a plugin that spins or a store that hangs holds up no other.
pub struct PolicyLanes {
    pub served: Arc<ServedPolicy>,
    pub decide: Lane,
    pub apply: Lane,
}

pub type Shared = State<Arc<Server>>;

impl Server {
    pub fn new(sidecar: Arc<Sidecar>, settings: &Settings) -> Self {
        let width = (sidecar.host.sandbox.limits().concurrency as usize / 4).max(1);
        let lane = || Lane::new(width, settings.max_queue);
        let lanes_of =
            |served: &Arc<ServedPolicy>| PolicyLanes { served: served.clone(), decide: lane(), apply: lane() };
        Self {
            bodies: Bodies::new(settings.read_timeout),
            policies: sidecar.policies.iter().map(lanes_of).collect(),
            read_lane: lane(),
            dropped_log_lines: settings.dropped_log_lines.clone(),
            sidecar,
        }
    }

    pub fn policy(&self, name: &str) -> Result<&PolicyLanes, Failure> {
        let found = self.policies.iter().find(|lanes| lanes.served.policy.name == name);
        found.ok_or_else(|| Failure::new(Kind::NotFound, format!("there is no policy {name:?}")))
    }
}

/// The names in a request's path, decoded.
pub fn path<T>(path: Result<Path<T>, PathRejection>) -> Result<T, Failure> {
    path.map(|Path(names)| names).map_err(|error| Failure::new(Kind::Malformed, error.body_text()).at("subject"))
}
