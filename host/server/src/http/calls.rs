//! The routes that run a plugin: `decide` and `apply`.

use super::body::{Read, Unread};
use super::connection::Caller;
use super::server::{PolicyLanes, Server, Shared, path};
use super::{headers, query, reply};
use crate::service::subjects::{Request, Stored};
use crate::store::Key;
use axum::Router;
use axum::extract::rejection::PathRejection;
use axum::extract::{Extension, Path, RawQuery, State};
use axum::http::HeaderMap;
use axum::routing::post;
use bytes::Bytes;
use rollgate::input::Document;
use rollgate::json::Failure;
use std::sync::Arc;
use std::time::Instant;

/// A body up to this size is tried on the thread that read it. Handing it to another costs more than deciding it.
const BRIEF_BODY_BYTES: usize = 16 << 10;

pub fn routes() -> Router<Arc<Server>> {
    Router::new().route("/v1/decide/{policy}", post(decide)).route("/v1/apply/{policy}/{subject}", post(apply))
}

async fn decide(
    State(server): Shared,
    name: Result<Path<String>, PathRejection>,
    RawQuery(query): RawQuery,
    unread: Unread,
) -> reply::Result {
    let policy = server.policy(&path(name)?)?;
    let body = server.bodies.read(unread).await?;
    let subject = query::subject_in(query.as_deref())?;
    let began = Instant::now();
    let answer = run_decide(&server, policy, subject, body).await;
    server.sidecar.metrics.answered(policy.served.policy.name, "decide", began.elapsed());
    Ok(reply::json(answer?))
}

async fn run_decide(server: &Server, policy: &PolicyLanes, subject: String, body: Read) -> Result<Bytes, Failure> {
    // While the lane is in use the plugin may be spinning, and even brief tries would add up.
    if body.bytes.len() <= BRIEF_BODY_BYTES
        && policy.decide.is_idle()
        && let Some(answer) = server.sidecar.decide_briefly(&policy.served, &subject, &body.bytes)
    {
        return answer;
    }
    let (sidecar, served) = (server.sidecar.clone(), policy.served.clone());
    policy.decide.run(move || body.with(|bytes| sidecar.decide(&served, &subject, bytes))).await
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
    let body = server.bodies.read(unread).await?;
    let precondition = headers::precondition(&headers)?;
    let key = headers::idempotency_key(&headers)?;

    let (sidecar, served) = (server.sidecar.clone(), policy.served.clone());
    let run_apply = move |bytes: Bytes| -> Result<Stored, Failure> {
        let request = Request {
            subject: &subject,
            body: &Document::json(&*bytes),
            precondition,
            key: key.as_deref().map(|name| Key { name, request: rollgate::digest(&bytes) }),
            caller_waits: &|| caller.is_waiting(),
        };
        sidecar.apply(&served, &request)
    };
    let began = Instant::now();
    let stored = policy.apply.run(move || body.with(run_apply)).await;
    server.sidecar.metrics.answered(policy.served.policy.name, "apply", began.elapsed());
    let Stored { revision, json, .. } = stored?;
    Ok(reply::at_revision(revision, reply::json(json)))
}
