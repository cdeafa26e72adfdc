//! Which path leads where, and the routes that only report.

use super::body::Unread;
use super::server::{Server, Settings, Shared};
use super::{calls, openapi, reply, step, subjects, token};
use crate::service::sidecar::Sidecar;
use crate::service::status::Status;
use axum::Router;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::http::{StatusCode, Uri};
use axum::middleware::from_fn_with_state;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use rollgate::json::{Failure, Kind};
use std::sync::Arc;
use std::time::Duration;

/// How long a scrape waits for the store. After that it gets the subjects as they last stood.
const SUBJECTS_TIMEOUT: Duration = Duration::from_secs(2);

pub fn router(sidecar: Arc<Sidecar>, settings: &Settings) -> Router {
    let mut routes = Router::new()
        .merge(calls::routes())
        .merge(step::routes())
        .merge(subjects::routes())
        .route("/v1/status", get(status))
        .route("/metrics", get(metrics))
        .route("/openapi.json", get(describe_api))
        .fallback(no_such_route)
        .method_not_allowed_fallback(wrong_method)
        .with_state(Arc::new(Server::new(sidecar.clone(), settings)));
    if let Some(token) = &settings.token {
        routes = routes.layer(from_fn_with_state(token.clone(), token::authorize));
    }
    // These come last, so that they need no token.
    routes.merge(probes(sidecar))
}

/// For the console, which needs no token and so has no route that decides.
pub fn console_router(sidecar: Arc<Sidecar>, settings: &Settings) -> Router {
    subjects::routes()
        .route("/v1/status", get(status))
        .fallback(no_such_route)
        .method_not_allowed_fallback(wrong_method)
        .with_state(Arc::new(Server::new(sidecar, settings)))
}

/// For connections past the limit.
pub fn overflow_router(sidecar: Arc<Sidecar>) -> Router {
    probes(sidecar).fallback(async |_: Unread| reply::error(&Failure::new(Kind::Unavailable, "too many connections")))
}

/// Counts an error of any route, under the policy that its path names, or under none.
pub fn count_error(sidecar: &Sidecar, uri: &Uri, response: &Response) {
    let Some(&kind) = response.extensions().get::<Kind>() else { return };
    // As in /v1/decide/POLICY.
    let named = uri.path().split('/').nth(3);
    let policy = sidecar.host.catalog.policies().iter().find(|policy| Some(policy.name) == named);
    sidecar.metrics.refused(policy.map_or("", |policy| policy.name), kind);
}

/// A server is live as soon as it listens, and ready when it can decide.
fn probes(sidecar: Arc<Sidecar>) -> Router {
    let ok = || reply::json(r#"{"status":"ok"}"#);
    let ready = move || async move { sidecar.check_ready().map_or_else(|failure| reply::error(&failure), |()| ok()) };
    Router::new().route("/healthz", get(move || async move { ok() })).route("/readyz", get(ready))
}

async fn status(State(server): Shared) -> reply::Result {
    let sidecar = server.sidecar.clone();
    Ok(server.read_lane.run(move || Ok(reply::of(&Status::of_server(&sidecar)))).await?)
}

async fn metrics(State(server): Shared) -> Response {
    let sidecar = server.sidecar.clone();
    if sidecar.metrics.store_up.get() == 1 {
        let refresh = move || Ok(sidecar.metrics.subjects.refresh(&sidecar.host.catalog, &sidecar.host.store)?);
        // A store that fails has a gauge of its own.
        let _ = tokio::time::timeout(SUBJECTS_TIMEOUT, server.read_lane.run(refresh)).await;
    }
    let text = server.sidecar.metrics_text((server.dropped_log_lines)());
    ([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text).into_response()
}

async fn describe_api(State(server): Shared) -> Response {
    reply::of(&openapi::document(&server.sidecar.host.catalog))
}

async fn no_such_route(_: Unread) -> Response {
    reply::error(&Failure::new(Kind::NotFound, "no such route; see /openapi.json"))
}

async fn wrong_method(_: Unread) -> impl IntoResponse {
    let refusal = Failure::new(Kind::NotFound, "the route takes another method; see /openapi.json");
    (StatusCode::METHOD_NOT_ALLOWED, reply::error(&refusal))
}
