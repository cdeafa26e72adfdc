//! The sidecar's routes. No route changes a plugin.

mod address;
mod body;
mod connection;
mod declared;
mod headers;
mod lanes;
pub mod listen;
pub mod openapi;
mod reply;
pub mod shutdown;
mod subjects;
pub mod token;

use crate::service::served::ServedPolicy;
use crate::service::sidecar::Sidecar;
use crate::service::status::Status;
use crate::service::subjects::Request;
use crate::store::Key;
use axum::Router;
use axum::extract::rejection::PathRejection;
use axum::extract::{Extension, Path, State};
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::middleware::from_fn_with_state;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use body::{Bodies, Unread};
use connection::Caller;
use lanes::Lane;
use rollgate::input::Document;
use rollgate::json::{Failure, Kind};
use std::sync::Arc;
use std::time::{Duration, Instant};
use token::Token;

/// A body up to this size is tried on the thread that read it. Handing it to another costs more than deciding it.
const BRIEF_BODY_BYTES: usize = 16 << 10;

/// How a server treats its connections.
pub struct Settings {
    /// What callers must send, except to the probes.
    pub token: Option<Token>,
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

struct Server {
    sidecar: Arc<Sidecar>,
    bodies: Bodies,
    policies: Vec<PolicyLanes>,
    read_lane: Lane,
    dropped_log_lines: Arc<dyn Fn() -> u64 + Send + Sync>,
}

/// Each policy has lanes of its own, so that a plugin that spins or a store that hangs holds up no other.
struct PolicyLanes {
    served: Arc<ServedPolicy>,
    decide: Lane,
    apply: Lane,
}

type Shared = State<Arc<Server>>;

/// A server is live as soon as it listens, and ready when it can decide.
fn probes(sidecar: Arc<Sidecar>) -> Router {
    let ok = || reply::json(r#"{"status":"ok"}"#);
    let ready = move || async move { sidecar.check_ready().map_or_else(|failure| reply::error(&failure), |()| ok()) };
    Router::new().route("/healthz", get(move || async move { ok() })).route("/readyz", get(ready))
}

fn router(sidecar: Arc<Sidecar>, settings: &Settings) -> Router {
    let width = (sidecar.host.sandbox.limits().concurrency as usize / 4).max(1);
    let lane = || Lane::new(width, settings.max_queue);
    let lanes_of = |served: &Arc<ServedPolicy>| PolicyLanes { served: served.clone(), decide: lane(), apply: lane() };
    let server = Server {
        bodies: Bodies::new(settings.read_timeout),
        policies: sidecar.policies.iter().map(lanes_of).collect(),
        read_lane: lane(),
        dropped_log_lines: settings.dropped_log_lines.clone(),
        sidecar: sidecar.clone(),
    };
    let routes = Router::new()
        .route("/v1/decide/{policy}", post(decide))
        .route("/v1/apply/{policy}/{subject}", post(apply))
        .merge(subjects::routes())
        .route("/v1/status", get(status))
        .route("/metrics", get(metrics))
        .route(
            "/openapi.json",
            get(async |State(server): Shared| reply::of(&openapi::document(&server.sidecar.host.catalog))),
        )
        .fallback(async |_: Unread| reply::error(&Failure::new(Kind::NotFound, "no such route; see /openapi.json")))
        .method_not_allowed_fallback(async |_: Unread| {
            let refusal =
                reply::error(&Failure::new(Kind::NotFound, "the route takes another method; see /openapi.json"));
            (StatusCode::METHOD_NOT_ALLOWED, refusal)
        })
        .with_state(Arc::new(server));
    match &settings.token {
        Some(token) => routes.layer(from_fn_with_state(token.clone(), token::authorize)),
        None => routes,
    }
    .merge(probes(sidecar))
}

/// For connections past the limit.
fn overflow_router(sidecar: Arc<Sidecar>) -> Router {
    probes(sidecar).fallback(async |_: Unread| reply::error(&Failure::new(Kind::Unavailable, "too many connections")))
}

/// Counts an error of any route, under the policy that its path names, or under none.
fn count_error(sidecar: &Sidecar, uri: &Uri, response: &Response) {
    let Some(&kind) = response.extensions().get::<Kind>() else { return };
    // As in /v1/decide/POLICY.
    let named = uri.path().split('/').nth(3);
    let policy = sidecar.host.catalog.policies().iter().find(|policy| Some(policy.name) == named);
    sidecar.metrics.refused(policy.map_or("", |policy| policy.name), kind);
}

impl Server {
    fn policy(&self, name: &str) -> Result<&PolicyLanes, Failure> {
        let found = self.policies.iter().find(|lanes| lanes.served.policy.name == name);
        found.ok_or_else(|| Failure::new(Kind::NotFound, format!("there is no policy {name:?}")))
    }

    fn measured<T>(
        &self,
        policy: &PolicyLanes,
        route: &'static str,
        began: Instant,
        result: Result<T, Failure>,
    ) -> Result<T, Failure> {
        self.sidecar.metrics.answered(policy.served.policy.name, route, began.elapsed());
        result
    }
}

fn path<T>(path: Result<Path<T>, PathRejection>) -> Result<T, Failure> {
    path.map(|Path(names)| names).map_err(|error| Failure::new(Kind::Malformed, error.body_text()).at("subject"))
}

async fn decide(State(server): Shared, name: Result<Path<String>, PathRejection>, unread: Unread) -> reply::Result {
    let policy = server.policy(&path(name)?)?;
    let body = server.bodies.read(unread).await;
    let (began, lane) = (Instant::now(), &policy.decide);
    let answer = async {
        let body = body?;
        // While the lane is in use the plugin may be spinning, and even brief tries would add up.
        if body.bytes.len() <= BRIEF_BODY_BYTES
            && lane.is_idle()
            && let Some(answer) = server.sidecar.decide_briefly(&policy.served, &body.bytes)
        {
            return answer;
        }
        let (sidecar, served) = (server.sidecar.clone(), policy.served.clone());
        lane.run(move || body.with(|bytes| sidecar.decide(&served, bytes))).await
    };
    Ok(reply::json(server.measured(policy, "decide", began, answer.await)?))
}

async fn apply(
    State(server): Shared,
    names: Result<Path<(String, String)>, PathRejection>,
    headers: HeaderMap,
    Extension(caller): Extension<Caller>,
    unread: Unread,
) -> reply::Result {
    let (policy, subject) = path(names)?;
    let policy = server.policy(&policy)?;
    let body = server.bodies.read(unread).await;
    let (began, sidecar, served) = (Instant::now(), server.sidecar.clone(), policy.served.clone());
    let stored = async {
        let (body, precondition, key) = (body?, headers::precondition(&headers)?, headers::idempotency_key(&headers)?);
        let apply = move |bytes: bytes::Bytes| {
            let key = key.as_deref().map(|name| Key { name, request: rollgate::digest(&bytes) });
            let (body, caller_waits) = (&Document::json(&*bytes), &|| caller.is_waiting());
            sidecar.apply(&served, &Request { subject: &subject, body, precondition, key, caller_waits })
        };
        policy.apply.run(move || body.with(apply)).await
    };
    let stored = server.measured(policy, "apply", began, stored.await)?;
    Ok(reply::at_revision(stored.revision, reply::json(stored.json)))
}

async fn status(State(server): Shared) -> reply::Result {
    let sidecar = server.sidecar.clone();
    Ok(server.read_lane.run(move || Ok(reply::of(&Status::of_server(&sidecar)))).await?)
}

async fn metrics(State(server): Shared) -> Response {
    let text = server.sidecar.metrics_text((server.dropped_log_lines)());
    ([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text).into_response()
}
