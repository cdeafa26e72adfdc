//! The sidecar's routes. No route changes a plugin.

mod body;
mod declared;
mod headers;
mod lanes;
pub mod listen;
pub mod openapi;
mod reply;

use crate::service::sidecar::Sidecar;
use crate::service::status::Status;
use crate::service::subjects;
use crate::store::Key;
use axum::Router;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, Request, State};
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE};
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use body::{Bodies, Unread};
use headers::{idempotency_key, if_match};
use lanes::Lane;
use rollgate::input::Document;
use rollgate::json::{Failure, Kind};
use std::sync::Arc;
use std::time::{Duration, Instant};
use subtle::ConstantTimeEq;

/// A body up to this size is tried on the thread that read it. Handing it to another costs more than deciding it.
const BRIEF_BODY_BYTES: usize = 16 << 10;

pub struct Settings {
    pub token: Option<String>,
    pub read_timeout: Duration,
    pub max_connections: usize,
    /// Calls that may wait, for each policy and route.
    pub max_queue: usize,
}

struct Server {
    sidecar: Arc<Sidecar>,
    bodies: Bodies,
    /// By policy. Each has lanes of its own, so that a plugin that spins or a store that hangs holds up no other.
    decide_lanes: Vec<Lane>,
    apply_lanes: Vec<Lane>,
    read_lane: Lane,
}

type Shared = State<Arc<Server>>;

fn probes() -> Router {
    // A server listens only once its plugins are loaded, and decides with or without the store.
    let ok = || get(async || reply::json(r#"{"status":"ok"}"#));
    Router::new().route("/healthz", ok()).route("/readyz", ok())
}

fn router(sidecar: Arc<Sidecar>, settings: &Settings) -> Router {
    let width = (sidecar.host.sandbox.limits().concurrency as usize / 4).max(1);
    let lane = || Lane::new(width, settings.max_queue);
    let server = Server {
        bodies: Bodies::new(settings.read_timeout),
        decide_lanes: sidecar.followers.iter().map(|_| lane()).collect(),
        apply_lanes: sidecar.followers.iter().map(|_| lane()).collect(),
        read_lane: lane(),
        sidecar,
    };
    let routes = Router::new()
        .route("/v1/decide/{policy}", post(decide))
        .route("/v1/apply/{policy}/{subject}", post(apply))
        .route("/v1/subjects/{policy}/{subject}", get(subject))
        .route("/v1/status", get(status))
        .route("/metrics", get(metrics))
        .route("/openapi.json", get(async |State(it): Shared| reply::of(&openapi::document(&it.sidecar.host.catalog))))
        .fallback(async |_: Unread| reply::error(&Failure::new(Kind::NotFound, "no such route; see /openapi.json")))
        .method_not_allowed_fallback(async |_: Unread| {
            let refusal =
                reply::error(&Failure::new(Kind::NotFound, "the route takes another method; see /openapi.json"));
            (StatusCode::METHOD_NOT_ALLOWED, refusal)
        })
        .with_state(Arc::new(server));
    match &settings.token {
        Some(token) => routes.layer(from_fn_with_state(Arc::from(token.as_str()), authorize)),
        None => routes,
    }
    .merge(probes())
}

/// For connections past the limit.
fn overflow_router() -> Router {
    probes().fallback(async |_: Unread| reply::error(&Failure::new(Kind::Unavailable, "too many connections")))
}

async fn authorize(State(token): State<Arc<str>>, request: Request, next: Next) -> Response {
    let header = request.headers().get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let given =
        header.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map_or("", |(_, given)| given.trim());
    if given.as_bytes().ct_eq(token.as_bytes()).into() {
        return next.run(request).await;
    }
    drop(Unread::from(request));
    reply::error(&Failure::new(Kind::Unauthorized, "send `Authorization: Bearer TOKEN`"))
}

impl Server {
    fn policy(&self, name: &str) -> Result<usize, Failure> {
        let found = self.sidecar.followers.iter().position(|follower| follower.policy.name == name);
        found.ok_or_else(|| Failure::new(Kind::NotFound, format!("there is no policy {name:?}")))
    }

    fn measured<T>(
        &self,
        policy: usize,
        route: &'static str,
        began: Instant,
        result: Result<T, Failure>,
    ) -> Result<T, Failure> {
        let (metrics, policy) = (&self.sidecar.metrics, self.sidecar.followers[policy].policy.name);
        metrics.answered(policy, route, began.elapsed());
        result.inspect_err(|failure| metrics.refused(policy, failure))
    }
}

fn path<T>(path: Result<Path<T>, PathRejection>) -> Result<T, Failure> {
    path.map(|Path(it)| it).map_err(|error| Failure::new(Kind::Malformed, error.body_text()).at("subject"))
}

async fn decide(State(server): Shared, name: Result<Path<String>, PathRejection>, unread: Unread) -> reply::Result {
    let policy = server.policy(&path(name)?)?;
    let body = server.bodies.read(unread).await;
    let (began, lane) = (Instant::now(), &server.decide_lanes[policy]);
    let answer = async {
        let body = body?;
        // While the lane is in use the plugin may be spinning, and even brief tries would add up.
        if body.bytes.len() <= BRIEF_BODY_BYTES
            && lane.is_idle()
            && let Some(answer) = server.sidecar.decide_briefly(policy, &body.bytes)
        {
            return answer;
        }
        let sidecar = server.sidecar.clone();
        lane.run(move || body.with(|bytes| sidecar.decide(policy, bytes))).await
    };
    Ok(reply::json(server.measured(policy, "decide", began, answer.await)?))
}

async fn apply(
    State(server): Shared,
    names: Result<Path<(String, String)>, PathRejection>,
    headers: HeaderMap,
    unread: Unread,
) -> reply::Result {
    let (policy, subject) = path(names)?;
    let policy = server.policy(&policy)?;
    let body = server.bodies.read(unread).await;
    let (began, sidecar) = (Instant::now(), server.sidecar.clone());
    let stored = async {
        let (body, if_revision, key) = (body?, if_match(&headers)?, idempotency_key(&headers)?);
        let apply = move |bytes: bytes::Bytes| {
            let key = key.as_deref().map(|name| Key { name, request: rollgate::digest(&bytes) });
            sidecar.apply(
                policy,
                &subjects::Request { subject: &subject, body: &Document::json(&*bytes), if_revision, key },
            )
        };
        server.apply_lanes[policy].run(move || body.with(apply)).await
    };
    let stored = server.measured(policy, "apply", began, stored.await)?;
    Ok(reply::at_revision(stored.revision, reply::json(stored.json)))
}

async fn subject(State(server): Shared, names: Result<Path<(String, String)>, PathRejection>) -> reply::Result {
    let (policy, subject) = path(names)?;
    let (policy, sidecar) = (server.policy(&policy)?, server.sidecar.clone());
    let describe = move || {
        let description = subjects::describe(&sidecar.host.store, sidecar.followers[policy].policy, &subject)?;
        Ok(reply::at_revision(description.revision, reply::of(&description)))
    };
    Ok(server.read_lane.run(describe).await?)
}

async fn status(State(server): Shared) -> reply::Result {
    let sidecar = server.sidecar.clone();
    Ok(server.read_lane.run(move || Ok(reply::of(&Status::of_server(&sidecar)))).await?)
}

async fn metrics(State(server): Shared) -> Response {
    ([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], server.sidecar.metrics.text())
        .into_response()
}
